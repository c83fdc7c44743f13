-- From single-cell counts, features by cells, to principal components and clusters.
--
--   cuboid --param counts=filtered_feature_bc_matrix -f examples/single_cell.sql
--
-- That is a folder as Cell Ranger writes it. Any other matrix file will do too.

CREATE OR REPLACE MATRIX counts FROM $counts;

-- Cells become rows. Those with hardly a gene go, and so do genes in hardly a cell.
LET X = keep(counts, rows => sum(counts > 0, axis => 1) >= 3, cols => sum(counts > 0, axis => 0) >= 5).T;
LET X = log1p(X / sum(X, axis => 1) * 1e4);

-- X stays sparse: pca centres it as it goes.
CALL pca(X, rank => 10) INTO scores, components, variance;
SELECT row AS component, value AS explained FROM variance / sum(var(X, axis => 0, ddof => 1)) LIMIT 3;
SELECT col AS gene, value AS loading FROM components WHERE row = 0 ORDER BY abs(value) DESC LIMIT 5;

CALL kmeans(scores, k => 4) INTO centers, cluster;
SELECT value AS cluster, count(*) AS cells FROM cluster GROUP BY value;
