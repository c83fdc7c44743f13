-- What the updates of gnmf minimize.
CREATE PROCEDURE _gnmf_loss(V, M, W, H, loss, l1, l2, tiny) RETURNS (total) AS BEGIN
  IF loss = 'frobenius' THEN
    LET total = 0;
    -- A pass over all cells would take longer than the iterations between two losses, and half of
    -- the digits are enough to stop by. The optimizer would insist on all of them.
    IF M IS NULL AND issparse(V) AND epsilon(V) < 1e-15 THEN
      IF nrow(V) * ncol(V) > greatest(100 * nnz(V), 1e7) THEN
        LET squares = sum(V ^ 2) + sum((W.T @ W) * (H @ H.T));
        LET total = squares / 2 - sum((V @ H.T) * W);
        LET total = CASE WHEN total > sqrt(epsilon(V)) * squares THEN total ELSE 0 END;
      END IF;
    END IF;
    IF total = 0 THEN
      LET total = sum((V - W @ H) ^ 2, mask => M) / 2;
    END IF;
  ELSE
    LET total = sum(V * (log(V / (W @ H + tiny) + tiny) - 1)) + sum(W @ H, mask => M);
  END IF;
  IF l1 > 0 OR l2 > 0 THEN
    LET total = total + sum(l1 * W + l2 / 2 * W ^ 2) + sum(l1 * H + l2 / 2 * H ^ 2);
  END IF;
END
