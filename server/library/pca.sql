-- The directions in which the rows of X vary most, and where each row lies along them.
CREATE PROCEDURE pca(X, rank DEFAULT 10, seed DEFAULT 1, tolerance DEFAULT 1e-8)
RETURNS (scores, components, variance) AS BEGIN
  IF nrow(X) < 2 THEN
    RAISE EXCEPTION 'X needs at least 2 rows, one for each sample';
  END IF;
  LET centre = mean(X, axis => 0);
  IF NOT isfinite(sum(centre)) THEN
    CALL _require_finite('X', X);
  END IF;
  -- Centring ahead loses the fewest digits, but would fill a sparse matrix.
  IF NOT issparse(X) THEN
    LET X = X - centre;
    LET centre = mean(X, axis => 0);
  END IF;
  CALL _truncated_svd(X, centre, rank, seed, tolerance) INTO U, S, components;
  LET scores = U * S.T;
  LET variance = S ^ 2 / (nrow(X) - 1);
END
