-- Up to `rank` eigenvectors besides those `known`, by block Lanczos with thick restarts (Wu and
-- Simon). They are those of a symmetric A or, given a `centre`, of (A - centre).T @ (A - centre).
-- What it cannot vouch for is left to another call. `scale` is the largest eigenvalue that is
-- known, by which products with A are rounded. T is the matrix in the basis: the vectors that the
-- last restart has kept, and those `grown` since. V is NULL if eigh would be faster.
CREATE PROCEDURE _lanczos(A, centre, known, scale, rank, which, seed, tolerance)
RETURNS (values, V, scale) AS BEGIN
  LET room = ncol(A) - ncol(known);
  CALL _lanczos_sizes(A, centre IS NULL, rank, ncol(known) > 0) INTO width, widest, period;
  LET width = least(width, room);
  LET kept = width * ceil((2 * rank + widest) / 3 / width);
  LET filter = NULL;
  LET start = randn(ncol(A), width, seed + ncol(known));
  FOR step IN 1..20000 LOOP
    IF start IS NOT NULL THEN
      CALL qr(astype(start, A)) INTO Q, R;
      LET start = NULL;
      LET held = known;
      LET grown = known[:, :0];
      LET recent = grown;
      LET T = dense(zeros(0, 0));
    END IF;
    LET Q = _orthogonal(Q[:, :room - nrow(T)], grown, held);
    LET grown = hstack(grown, Q);
    IF centre IS NOT NULL THEN
      LET shift = centre @ Q;
      LET image = A.T @ (A @ Q - shift);
    ELSIF filter IS NOT NULL THEN
      LET image = _filtered(A, filter, known, Q);
    ELSE
      LET image = A @ Q;
    END IF;

    -- But for rounding, only Q and the vectors just before it have a part in the image.
    LET own = Q.T @ image;
    LET shared = recent.T @ image;
    LET border = vstack(zeros(nrow(T) - nrow(shared), ncol(Q)), shared);
    LET T = vstack(hstack(T, border), hstack(border.T, own));
    LET image = image - Q @ own - recent @ shared;
    LET recent = Q;
    CALL _next_block(image, known, max(abs(T)), seed + step) INTO Q, R;

    LET full = nrow(T) >= least(widest, room);
    IF full OR (nrow(T) > rank AND step % period = 0) THEN
      CALL _ordered_eigh(T, which) INTO values, Z;
      LET top = max(abs(values));
      LET scale = greatest(scale, top * (filter IS NULL));
      LET count = greatest(1, sum(abs(values[:rank, :]) * _reach(A) >= top OR centre IS NULL));
      IF nrow(T) < room THEN
        LET residuals = R @ Z[-ncol(R):, :count];
        LET count = _settled(values, residuals, scale * (filter IS NULL), epsilon(A), tolerance);
      END IF;
      IF count > 0 OR full THEN
        LET Z = astype(Z[:, :CASE WHEN count > 0 THEN count ELSE kept END], A);
        LET V = held[:, ncol(known):] @ Z[:-ncol(grown), :] + grown @ Z[-ncol(grown):, :];
        LET values = values[:ncol(V), :];
        IF count > 0 THEN
          RETURN;
        END IF;
      END IF;
    END IF;

    IF full THEN
      LET held = hstack(known, V);
      LET grown = known[:, :0];
      LET recent = V;
      LET T = dense(diag(values));
      -- Where it is slow, steps on a polynomial of A go further for the same work on the basis.
      LET patience = CASE WHEN norm(residuals) > 1e-3 * top THEN 3 ELSE 8 END * widest;
      IF centre IS NULL AND filter IS NULL AND step * width >= patience THEN
        LET filter = _filter(values[:rank, :], which, scale, epsilon(A));
        IF filter IS NOT NULL THEN
          LET start = V @ randn(kept, width, seed);
          LET which = CASE which WHEN 'magnitude' THEN which ELSE 'largest' END;
        END IF;
      END IF;
    END IF;
    IF centre IS NULL AND step > ncol(A) AND ncol(A) <= 4000 THEN
      LET V = NULL;
      RETURN;
    END IF;
  END LOOP;
  RAISE EXCEPTION 'no convergence in 20000 steps; raise the tolerance';
END
