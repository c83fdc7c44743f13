-- The largest singular values of A, with their vectors.
CREATE PROCEDURE svd(A, rank DEFAULT 10, seed DEFAULT 1, tolerance DEFAULT 1e-8)
RETURNS (U, S, Vt) AS BEGIN
  CALL _truncated_svd('A', A, FALSE, rank, seed, tolerance) INTO U, S, Vt;
  LET S = astype(S, A);
END
