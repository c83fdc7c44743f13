-- Reads ratings V from the file that `--param ratings=PATH` names. Each line starts with a user,
-- an item and a rating. The delimiter and a header are detected, and the ids become labels.

CREATE MATRIX V FROM $ratings WITH (row = 0, col = 1, value = 2);

-- It is empty until load_titles.sql fills it.
CREATE TABLE IF NOT EXISTS films (id text, title text);
