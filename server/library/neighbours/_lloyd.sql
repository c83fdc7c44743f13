-- Moves each centre to the weighted mean of the rows that are nearest to it, until none moves.
-- `members` has each row's weight, at its nearest centre.
CREATE PROCEDURE _lloyd(X, weights, centers, iterations, careful)
RETURNS (centers, members) AS BEGIN
  FOR i IN 0..iterations LOOP
    IF careful THEN
      LET apart = min(_squared_distances(centers, centers, 0), mask => NOT eye(nrow(centers)));
      LET members = observed(topk(-_squared_distances(X, centers, apart), 1)) * weights;
    ELSE
      LET members = observed(_best_centers(X, centers)) * weights;
    END IF;
    EXIT WHEN i = iterations;
    LET before = centers;
    -- A centre without members stays where it is.
    LET centers = coalesce(dense(members.T @ X) / sum(members, axis => 0).T, centers);
    EXIT WHEN all(centers = before);
  END LOOP;
END
