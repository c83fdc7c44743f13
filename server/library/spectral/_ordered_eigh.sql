-- All eigenvalues and eigenvectors of a small matrix, in float64, starting with those wanted most.
CREATE PROCEDURE _ordered_eigh(A, which) RETURNS (values, vectors) AS BEGIN
  LET side = CASE which WHEN 'smallest' THEN 1 ELSE -1 END;
  CALL eigh(side / 2 * (CAST(A AS float64) + A.T)) INTO values, vectors;
  LET values = side * values;
  IF which = 'magnitude' THEN
    LET order = argsort(abs(values), descending => TRUE);
    LET values = take(values, rows => order);
    LET vectors = take(vectors, cols => order);
  END IF;
END
