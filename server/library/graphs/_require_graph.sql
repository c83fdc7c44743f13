CREATE PROCEDURE _require_graph(G) AS BEGIN
  IF NOT aligned(G, G.T) THEN
    RAISE EXCEPTION 'the rows and columns of G (%×%) must be the same nodes: %', nrow(G), ncol(G),
      'load an edge list WITH (square = TRUE)';
  END IF;
  CALL _require_finite('G', G);
END
