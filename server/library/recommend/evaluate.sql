-- How well the rows of a `topk` result find the positive cells of `test`: the means over the rows
-- that have some.
CREATE PROCEDURE evaluate(top, test) RETURNS (precision, recall, ndcg) AS BEGIN
  CALL _ranking_quality(top, test) INTO precision, recall, ndcg;
END
