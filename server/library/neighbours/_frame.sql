-- An origin and a unit in which products of X's rows keep their digits: see _framed. Where X does
-- well as it is, they are 0 and 1. A sparse X is moved only in columns that are over half full.
CREATE PROCEDURE _frame(name, X) RETURNS (origin, unit) AS BEGIN
  LET unit = 1;
  LET size = norm(X);
  IF NOT size BETWEEN 1e-10 AND 1e10 THEN
    CALL _require_finite(name, X);
    LET unit = _power_of_two(max(abs(X)));
    LET size = norm(X / unit);
  END IF;
  LET origin = mean(X, axis => 0) / unit;
  IF issparse(X) THEN
    LET origin = origin * (mean(X <> 0, axis => 0) > 0.5);
  END IF;
  LET origin = origin * (2 * nrow(X) * norm(origin) ^ 2 > size ^ 2);
END
