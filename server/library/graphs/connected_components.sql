-- The number of each node's component, whichever way the links point. They count from 0, in the
-- order of their first nodes.
--
-- Each node points at the first node of a tree, and the trees merge by hooking and shortcutting, as
-- in "FastSV: A Distributed-Memory Connected Component Algorithm with Fast Convergence". Their
-- number in a component at least halves in two rounds, however long its paths are.
CREATE PROCEDURE connected_components(G) RETURNS (component) AS BEGIN
  CALL _require_graph(G);
  LET node = arange(nrow(G));
  LET crossing = unlabel(sparse(G));
  LET first = spread_min(crossing, node);
  WHILE TRUE LOOP
    LET crossing = observed(crossing) * (first <> first.T);
    EXIT WHEN nnz(crossing) = 0;
    LET nearby = least(coalesce(min(crossing * first, axis => 0, mask => crossing).T, first),
                       coalesce(min(crossing * first.T, axis => 1, mask => crossing), first));
    LET trees = take(eye(nrow(G)), rows => first);
    LET parent = least(first, coalesce(min(trees * nearby, axis => 0, mask => trees).T, first));
    WHILE any(parent <> first) LOOP
      LET first = parent;
      LET parent = take(first, rows => first);
    END LOOP;
  END LOOP;
  LET component = label(first, rows => G);
  IF any(first) THEN  -- else there is only component 0
    LET component = label(take(cumsum(first = node) - 1, rows => first), rows => G);
  END IF;
END
