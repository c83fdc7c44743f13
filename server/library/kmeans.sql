-- Groups the rows of X around k centres, by Lloyd's algorithm.
CREATE PROCEDURE kmeans(X, k DEFAULT 8, seed DEFAULT 1, iterations DEFAULT 300)
RETURNS (centers, assignment) AS BEGIN
  CALL _require_count('k', k, 1, nrow(X));
  CALL _require_count('iterations', iterations, 1);
  CALL _rescaled('X', X) INTO Y, unit, squares;
  CALL _centred(Y, squares) INTO Y, origin, means;

  -- Distances come from a product, unless the groups are so tight that its rounding hides them.
  LET centers = _kmeans_start(Y, k, seed, careful => FALSE);
  LET careful = centers IS NULL;
  IF careful THEN
    LET Y = CAST(X AS float64) / unit;
    LET origin = 0;
    LET centers = _kmeans_start(Y, k, seed, careful => TRUE);
  END IF;

  LET before = zeros(nrow(X), k);
  FOR i IN 0..iterations LOOP
    IF careful THEN
      LET apart = min(_squared_distances(centers, centers, 0), mask => NOT eye(k));
      LET members = observed(topk(-_squared_distances(Y, centers, apart), 1));
    ELSE
      LET members = observed(topk(Y @ centers.T - sum(centers ^ 2, axis => 1).T / 2, 1));
    END IF;
    EXIT WHEN nnz(members - before) = 0 OR i = iterations;
    LET before = members;
    -- A centre without members stays where it is.
    LET centers = coalesce(dense(members.T @ Y) / sum(members, axis => 0).T, centers);
  END LOOP;
  LET centers = astype((centers + origin) * unit, X);
  LET assignment = members @ arange(k);
END
