-- About the largest singular value that V would have if its cells had random signs. An l2 above
-- that leaves no factor that fits noise.
CREATE PROCEDURE _noise_level(V) RETURNS (level) AS BEGIN
  LET level = greatest(max(norm(V, axis => 0)), max(norm(V, axis => 1)), 0.001);
END
