-- Predicts ratings from a mean, a bias for each user and each film, and a few factors for taste.
--
--   cuboid --param ratings=ratings.csv -f examples/load_ratings.sql -f examples/recommender.sql
--   cuboid -f examples/generate_ratings.sql -f examples/recommender.sql

-- A fifth of the ratings are set aside, to judge the model by.
LET drawn = rand(nrow(V), ncol(V), seed => 1, density => 0.2);
LET test = observed(V) * observed(drawn);
LET train = observed(V) - test;
LET mu = mean(V, mask => train);

-- Each bias is a mean of what the others leave over. Counting a few extra ratings of zero keeps it
-- small for those who have few.
LET user_bias = zeros(nrow(V), 1);
FOR i IN 1..10 LOOP
  LET film_bias = sum(V - mu - user_bias, axis => 0, mask => train) / (sum(train, axis => 0) + 2);
  LET user_bias = sum(V - mu - film_bias, axis => 1, mask => train) / (sum(train, axis => 1) + 3);
END LOOP;

-- keep stores a residual even if it is zero, so that als counts it as known.
CALL als(keep(V - mu - user_bias - film_bias, cells => train), rank => 10, l2 => 25) INTO W, H;

WITH biases AS (mu + user_bias + film_bias)
SELECT sqrt(mean((V - mu) ^ 2, mask => test)) AS mean_rmse,
       sqrt(mean((V - biases) ^ 2, mask => test)) AS biases_rmse,
       sqrt(mean((V - biases - W @ H) ^ 2, mask => test)) AS model_rmse;

-- The best films that the first user has not rated.
SELECT row AS user, col AS film, round(value, 2) AS predicted
FROM topk(mu + user_bias + film_bias + W @ H, 5, exclude => V)
WHERE row_index = 0 ORDER BY value DESC;
