-- The same W @ F.T from its singular vectors, the largest first, each times the root of its value.
-- No other such pair has smaller squares, which alternating steps would take long to find.
CREATE PROCEDURE _balanced(W, F) RETURNS (W, F) AS BEGIN
  -- Any positive values leave the product as it is, so those that are only rounding get a floor.
  LET M = CAST(F.T @ F AS float64);
  CALL eigh((M + M.T) / 2) INTO d, U;
  LET d = sqrt(greatest(d.T, epsilon(F) * max(d), 1e-30));
  LET M = (U * d).T @ CAST(W.T @ W AS float64) @ (U * d);
  CALL eigh(-(M + M.T) / 2) INTO s, Z;
  LET s = greatest(-s.T, -epsilon(F) ^ 2 * min(s), 1e-60) ^ 0.25;
  LET W = W @ astype((U * d) @ Z / s, W);
  LET F = F @ astype((U / d) @ Z * s, F);
END
