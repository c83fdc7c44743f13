-- How many triangles each node is a corner of, whatever the links' directions and weights.
--
-- The side opposite a node is counted once, from its end with fewer neighbours. No node has many
-- links `upward`, so the long rows of a skewed graph never meet each other.
CREATE PROCEDURE triangles(G) RETURNS (count) AS BEGIN
  CALL _require_graph(G);
  LET A = observed(CAST(sparse(G) AS float64));
  LET loops = sum(tril(triu(A)), axis => 1);
  LET A = observed(A + A.T);
  LET degree = sum(A, axis => 1);
  LET place = least(degree, 1e6) + arange(nrow(G)) / nrow(G);  -- no two are equal
  LET upward = A * (place < place.T);
  -- A loop seems to make a triangle with each other link of its node.
  LET count = sum((A @ upward.T) * A, axis => 1) - loops * (degree - 1);
END
