-- Greedy k-means++: draws a few rows, each as likely as its squared distance from the centres so
-- far, and keeps the one that brings the others closest. Unless it is `careful` it takes distances
-- from a product, and gives NULL once they have lost half of their digits.
CREATE PROCEDURE _kmeans_start(X, k, seed, careful) RETURNS (centers) AS BEGIN
  LET lengths = sum(X ^ 2, axis => 1);
  LET nearest = ones(nrow(X), 1) * 5 * max(lengths);
  LET centers = dense(unlabel(X[:0, :]));
  LET noise = CASE WHEN careful THEN 0 ELSE sqrt(epsilon(X)) * sum(lengths) END;
  FOR i IN 1..k LOOP
    IF i > 1 AND sum(nearest) <= noise THEN
      IF careful THEN
        RAISE EXCEPTION 'k must be at most %, the number of distinct rows of X, not %', i - 1, k;
      END IF;
      LET centers = NULL;
      RETURN;
    END IF;
    -- The largest weights over exponential variates are a weighted sample.
    LET keys = nearest / -log(rand(nrow(X), 1, seed * 1e6 + i));
    LET drawn = observed(topk(keys.T, 2 + floor(log(k))));
    LET trials = dense(unlabel(keep(X, rows => drawn)));
    IF careful THEN
      LET distances = _squared_distances(X, trials, 0);
    ELSE
      LET distances = lengths - 2 * (X @ trials.T) + sum(trials ^ 2, axis => 1).T;
    END IF;
    LET distances = least(nearest, greatest(distances, 0));
    LET best = argmin(sum(distances, axis => 0));
    LET nearest = distances[:, best];
    LET centers = vstack(centers, trials[best, :]);
  END LOOP;
  LET centers = label(centers, cols => X);
END
