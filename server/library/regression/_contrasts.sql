-- The rows of A after the reflection that gathers their mean into the last, without that one. They
-- have the Gram matrix of the centred rows, but unlike those can be independent.
CREATE PROCEDURE _contrasts(A) RETURNS (C) AS BEGIN
  LET C = CAST(A[:-1, :] AS float64) - unlabel(dense(A[-1:, :]));
  LET C = C - sum(C, axis => 0) / (nrow(A) + sqrt(nrow(A)));
END
