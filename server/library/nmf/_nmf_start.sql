-- Random factors whose product has the mean of V's known cells.
-- W0 and H0 replace the parts that they have ids for.
CREATE PROCEDURE _nmf_start(V, M, rank, seed, W0, H0) RETURNS (W, H) AS BEGIN
  LET rank = _given_rank(W0, H0, rank);
  LET high = 2 * sqrt(coalesce(mean(V, mask => M), 0) / rank);
  LET W = astype(label(rand(nrow(V), rank, seed, high => high), rows => V), V);
  LET H = astype(label(rand(rank, ncol(V), seed + 1, high => high), cols => V), V);
  IF W0 IS NOT NULL THEN
    CALL _require_nonnegative('W0', W0);
    LET W = _resumed(W0, W);
  END IF;
  IF H0 IS NOT NULL THEN
    CALL _require_nonnegative('H0', H0);
    LET H = _resumed(H0.T, H.T).T;
  END IF;
END
