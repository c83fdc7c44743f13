-- One cell for each row of X, at its nearest centre: half of its squared length less half of its
-- squared distance.
CREATE PROCEDURE _best_centers(X, centers) RETURNS (best) AS BEGIN
  LET best = topk(X @ centers.T - sum(centers ^ 2, axis => 1).T / 2, 1);
END
