-- The l2 that predicts `test` best from `train`, and the fit at it. That has fewer factors than
-- the start if `prune` and that is better. Errors are reported in `unit`s.
CREATE PROCEDURE _tune_ratings(train, test, W, F, prune, unit, seed) RETURNS (l2, W, F) AS BEGIN
  LET mean_error = sqrt(mean((test - mean(train, mask => observed(train))) ^ 2,
                             mask => observed(test)));
  CALL _biases(train) INTO line, row_trend, col_trend, row_bias, col_bias, shrinks;
  LET train = keep(train - row_trend - col_trend.T, cells => observed(train));
  LET test = keep(test - row_trend - col_trend.T, cells => observed(test));
  LET bias_error = _held_out_error(train, test, FALSE, row_bias, col_bias, 0);

  CALL _l2_path(train, test, FALSE, W, hstack(F[:, :-1], col_bias), _noise_level(train), shrinks,
                seed) INTO error, l2, W, F, P, Q;
  IF prune THEN
    -- The l2 that holds back the spare factors also shrinks the true ones.
    LET errors = zeros(0, 1);
    FOR rank IN 1..ncol(P) - 1 LOOP
      LET errors = vstack(errors, _held_out_error(train, test, FALSE, P, Q, rank));
    END LOOP;
    LET rank = argmin(errors) + 1;
    CALL _l2_path(train, test, FALSE, hstack(P[:, :rank], P[:, -1]), hstack(Q[:, :rank], Q[:, -1]),
                  l2, shrinks, seed) INTO pruned_error, pruned_l2, P, Q, last_P, last_Q;
    IF pruned_error < error THEN
      LET error = pruned_error;
      LET l2 = pruned_l2;
      LET W = P;
      LET F = Q;
    END IF;
  END IF;
  RAISE NOTICE 'recommender: rank %, l2 %, held-out RMSE % (baselines: biases %, the mean %)',
    ncol(W) - 1, _rounded(l2 * unit), _rounded(error * unit), _rounded(bias_error * unit),
    _rounded(mean_error * unit);
END
