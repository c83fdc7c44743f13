-- `als` without an l2. No penalty on plain factors suits few ratings far from 0: a small one fits
-- their noise, and a large one pulls them to 0. So this cuts a `recommender` down to size.
CREATE PROCEDURE _tuned_als(V, rank, iterations, seed, W0, H0) RETURNS (W, H) AS BEGIN
  LET unit = _power_of_two(norm(V) / sqrt(nnz(V)));
  IF nnz(V) IN (0, nrow(V) * ncol(V)) THEN
    -- There is nothing to learn from, or nothing to predict.
    CALL _plain_als(V, rank, unit / 1000, iterations, FALSE, seed, W0, H0) INTO W, H;
  ELSE
    IF W0 IS NOT NULL THEN
      LET W0 = hstack(W0, zeros(nrow(W0), 4));
    END IF;
    IF H0 IS NOT NULL THEN
      LET H0 = vstack(H0, zeros(4, ncol(H0)));
    END IF;
    CALL _recommender(V, rank, FALSE, NULL, iterations, seed, W0, H0) INTO W, H;
  END IF;
  LET sizes = _power_of_two(CAST(norm(H, axis => 1) AS float64));
  CALL _balanced(W * sizes.T / unit, (H / sizes).T) INTO W, F;
  LET W = W[:, :rank] * unit;
  LET F = F[:, :rank];

  -- For `_als_rows`: the first column of W gets the mean 1, so that H begins with the mean row.
  -- The others become as large as the noise, so that 1 is the right l2 for them.
  LET noise = norm(V - W @ F.T, mask => observed(V)) / sqrt(greatest(nnz(V), 1));
  LET scales = greatest(noise, unit / 1000) * sqrt(nrow(W)) / norm(W, axis => 0);
  LET level = mean(W[:, 0]);
  LET level = CASE WHEN level = 0 THEN norm(W[:, 0]) * 1e-9 ELSE level END;
  LET scales = CASE WHEN arange(rank).T = 0 THEN 1 / level ELSE scales END;
  LET scales = CASE WHEN isfinite(scales) THEN scales ELSE 1 END;
  LET W = astype(W * scales, V);
  LET H = astype((F / scales).T, V);
END
