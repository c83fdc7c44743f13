-- The best W for an H of `_recommender`. Its last three columns are given. H is scaled so that the
-- penalty on the others is 1, and so it is the whole model.
CREATE PROCEDURE _recommender_rows(V, implicit, H) RETURNS (W) AS BEGIN
  LET F = CAST(H[:-3, :].T AS float64);
  LET V = CAST(V AS float64);
  LET given = hstack(ones(nrow(V), 2), log1p(sum(observed(V), axis => 1)));
  IF implicit THEN
    LET given = given * [[1, 0, 0]];
    LET V = V * max(H[-2, :]);
  END IF;
  CALL _als_terms(V, implicit) INTO C, T;
  LET offsets = H[-3:, :];
  LET explained = C * (given @ offsets);
  LET B = (T - explained) @ F - implicit * (given @ (offsets @ F));
  LET W = hstack(solve_rows(C, F, B, eye(ncol(F)) + implicit * (F.T @ F)), given);
END
