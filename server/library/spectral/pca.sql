-- The directions in which the rows of X vary most, and where each row lies along them.
CREATE PROCEDURE pca(X, rank DEFAULT 10, seed DEFAULT 1, tolerance DEFAULT 1e-8)
RETURNS (scores, components, variance) AS BEGIN
  IF nrow(X) < 2 THEN
    RAISE EXCEPTION 'X needs at least 2 rows, one for each sample';
  END IF;
  CALL _truncated_svd('X', X, TRUE, rank, seed, tolerance) INTO scores, S, components;
  LET variance = astype(S ^ 2 / (nrow(X) - 1), X);
END
