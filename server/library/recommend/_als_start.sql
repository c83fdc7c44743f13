-- Zeros for W, and small random numbers for F, which is H.T.
CREATE PROCEDURE _als_start(V, rank, seed) RETURNS (W, F) AS BEGIN
  LET W = label(astype(dense(zeros(nrow(V), rank)), V), rows => V);
  LET F = label(astype(rand(ncol(V), rank, seed, low => -0.1, high => 0.1), V), rows => V.T);
END
