-- The rows of X at length 1, in float64. Those of zeros point along one more column.
CREATE PROCEDURE _directions(X) RETURNS (directions) AS BEGIN
  LET lengths = norm(CAST(X AS float64), axis => 1);
  LET directions = hstack(X / (lengths + (lengths = 0)), sparse(lengths = 0));
END
