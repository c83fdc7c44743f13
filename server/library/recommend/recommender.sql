-- W @ H predicts every cell of V from a mean, a bias for each row and column, and `rank` factors.
CREATE PROCEDURE recommender(V, rank DEFAULT NULL, implicit DEFAULT FALSE, l2 DEFAULT NULL,
                             iterations DEFAULT 10, seed DEFAULT 1, W0 DEFAULT NULL,
                             H0 DEFAULT NULL, update_h DEFAULT TRUE)
RETURNS (W, H) AS BEGIN
  LET width = _given_rank(W0, H0, NULL);
  IF width IS NOT NULL THEN
    IF width < 5 THEN
      RAISE EXCEPTION 'W0 and H0 must come from recommender, which adds 4 columns to the factors';
    END IF;
    LET rank = width - 4;
  ELSIF rank IS NOT NULL THEN
    CALL _require_count('rank', rank, 1);
  END IF;
  IF l2 IS NOT NULL THEN
    CALL _require_weight('l2', l2);
  END IF;
  CALL _require_count('iterations', iterations, 1);
  LET V = _known_cells(V, NULL);
  IF NOT update_h THEN
    LET W = astype(_recommender_rows(_fitted_columns(V, H0), implicit, H0), V);
    LET H = H0;
  ELSIF nnz(V) = 0 THEN
    RAISE EXCEPTION 'V has no observed cell';
  ELSE
    CALL _recommender(V, rank, implicit, l2, iterations, seed, W0, H0) INTO W, H;
  END IF;
END
