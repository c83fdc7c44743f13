-- A better W for V close to W @ F.T, where each row has a system of its own: under a mask, or in
-- a Newton step on the Kullback–Leibler divergence.
CREATE PROCEDURE _nmf_weighted(V, M, W, F, loss, l1, l2, tiny) RETURNS (W) AS BEGIN
  LET ridge = astype(l2 * eye(ncol(F)), F);
  IF loss = 'frobenius' THEN
    LET W = nnls_rows(V @ F - l1, ridge, W, 2, M, F);
    RETURN;
  END IF;
  -- The quadratic model of a logarithm leads downhill if its argument keeps a third of its size.
  -- So a third of W stays, and the rest is solved for.
  LET ratios = V / (W @ F.T + tiny);
  LET B = 5/3 * (ratios @ F) - CASE WHEN M IS NULL THEN sum(F, axis => 0) ELSE M @ F END -
          (l1 + l2 / 3 * W);
  LET W = W / 3 + nnls_rows(B, ridge, 2/3 * W, 2, ratios ^ 2 / V, F);
END
