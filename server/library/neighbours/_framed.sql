-- X / unit - origin, of X's kind. It is not copied if that changes nothing.
CREATE PROCEDURE _framed(X, origin, unit) RETURNS (X) AS BEGIN
  IF unit = 1 AND nnz(origin) = 0 THEN
    RETURN;
  ELSIF issparse(X) THEN
    LET X = X / unit - sparse(astype(ones(nrow(X), 1), X)) @ sparse(origin);
  ELSE
    LET X = X / unit - origin;
  END IF;
END
