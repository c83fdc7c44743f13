-- For `update_h => FALSE`: V with the columns of H0, in its order. They are matched by label where
-- both have labels, and else by position. A column that V lacks is absent, or 0 if V is dense, so
-- a mask is applied first.
CREATE PROCEDURE _fitted_columns(V, H0) RETURNS (V) AS BEGIN
  IF H0 IS NULL THEN
    RAISE EXCEPTION 'update_h => FALSE needs a fitted H0';
  ELSIF NOT aligned(V.T, H0.T) THEN
    LET common = overlap(V.T, H0.T);
    IF common IS NULL THEN
      RAISE EXCEPTION 'V has % columns, H0 has %, and there are no labels to match them by',
        ncol(V), ncol(H0);
    ELSIF common = 0 THEN
      RAISE NOTICE 'warning: H0 has none of the columns of V';
      LET V = label(astype(zeros(nrow(V), ncol(H0)), V), rows => V);
    ELSE
      LET V = align(V, cols => H0);
    END IF;
  END IF;
  LET V = label(V, cols => H0);
END
