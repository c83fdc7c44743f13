-- Alternating least squares on factors and biases, as `_biased_step` has them. It goes on from F,
-- or from W if `from_w`. `shrinks` are the penalties on the biases of rows and of columns.
CREATE PROCEDURE _biased_als(V, implicit, W, F, l2, shrinks, iterations, from_w DEFAULT FALSE)
RETURNS (W, F) AS BEGIN
  CALL _als_terms(V, implicit) INTO C, T;
  LET Ct = C.T;
  LET Tt = T.T;
  -- Factors that tend to zero would become denormal, and slow.
  SET flush_denormals = on;
  FOR i IN 1..iterations LOOP
    IF i > 1 OR NOT from_w THEN
      LET W = _biased_step(C, T, implicit, W, F, l2, shrinks[0, 0]);
    END IF;
    LET F = _biased_step(Ct, Tt, implicit, F, W, l2, shrinks[0, 1]);
    CALL _balanced(W[:, :-1], F[:, :-1]) INTO P, Q;
    LET W = hstack(P, W[:, -1]);
    LET F = hstack(Q, F[:, -1]);
  END LOOP;
END
