-- The number of columns that W0 and H0 call for, or `otherwise` if both are NULL.
CREATE PROCEDURE _given_rank(W0, H0, otherwise) RETURNS (rank) AS BEGIN
  LET rank = otherwise;
  IF W0 IS NOT NULL THEN
    CALL _require_finite('W0', W0);
    LET rank = ncol(W0);
  END IF;
  IF H0 IS NOT NULL THEN
    CALL _require_finite('H0', H0);
    IF CASE WHEN W0 IS NULL THEN FALSE ELSE ncol(W0) <> nrow(H0) END THEN
      RAISE EXCEPTION 'W0 and H0 differ in rank: % and %', rank, nrow(H0);
    END IF;
    LET rank = nrow(H0);
  END IF;
END
