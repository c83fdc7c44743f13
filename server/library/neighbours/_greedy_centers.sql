-- Greedy k-means++ on weighted rows: draws some, each as likely as its weight times its squared
-- distance from the centres so far, and keeps those that bring the others closest. A round finds
-- several centres while many are lacking. It gives fewer than k if X has no more distinct rows.
CREATE PROCEDURE _greedy_centers(X, weights, k, seed, small) RETURNS (centers) AS BEGIN
  LET far = 5 * max(sum(X ^ 2, axis => 1));
  LET nearest = astype(ones(nrow(X), 1), X) * CASE WHEN far > 0 THEN far ELSE 1 END;
  LET centers = dense(X[:0, :]);
  WHILE nrow(centers) < k LOOP
    LET lacking = k - nrow(centers);
    LET wanted = CASE WHEN lacking = k THEN 1 ELSE least(ceil(lacking / 3), 48) END;
    -- The largest weights over exponential variates are a weighted sample.
    LET keys = weights * nearest / -log(rand(nrow(X), 1, seed * 1e6 + nrow(centers) + 1));
    LET drawn = observed(topk(keys.T, greatest(wanted * (2 + floor(log(k))), 16)));
    LET trials = dense(keep(X, rows => drawn));
    LET distances = _squared_distances(X, trials, small);
    LET gains = sum(weights * greatest(nearest - distances, 0), axis => 0);
    IF lacking < k THEN  -- rounding leaves a centre a little to gain from itself
      LET gains = gains * (min(row_distances(centers, trials), axis => 0) > 0);
    END IF;
    IF wanted > 1 THEN
      -- A trial gives way to a better one that would become its nearest centre.
      LET place = argsort(argsort(-gains));
      LET beaten = any(keep(distances < nearest, rows => drawn) AND place < place.T, axis => 1);
      LET gains = gains * (NOT beaten.T);
    END IF;
    LET chosen = topk(sparse(gains), wanted);
    EXIT WHEN nnz(chosen) = 0;
    LET nearest = least(nearest, min(keep(distances, cols => chosen), axis => 1));
    LET centers = vstack(centers, keep(trials, rows => chosen));
  END LOOP;
END
