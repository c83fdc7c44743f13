-- Newton's method on the log-loss of the margins `sides` * (X @ b + offset), plus `penalties` * b^2
-- / 2. Taking the rows about their weighted `centre` parts the offset's step from that of b.
CREATE PROCEDURE _logistic_newton(X, sides, penalties, intercept, tolerance)
RETURNS (b, offset) AS BEGIN
  LET few = ncol(X) <= 200;
  IF NOT few THEN
    LET squares = sum(X ^ 2, axis => 0).T - intercept * nrow(X) * mean(X, axis => 0).T ^ 2;
  END IF;
  LET b = 0 * penalties;
  LET offset = 0;
  LET centre = b;
  LET margins = 0 * sides;
  LET stale = TRUE;
  FOR i IN 1..200 LOOP
    LET misses = sigmoid(-margins);
    LET loss = sum(misses) + sum(penalties * b ^ 2) / 2;  -- a bound from below
    LET descent = X.T @ (sides * misses) - penalties * b;
    LET lift = intercept * sum(sides * misses);

    -- An inverse serves for as long as the gains fall fast.
    IF NOT stale THEN
      LET rest = descent - lift * centre;
      LET stale = sum(rest * (inverse @ rest)) + lift ^ 2 / mass > gain / 100;
    END IF;
    IF stale THEN
      LET weights = misses * sigmoid(margins);
      LET mass = greatest(sum(weights), 1e-300);
      IF intercept THEN
        LET centre = CAST(X.T @ weights AS float64) / mass;
      END IF;
      IF few THEN
        LET inverse = _inverse_hessian(X, weights, centre, penalties);
        IF inverse IS NULL THEN
          CALL _logistic_newton(CAST(X AS float64), CAST(sides AS float64), penalties, intercept,
                                tolerance) INTO b, offset;
          RETURN;
        END IF;
        LET stale = FALSE;
      END IF;
    END IF;
    IF few THEN
      LET step = inverse @ (descent - lift * centre);
    ELSE
      LET step = _newton_cg(X, weights, centre, penalties, squares, descent - lift * centre, loss);
    END IF;
    LET rise = lift / mass - sum(centre * step);
    LET gain = sum(descent * step) + lift * rise;

    LET change = sides * (X @ astype(step, X) + rise);
    LET t = _logistic_length(margins, change, sum(penalties * b * step), sum(penalties * step ^ 2),
                             gain);
    LET b = b + t * step;
    LET offset = offset + t * rise;
    LET margins = margins + t * change;

    -- Without a penalty, margins can grow for ever while the loss no longer falls.
    LET drifting = FALSE;
    IF NOT any(penalties) THEN
      LET drifting = any(change > greatest(0.5, margins / 100));
      IF min(margins) > 0 OR (drifting AND gain <= 1e-10 * loss) THEN
        RAISE EXCEPTION 'X separates some 0s of y from the 1s, so b would be infinite; set l2';
      END IF;
    END IF;
    IF gain <= greatest(tolerance, 100 * epsilon(X) ^ 2) * loss AND NOT drifting THEN
      RETURN;
    END IF;
  END LOOP;
  RAISE EXCEPTION 'no convergence in 200 steps: X is close to rank deficient, so raise l2';
END
