-- `shrinks` take all that the biases leave for noise. A small l2 says that little of it is.
CREATE PROCEDURE _bias_penalties(shrinks, l2) RETURNS (penalties) AS BEGIN
  LET penalties = shrinks * least(l2, 1);
END
