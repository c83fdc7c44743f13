-- From single-cell counts, features by cells, to clusters and the genes that mark them.
--
--   cuboid --param counts=filtered_feature_bc_matrix \
--          --param genes=filtered_feature_bc_matrix/features.tsv.gz -f examples/single_cell.sql
--
-- That is a folder as Cell Ranger writes it. Each line of `genes` starts with an id and a symbol.

CREATE OR REPLACE MATRIX counts FROM $counts;
CREATE OR REPLACE TABLE genes AS
  SELECT column0 AS id, column1 AS symbol FROM $genes WITH (header = FALSE);

-- Cells become rows. A dying one has many of its counts in mitochondrial genes.
LET X = counts.T;
LET mitochondrial = keep(X, cols => (SELECT id FROM genes WHERE symbol ILIKE 'MT-%'));
LET healthy = sum(mitochondrial, axis => 1) < 0.2 * sum(X, axis => 1);

-- Cells with hardly a gene go too, and so do genes in hardly a cell.
LET X = keep(X, rows => healthy AND sum(X > 0, axis => 1) >= 5, cols => sum(X > 0, axis => 0) >= 3);
LET X = log1p(X / sum(X, axis => 1) * 1e4);

-- X stays sparse: pca centres it as it goes.
CALL pca(X, rank => 10) INTO scores, components, variance;
SELECT row AS component, value AS explained FROM variance / sum(var(X, axis => 0, ddof => 1)) LIMIT 3;

-- The clusters stand for cell types. A table of your own annotations would do as well.
CALL kmeans(scores, k => 4) INTO centers, cluster;
CREATE OR REPLACE TABLE cells AS SELECT row AS barcode, CAST(value AS integer) AS cell_type FROM cluster;
SELECT cell_type, count(*) AS cells FROM cells GROUP BY cell_type;

-- A marker is much higher in one type than in the others. FROM X would average only the cells
-- that express the gene. FROM dense(X) counts the zeros too.
WITH means AS (
  SELECT cell_type, col AS gene, avg(value) AS level
  FROM dense(X) JOIN cells ON row = barcode GROUP BY cell_type, col
), contrasts AS (
  SELECT cell_type, gene, level - avg(level) OVER (PARTITION BY gene) AS excess FROM means
)
SELECT cell_type, symbol, round(excess, 2) AS excess
FROM contrasts JOIN genes ON gene = genes.id
QUALIFY row_number() OVER (PARTITION BY cell_type ORDER BY contrasts.excess DESC) <= 3
ORDER BY cell_type, contrasts.excess DESC;
