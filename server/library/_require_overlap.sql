CREATE PROCEDURE _require_overlap(axis, top, test) AS BEGIN
  LET common = overlap(top, test);
  IF common IS NULL THEN
    RAISE EXCEPTION 'top has % %, test has %, and there are no labels to match them by',
      nrow(top), axis, nrow(test);
  ELSIF common = 0 THEN
    RAISE EXCEPTION 'the % of top and of test have no label in common', axis;
  END IF;
END
