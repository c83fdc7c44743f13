-- What `evaluate` gives, under a name that no stored procedure hides.
CREATE PROCEDURE _ranking_quality(top, test) RETURNS (precision, recall, ndcg) AS BEGIN
  LET relevant = sparse(CAST(test > 0 AS float64));
  LET wanted = sum(relevant, axis => 1);
  LET judged = nnz(wanted);
  IF judged = 0 THEN
    RAISE EXCEPTION 'test has no positive cell';
  END IF;
  IF NOT aligned(top, test) THEN
    CALL _require_overlap('rows', 'top', top, 'test', test);
    LET relevant = align(relevant, rows => top);
    LET wanted = align(wanted, rows => top);
  END IF;
  IF NOT aligned(top.T, test.T) THEN
    CALL _require_overlap('columns', 'top', top[:0, :].T, 'test', test[:0, :].T);
    LET relevant = align(relevant, cols => top);
  END IF;

  LET k = greatest(max(sum(observed(top), axis => 1)), 1);
  LET hits = sum(observed(top) * relevant, axis => 1);
  LET precision = sum(hits) / k / judged;
  LET recall = sum(hits / greatest(wanted, 1)) / judged;

  -- Summed by parts: the hits among the first j count by how much the discount falls after place j.
  LET gain = hits / log2(k + 1);
  LET ideal = least(wanted, k) / log2(k + 1);
  FOR shorter IN 1..k - 1 LOOP
    LET j = k - shorter;
    LET top = topk(top, j);
    LET fall = 1 / log2(j + 1) - 1 / log2(j + 2);
    LET gain = gain + fall * sum(observed(top) * relevant, axis => 1);
    LET ideal = ideal + fall * least(wanted, j);
  END LOOP;
  LET ndcg = sum(gain / ideal, mask => wanted) / judged;
END
