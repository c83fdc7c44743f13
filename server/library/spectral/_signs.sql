-- A vector's sign is arbitrary. These make the largest cell in each column positive.
CREATE PROCEDURE _signs(V) RETURNS (signs) AS BEGIN
  LET signs = 1 - 2 * (max(V, axis => 0) < -min(V, axis => 0));
END
