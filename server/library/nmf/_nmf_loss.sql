-- How far W @ H is from V, at the cells of M unless that is NULL.
CREATE PROCEDURE _nmf_loss(V, M, W, H, loss, tiny) RETURNS (total) AS BEGIN
  IF loss = 'kl' THEN
    LET total = sum(V * (log(V / (W @ H + tiny) + tiny) - 1)) + sum(W @ H, mask => M);
    RETURN;
  END IF;
  -- A pass over all cells would take longer than the iterations between two losses, and half of
  -- the digits are enough to stop by. The optimizer would insist on all of them.
  IF M IS NULL AND issparse(V) AND epsilon(V) < 1e-15 THEN
    IF nrow(V) * ncol(V) > greatest(100 * nnz(V), 1e7) THEN
      LET squares = sum(V ^ 2) + sum((W.T @ W) * (H @ H.T));
      LET total = squares / 2 - sum((V @ H.T) * W);
      IF total > sqrt(epsilon(V)) * squares THEN
        RETURN;
      END IF;
    END IF;
  END IF;
  LET total = sum((V - W @ H) ^ 2, mask => M) / 2;
END
