-- Without a penalty, a row of a factor needs as many observed cells as it has unknowns.
CREATE PROCEDURE _require_determined(V, rank, l2, implicit, columns) AS BEGIN
  IF l2 > 0 OR implicit THEN
    RETURN;
  END IF;
  LET short = first_cell(sum(observed(V), axis => 1) < rank);
  IF short IS NULL AND columns THEN
    LET short = first_cell(sum(observed(V), axis => 0) < rank);
  END IF;
  IF short IS NOT NULL THEN
    RAISE EXCEPTION 'the system for % of V is singular, with fewer than % observed cells: raise l2',
      short, rank;
  END IF;
END
