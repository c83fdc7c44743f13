"""What the databases and backups in tests/data hold, by NumPy's formulas. Never change those."""

import datetime
import shutil

import numpy as np
import scipy.sparse
from numpy.testing import assert_array_equal

import cuboiddb
from tests.harness import ROOT

FORMAT_1 = ROOT / "tests/data/format1"
FORMAT_2 = ROOT / "tests/data/format2"


def labelled(values, rows=None, cols=None):
    def labels(axis):
        return None if axis is None else np.array(axis, object if type(axis[0]) is str else int)

    return cuboiddb.Matrix(values, labels(rows), labels(cols))


def scattered(shape, values):
    """A sparse matrix that stores these values, zeros too, in places that seem to have no order."""
    scrambled = np.arange(shape[0] * shape[1]) ** 2 * 7919 % 1_000_003
    places = np.sort(np.argsort(scrambled, kind="stable")[: len(values)])
    return scipy.sparse.csr_array((values, np.divmod(places, shape[1])), shape=shape)


def edited(matrix, *cells):
    """A labelled sparse one after an INSERT of these. A value of None deletes its cell."""
    rows, cols = matrix.row_labels.tolist(), matrix.col_labels.tolist()
    old = matrix.values.tocoo()
    values = dict(zip(zip(old.row, old.col, strict=True), old.data, strict=True))
    for row, col, value in cells:
        rows += [row] * (row not in rows)
        cols += [col] * (col not in cols)
        values[rows.index(row), cols.index(col)] = value
    values = {place: value for place, value in values.items() if value is not None}
    triplets = np.array(list(values.values()), float), tuple(zip(*values, strict=True))
    return labelled(scipy.sparse.csr_array(triplets, shape=(len(rows), len(cols))), rows, cols)


def inserting(name, *cells):
    return f"INSERT INTO {name} VALUES {', '.join(map(repr, cells))};"


def assert_same(actual, expected, name=""):
    """In kind, type, labels, stored cells and every bit of them but those of a NaN."""
    assert (actual.is_sparse, actual.shape) == (expected.is_sparse, expected.shape), name
    assert_array_equal(actual.row_labels, expected.row_labels, f"the row labels of {name}")
    assert_array_equal(actual.col_labels, expected.col_labels, f"the column labels of {name}")
    ours, theirs = actual.values, expected.values
    if expected.is_sparse:
        assert_array_equal(ours.indptr, theirs.indptr, f"the rows of {name}")
        assert_array_equal(ours.indices, theirs.indices, f"the columns of {name}")
        ours, theirs = ours.data, theirs.data
    assert_array_equal(ours, theirs, name, strict=True)
    assert_array_equal(np.signbit(ours[ours == 0]), np.signbit(theirs[theirs == 0]), name)


def assert_whole(db, matrices):
    """The database has these, and no others."""
    assert db.query("SHOW MATRICES").column("name") == sorted(matrices)
    for name, expected in matrices.items():
        assert_same(db.query(f"SELECT {name}"), expected, name)


def keep_for_good(folder, destination):
    """Copies a closed database as git would, without the files that hold no data."""
    for path in folder.rglob("*"):
        if path.is_file() and not path.name.startswith(("LOG", "LOCK", "BALLAST", "OPTIONS-")):
            copy = destination / path.relative_to(folder)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, copy)


def _of_release_0_1():
    dense = np.arange(70).reshape(10, 7) / 8
    updated = dense.copy()
    updated[9], updated[0, 0], updated[5, 5] = -dense[9], 42, np.nan
    stars = scipy.sparse.csr_array(([5, 0, 2.5], ([0, 1, 2], [0, 1, 0])))
    return {
        "Dense": labelled(dense),
        "Empty": labelled(scipy.sparse.csr_array((0, 3))),
        "Labelled": labelled(stars, ["ann", "bob", "zoë"], [30, -7]),
        "Large": labelled(np.add.outer(np.arange(24.0) * 100, np.arange(24))),
        "Single": labelled((dense / 3).astype(np.float32)),
        "Sparse": labelled(scipy.sparse.csr_array(np.where(8 * dense % 9 == 1, dense, 0))),
        "Updated": labelled(updated),
    }


# format1/database and format1/backup
RELEASE_0_1 = _of_release_0_1()

ODD_VALUES = np.array([-0.0, 0.0, np.nan, np.inf, -np.inf, 5e-324, 0.1, -1e300])
GROWTH = ("new", 3, 2.5), ("n0", -1, 0.0)


def _of_a_cluster():
    users, films = [f"u{n * 769 % 2100}" for n in range(2100)], [3 * n for n in range(40)]
    nodes = [f"n{n}" for n in range(30)]
    stars = scattered((2100, 40), 1.0 + np.arange(700) % 5)
    links = scattered((30, 30), np.resize(ODD_VALUES, 300))
    small = labelled(scattered((30, 40), np.arange(60.0)), nodes, films)
    return {
        "Factors": labelled(np.arange(80, dtype=np.float32).reshape(2, 40) / 3, None, films),
        "Graph": labelled(links, nodes, nodes),
        "Grown": edited(small, *GROWTH),
        "Ratings": labelled(stars, users, films),
        "Small": small,
        "Twin": labelled(stars, users, films),
    } | {
        f"Z{n:02}": labelled(scattered((3, 4), n + np.arange(5.0)), [n, -1, 99], list("abcd"))
        for n in range(18)
    }


# format1/replicated and format1/etcd
CLUSTER = _of_a_cluster()


def _packed():
    n, square = np.arange(1100), (64, 64)  # two frames
    counts = np.where(n % 97 == 0, n * 1000, 1 + (n % 7 == 0)).astype(float)
    matrices = {
        "Counts": scattered(square, counts),
        "Dense": np.resize(ODD_VALUES, (70, 3)),
        "Dictionary": scattered(square, np.resize(ODD_VALUES, len(n))),
        "Distinct": scattered(square, np.r_[ODD_VALUES, 1 / (3 + n[:300])]),
        "Few": scattered(square, ODD_VALUES),
        "Halves": scattered(square, (n % 19 - 9) / 2),
        "Pattern": scattered((64, 128), np.ones(len(n))),
        "Single": scattered(square, np.resize(np.float32([0.1, -0.0, np.nan, 7]), len(n))),
        "Thin": scipy.sparse.vstack(
            [scipy.sparse.csr_array((55, 64)), scattered((9, 64), 1.0 + n[:400] % 5)], format="csr"
        ),
    }
    return {name: labelled(values) for name, values in matrices.items()}


def _with_long_labels(count, spell):
    return labelled(
        scattered((count, 3), np.arange(40.0)), list(map(spell, range(count))), [5, 1, 3]
    )


# What is put into format2/database. Each of the last two has two pages of labels.
FORMAT_2_START = _packed() | {
    "Ledger": labelled(scattered((20, 30), 1.0 + np.arange(300) % 5), *map(range, (20, 30))),
    "Pending": labelled(scattered((2, 2), np.arange(1.0, 5)), ["ann", "zoë"], [30, -7]),
    "Ascending": _with_long_labels(520, lambda n: f"{n:03}" + "abcdefghij"[n % 10] * 128),
    "Hashed": _with_long_labels(4100, lambda n: f"{n * 769 % 4100:04}-of-the-hashed"),
}
# Then these are made, a statement for each list. The first for Hashed makes a segment, and its
# second stays in the catalog entry.
FORMAT_2_CHANGES = {
    "Hashed": [[(f"{n}, which was appended", 1, n) for n in range(60)], [("last", 7, 0.1)]],
    "Ledger": [[(3, 4, 9.5)], [(20, 30, 1e-3), (0, 0, 0.0)], [(3, 4, None)]],
    "Pending": [[("bob", 8, 0.5), ("ann", 30, -0.0), ("bob", 30, 6.0)], [("zoë", -7, None)]],
}
FORMAT_2_HISTORIES = {"Ledger": "10", "Counts": "'100 years'"}
# The backup has no pages of labels, and so leaves this one out.
NOT_IN_THE_BACKUP = "Ascending"


def _log_row(n):
    day = datetime.date(2024, 2, 1) + datetime.timedelta(n % 40)
    return (
        n * n - 500,
        [2**62 + 1, -3, n][n % 3],
        None if n % 9 == 0 else n % 10 / 2,
        1 / (n + 3),
        None if n % 7 == 0 else "zoë" * (n % 4),
        n % 5 == 0,
        str(day),
        f"{day} 23:59:{n % 60:02}.25",
    )


# The table Log has these, in row groups of 64. Then a DELETE makes a version without the first 3.
FORMAT_2_COLUMNS = {
    "packed": "integer",
    "plain": "integer",
    "halves": "float64",
    "bits": "float64",
    "word": "text",
    "flag": "boolean",
    "day": "date",
    "moment": "timestamp",
}
FORMAT_2_ROWS = [_log_row(n) for n in range(140)]


def format_2_versions(name):
    """All that the matrix has had, the oldest first."""
    versions = [FORMAT_2_START[name]]
    for cells in FORMAT_2_CHANGES.get(name, []):
        versions.append(edited(versions[-1], *cells))
    return versions
