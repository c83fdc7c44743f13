-- W and H by alternating least squares: with one fixed, each row of the other is a small system.
-- The implicit model is Hu, Koren and Volinsky's: every cell counts, as 1 if it is positive and
-- else as 0, with the weight 1 + V.
CREATE PROCEDURE als(V, rank DEFAULT 20, l2 DEFAULT 0.1, iterations DEFAULT 15,
                     implicit DEFAULT FALSE, mask DEFAULT NULL, seed DEFAULT 1)
RETURNS (W, H) AS BEGIN
  CALL _require_count('rank', rank, 1);
  CALL _require_count('iterations', iterations, 1);
  CALL _require_weight('l2', l2);
  LET given = V;
  LET V = CAST(V AS float64);
  IF mask IS NOT NULL THEN
    LET V = keep(dense(V), cells => mask);
  ELSIF NOT issparse(V) THEN
    LET V = keep(V, cells => observed(V));
  END IF;
  IF implicit THEN
    CALL _require_nonnegative('V', V);
    LET weights = V;
    LET V = V + (V > 0);
  ELSE
    CALL _require_finite('V', V);
    LET weights = observed(V);
  END IF;

  LET by_column = weights.T;
  LET ridge = l2 * eye(rank);
  -- Both factors should come out about as large, or l2 would hold back only one.
  LET F = rand(ncol(V), rank, seed) * sqrt(coalesce(mean(abs(V), mask => weights), 1) / rank);
  FOR i IN 1..iterations LOOP
    LET W = solve_rows(weights, F, V @ F, ridge + implicit * (F.T @ F));
    LET F = solve_rows(by_column, W, V.T @ W, ridge + implicit * (W.T @ W));
  END LOOP;
  LET W = astype(W, given);
  LET H = astype(F.T, given);
END
