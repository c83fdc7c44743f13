-- Non-negative W and H with W @ H close to V, by Lee and Seung's multiplicative updates.
CREATE PROCEDURE gnmf(V, rank DEFAULT 20, iterations DEFAULT 100, tolerance DEFAULT 1e-4,
                      seed DEFAULT 1, loss DEFAULT 'frobenius', mask DEFAULT NULL,
                      l1 DEFAULT 0, l2 DEFAULT 0, W0 DEFAULT NULL, H0 DEFAULT NULL)
RETURNS (W, H) AS BEGIN
  IF loss NOT IN ('frobenius', 'kl') THEN
    RAISE EXCEPTION 'loss must be ''frobenius'' or ''kl'', not %', loss;
  END IF;
  CALL _require_count('rank', rank, 1);
  CALL _require_count('iterations', iterations, 0);
  CALL _require_weight('tolerance', tolerance);
  CALL _require_weight('l1', l1);
  CALL _require_weight('l2', l2);
  LET M = NULL;
  IF mask IS NOT NULL THEN
    LET V = keep(dense(V), cells => mask);
    LET M = observed(V);
  END IF;
  CALL _require_nonnegative('V', V);
  CALL _gnmf_start(V, M, rank, seed, W0, H0) INTO W, H;

  -- Data far from 1 is scaled by a power of two, which changes no digit. Then nothing underflows,
  -- and `tiny` matters only where a denominator is zero.
  LET tiny = 1e-30;
  LET given = V[:0, :0];
  LET unit = 1;
  LET peak = max(V);
  IF peak > 0 AND abs(log2(peak)) > 10 THEN
    -- Against data this far out, a start or a penalty may be beyond float32.
    IF abs(log2(peak)) > 30 THEN
      LET V = CAST(V AS float64);
    END IF;
    LET unit = _power_of_two(sqrt(peak));
    LET V = V / unit ^ 2;
    LET W = astype(W, V) / unit;
    LET H = astype(H, V) / unit;
  END IF;
  LET loss_unit = CASE loss WHEN 'kl' THEN unit ^ 2 ELSE unit ^ 4 END;
  LET l1 = coalesce(l1 * unit / loss_unit, 0);
  LET l2 = coalesce(l2 * unit ^ 2 / loss_unit, 0);

  -- Cells that tend to zero would become denormal, and slow.
  SET flush_denormals = on;
  LET before = 1/0;
  FOR i IN 1..iterations LOOP
    IF loss = 'frobenius' THEN
      LET H = H * (W.T @ V) / (CASE WHEN l2 > 0 THEN l2 * H ELSE 0 END + (l1 + tiny) +
                CASE WHEN M IS NULL THEN W.T @ W @ H ELSE W.T @ keep(W @ H, cells => M) END);
      LET W = W * (V @ H.T) / (CASE WHEN l2 > 0 THEN l2 * W ELSE 0 END + (l1 + tiny) +
                CASE WHEN M IS NULL THEN W @ H @ H.T ELSE keep(W @ H, cells => M) @ H.T END);
    ELSE
      LET H = H * (W.T @ (V / (W @ H + tiny))) /
                (CASE WHEN l2 > 0 THEN l2 * H ELSE 0 END + (l1 + tiny) +
                 CASE WHEN M IS NULL THEN sum(W, axis => 0).T ELSE W.T @ M END);
      LET W = W * ((V / (W @ H + tiny)) @ H.T) /
                (CASE WHEN l2 > 0 THEN l2 * W ELSE 0 END + (l1 + tiny) +
                 CASE WHEN M IS NULL THEN sum(H, axis => 1).T ELSE M @ H.T END);
    END IF;
    IF i % 10 = 0 OR i = iterations THEN
      LET now = _gnmf_loss(V, M, W, H, loss, l1, l2, tiny);
      RAISE NOTICE 'gnmf: iteration %, loss %', i, now * loss_unit;
      EXIT WHEN tolerance > 0 AND before - now <= tolerance * now;
      LET before = now;
    END IF;
  END LOOP;
  LET W = astype(W * unit, given);
  LET H = astype(H * unit, given);
END
