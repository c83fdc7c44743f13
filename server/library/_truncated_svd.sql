-- Of A - centre, where the row `centre` is zero or the mean of A's rows.
CREATE PROCEDURE _truncated_svd(A, centre, rank, seed, tolerance) RETURNS (U, S, Vt) AS BEGIN
  LET short = least(nrow(A), ncol(A));
  CALL _require_count('rank', rank, 1, short);
  CALL _require_weight('tolerance', tolerance);
  IF short <= greatest(200, 2 * rank) AND nrow(A) * ncol(A) <= greatest(4 * nnz(A), 1e6) THEN
    CALL thin_svd(A - centre) INTO U, S, Vt;
  ELSE
    LET V = dense(zeros(ncol(A), 0));
    LET scale = nrow(A) * sum(centre ^ 2);
    WHILE ncol(V) < rank LOOP
      CALL _lanczos(A, centre, V, scale, rank - ncol(V), seed, tolerance) INTO found, scale;
      LET V = hstack(V, found);
    END LOOP;
    CALL thin_svd(A @ V - centre @ V) INTO U, S, rotation;
    LET Vt = label(rotation @ V.T, cols => A);
  END IF;

  -- A vector's sign is arbitrary, so make its largest cell positive.
  LET Vt = Vt[:rank, :];
  LET signs = 1 - 2 * (max(Vt, axis => 1) < -min(Vt, axis => 1));
  LET U = U[:, :rank] * signs.T;
  LET S = S[:rank, :];
  LET Vt = Vt * signs;
END
