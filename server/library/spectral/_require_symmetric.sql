-- To half of its digits. Two products with a random vector spare most matrices the transpose.
CREATE PROCEDURE _require_symmetric(A) AS BEGIN
  LET probe = astype(rand(nrow(A), 1, 1) + 1, A);
  LET slack = sqrt(epsilon(A)) * max(abs(A));
  IF max(abs(A @ probe - A.T @ probe)) <= slack / 100 THEN
    RETURN;
  END IF;
  LET cell = first_cell(abs(A - A.T) > slack);
  IF cell IS NOT NULL THEN
    RAISE EXCEPTION 'A is not symmetric: it differs from A.T at %', cell;
  END IF;
END
