-- The leading eigenvectors of G = (A - centre).T @ (A - centre), by block Lanczos with thick
-- restarts. Each step reads A once, and adds the residuals of the best vectors so far to the basis.
CREATE PROCEDURE _lanczos(A, centre, rank, seed, tolerance) RETURNS (V) AS BEGIN
  LET n = ncol(A);
  LET width = least(n, 4 * ceil((rank + 2) / 4));
  LET widest = greatest(6 * width, 96);
  LET basis = dense(zeros(n, 0));
  LET images = basis;
  LET fresh = randn(n, width, seed);
  FOR step IN 1..2000 LOOP
    FOR pass IN 1..2 LOOP
      CALL qr(fresh - basis @ (basis.T @ fresh)) INTO fresh, R;
    END LOOP;
    LET Q = astype(fresh, A);
    LET shift = centre @ Q;
    LET basis = hstack(basis, fresh);
    LET images = hstack(images, A.T @ (A @ Q - shift));

    LET T = basis.T @ images;
    CALL eigh(-(T + T.T) / 2) INTO negated, Z;
    LET values = -negated[:width, :].T;
    LET V = basis @ Z[:, :width];
    LET residuals = images @ Z[:, :width] - V * values;
    LET noise = 10 * epsilon(A) * (max(values) + nrow(A) * sum(centre ^ 2));
    LET excess = norm(residuals, axis => 0) - tolerance * values;
    IF max(excess[:, :rank]) <= noise OR ncol(basis) = n THEN
      LET V = V[:, :rank];
      RETURN;
    END IF;

    -- Where a residual is exactly zero, the noise supplies a new direction.
    LET fresh = residuals + randn(n, width, seed + step) * (noise / n / 100);
    LET fresh = fresh[:, :n - ncol(basis)];
    IF ncol(basis) + width > widest THEN
      LET basis = basis @ Z[:, :widest / 2];
      LET images = images @ Z[:, :widest / 2];
    END IF;
  END LOOP;
  RAISE EXCEPTION 'no convergence in 2000 passes over the matrix; raise the tolerance';
END
