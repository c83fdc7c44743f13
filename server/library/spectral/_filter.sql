-- The degree, middle and radius of a Chebyshev polynomial that lifts the wanted eigenvalues above
-- the others, or NULL if they would lie too far apart. `values` are bounds on them, from within.
CREATE PROCEDURE _filter(values, which, scale, rounding) RETURNS (filter) AS BEGIN
  LET middle = 0;
  IF which = 'magnitude' THEN
    LET values = abs(values);
  ELSE
    LET far_end = CASE which WHEN 'smallest' THEN 1.05 ELSE -1.05 END * scale;
    LET middle = (sum(values[-1, 0]) + far_end) / 2;
  END IF;
  LET last = sum(values[-1, 0]) - middle;
  LET ratio = (sum(values[0, 0]) - middle) / last;
  LET growth = log(ratio + sqrt(ratio ^ 2 - 1));
  -- The lifted values may span a third of the digits. An odd degree keeps the two ends apart.
  LET degree = least(15, 2 * floor((-log(rounding) / 3 / growth - 1) / 2) + 1);
  LET filter = NULL;
  IF degree >= 3 THEN
    LET filter = [[degree, middle, last / (1 + 1 / degree ^ 2)]];
  END IF;
END
