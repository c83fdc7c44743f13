-- The b that minimizes |X @ b - y|^2 + l2 * |b|^2; of several, the shortest.
CREATE PROCEDURE lstsq(X, y, l2 DEFAULT 0) RETURNS (b) AS BEGIN
  IF nrow(y) <> nrow(X) THEN
    RAISE EXCEPTION 'y has % rows, and X has %', nrow(y), nrow(X);
  END IF;
  LET both = hstack(X, y)[:0, :0];  -- compares their labels, and has the type of the result
  CALL _require_weight('l2', l2);
  CALL _require_finite('X', X);
  CALL _require_finite('y', y);

  IF issparse(X) AND nrow(X) * ncol(X) > greatest(4 * nnz(X), 1e6) THEN
    CALL _rescaled('X', X) INTO scaled, unit, squares;
    LET sizes = _power_of_two(CAST(max(abs(y), axis => 0) AS float64));
    LET b = _cgls(scaled, squares.T, dense(y) / sizes, l2 / unit / unit) * sizes / unit;
  ELSIF nrow(X) >= ncol(X) THEN
    CALL _scaled_qr(X, l2) INTO Q, R, scales, dependent;
    CALL _require_independent(dependent);
    LET b = solve(R, Q.T @ y) / scales.T;
  ELSE
    CALL _scaled_qr(X.T, l2) INTO Q, R, scales, dependent;
    CALL _require_independent(dependent.T);
    LET b = Q @ solve(R.T, y / scales.T);
  END IF;
  LET b = astype(b, both);
END
