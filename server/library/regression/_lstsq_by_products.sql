-- For a sparse X, which stays sparse even if it is `centred`.
CREATE PROCEDURE _lstsq_by_products(X, y, l2, centred) RETURNS (b) AS BEGIN
  CALL _rescaled('X', X) INTO X, unit, squares;
  LET centre = zeros(1, ncol(X));
  IF centred THEN
    CALL _centred(X, squares) INTO X, shift, centre;
    LET squares = nrow(X) * var(X, axis => 0);
    LET y = y - mean(y, axis => 0);
  END IF;
  LET sizes = _power_of_two(max(abs(y), axis => 0));
  LET b = _cgls(X, centre, squares.T, y / sizes, l2 / unit / unit) * sizes / unit;
END
