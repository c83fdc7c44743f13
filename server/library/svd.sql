-- The largest singular values of A, with their vectors.
CREATE PROCEDURE svd(A, rank DEFAULT 10, seed DEFAULT 1, tolerance DEFAULT 1e-8)
RETURNS (U, S, Vt) AS BEGIN
  CALL _require_finite('A', A);
  CALL _truncated_svd(A, astype(zeros(1, ncol(A)), A), rank, seed, tolerance) INTO U, S, Vt;
END
