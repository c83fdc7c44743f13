-- What gnmf and nmf iterate on, from their arguments: V at its known cells, which M marks unless
-- all are known, a start, and the penalties' weights. The factors are to be multiplied by `unit`,
-- and the loss by `loss_unit`.
CREATE PROCEDURE _nmf_problem(V, rank, iterations, tolerance, seed, loss, mask, l1, l2,
                              W0, H0, update_h)
RETURNS (V, M, W, H, l1_w, l1_h, l2_w, l2_h, unit, loss_unit) AS BEGIN
  IF loss NOT IN ('frobenius', 'kl') THEN
    RAISE EXCEPTION 'loss must be ''frobenius'' or ''kl'', not %', loss;
  ELSIF nrow(V) = 0 OR ncol(V) = 0 THEN
    RAISE EXCEPTION 'V is empty';
  END IF;
  CALL _require_count('rank', rank, 1);
  CALL _require_count('iterations', iterations, 0);
  CALL _require_weight('tolerance', tolerance);
  IF mask IS NOT NULL THEN
    LET V = keep(dense(V), cells => mask);
  END IF;
  IF NOT update_h THEN
    LET V = _fitted_columns(V, H0);
  END IF;
  LET M = NULL;
  IF mask IS NOT NULL THEN
    LET M = observed(V);
  END IF;
  CALL _require_nonnegative('V', V);
  CALL _nmf_start(V, M, rank, seed, W0, H0) INTO W, H;

  -- Data far from 1 is scaled by a power of two, which changes no digit. Then nothing underflows,
  -- and a tiny number added to a denominator matters only where that is zero.
  LET unit = 1;
  LET peak = max(V);
  IF peak > 0 AND abs(log2(peak)) > 10 THEN
    -- Against data this far out, a start or a penalty may be beyond float32.
    IF abs(log2(peak)) > 30 THEN
      LET V = CAST(V AS float64);
    END IF;
    LET unit = _power_of_two(sqrt(peak));
    LET V = V / unit ^ 2;
    LET W = astype(W, V) / unit;
    LET H = astype(H, V) / unit;
  END IF;
  LET loss_unit = CASE loss WHEN 'kl' THEN unit ^ 2 ELSE unit ^ 4 END;
  CALL _nmf_weights('l1', l1, unit / loss_unit) INTO l1_w, l1_h;
  CALL _nmf_weights('l2', l2, unit ^ 2 / loss_unit) INTO l2_w, l2_h;
END
