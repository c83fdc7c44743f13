-- Made `database` and `backup`, which every later release must read. Never make them again: a new
-- format gets a folder of its own.
--
--   cuboid --data database --workers 2 -f make.sql
--   find database -name 'LOG*' -o -name LOCK -o -name BALLAST -o -name 'OPTIONS-*' | xargs rm

-- One block that is large enough for a blob file.
CREATE MATRIX Large AS arange(24) * 100 + arange(24).T;

SET block_size = 4;
CREATE MATRIX Dense AS (arange(10) * 7 + arange(7).T) / 8;
CREATE MATRIX Single AS CAST(Dense / 3 AS float32);
CREATE MATRIX Sparse AS sparse(CASE WHEN (8 * Dense) % 9 = 1 THEN Dense ELSE 0 END);
CREATE MATRIX Empty AS zeros(0, 3);

CREATE MATRIX Labelled AS zeros(0, 0);
INSERT INTO Labelled VALUES ('ann', 30, 5), ('bob', -7, 0), ('zoë', 30, 2.5);

-- It shares blocks with its earlier versions.
CREATE MATRIX Updated AS Dense;
UPDATE Updated SET value = -value WHERE row = 9;
INSERT INTO Updated VALUES (0, 0, 42);
DELETE FROM Updated WHERE row = 5 AND col = 5;

CREATE MATRIX Dropped AS Dense + 1;
DROP MATRIX Dropped;

CREATE PROCEDURE Gram(X, scale DEFAULT 2) RETURNS (G) AS BEGIN
  LET G = scale * X.T @ X;
END;

BACKUP TO 'backup';
