-- Least squares by conjugate gradients, for all columns of y at once. It only multiplies by X and
-- X.T, and never forms X.T @ X. It fits X - centre, where `centre` is zero, or the mean of X's rows
-- for a y whose mean is zero. `squares` are the sums over the columns of X - centre.
CREATE PROCEDURE _cgls(X, centre, squares, y, l2) RETURNS (b) AS BEGIN
  -- Scaling the columns speeds it up. With too few rows, it would change which b is the shortest.
  LET weights = 1;
  IF nrow(X) >= ncol(X) OR l2 > 0 THEN
    LET weights = CASE WHEN squares + l2 > 0 THEN 1 / (squares + l2) ELSE 0 END;
  END IF;

  LET residual = y;
  LET gradient = X.T @ y - centre.T * sum(y, axis => 0);
  LET b = 0 * gradient;
  LET direction = weights * gradient;
  LET size = sum(weights * gradient ^ 2, axis => 0);
  LET energy = sum(weights * (squares + l2));
  FOR i IN 1..20000 LOOP
    -- As in LSQR: done if what is left of y is orthogonal to X, or next to nothing.
    LET left = sum(residual ^ 2, axis => 0) + l2 * sum(b ^ 2, axis => 0);
    LET open = size > 1e-26 * energy * left AND left > 1e-28 * sum(y ^ 2, axis => 0);
    IF NOT max(open) THEN
      RETURN;
    END IF;
    LET image = X @ direction - centre @ direction;
    LET curvature = sum(image ^ 2, axis => 0) + l2 * sum(direction ^ 2, axis => 0);
    LET step = CASE WHEN open THEN size / curvature ELSE 0 END;
    LET b = b + step * direction;
    LET residual = residual - step * image;
    LET gradient = X.T @ residual - centre.T * sum(residual, axis => 0) - l2 * b;
    LET before = size;
    LET size = sum(weights * gradient ^ 2, axis => 0);
    LET direction = weights * gradient + CASE WHEN open THEN size / before ELSE 0 END * direction;
  END LOOP;
  RAISE EXCEPTION 'no convergence in 20000 iterations: X is close to rank deficient, so set l2';
END
