-- A component that is zero in both factors, or in one that no sweep can lift, would stay so.
-- Its column of F becomes a blend of what W @ F.T misses in a few random rows of V.
CREATE PROCEDURE _nmf_revived(V, W, F, seed) RETURNS (W, F) AS BEGIN
  LET dead = max(W, axis => 0) = 0 OR max(F, axis => 0) = 0;
  IF any(dead) THEN
    LET missed = greatest(keep(V - W @ F.T, cells => V), 0);
    LET blends = missed.T @ astype(rand(nrow(W), ncol(W), seed, low => 1e-9) ^ -2, W);
    LET blends = coalesce(blends / max(blends, axis => 0), 0) * sqrt(max(missed));
    LET W = W * (NOT dead);
    LET F = CASE WHEN dead THEN blends ELSE F END;
  END IF;
END
