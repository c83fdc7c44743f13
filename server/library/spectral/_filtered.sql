-- The polynomial of `_filter`, of A apart from its `known` eigenvectors, times Q.
CREATE PROCEDURE _filtered(A, filter, known, Q) RETURNS (Q) AS BEGIN
  LET middle = sum(filter[0, 1]);
  LET radius = sum(filter[0, 2]);
  LET before = Q;
  FOR degree IN 1..filter[0, 0] LOOP
    LET next = (A @ Q - middle * Q) * (least(degree, 2) / radius) - (degree > 1) * before;
    LET before = Q;
    LET Q = next;
    IF ncol(known) > 0 THEN
      LET Q = Q - known @ (known.T @ Q);
    END IF;
  END LOOP;
END
