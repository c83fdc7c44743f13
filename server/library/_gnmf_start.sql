-- The given factors, or random ones whose product has the mean of V's known cells.
CREATE PROCEDURE _gnmf_start(V, M, rank, seed, W0, H0) RETURNS (W, H) AS BEGIN
  IF nrow(V) = 0 OR ncol(V) = 0 THEN
    RAISE EXCEPTION 'V is empty';
  END IF;
  LET rank = CASE WHEN W0 IS NOT NULL THEN ncol(W0) WHEN H0 IS NOT NULL THEN nrow(H0) ELSE rank END;
  LET high = 2 * sqrt(coalesce(mean(V, mask => M), 0) / rank);
  IF W0 IS NULL THEN
    LET W0 = label(rand(nrow(V), rank, seed, high => high), rows => V);
  ELSE
    CALL _require_nonnegative('W0', W0);
  END IF;
  IF H0 IS NULL THEN
    LET H0 = label(rand(rank, ncol(V), seed + 1, high => high), cols => V);
  ELSE
    CALL _require_nonnegative('H0', H0);
  END IF;
  IF nrow(W0) <> nrow(V) OR nrow(H0) <> rank OR ncol(H0) <> ncol(V) THEN
    RAISE EXCEPTION 'W0 (%×%) @ H0 (%×%) does not fit V (%×%)',
      nrow(W0), ncol(W0), nrow(H0), ncol(H0), nrow(V), ncol(V);
  END IF;
  LET W = astype(dense(W0), V);
  LET H = astype(dense(H0), V);
END
