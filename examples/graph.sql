-- The shape of a graph, and what lies near one of its nodes. The file has a line for each link.
--
--   cuboid --param links=examples/data/links.csv --param start=blog -f examples/graph.sql

CREATE OR REPLACE MATRIX G FROM $links WITH (square = TRUE, duplicates = 'sum');

SELECT nrow(G) AS nodes, max(connected_components(G)) + 1 AS components,
       sum(triangles(G)) / 3 AS triangles;

-- Where a walker who keeps coming back to the start spends its time.
SELECT row AS node, value AS rank FROM pagerank(G, personalization => $start)
ORDER BY rank DESC LIMIT 10;

-- How many nodes lie each number of links away.
SELECT value AS links, count(*) AS nodes FROM shortest_paths(observed(G), source => $start)
GROUP BY links ORDER BY links;
