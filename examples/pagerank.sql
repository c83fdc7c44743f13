-- Ranks the nodes of a graph, from a file with a line for each link: from, to, and perhaps a weight.
--
--   cuboid --param links=examples/data/links.csv -f examples/pagerank.sql

CREATE OR REPLACE MATRIX G FROM $links WITH (square = TRUE, duplicates = 'sum');

SELECT row AS node, value AS rank FROM pagerank(G) ORDER BY rank DESC LIMIT 10;
