CREATE PROCEDURE _require_nonnegative(name, A) AS BEGIN
  CALL _require_finite(name, A);
  LET cell = first_cell(A < 0);
  IF cell IS NOT NULL THEN
    RAISE EXCEPTION '% holds a negative number at %', name, cell;
  END IF;
END
