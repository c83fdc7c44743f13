-- The distances from each of the queries to its k nearest rows of X, or from each row of X if they
-- are NULL. Distances that differ by the share `tolerance` count as equal.
--
-- A product in the type of `model` gives lower bounds, and the rows with the least are measured. No
-- other can be nearer than the last of those bounds. Where that proves too little, it tries
-- float64, and then measures every row.
CREATE PROCEDURE _nearest(X, queries, k, model, tolerance) RETURNS (distances) AS BEGIN
  LET Q = X;
  IF queries IS NOT NULL THEN
    LET Q = queries;
  END IF;
  CALL _frame('X', X) INTO origin, unit;
  IF queries IS NOT NULL AND norm(Q) > 1e10 * unit THEN
    CALL _frame('X', vstack(X, Q)) INTO origin, unit;
  END IF;
  LET terms = ncol(X);
  IF issparse(X) THEN
    LET terms = least(terms, max(sum(observed(X), axis => 1)) + nnz(origin));
  END IF;
  LET shrink = 1 - (terms / 2 + 8) * epsilon(model);
  LET Y = astype(_framed(X, origin, unit), model);
  LET half = sum(Y ^ 2, axis => 1) * (shrink / 2);
  IF queries IS NULL THEN
    LET bounds = topk(Y @ Y.T - (half + half.T), k + 3);
  ELSE
    LET Z = astype(_framed(Q, origin, unit), model);
    LET bounds = topk(Z @ Y.T - (sum(Z ^ 2, axis => 1) * (shrink / 2) + half.T), k + 3);
  END IF;
  LET distances = -topk(-row_distances(Q, X, cells => bounds), k);
  IF k + 3 >= nrow(X) THEN
    RETURN;
  END IF;

  LET underflow = epsilon(model) ^ 5;
  LET last = CAST(min(bounds, axis => 1, mask => observed(bounds)) AS float64);
  LET reach = sqrt(greatest(-2 * last - underflow, 0)) * unit * (1 + tolerance);
  LET unsure = NOT max(distances, axis => 1) <= reach;
  IF NOT any(unsure) THEN
    RETURN;
  END IF;
  LET rest = keep(Q, rows => unsure);
  IF epsilon(model) > epsilon(1) THEN
    LET more = _nearest(CAST(X AS float64), CAST(rest AS float64), k, 1, tolerance);
  ELSE
    LET more = topk(-row_distances(rest, X), k);
  END IF;
  LET back = keep(eye(nrow(Q)), cols => unsure);
  LET distances = row_distances(Q, X, observed(distances) * (NOT unsure) + back @ observed(more));
END
