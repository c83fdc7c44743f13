-- The elastic net on a factor that is not negative.
CREATE PROCEDURE _penalty(A, l1, l2) RETURNS (total) AS BEGIN
  LET total = 0;
  IF l1 > 0 OR l2 > 0 THEN
    LET total = sum(l1 * A + l2 / 2 * A ^ 2);
  END IF;
END
