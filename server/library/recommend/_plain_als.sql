-- `als` at a given l2. Each row takes a few steps of conjugate gradients from where it was.
CREATE PROCEDURE _plain_als(V, rank, l2, iterations, implicit, seed, W0, H0) RETURNS (W, H) AS BEGIN
  LET unit = 1;
  IF NOT implicit THEN
    LET unit = _power_of_two(sqrt(max(abs(V))));
    LET V = V / unit / unit;
  END IF;
  LET l2 = least(l2 / unit / unit, 1e30);
  LET ridge = astype(l2 * eye(rank), V);
  CALL _als_terms(V, implicit) INTO C, T;
  LET Ct = C.T;
  LET Tt = T.T;

  CALL _als_start(V, rank, seed) INTO W, F;
  LET fresh = W0 IS NULL AND H0 IS NULL;
  IF W0 IS NOT NULL THEN
    LET W = _resumed(W0 / unit, W);
  END IF;
  IF H0 IS NOT NULL THEN
    LET F = _resumed(H0.T / unit, F);
  END IF;
  -- Two rounds of the power method do as much as three iterations, and take less time than one.
  LET size = _power_of_two(norm(T));
  FOR i IN 1..2 * fresh LOOP
    LET P = T @ F / size;
    CALL _balanced(P, Tt @ P / size) INTO P, Q;
    LET F = coalesce(Q / norm(Q, axis => 0), F);
  END LOOP;

  -- Tiny systems take steps until they are solved.
  LET steps = CASE WHEN rank <= 8 THEN 2 * rank WHEN implicit THEN 2 ELSE 3 END;
  -- Factors that tend to zero would become denormal, and slow.
  SET flush_denormals = on;
  FOR i IN 1..iterations LOOP
    IF i > 1 OR W0 IS NULL OR H0 IS NOT NULL THEN
      LET W = solve_rows(C, F, T @ F, ridge + CASE WHEN implicit THEN F.T @ F ELSE 0 END, W, steps);
    END IF;
    LET F = solve_rows(Ct, W, Tt @ W, ridge + CASE WHEN implicit THEN W.T @ W ELSE 0 END, F, steps);
    -- This also keeps the systems close to diagonal. Given factors keep their axes.
    IF fresh AND i % 6 = 1 THEN
      CALL _balanced(W, F) INTO W, F;
    END IF;
  END LOOP;
  LET W = W * unit;
  LET H = F.T * unit;
END
