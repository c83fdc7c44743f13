"""The queries. `{user}` is the id of the user whose name is 'user 7'."""

from dataclasses import dataclass

BY_USER = "FROM V JOIN users u ON row = u.id"
BY_FILM = "FROM V JOIN films f ON col = f.id"
BY_BOTH = f"{BY_USER} JOIN films f ON col = f.id"
TOP_TEN = "SELECT col, value FROM topk(W @ H, 10)"
BEST_FIRST = "ORDER BY 2 DESC, 1"


@dataclass(frozen=True)
class Query:
    work: str
    sql: str
    their_sql: str = ""  # if the peer needs other words


# A join on an axis, with a filter or a group.
JOINS = [
    Query(
        "one user's cells, by name",
        f"SELECT col, value {BY_USER} WHERE u.name = 'user 7' ORDER BY col",
    ),
    Query(
        "the mean of 1% of the films",
        f"SELECT count(*), avg(value) {BY_FILM} WHERE f.made = 1999",
    ),
    Query(
        "the mean of 75% of the users",
        f"SELECT count(*), avg(value) {BY_USER} WHERE u.age > 30",
    ),
    Query(
        "by genre",
        f"SELECT f.genre, count(*), avg(value) {BY_FILM} GROUP BY f.genre ORDER BY 1",
    ),
    Query(
        "by country",
        f"SELECT u.country, count(*), avg(value) {BY_USER} GROUP BY u.country ORDER BY 1",
    ),
    Query(
        "the most rated titles",
        f"SELECT f.title, count(*) {BY_FILM} GROUP BY f.title {BEST_FIRST} LIMIT 10",
    ),
    Query(
        "by genre, for 75% of the users",
        f"SELECT f.genre, avg(value) {BY_BOTH} WHERE u.age > 30 GROUP BY f.genre ORDER BY 1",
    ),
    Query(
        "by country and genre",
        f"SELECT u.country, f.genre, avg(value) {BY_BOTH} GROUP BY 1, 2 ORDER BY 1, 2",
    ),
    Query(
        "cell type by gene",
        "SELECT c.kind, col, sum(value), count(*) FROM X JOIN cells c ON row = c.id "
        "GROUP BY c.kind, col ORDER BY 3 DESC, 1, 2 LIMIT 100",
    ),
    Query(
        "a user's top ten of a product, by name",
        f"{TOP_TEN} JOIN users u ON row = u.id WHERE u.name = 'user 7' {BEST_FIRST}",
        "SELECT H.col, sum(W.value * H.value) FROM W JOIN users u ON W.row = u.id "
        f"JOIN H ON W.col = H.row WHERE u.name = 'user 7' GROUP BY 1 {BEST_FIRST} LIMIT 10",
    ),
]

# The coordinator must see every cell.
SCANS = [
    Query(
        "a filter across columns",
        "SELECT count(*) FROM V WHERE row_index + col_index < value * 10000",
        "SELECT count(*) FROM positions WHERE row + col < value * 10000",
    ),
    Query("a histogram of values", "SELECT value, count(*) FROM V GROUP BY value ORDER BY 1"),
    Query("distinct values", "SELECT count(DISTINCT value) FROM V"),
    Query(
        "a median by row",
        f"SELECT row, median(value) FROM V GROUP BY row {BEST_FIRST} LIMIT 10",
    ),
    Query(
        "a rank in each row",
        "SELECT count(*) FROM (SELECT rank() OVER (PARTITION BY row ORDER BY value DESC) AS place "
        "FROM V) t WHERE place <= 3",
    ),
    Query(
        "a sort with a limit",
        "SELECT row, col, value FROM V ORDER BY value DESC, col, row LIMIT 100",
    ),
    Query(
        "a join on both axes",
        "SELECT count(*), sum(value * t.stars) FROM V "
        "JOIN held_out t ON row = t.who AND col = t.what",
    ),
]

SMALL = [
    Query("one user's cells, by id", "SELECT col, value FROM V WHERE row = {user} ORDER BY col"),
    Query("a group of a small table", "SELECT shelf, count(*) FROM genres GROUP BY 1 ORDER BY 1"),
    Query(
        "text and dates in a small table",
        "SELECT name || '!', EXTRACT(day FROM DATE '2024-01-31' + INTERVAL 1 MONTH) + shelf "
        "FROM genres WHERE name ILIKE '%E 1%' "
        "AND TIMESTAMP '2024-01-31 12:00:00' > '2024-01-31'::date ORDER BY 1",
    ),
    Query(
        "one user's cells, with titles",
        f"SELECT f.title, value {BY_FILM} WHERE row = {{user}} ORDER BY 1",
    ),
    Query(
        "a user's top ten of a product, by id",
        f"{TOP_TEN} WHERE row = {{user}} {BEST_FIRST}",
        "SELECT H.col, sum(W.value * H.value) FROM W JOIN H ON W.col = H.row "
        f"WHERE W.row = {{user}} GROUP BY 1 {BEST_FIRST} LIMIT 10",
    ),
]
