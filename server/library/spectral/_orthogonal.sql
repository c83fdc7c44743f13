-- Orthonormal columns Q, made orthogonal to those of A and B. A pass that shortens them much
-- magnifies its own rounding, and is repeated.
CREATE PROCEDURE _orthogonal(Q, A, B) RETURNS (Q) AS BEGIN
  FOR pass IN 1..5 LOOP
    LET in_a = A.T @ Q;
    LET in_b = B.T @ Q;
    LET Q = Q - A @ in_a - B @ in_b;
    LET lost = sum(vstack(in_a, in_b) ^ 2);
    EXIT WHEN lost < epsilon(Q);
    CALL qr(Q) INTO Q, R;
    EXIT WHEN lost < 0.25;
  END LOOP;
END
