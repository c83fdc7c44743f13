-- Non-negative W and H with W @ H close to V, by Lee and Seung's multiplicative updates.
CREATE PROCEDURE gnmf(V, rank DEFAULT 20, iterations DEFAULT 100, tolerance DEFAULT 1e-4,
                      seed DEFAULT 1, loss DEFAULT 'frobenius', mask DEFAULT NULL,
                      l1 DEFAULT 0, l2 DEFAULT 0, W0 DEFAULT NULL, H0 DEFAULT NULL,
                      update_h DEFAULT TRUE)
RETURNS (W, H) AS BEGIN
  LET given = V[:0, :0];
  CALL _nmf_problem(V, rank, iterations, tolerance, seed, loss, mask, l1, l2, W0, H0, update_h)
  INTO V, M, W, H, l1_w, l1_h, l2_w, l2_h, unit, loss_unit;

  -- Cells that tend to zero would become denormal, and slow.
  SET flush_denormals = on;
  LET tiny = 1e-30;
  LET before = 1/0;
  FOR i IN 1..iterations LOOP
    IF loss = 'frobenius' THEN
      IF update_h THEN
        LET H = H * (W.T @ V) / (CASE WHEN l2_h > 0 THEN l2_h * H ELSE 0 END + (l1_h + tiny) +
                  CASE WHEN M IS NULL THEN W.T @ W @ H ELSE W.T @ keep(W @ H, cells => M) END);
      END IF;
      LET W = W * (V @ H.T) / (CASE WHEN l2_w > 0 THEN l2_w * W ELSE 0 END + (l1_w + tiny) +
                CASE WHEN M IS NULL THEN W @ H @ H.T ELSE keep(W @ H, cells => M) @ H.T END);
    ELSE
      IF update_h THEN
        LET H = H * (W.T @ (V / (W @ H + tiny))) /
                  (CASE WHEN l2_h > 0 THEN l2_h * H ELSE 0 END + (l1_h + tiny) +
                   CASE WHEN M IS NULL THEN sum(W, axis => 0).T ELSE W.T @ M END);
      END IF;
      LET W = W * ((V / (W @ H + tiny)) @ H.T) /
                (CASE WHEN l2_w > 0 THEN l2_w * W ELSE 0 END + (l1_w + tiny) +
                 CASE WHEN M IS NULL THEN sum(H, axis => 1).T ELSE M @ H.T END);
    END IF;
    IF i % 10 = 0 OR i = iterations THEN
      LET now = _nmf_loss(V, M, W, H, loss, tiny) +
                _penalty(W, l1_w, l2_w) + _penalty(H, l1_h, l2_h);
      RAISE NOTICE 'gnmf: iteration %, loss %', i, now * loss_unit;
      EXIT WHEN tolerance > 0 AND before - now <= tolerance * now;
      LET before = now;
    END IF;
  END LOOP;
  LET W = astype(W * unit, given);
  LET H = astype(H * unit, given);
  IF NOT update_h THEN
    LET H = H0;
  END IF;
END
