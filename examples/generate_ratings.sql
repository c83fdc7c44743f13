-- Makes up ratings V and a table of films: 4,000 users and 2,500 films share 12 genres.

-- A high power leaves each user and each film with one or two strong genres.
LET taste = rand(4000, 12, seed => 11) ^ 12;
LET genres = rand(12, 2500, seed => 12) ^ 12;
LET liking = least(taste @ genres, 1);

-- People mostly watch what they like, and rate it from 1 to 5.
LET watched = rand(4000, 2500, seed => 13) < liking;
CREATE MATRIX V AS sparse(watched * ceil(5 * liking));

-- Each film is called after its strongest genre.
CREATE TABLE genre_names (genre integer, name text);
INSERT INTO genre_names VALUES
  (0, 'Western'), (1, 'Comedy'), (2, 'Thriller'), (3, 'Musical'), (4, 'Romance'), (5, 'Mystery'),
  (6, 'Cartoon'), (7, 'Drama'), (8, 'Fantasy'), (9, 'Horror'), (10, 'Epic'), (11, 'Satire');
CREATE TABLE films AS
  SELECT row AS id, concat(name, ' no. ', row) AS title
  FROM topk(genres.T, 1) JOIN genre_names ON col = genre;
