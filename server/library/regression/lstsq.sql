-- The b that minimizes |X @ b - y|^2 + l2 * |b|^2; of several, the shortest. An intercept is one
-- more row of b, which counts for neither.
CREATE PROCEDURE lstsq(X, y, l2 DEFAULT 0, intercept DEFAULT FALSE) RETURNS (b) AS BEGIN
  CALL _require_same_rows(X, y);
  CALL _require_weight('l2', l2);
  CALL _require_finite('X', X);
  CALL _require_finite('y', y);
  IF intercept AND nrow(X) < 2 THEN
    RAISE EXCEPTION 'X needs at least 2 rows for an intercept';
  END IF;

  IF issparse(X) AND nrow(X) * ncol(X) > greatest(4 * nnz(X), 1e6) THEN
    LET b = _lstsq_by_products(X, CAST(dense(y) AS float64), l2, intercept);
  ELSIF intercept THEN
    LET b = _lstsq_by_qr(_contrasts(X), _contrasts(y), l2, epsilon(X));
  ELSE
    LET b = _lstsq_by_qr(X, y, l2, epsilon(X));
  END IF;
  IF intercept THEN
    LET b = append_row(b, mean(y - X @ b, axis => 0), 'intercept');
  END IF;
  LET b = astype(b, hstack(X[:0, :0], y[:0, :0]));
END
