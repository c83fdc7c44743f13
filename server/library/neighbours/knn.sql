-- The distances from each row of X to its k nearest other rows, or from each of the queries to its
-- k nearest rows of X.
CREATE PROCEDURE knn(X, k DEFAULT 10, metric DEFAULT 'euclidean', queries DEFAULT NULL)
RETURNS (distances) AS BEGIN
  CALL _require_count('k', k, 1);
  IF metric NOT IN ('euclidean', 'cosine') THEN
    RAISE EXCEPTION 'metric must be ''euclidean'' or ''cosine'', not ''%''', metric;
  ELSIF ncol(X) = 0 THEN
    RAISE EXCEPTION 'X has no columns';
  END IF;
  CALL _require_finite('X', X);
  LET model = unlabel(X)[:0, :0];
  LET asked = X;
  LET Q = NULL;
  IF queries IS NOT NULL THEN
    CALL _require_finite('queries', queries);
    IF NOT aligned(queries.T, X.T) THEN
      CALL _require_overlap('columns', 'queries', queries[:0, :].T, 'X', X[:0, :].T);
      LET queries = align(queries, cols => X);
    END IF;
    LET asked = queries;
    LET model = model * unlabel(queries)[:0, :0];
    LET Q = astype(unlabel(queries), model);
    IF issparse(X) THEN
      LET Q = sparse(Q);
    ELSE
      LET Q = dense(Q);
    END IF;
  END IF;
  LET Y = astype(unlabel(X), model);
  IF metric = 'cosine' THEN
    LET Y = _directions(Y);
    IF Q IS NOT NULL THEN
      LET Q = _directions(Q);
    END IF;
  END IF;

  LET k = least(k, nrow(X));
  LET tolerance = epsilon(model) ^ (2 / 3) / 2;
  IF nrow(X) * nrow(asked) = 0 THEN
    LET distances = zeros(nrow(asked), nrow(X));
  ELSIF Q IS NULL THEN
    LET distances = -topk(-_nearest(Y, NULL, k + 1, model, tolerance), k, exclude => eye(nrow(X)));
  ELSE
    LET distances = _nearest(Y, Q, k, model, tolerance);
  END IF;
  IF metric = 'cosine' THEN
    LET is_zero = NOT any(unlabel(asked), axis => 1);
    LET distances = keep(greatest(distances ^ 2 / 2, is_zero), cells => observed(distances));
  END IF;
  LET distances = label(astype(distances, model), rows => asked, cols => X.T);
END
