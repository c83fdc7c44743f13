-- The SVD of X or, for `pca`, of X less its column means. Then U comes multiplied by S.
CREATE PROCEDURE _truncated_svd(name, X, pca, rank, seed, tolerance) RETURNS (U, S, Vt) AS BEGIN
  LET short = least(nrow(X), ncol(X));
  CALL _require_count('rank', rank, 1, short);
  CALL _require_weight('tolerance', tolerance);

  -- First in the type of X, and without a copy unless the means dwarf the spread of some rows.
  LET A = X;
  LET unit = 1;
  LET centre = astype(dense(zeros(1, ncol(X))), X);
  IF pca THEN
    LET centre = mean(X, axis => 0);
    IF NOT issparse(X) AND norm(centre) > 10 * max(std(X[:256, :], axis => 0)) THEN
      LET A = X - centre;
      LET centre = mean(A, axis => 0);
    END IF;
  END IF;
  LET V = _leading_vectors(A, centre, rank, seed, tolerance);
  IF ncol(V) < rank THEN  -- then in float64, and well centred
    CALL _rescaled(name, X) INTO A, unit, squares;
    LET centre = CAST(centre AS float64);
    IF pca THEN
      CALL _centred(A, squares) INTO A, shift, centre;
    END IF;
    LET V = _leading_vectors(A, centre, rank, seed, tolerance);
  END IF;

  IF ncol(V) = rank THEN
    LET V = V * _signs(V);
    LET shift = centre @ V;
    LET U = A @ V - shift;
    LET lengths = norm(U, axis => 0);
    LET S = sort(lengths.T, descending => TRUE);  -- rounding may have swapped a tie
    IF NOT pca THEN
      LET U = U / lengths;
    ELSIF unit <> 1 THEN
      LET U = U * unit;
    END IF;
  ELSE
    CALL _steep_svd(A, centre, V, rank, seed, tolerance) INTO U, S, V;
    LET signs = _signs(V);
    LET V = V * signs;
    LET U = U * (signs * CASE WHEN pca THEN S.T * unit ELSE 1 END);
  END IF;
  LET U = astype(U, X);
  LET S = CAST(S AS float64) * unit;
  LET Vt = label(astype(V.T, X), cols => X);
END
