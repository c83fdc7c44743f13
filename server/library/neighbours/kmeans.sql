-- Groups the rows of X around k centres, by Lloyd's algorithm.
CREATE PROCEDURE kmeans(X, k DEFAULT 8, seed DEFAULT 1, iterations DEFAULT 300)
RETURNS (centers, assignment) AS BEGIN
  IF nrow(X) = 0 OR ncol(X) = 0 THEN
    RAISE EXCEPTION 'X is empty';
  END IF;
  CALL _require_count('k', k, 1, nrow(X));
  CALL _require_count('iterations', iterations, 1);
  CALL _frame('X', X) INTO origin, unit;
  LET origin = unlabel(origin);

  -- Distances come from a product, unless the groups are so tight that its rounding hides them.
  LET Y = _framed(unlabel(X), origin, unit);
  LET centers = _kmeans_start(Y, k, seed, careful => FALSE);
  IF centers IS NULL AND epsilon(X) > epsilon(1) THEN
    LET Y = _framed(CAST(unlabel(X) AS float64), origin, unit);
    LET centers = _kmeans_start(Y, k, seed, careful => FALSE);
  END IF;
  LET careful = centers IS NULL;
  IF careful THEN
    LET Y = CAST(unlabel(X) AS float64) / unit;
    LET origin = 0;
    LET centers = _kmeans_start(Y, k, seed, careful => TRUE);
  END IF;

  CALL _lloyd(Y, 1, centers, iterations, careful) INTO centers, members;
  LET centers = label(astype((centers + origin) * unit, X), cols => X);
  LET assignment = label(members @ arange(k), rows => X);
END
