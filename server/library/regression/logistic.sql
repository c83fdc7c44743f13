-- The b that minimizes the summed log-loss of sigmoid(X @ b) against y, plus l2 * |b|^2 / 2.
CREATE PROCEDURE logistic(X, y, l2 DEFAULT 1, intercept DEFAULT FALSE, tolerance DEFAULT 1e-12)
RETURNS (b) AS BEGIN
  CALL _require_same_rows(X, y);
  CALL _require_weight('l2', l2);
  CALL _require_weight('tolerance', tolerance);
  IF ncol(y) <> 1 THEN
    RAISE EXCEPTION 'y must be one column, not %', ncol(y);
  ELSIF nrow(X) = 0 OR ncol(X) = 0 THEN
    RAISE EXCEPTION 'X is empty';
  ELSIF any(y <> 0 AND y <> 1) THEN
    RAISE EXCEPTION 'y must be 0 or 1, and is not at %', first_cell(y <> 0 AND y <> 1);
  ELSIF intercept AND min(y) = max(y) THEN
    RAISE EXCEPTION 'y is % in every row, so the intercept would be infinite', max(y);
  END IF;

  -- Columns change their units if squares could overflow or vanish, and lose a mean that would
  -- cancel against the intercept.
  LET Z = X;
  LET lengths = CAST(norm(X, axis => 0) AS float64);
  LET units = label(ones(1, ncol(X)), cols => X);
  IF NOT all(lengths BETWEEN 1e-9 AND 1e9 OR lengths = 0) THEN
    CALL _require_finite('X', X);
    LET units = _power_of_two(greatest(CAST(max(abs(X), axis => 0) AS float64), sqrt(l2)));
    LET Z = astype(X / units, X);
    LET lengths = norm(Z, axis => 0);
  END IF;
  LET shift = 0 * units;
  IF intercept THEN
    IF any(nrow(Z) * mean(Z, axis => 0) ^ 2 > 0.9 * lengths ^ 2) THEN
      CALL _centred(Z, lengths ^ 2) INTO Z, shift, means;
      -- All that is left of a constant column is the rounding of its mean.
      LET Z = Z * (shift = 0 OR means = 0 OR Z[:1, :] <> means);
    END IF;
  END IF;

  LET sides = astype(2 * dense(y) - 1, Z);
  CALL _logistic_newton(Z, sides, (l2 / units / units).T, intercept, tolerance) INTO slopes, offset;
  LET b = slopes / units.T;
  IF intercept THEN
    LET b = append_row(b, offset - shift @ slopes, 'intercept');
  END IF;
  LET b = astype(label(b, cols => y), X);
END
