-- The chance that a jump of pagerank's walker ends at each node: a column, or one number for all.
CREATE PROCEDURE _jumps(G, personalization) RETURNS (p) AS BEGIN
  IF personalization IS NULL THEN
    LET p = 1 / nrow(G);
    RETURN;
  ELSIF NOT ismatrix(personalization) THEN
    LET p = arange(nrow(G)) = position(G, personalization);
    RETURN;
  END IF;
  CALL _require_nonnegative('personalization', personalization);
  IF nrow(personalization) = 1 AND ncol(personalization) > 1 THEN
    LET personalization = personalization.T;
  ELSIF ncol(personalization) <> 1 THEN
    RAISE EXCEPTION 'personalization must be a vector or a node, not %×%',
      nrow(personalization), ncol(personalization);
  END IF;
  IF NOT aligned(personalization, G) THEN
    CALL _require_overlap('nodes', 'personalization', personalization, 'G', G);
    LET personalization = align(personalization, rows => G);
  END IF;
  IF NOT any(personalization) THEN
    RAISE EXCEPTION 'personalization must be positive for some node of G';
  END IF;
  LET p = CAST(dense(unlabel(personalization)) AS float64) / max(personalization);
  LET p = p / sum(p);
END
