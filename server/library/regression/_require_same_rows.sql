CREATE PROCEDURE _require_same_rows(X, y) AS BEGIN
  IF nrow(y) <> nrow(X) THEN
    RAISE EXCEPTION 'y has % rows, and X has %', nrow(y), nrow(X);
  END IF;
  LET both = hstack(X, y)[:0, :0];  -- compares their labels
END
