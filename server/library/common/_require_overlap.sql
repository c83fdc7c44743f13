-- For two matrices whose rows are to be matched by label.
CREATE PROCEDURE _require_overlap(axis, name, A, other, B) AS BEGIN
  LET common = overlap(A, B);
  IF common IS NULL THEN
    RAISE EXCEPTION '% has % %, % has %, and there are no labels to match them by',
      name, nrow(A), axis, other, nrow(B);
  ELSIF common = 0 THEN
    RAISE EXCEPTION 'the % of % and of % have no label in common', axis, name, other;
  END IF;
END
