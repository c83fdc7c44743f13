-- For `update_h => FALSE`: V with the columns of H0, in its order. They are matched by label where
-- both have labels, and else by position. A column that V lacks is absent, or 0 if V is dense, so
-- a mask is applied first.
CREATE PROCEDURE _fitted_columns(V, H0) RETURNS (V) AS BEGIN
  IF H0 IS NULL THEN
    RAISE EXCEPTION 'update_h => FALSE needs a fitted H0';
  ELSIF NOT aligned(V.T, H0.T) THEN
    IF CASE WHEN overlap(V.T, H0.T) IS NULL THEN TRUE ELSE overlap(V.T, H0.T) > 0 END THEN
      LET V = align(V, cols => H0);
    ELSE
      RAISE NOTICE 'warning: H0 has none of the columns of V';
      LET V = label(astype(zeros(nrow(V), ncol(H0)), V), rows => V);
    END IF;
  END IF;
  LET V = label(V, cols => H0);
END
