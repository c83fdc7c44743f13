-- X - shift, and the column means that it still has. Products lose digits to a mean that is large
-- against its column's spread. Such a column is over half full, so a sparse X can spare the cells.
CREATE PROCEDURE _centred(X, squares) RETURNS (X, shift, means) AS BEGIN
  LET means = mean(X, axis => 0);
  LET shift = means;
  IF issparse(X) THEN
    LET shift = means * (2 * means ^ 2 > squares / nrow(X));
    IF nnz(shift) = 0 THEN
      RETURN;
    END IF;
    LET X = X - sparse(ones(nrow(X), 1)) @ sparse(shift);
  ELSE
    LET X = X - shift;
  END IF;
  LET means = mean(X, axis => 0);
END
