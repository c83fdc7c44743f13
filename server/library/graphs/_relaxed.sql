-- One round of shortest_paths. The distances are `settled` if no link can shorten any.
CREATE PROCEDURE _relaxed(G, distance) RETURNS (distance, settled) AS BEGIN
  LET distance = relax(G, distance);
  LET further = min(distance + G, axis => 0, mask => observed(G)).T;
  LET settled = NOT any(further < distance);
  IF NOT settled THEN
    LET distance = CASE WHEN further < distance THEN further ELSE distance END;
  END IF;
END
