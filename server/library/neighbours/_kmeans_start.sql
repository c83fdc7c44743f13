-- Picks the centres from a sample of the rows. If they serve the other rows badly, as when a small
-- group lies far out, those get a better chance and it picks again. Unless it is `careful` it takes
-- distances from a product, and gives NULL once they have lost half of their digits.
CREATE PROCEDURE _kmeans_start(X, k, seed, careful) RETURNS (centers) AS BEGIN
  LET size = 2000 + 32 * k;
  LET lots = rand(nrow(X), 1, seed * 1e6);
  LET chance = ones(nrow(X), 1) * least(size / nrow(X), 1);
  LET lengths = sum(X ^ 2, axis => 1);
  LET noise = CASE WHEN careful THEN 0 ELSE sqrt(epsilon(X)) * sum(lengths) END;
  WHILE TRUE LOOP
    LET drawn = sparse(lots < chance);
    LET sample = keep(X, rows => drawn);
    LET weights = astype(1 / keep(chance, rows => drawn), X);
    LET centers = _greedy_centers(sample, weights, k, seed, CASE WHEN careful THEN 0 ELSE 1/0 END);
    IF careful THEN
      LET nearest = min(_squared_distances(X, centers, 0), axis => 1);
    ELSE
      LET nearest = lengths - 2 * sum(_best_centers(X, centers), axis => 1);
    END IF;
    LET total = sum(nearest);
    EXIT WHEN total <= noise;
    LET neglected = sum(nearest * (lots >= chance AND size * (nearest / total) > 4 * chance));
    EXIT WHEN 16 * k * neglected <= total;
    LET chance = clip(size * (nearest / total), chance, 1);
  END LOOP;
  IF careful AND nrow(centers) < k THEN
    RAISE EXCEPTION 'k must be at most %, the number of distinct rows of X, not %',
                    nrow(centers), k;
  ELSIF NOT careful AND (total <= noise OR nrow(centers) < k) THEN
    LET centers = NULL;
  ELSIF nrow(sample) < nrow(X) THEN
    CALL _lloyd(sample, weights, centers, 3, careful) INTO centers, members;
  END IF;
END
