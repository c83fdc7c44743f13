-- The columns in a block of Lanczos and in its whole basis, and the steps between two looks at the
-- Ritz values. A narrow block does more with each column, and a wide one with each pass over A.
CREATE PROCEDURE _lanczos_sizes(A, symmetric, rank, again) RETURNS (width, widest, period) AS BEGIN
  LET period = ceil(rank / 12);
  IF symmetric AND NOT issparse(A) AND ncol(A) <= 2000 THEN  -- the statements take the time
    LET width = 16;
    LET widest = 160;
    LET period = 10;
  ELSIF symmetric AND issparse(A) AND NOT again THEN  -- the basis takes it
    LET width = 2;
    LET widest = 32;
  ELSE  -- the passes take it, and hardly less with rows under 32 bytes
    LET width = CASE WHEN rank <= 12 OR issparse(A) AND epsilon(A) < 1e-10 THEN 4 ELSE 8 END;
    LET widest = 48;
  END IF;
  LET widest = greatest(widest, width * ceil(2.5 * rank / width));
END
