-- Fits `recommender` to the stored cells of V. W and H pair these columns and rows:
--
--   W:  factors   row bias   1             1       log(1 + the row's cells)
--   H:  factors   constant   column bias   level   slope
--
-- For implicit feedback W ends in two columns of zeros, and the level is the factor on the counts.
CREATE PROCEDURE _recommender(V, rank, implicit, l2, iterations, seed, W0, H0)
RETURNS (W, H) AS BEGIN
  LET given = V;
  LET centre = 0;
  LET unit = 1;
  LET confidence = 1;
  LET shrinks = [[10, 10]];  -- on implicit biases, where they hardly change a ranking
  IF NOT implicit THEN
    LET centre = mean(V, mask => observed(V));
    LET unit = _power_of_two(std(V, mask => observed(V)));
    LET V = keep((V - centre) / unit, cells => observed(V));
  ELSE
    LET V = V * (V <> 0);  -- a stored 0 would count as seen, and be left out of the ranking
    IF H0 IS NOT NULL THEN
      LET confidence = max(H0[-2, :]);
    END IF;
  END IF;

  LET most = CASE WHEN rank IS NOT NULL THEN rank WHEN implicit THEN 64 ELSE 32 END;
  CALL _als_start(V, most + 1, seed) INTO W, F;
  IF l2 IS NOT NULL THEN
    LET l2 = greatest(l2 / unit, 1e-6);
  ELSE
    CALL _held_out(V, seed) INTO train, test;
    IF CASE WHEN implicit THEN nnz(test > 0) ELSE nnz(test) END < 10 THEN
      LET l2 = _noise_level(V) / 4;
      RAISE NOTICE 'recommender: too few cells to hold some out, so l2 is %', _rounded(l2 * unit);
    ELSIF implicit THEN
      CALL _tune_feedback(train, test, W, F, shrinks, seed) INTO l2, confidence, W, F;
    ELSE
      CALL _tune_ratings(train, test, W, F, rank IS NULL, unit, seed) INTO l2, W, F;
    END IF;
  END IF;

  IF implicit THEN
    LET V = V * confidence;
    LET line = [[confidence], [0]];
    LET col_trend = 0;
  ELSE
    CALL _biases(V) INTO line, row_trend, col_trend, row_bias, col_bias, shrinks;
    LET V = keep(V - row_trend - col_trend.T, cells => observed(V));
  END IF;
  LET rank = ncol(W) - 1;
  LET shrinks = _bias_penalties(shrinks, l2);
  LET roots = sqrt(hstack(l2 * ones(1, rank), shrinks[0, 0]));
  IF W0 IS NOT NULL THEN
    LET W = _resumed(W0[:, :-3] / roots / unit, W);
  END IF;
  IF H0 IS NOT NULL THEN
    LET trend = col_trend * (arange(rank + 1).T = rank);
    LET F = astype(F + trend, F);
    LET F = astype(_resumed(vstack(H0[:rank, :] * sqrt(l2), H0[-3, :] / unit).T, F) - trend, F);
  END IF;
  CALL _biased_als(V, implicit, W, F, l2, shrinks, iterations, W0 IS NOT NULL AND H0 IS NULL)
  INTO W, F;

  LET one = ones(1, ncol(V));
  LET H = astype(vstack(vstack(F[:, :-1].T, one) / roots.T, (F[:, -1] + col_trend).T * unit,
                        (line * unit + [[centre], [0]]) * one), V);
  LET W = astype(_recommender_rows(given, implicit, H), V);
END
