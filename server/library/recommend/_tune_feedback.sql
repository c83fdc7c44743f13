-- The l2, and the factor on the counts, that rank `test` best from `train`, and the fit at them.
CREATE PROCEDURE _tune_feedback(train, test, W, F, shrinks, seed)
RETURNS (l2, confidence, W, F) AS BEGIN
  LET popularity = sum(train > 0, axis => 0).T;
  LET baseline = _held_out_error(train, test, TRUE, 0 * W[:, -1], popularity, 0);
  LET error = 1/0;
  LET scale = 1 / mean(abs(train), mask => train);
  FOR attempt IN 1..4 LOOP
    LET counts = scale * train;
    LET first_l2 = 0.4 * _noise_level(counts + sign(counts));
    CALL _l2_path(counts, test, TRUE, W, F, first_l2, shrinks, seed)
    INTO new_error, new_l2, P, Q, last_P, last_Q;
    EXIT WHEN new_error >= error;
    LET error = new_error;
    LET l2 = new_l2;
    LET confidence = scale;
    LET W = P;
    LET F = Q;
    LET scale = 4 * scale;
  END LOOP;
  RAISE NOTICE 'recommender: confidence %, l2 %, held-out NDCG % (baseline: popularity %)',
    _rounded(confidence), _rounded(l2), _rounded(1 - error), _rounded(1 - baseline);
END
