-- `fresh`, with the rows of `given` in place of its own. They are matched by label where both have
-- labels, and else by position.
CREATE PROCEDURE _resumed(given, fresh) RETURNS (start) AS BEGIN
  LET start = astype(dense(given), fresh);
  IF NOT aligned(start, fresh) THEN
    LET start = coalesce(align(start, rows => fresh, fill => 0/0), fresh);
  END IF;
  LET start = label(start, rows => fresh);
END
