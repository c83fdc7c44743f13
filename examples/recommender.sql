-- Predicts ratings from a mean, a bias for each user and each film, and a few factors for taste.
--
--   cuboid -f examples/generate_ratings.sql -f examples/recommender.sql
--   cuboid --param ratings=ratings.csv -f examples/load_ratings.sql \
--          --param titles=movies.csv -f examples/load_titles.sql -f examples/recommender.sql
--
-- The titles can be left out.

-- A fifth of the ratings are set aside, to judge the model by.
LET drawn = rand(nrow(V), ncol(V), seed => 1, density => 0.2);
LET test = observed(V) * observed(drawn);
LET train = observed(V) - test;

CALL recommender(keep(V, cells => train)) INTO W, H;

-- For comparison: so large a penalty leaves only the mean and the biases.
CALL recommender(keep(V, cells => train), rank => 1, l2 => 1e9) INTO A, B;

SELECT sqrt(mean((V - mean(V, mask => train)) ^ 2, mask => test)) AS mean_rmse,
       sqrt(mean((V - A @ B) ^ 2, mask => test)) AS biases_rmse,
       sqrt(mean((V - W @ H) ^ 2, mask => test)) AS model_rmse;

-- The best films that the first user has not rated.
SELECT row AS user, col AS film, title, round(value, 2) AS predicted
FROM topk(W[:1, :] @ H, 5, exclude => V[:1, :]) LEFT JOIN films ON col = films.id
ORDER BY value DESC;
