-- Finds topics in documents, from a file with a line for each document, word and count.
--
--   cuboid --param counts=examples/data/words.csv --param topics=3 -f examples/topics.sql

CREATE OR REPLACE MATRIX counts FROM $counts WITH (row = 0, col = 1, value = 2);

-- TF-IDF: a word that is everywhere says little, and a long document should weigh no more.
LET X = counts * log(nrow(counts) / sum(observed(counts), axis => 0));
LET X = X / norm(X, axis => 1);

CALL nmf(X, rank => $topics, loss => 'kl') INTO mixture, topics;

SELECT row AS topic, col AS word, round(value, 3) AS share
FROM topk(topics / sum(topics, axis => 1), 4) ORDER BY topic, share DESC;

SELECT col AS topic, count(*) AS documents
FROM topk(mixture * sum(topics, axis => 1).T, 1) GROUP BY topic;
