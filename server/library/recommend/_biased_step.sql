-- Improves W for a fixed F. The last column of each is a bias, and the others are factors.
CREATE PROCEDURE _biased_step(C, T, implicit, W, F, l2, shrink) RETURNS (W) AS BEGIN
  LET bias = F[:, -1];
  LET F = hstack(F[:, :-1], astype(ones(nrow(F), 1), F));
  LET G = astype(diag(hstack(l2 * ones(1, ncol(F) - 1), shrink)), F);
  LET B = T @ F - C @ (bias * F);
  IF implicit THEN
    LET W = solve_rows(C, F, B - bias.T @ F, G + F.T @ F, W);
  ELSE
    LET W = solve_rows(C, F, B, G, W);
  END IF;
END
