-- Judges the recommender by the future: it learns from the earlier ratings, and predicts the later.
--
--   cuboid --param ratings=ratings.dat -f examples/split_by_time.sql
--
-- Each line has a user, a film, a rating and a time in seconds, as in MovieTweetings. There is no header.

CREATE OR REPLACE TABLE ratings (user integer, film text, stars float64, time integer) FROM $ratings;

-- The last fifth is set aside.
LET cutoff = (SELECT time FROM ratings ORDER BY time LIMIT 1 OFFSET floor((SELECT count(*) FROM ratings) * 0.8));
LET train = matrix(SELECT user, film, stars FROM ratings WHERE time < cutoff);

-- The model knows nothing of users and films that come later, so align drops those.
LET test = align(matrix(SELECT user, film, stars FROM ratings WHERE time >= cutoff), train, train);

CALL recommender(train) INTO W, H;

SELECT sum(observed(train)) AS learned, sum(observed(test)) AS predicted,
       sqrt(mean((test - mean(train, mask => observed(train))) ^ 2, mask => observed(test))) AS mean_rmse,
       sqrt(mean((test - W @ H) ^ 2, mask => observed(test))) AS model_rmse;
