-- From each row of X to each centre, with an error far below `small`. The columns in which a
-- centre's square exceeds that are subtracted cell by cell. The rest go through a product, which is
-- faster.
CREATE PROCEDURE _squared_distances(X, centers, small) RETURNS (distances) AS BEGIN
  LET distances = 0;
  IF isfinite(small) THEN
    LET large = any(centers ^ 2 > small, axis => 0);
    IF any(large) THEN
      LET distances = row_distances(keep(X, cols => large), keep(centers, cols => large)) ^ 2;
      LET X = X * (NOT large);
      LET centers = centers * (NOT large);
    END IF;
  END IF;
  LET distances = distances +
    greatest(sum(X ^ 2, axis => 1) - 2 * (X @ centers.T) + sum(centers ^ 2, axis => 1).T, 0);
END
