-- Greedy k-means++: draws a few rows, each as likely as its squared distance from the centres so
-- far, and keeps the one that brings the others closest.
CREATE PROCEDURE _kmeans_start(X, k, seed) RETURNS (centers) AS BEGIN
  LET lengths = sum(X ^ 2, axis => 1);
  LET nearest = ones(nrow(X), 1) * 5 * max(lengths);
  LET centers = dense(unlabel(X[:0, :]));
  FOR i IN 1..k LOOP
    -- The largest weights over exponential variates are a weighted sample.
    LET keys = nearest / -log(rand(nrow(X), 1, seed * 1e6 + i));
    LET drawn = observed(topk(keys.T, 2 + floor(log(k))));
    LET trials = dense(unlabel(keep(X, rows => drawn)));
    LET distances = lengths - 2 * (X @ trials.T) + sum(trials ^ 2, axis => 1).T;
    LET distances = least(nearest, greatest(distances, 0));
    LET best = argmin(sum(distances, axis => 0));
    LET nearest = distances[:, best];
    LET centers = vstack(centers, trials[best, :]);
  END LOOP;
  LET centers = label(centers, cols => X);
END
