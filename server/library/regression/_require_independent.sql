CREATE PROCEDURE _require_independent(dependent) AS BEGIN
  LET first = first_cell(dependent);
  IF first IS NOT NULL THEN
    RAISE EXCEPTION 'X is rank deficient: % is a combination of those before it; drop it, or set l2',
      first;
  END IF;
END
