-- `fresh`, with the rows of `given` in place of its own. They are matched by label where both have
-- labels, and else by position.
CREATE PROCEDURE _resumed(given, fresh) RETURNS (start) AS BEGIN
  LET start = astype(dense(given), fresh);
  IF NOT aligned(start, fresh) THEN
    -- Two different lists of labels cannot agree from both ends. And a stack keeps its labels only
    -- if none repeats.
    LET n = least(nrow(start), nrow(fresh));
    IF aligned(start[:n, :], fresh[:n, :]) AND aligned(start[-n:, :], fresh[-n:, :]) THEN
      RAISE EXCEPTION 'W0 or H0 does not fit V: it has % ids for %, and no labels to match them by',
        nrow(start), nrow(fresh);
    ELSIF aligned(vstack(start, fresh), vstack(fresh, start)) THEN
      LET start = coalesce(align(start, rows => fresh, fill => 0/0), fresh);
    ELSE
      LET start = fresh;
    END IF;
  END IF;
  LET start = label(start, rows => fresh);
END
