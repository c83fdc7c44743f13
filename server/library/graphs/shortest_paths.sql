-- The length of the shortest path from `source` to each node, or infinity if there is none. G[i, j]
-- is the length of the link from i to j.
--
-- Each round of Bellman and Ford's algorithm takes every path one link further. Before it, `relax`
-- takes them as far as they go within each band of nodes.
CREATE PROCEDURE shortest_paths(G, source) RETURNS (distance) AS BEGIN
  CALL _require_graph(G);
  LET G = sparse(G);
  LET start = astype(CASE WHEN arange(nrow(G)) = position(G, source) THEN 0 ELSE 1/0 END, G);
  LET distance = start;
  LET rounds = 0;
  WHILE TRUE LOOP
    CALL _relaxed(G, distance) INTO distance, settled;
    EXIT WHEN settled;
    LET rounds = rounds + 1;
    IF rounds = _power_of_two(rounds) THEN
      CALL _require_no_negative_cycle(G, start, distance);
    END IF;
  END LOOP;
END
