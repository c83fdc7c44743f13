-- What the updates of gnmf minimize.
CREATE PROCEDURE _gnmf_loss(V, M, W, H, loss, l1, l2, tiny) RETURNS (total) AS BEGIN
  IF loss = 'frobenius' THEN
    LET total = sum((V - W @ H) ^ 2, mask => M) / 2;
  ELSE
    LET total = sum(V * (log(V / (W @ H + tiny) + tiny) - 1)) + sum(W @ H, mask => M);
  END IF;
  IF l1 > 0 OR l2 > 0 THEN
    LET total = total + sum(l1 * W + l2 / 2 * W ^ 2) + sum(l1 * H + l2 / 2 * H ^ 2);
  END IF;
END
