CREATE PROCEDURE _require_finite(name, A) AS BEGIN
  IF isfinite(sum(A)) THEN
    RETURN;
  END IF;
  LET cell = first_cell(NOT isfinite(A));
  IF cell IS NOT NULL THEN
    RAISE EXCEPTION '% holds NaN or an infinity at %', name, cell;
  END IF;
END
