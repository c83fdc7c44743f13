-- How far below the largest an eigenvalue of A.T @ A may lie, before it drowns in the rounding.
CREATE PROCEDURE _reach(A) RETURNS (ratio) AS BEGIN
  LET ratio = CASE WHEN epsilon(A) > 1e-10 THEN 1e3 ELSE 1e5 END;
END
