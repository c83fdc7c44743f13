-- X in float64, and divided by `unit`: 1, or a power of two if products of its cells could overflow
-- or vanish. `squares` are the sums over its columns.
CREATE PROCEDURE _rescaled(name, X) RETURNS (X, unit, squares) AS BEGIN
  LET X = CAST(X AS float64);
  LET unit = 1;
  LET squares = sum(X ^ 2, axis => 0);
  IF nrow(X) * ncol(X) > 0 AND NOT sum(squares) BETWEEN 1e-40 AND 1e40 THEN
    CALL _require_finite(name, X);
    LET unit = _power_of_two(max(abs(X)));
    LET X = X / unit;
    LET squares = sum(X ^ 2, axis => 0);
  END IF;
END
