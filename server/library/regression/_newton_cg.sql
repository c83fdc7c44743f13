-- `descent` times the inverse that `_inverse_hessian` would give, by conjugate gradients with one
-- pass over X each. It is the more exact, the less of the `loss` is left to gain. Without a
-- penalty, a small residual can hide a large gain. `squares` are the sums over the columns.
CREATE PROCEDURE _newton_cg(X, weights, centre, penalties, squares, descent, loss)
RETURNS (step) AS BEGIN
  LET diagonal = mean(weights) * squares + penalties;
  LET scales = CASE WHEN diagonal > 0 THEN 1 / diagonal ELSE 0 END;
  LET step = 0 * descent;
  LET direction = scales * descent;
  LET size = sum(descent * direction);
  LET share = CASE WHEN any(penalties) THEN clip(sqrt(size / loss), 1e-4, 0.1)
                   ELSE clip(size / loss, 1e-12, 0.01) END;
  LET enough = greatest(share * size, epsilon(X) ^ 2 * loss);
  FOR i IN 1..1000 LOOP
    EXIT WHEN size <= enough;
    LET along = astype(direction, X);
    LET shift = sum(centre * along);
    LET image = X.T @ (weights * (X @ along - shift));
    LET image = image + penalties * direction;
    LET curvature = sum(direction * image);
    EXIT WHEN curvature <= 0;
    LET step = step + size / curvature * direction;
    LET descent = descent - size / curvature * image;
    LET before = size;
    LET size = sum(scales * descent ^ 2);
    LET direction = scales * descent + size / before * direction;
  END LOOP;
END
