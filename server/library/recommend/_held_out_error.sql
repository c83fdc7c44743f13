-- Of the first `rank` factors and the biases: the root mean square error at the cells of `test`, or
-- for implicit feedback 1 less the NDCG of the top tens among the cells that `train` lacks.
CREATE PROCEDURE _held_out_error(train, test, implicit, W, F, rank) RETURNS (error) AS BEGIN
  LET W = hstack(W[:, :rank], W[:, -1], astype(ones(nrow(W), 1), W));
  LET H = hstack(F[:, :rank], astype(ones(nrow(F), 1), F), F[:, -1]).T;
  IF implicit THEN
    LET judged = max(test, axis => 1) > 0;
    LET top = topk(keep(W, rows => judged) @ H, 10, exclude => keep(train, rows => judged));
    CALL _ranking_quality(top, keep(test, rows => judged)) INTO precision, recall, ndcg;
    LET error = 1 - ndcg;
  ELSE
    LET error = sqrt(mean((test - W @ H) ^ 2, mask => observed(test)));
  END IF;
END
