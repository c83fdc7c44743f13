-- V as a sparse matrix that stores the cells of `mask`, or without one its observed cells.
CREATE PROCEDURE _known_cells(V, mask) RETURNS (V) AS BEGIN
  IF nrow(V) = 0 OR ncol(V) = 0 THEN
    RAISE EXCEPTION 'V is empty';
  ELSIF mask IS NOT NULL THEN
    LET V = keep(dense(V), cells => mask);
  ELSIF NOT issparse(V) THEN
    LET V = keep(V, cells => observed(V));
  END IF;
  CALL _require_finite('V', V);
END
