-- The best W for a fixed H, whose columns are those of V. Without an l2, H is that of `_tuned_als`,
-- and a row with few cells stays near the mean row.
CREATE PROCEDURE _als_rows(V, H, l2, implicit) RETURNS (W) AS BEGIN
  CALL _als_terms(CAST(V AS float64), implicit) INTO C, T;
  LET F = CAST(H.T AS float64);
  LET pull = 0;
  IF l2 IS NULL THEN
    -- The mean row counts as 3 cells, or as fewer if another factor stands out from the noise.
    LET first = arange(ncol(F)).T = 0;
    LET power = mean(F ^ 2, axis => 0);
    LET pull = first * power / greatest(1/3, max(power * (NOT first)));
    LET l2 = CASE WHEN pull > 0 THEN pull ELSE 1 END;
  ELSE
    CALL _require_determined(V, ncol(F), l2, implicit, columns => FALSE);
  END IF;
  LET W = astype(solve_rows(C, F, T @ F + pull, l2 * eye(ncol(F)) + implicit * (F.T @ F)), V);
END
