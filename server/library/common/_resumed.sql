-- `fresh`, with the rows of `given` in place of its own. They are matched by label where both have
-- labels, and else by position.
CREATE PROCEDURE _resumed(given, fresh) RETURNS (start) AS BEGIN
  LET start = astype(dense(given), fresh);
  IF aligned(start, fresh) THEN
    LET start = label(start, rows => fresh);
    RETURN;
  END IF;
  LET known = overlap(start, fresh);
  IF known IS NULL THEN
    RAISE EXCEPTION 'W0 or H0 does not fit V: it has % ids for %, and no labels to match them by',
      nrow(start), nrow(fresh);
  ELSIF known = 0 THEN
    RAISE NOTICE 'warning: W0 or H0 has none of the ids of V, so they all start afresh';
    LET start = fresh;
  ELSE
    LET start = coalesce(align(start, rows => fresh, fill => 0/0), fresh);
  END IF;
END
