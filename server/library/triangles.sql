-- How many triangles each node is a corner of, whatever the links' directions and weights.
--
-- The side opposite a node is counted once, from its end with fewer neighbours. No node has many
-- links `upward`, so the long rows of a skewed graph never meet each other.
CREATE PROCEDURE triangles(G) RETURNS (count) AS BEGIN
  CALL _require_graph(G);
  LET A = CAST(observed(sparse(G)) AS float32);
  LET A = A + A.T;
  LET A = observed(A);  -- Beyond memory, a step of its own also joins the small blocks of the last.
  LET degree = sum(CAST(A AS float64), axis => 1);
  LET place = least(degree, 1e6) + arange(nrow(G)) / nrow(G);  -- no two are equal
  LET upward = A * (place < place.T);
  LET upward = CAST(upward AS float32);
  -- A loop seems to make a triangle with each other link of its node.
  LET count = sum(CAST((A @ upward.T) * A AS float64), axis => 1) - dense(diag(A)) * (degree - 1);
END
