-- How many of the leading Ritz `values` are final: none, until all `residuals` are small enough.
CREATE PROCEDURE _settled(values, residuals, scale, rounding, tolerance) RETURNS (count) AS BEGIN
  LET top = max(abs(values));
  LET noise = 10 * rounding * (sqrt(greatest(scale, top) * top) + 10 * rounding * scale);
  LET values = values[:ncol(residuals), :];
  LET allowed = greatest(greatest(tolerance, 10 * rounding) * abs(values),
                         CASE WHEN abs(values) > noise THEN noise / 100 ELSE noise END);
  LET count = 0;
  IF top = 0 OR all(norm(residuals, axis => 0).T <= allowed) THEN
    -- A block finds only as many copies of an eigenvalue as it has columns. If it has found that
    -- many, others may be missing before the next value.
    LET same = abs(values - values.T) <= 4 * allowed + noise;
    LET crowded = sum(same, axis => 1) >= nrow(residuals);
    LET count = nrow(values);
    IF any(crowded) THEN
      LET first = argmax(crowded);
      LET count = first + sum(cumsum(NOT same[first, first:]) = 0);
    END IF;
  END IF;
END
