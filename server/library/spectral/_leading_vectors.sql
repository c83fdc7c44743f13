-- The leading right singular vectors of A - centre, from its Gram matrix on the shorter side. It
-- gives only those that survive the rounding of that matrix in A's type: at most `rank`, and
-- perhaps none.
CREATE PROCEDURE _leading_vectors(A, centre, rank, seed, tolerance) RETURNS (V) AS BEGIN
  LET V = astype(dense(zeros(ncol(A), 0)), A);
  LET offset = nrow(A) * sum(CAST(centre AS float64) ^ 2);
  LET B = A;
  LET shift = centre;
  LET known = V;
  -- For a wide A, centring keeps the left vectors orthogonal to a constant one.
  LET wide = nrow(A) BETWEEN rank + 1 AND ncol(A) - 1;
  IF wide THEN
    LET B = A.T;
    LET shift = astype(dense(zeros(1, nrow(A))), A);
    LET known = astype(ones(nrow(A), offset > 0) / sqrt(nrow(A)), A);
  END IF;

  -- One pass makes the Gram matrix, which pays if that is small and the rows are short.
  IF issparse(B) THEN
    LET at_once = nnz(B) BETWEEN ncol(B) ^ 2 AND 100 * nrow(B);
  ELSE
    LET at_once = ncol(B) <= greatest(200, least(nrow(B) / 2, 2000));
  END IF;
  IF at_once THEN
    LET G = CAST(dense(B.T @ B) AS float64);
    LET squares = trace(G);
  ELSE
    LET squares = sum(B ^ 2);
  END IF;
  LET in_range = abs(log10(squares)) <= CASE WHEN epsilon(A) > 1e-10 THEN 18 ELSE 40 END;
  IF NOT (in_range AND (squares - offset) * _reach(A) > squares) THEN
    RETURN;
  ELSIF at_once THEN
    LET G = G - nrow(B) * CAST(shift AS float64).T * shift - known @ (known.T @ G);
    CALL _eigenpairs(G - G @ known @ known.T, rank, 'largest', seed, tolerance) INTO values, V;
  ELSE
    CALL _lanczos(B, shift, known, offset, rank, 'largest', seed, tolerance) INTO values, V, scale;
  END IF;
  LET V = astype(unlabel(V[:, :sum(values * _reach(A) >= offset + max(values))]), A);
  IF wide THEN
    CALL qr(unlabel(B @ V - centre.T * sum(V, axis => 0))) INTO V, R;
  END IF;
END
