-- The inverse of the weighted Gram matrix of X's rows about their `centre`, plus diag(penalties).
-- It leaves out directions whose curvature is rounding. It is NULL if float32 has too few digits.
CREATE PROCEDURE _inverse_hessian(X, weights, centre, penalties) RETURNS (inverse) AS BEGIN
  LET roots = sqrt(weights);
  LET Y = roots * X;
  LET H = dense(Y.T @ Y) + diag(penalties);
  LET H = H + diag(diag(H) = 0);
  LET units = sqrt(diag(H));
  CALL eigh((H - sum(weights) * (centre * centre.T)) / (units * units.T)) INTO values, V;
  LET top = greatest(1, max(values));
  IF epsilon(X) > 1e-10 AND min(values) < 1e-4 * top THEN
    LET inverse = NULL;
    RETURN;
  END IF;
  LET V = V / units;
  LET inverse = V * (CASE WHEN values > 1e-13 * top THEN 1 / values ELSE 0 END).T @ V.T;
END
