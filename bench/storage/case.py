"""The case `storage`: the size of a matrix that grows, and what look-ups and changes cost."""

from contextlib import closing
from pathlib import Path

from bench.storage import changes, commits, data, lookups, sizes
from bench.storage.peers import Sqlite
from bench.table import Findings

MOST_BYTES_PER_RATING = 2.4
MOST_BYTES_PER_COUNT = 1.8


def run(scratch: Path, scale: float = 1) -> Findings:
    ratings, folder = data.ratings(scale), scratch / "ratings"
    yield from sizes.measure(ratings, MOST_BYTES_PER_RATING, folder)
    for number, counts in enumerate(data.counts(scale)):
        yield from sizes.measure(counts, MOST_BYTES_PER_COUNT, scratch / f"counts{number}")

    with closing(Sqlite(scratch / "ratings.sqlite", ratings)) as sqlite:
        yield from lookups.measure(ratings, folder, sqlite)
        many_users = data.with_many_users(ratings, scale)
        sizes.store(many_users, scratch / "many_users")
        yield from lookups.measure(many_users, scratch / "many_users")
        del many_users
        yield from lookups.measure_at_once(ratings, folder)
        yield from changes.measure_inserts(ratings, folder, sqlite, scale)
    yield from changes.measure_rivals(ratings, folder, scale)
    yield from changes.measure_reads(ratings, folder, scale)
    yield from commits.measure_creates(scratch, scale)
    yield from commits.measure_put(scratch, scale)
