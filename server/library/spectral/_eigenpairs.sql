-- The `rank` eigenvalues of a symmetric A that are wanted most, with their vectors.
CREATE PROCEDURE _eigenpairs(A, rank, which, seed, tolerance) RETURNS (values, V) AS BEGIN
  LET V = astype(dense(zeros(nrow(A), 0)), A);
  LET scale = 0;
  WHILE nrow(A) > greatest(200, 3 * rank) LOOP
    CALL _lanczos(A, NULL, V, scale, rank - ncol(V), which, seed, tolerance)
    INTO values, found, scale;
    EXIT WHEN found IS NULL;
    LET V = hstack(V, found);
    IF ncol(V) = rank THEN
      CALL _ordered_eigh(V.T @ (A @ V), which) INTO values, Z;
      LET V = V @ astype(Z, A);
      RETURN;
    END IF;
  END LOOP;
  CALL _ordered_eigh(A, which) INTO values, V;
  LET values = values[:rank, :];
  LET V = V[:, :rank];
END
