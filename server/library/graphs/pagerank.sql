-- Where a walker spends its time who follows a link with probability `damping`, and otherwise, or
-- from a node without links, jumps: anywhere, or as `personalization` says, which is a vector of
-- weights or one node. G[i, j] is the weight of the link from i to j.
CREATE PROCEDURE pagerank(G, damping DEFAULT 0.85, tolerance DEFAULT 1e-10,
                          iterations DEFAULT 10000, personalization DEFAULT NULL)
RETURNS (r) AS BEGIN
  CALL _require_graph(G);
  IF NOT damping BETWEEN 0 AND 1 THEN
    RAISE EXCEPTION 'damping must be from 0 to 1, not %', damping;
  END IF;
  CALL _require_weight('tolerance', tolerance);
  CALL _require_count('iterations', iterations, 1);
  CALL _require_nonnegative('G', G);

  LET G = CAST(G AS float64);
  LET out = sum(G, axis => 1);
  LET share = CASE WHEN out > 0 THEN damping / out ELSE 0 END;
  CALL _require_finite('the sum of each row of G, or its inverse,', out + share);
  LET jump = _jumps(G, personalization);
  LET r = label(ones(nrow(G), 1) * jump, rows => G);
  FOR i IN 1..iterations LOOP
    LET followed = G.T @ (r * share);
    LET before = r;
    LET r = followed + (1 - sum(followed)) * jump;
    LET change = sum(abs(r - before));
    IF change < tolerance THEN
      RETURN;
    END IF;
  END LOOP;
  IF tolerance > 0 THEN
    RAISE NOTICE 'warning: pagerank still changed by % in iteration %', change, iterations;
  END IF;
END
