-- Reads the table of films from the file that `--param titles=PATH` names. Each line starts with
-- an id and a title, as in MovieLens and MovieTweetings. A header is one more film that nobody rated.

CREATE OR REPLACE TABLE films AS
  SELECT column0 AS id, column1 AS title FROM $titles WITH (header = FALSE);
