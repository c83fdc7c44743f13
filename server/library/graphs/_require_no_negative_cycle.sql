-- Without a negative cycle, each distance that was found so far is that of a path from the source
-- on which no link is longer than the difference of its ends' distances. A walk around such a cycle
-- soon leaves distances that no such path explains.
CREATE PROCEDURE _require_no_negative_cycle(G, start, distance) AS BEGIN
  IF min(G) >= 0 THEN
    RETURN;
  END IF;
  LET tight = 0 * observed(keep(G, cells => distance + G <= distance.T));
  LET explained = CASE WHEN distance = 0 THEN start ELSE 1/0 END;
  LET settled = FALSE;
  WHILE NOT settled LOOP
    CALL _relaxed(tight, explained) INTO explained, settled;
  END LOOP;
  LET node = first_cell(distance < 1/0 AND explained > 0);
  IF node IS NOT NULL THEN
    RAISE EXCEPTION 'G has a negative cycle between the source and %, so no path there is shortest',
      node;
  END IF;
END
