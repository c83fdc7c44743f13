-- `rounding` is that of the cells that X was made from.
CREATE PROCEDURE _lstsq_by_qr(X, y, l2, rounding) RETURNS (b) AS BEGIN
  IF nrow(X) >= ncol(X) THEN
    CALL _scaled_qr(X, l2, rounding) INTO Q, R, scales, dependent;
    CALL _require_independent(dependent);
    LET b = solve(R, Q.T @ y) / scales.T;
  ELSE
    CALL _scaled_qr(X.T, l2, rounding) INTO Q, R, scales, dependent;
    CALL _require_independent(dependent.T);
    LET b = Q @ solve(R.T, y / scales.T);
  END IF;
END
