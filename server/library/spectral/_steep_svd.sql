-- The SVD of A - centre where its values span too many digits for one Gram matrix. V has the
-- leading right vectors, if any are known.
CREATE PROCEDURE _steep_svd(A, centre, V, rank, seed, tolerance) RETURNS (U, S, V) AS BEGIN
  IF least(nrow(A), ncol(A)) <= greatest(200, 2 * rank) AND
     nrow(A) * ncol(A) <= greatest(4 * nnz(A), 1e6) THEN
    CALL thin_svd(A - centre) INTO U, S, Vt;
    LET U = U[:, :rank];
    LET S = S[:rank, :];
    LET V = Vt[:rank, :].T;
    RETURN;
  END IF;
  LET scale = nrow(A) * sum(centre ^ 2) + sum((A @ V[:, :1]) ^ 2);
  WHILE ncol(V) < rank LOOP
    CALL _lanczos(A, centre, V, scale, rank - ncol(V), 'largest', seed, tolerance)
    INTO values, found, scale;
    LET V = hstack(V, found);
  END LOOP;
  CALL thin_svd(A @ V - centre @ V) INTO U, S, rotation;
  LET V = V @ rotation.T;
END
