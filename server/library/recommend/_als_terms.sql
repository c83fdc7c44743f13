-- The weight C of each stored cell in the squared error, and T, which is C times the cell's target.
-- Implicit feedback is Hu, Koren and Volinsky's: every cell counts, as 1 if it is positive and else
-- as 0, with the weight 1 + |V|. The 1 that all cells have is left out of C.
CREATE PROCEDURE _als_terms(V, implicit) RETURNS (C, T) AS BEGIN
  IF implicit THEN
    LET C = abs(V);
    LET T = CASE WHEN V > 0 THEN 1 + V ELSE 0 END;
  ELSE
    LET C = observed(V);
    LET T = V;
  END IF;
END
