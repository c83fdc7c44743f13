CREATE PROCEDURE _require_nonnegative(name, A) AS BEGIN
  CALL _require_finite(name, A);
  IF nrow(A) = 0 OR ncol(A) = 0 THEN
    RETURN;
  ELSIF min(A) < 0 THEN
    RAISE EXCEPTION '% holds a negative number at %', name, first_cell(A < 0);
  END IF;
END
