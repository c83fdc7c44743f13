-- Lowers l2 step by step, each fit going on from the last, until the held-out error rises. Gives
-- the best fit, and the last one, which has taken in noise.
CREATE PROCEDURE _l2_path(train, test, implicit, W, F, l2, shrinks, seed)
RETURNS (least_error, best_l2, best_W, best_F, W, F) AS BEGIN
  LET least_error = 1/0;
  LET misses = 0;
  FOR step IN 1..25 LOOP
    -- A factor that the larger l2 has driven to zero would stay there.
    LET F = F + astype(rand(nrow(F), ncol(F), seed + step, low => -0.02, high => 0.02), F);
    CALL _biased_als(train, implicit, W, F, l2, _bias_penalties(shrinks, l2), 3) INTO W, F;
    LET error = _held_out_error(train, test, implicit, W, F, ncol(W) - 1);
    LET misses = misses + 1;
    IF error < least_error THEN
      LET misses = 0;
      LET least_error = error;
      LET best_l2 = l2;
      LET best_W = W;
      LET best_F = F;
    END IF;
    EXIT WHEN misses >= 2 AND error > 1.002 * least_error;
    LET l2 = l2 * CASE WHEN implicit THEN 0.5 ELSE 0.7 END;
  END LOOP;
END
