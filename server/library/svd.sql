-- The largest singular values of A, with their vectors.
CREATE PROCEDURE svd(A, rank DEFAULT 10, seed DEFAULT 1, tolerance DEFAULT 1e-8)
RETURNS (U, S, Vt) AS BEGIN
  CALL _rescaled('A', A) INTO scaled, unit, squares;
  CALL _truncated_svd(scaled, zeros(1, ncol(A)), rank, seed, tolerance) INTO U, S, Vt;
  LET U = astype(U, A);
  LET S = astype(S * unit, A);
  LET Vt = astype(Vt, A);
END
