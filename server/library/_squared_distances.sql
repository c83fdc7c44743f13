-- From each row of X to each centre, with an error far below `small`. A centre's coordinates whose
-- squares exceed that are subtracted cell by cell. The rest go through a product, which is faster.
CREATE PROCEDURE _squared_distances(X, centers, small) RETURNS (distances) AS BEGIN
  LET distances = dense(zeros(nrow(X), 0));
  FOR i IN 1..nrow(centers) LOOP
    LET center = unlabel(centers[i - 1:i, :]);
    LET large = center ^ 2 > small;
    LET rest = center * (NOT large);
    LET distances = hstack(distances,
      sum((keep(X, cols => large) - keep(center, cols => large)) ^ 2, axis => 1) +
      (sum((X * (NOT large)) ^ 2, axis => 1) - 2 * (X @ rest.T) + sum(rest ^ 2)));
  END LOOP;
END
