-- W and H by alternating least squares: with one fixed, each row of the other is a small system.
CREATE PROCEDURE als(V, rank DEFAULT 20, l2 DEFAULT NULL, iterations DEFAULT NULL,
                     implicit DEFAULT FALSE, mask DEFAULT NULL, seed DEFAULT 1, W0 DEFAULT NULL,
                     H0 DEFAULT NULL, update_h DEFAULT TRUE)
RETURNS (W, H) AS BEGIN
  LET rank = _given_rank(W0, H0, rank);
  CALL _require_count('rank', rank, 1);
  IF iterations IS NULL THEN
    LET iterations = CASE WHEN implicit THEN 10 ELSE 15 END;
  END IF;
  CALL _require_count('iterations', iterations, 1);
  IF l2 IS NOT NULL THEN
    CALL _require_weight('l2', l2);
  ELSIF implicit THEN
    LET l2 = 0.1;
  END IF;
  LET V = _known_cells(V, mask);

  IF NOT update_h THEN
    LET W = _als_rows(_fitted_columns(V, H0), H0, l2, implicit);
    LET H = H0;
  ELSIF l2 IS NULL THEN
    CALL _tuned_als(V, rank, iterations, seed, W0, H0) INTO W, H;
  ELSE
    CALL _require_determined(V, rank, l2, implicit, columns => TRUE);
    CALL _plain_als(V, rank, l2, iterations, implicit, seed, W0, H0) INTO W, H;
  END IF;
END
