-- Non-negative W and H with W @ H close to V, by coordinate descent (HALS) on each factor in turn.
-- Each is carried on along its last change, as in Ang and Gillis's "Accelerating Nonnegative Matrix
-- Factorization Algorithms Using Extrapolation". An iteration that raises the loss is taken back.
CREATE PROCEDURE nmf(V, rank DEFAULT 20, iterations DEFAULT 100, tolerance DEFAULT 1e-5,
                     seed DEFAULT 1, loss DEFAULT 'frobenius', mask DEFAULT NULL,
                     l1 DEFAULT 0, l2 DEFAULT 0, W0 DEFAULT NULL, H0 DEFAULT NULL,
                     update_h DEFAULT TRUE)
RETURNS (W, H) AS BEGIN
  LET given = V[:0, :0];
  CALL _nmf_problem(V, rank, iterations, tolerance, seed, loss, mask, l1, l2, W0, H0, update_h)
  INTO V, M, W, H, l1_w, l1_h, l2_w, l2_h, unit, loss_unit;

  SET flush_denormals = on;
  LET F = H.T;
  IF W0 IS NULL AND H0 IS NULL AND M IS NULL AND rank <= ncol(V) THEN
    CALL _nmf_spectral(V, rank, seed, loss) INTO W, F;
  ELSIF loss = 'kl' THEN
    -- Where the divergence is infinite, a Newton step would do no more than double a tiny cell.
    LET lift = any(V * (W @ H = 0)) * sqrt(mean(V) / ncol(W)) / 10;
    LET W = W + lift;
    LET F = F + lift * (update_h <> 0);
  END IF;
  -- Zero is best for an empty row or column, though under a mask nothing may lead there.
  LET W = W * (sum(V, axis => 1) > 0);
  IF update_h THEN
    LET F = F * (sum(V, axis => 0).T > 0);
  END IF;

  LET tiny = 1e-12;
  LET plain = M IS NULL AND loss = 'frobenius';
  IF plain THEN
    LET identity = astype(eye(ncol(F)), F);
    LET squares = sum(V ^ 2) / 2;
    LET best = 1/0;
  ELSE
    LET V = sparse(V);
    LET Vt = V.T;
    LET Mt = NULL;
    IF M IS NOT NULL THEN
      LET Mt = M.T;
    END IF;
    LET best = _nmf_loss(V, M, W, F.T, loss, tiny) +
               _penalty(W, l1_w, l2_w) + _penalty(F, l1_h, l2_h);
  END IF;

  -- W and F are the best so far. `swept` is W before it was carried on, and `ahead` is F after.
  -- The momentum follows `pace`, which grows until it fails, and then stays near that `cap`.
  LET swept = W;
  LET ahead = F;
  LET momentum = 0;
  LET pace = 0.5;
  LET cap = 1;
  LET calm = 0;
  FOR i IN 1..iterations LOOP
    -- A W0 that comes alone must not be fitted to a random H.
    IF i = 1 AND W0 IS NOT NULL AND H0 IS NULL THEN
      LET new_swept = W;
    ELSIF plain THEN
      LET new_swept = nnls_rows(V @ ahead - l1_w, ahead.T @ ahead + l2_w * identity, W, 2);
    ELSE
      LET new_swept = _nmf_weighted(V, M, W, ahead, loss, l1_w, l2_w, tiny);
    END IF;
    LET new_W = greatest(new_swept + momentum * (new_swept - swept), new_swept / 3);

    LET new_F = F;
    LET now = NULL;
    IF plain THEN
      LET B = V.T @ new_W;
      LET G = new_W.T @ new_W;
      IF update_h THEN
        LET new_F = nnls_rows(B - l1_h, G + l2_h * identity, ahead, 2);
      END IF;
      -- These products give the loss too, unless the fit is so close that its digits cancel.
      LET now = squares + sum((new_F @ G / 2 - B) * new_F);
      LET now = CASE WHEN now < 1e5 * epsilon(V) * squares THEN NULL ELSE now END;
    ELSIF update_h THEN
      LET new_F = _nmf_weighted(Vt, Mt, ahead, new_W, loss, l1_h, l2_h, tiny);
    END IF;
    IF now IS NULL THEN
      LET now = _nmf_loss(V, M, new_W, new_F.T, loss, tiny);
    END IF;
    LET now = now + _penalty(new_W, l1_w, l2_w) + _penalty(new_F, l1_h, l2_h);

    LET calm = CASE WHEN best - now > tolerance * now THEN 0 ELSE calm + 1 END;
    IF now <= best THEN
      IF update_h THEN
        -- A change of scale is left out, or one factor would grow ever faster as the other shrank.
        LET F = coalesce(F / sum(F, axis => 0), 0) * sum(new_F, axis => 0);
        LET ahead = greatest(new_F + momentum * (new_F - F), new_F / 3);
      END IF;
      LET swept = new_swept;
      LET W = new_W;
      LET F = new_F;
      LET best = now;
      LET momentum = pace;
      LET pace = least(1.05 * pace, cap);
      LET cap = least(1.01 * cap, 1);
      IF update_h AND (calm = 1 OR i % 10 = 0) THEN
        CALL _nmf_revived(V, W, ahead, seed + 1 + i) INTO W, ahead;
      END IF;
    ELSE
      LET ahead = F;
      LET momentum = 0;
      LET cap = pace;
      LET pace = pace / 1.5;
    END IF;

    LET done = (i = iterations) OR (tolerance > 0 AND calm = 3);
    IF done OR i % 10 = 0 THEN
      RAISE NOTICE 'nmf: iteration %, loss %', i, best * loss_unit;
    END IF;
    EXIT WHEN done;
  END LOOP;
  LET W = astype(W * unit, given);
  LET H = astype(F.T * unit, given);
  IF NOT update_h THEN
    LET H = H0;
  END IF;
END
