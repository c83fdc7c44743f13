"""Parquet data sets, which the workers read from S3. They must equal the same folder on disk."""

import contextlib
import gzip
import re
import signal

import numpy as np
import pyarrow as pa
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal

from tests.cluster import Cluster
from tests.deployment.bucket import Folder, behind_gate, bytes_of, variables
from tests.harness import Cuboid, eventually
from tests.system.files import create, stored_cells

pytestmark = pytest.mark.usefixtures("seaweed_variables")

ROOT = "--file-root", "s3://data"
LISTS = pa.list_(pa.float64())


@pytest.fixture
def folder(seaweed):
    return Folder(seaweed)


@pytest.fixture(scope="module")
def connect(tmp_path_factory, seaweed_variables):
    with Cuboid(tmp_path_factory.mktemp("server")) as runner:
        yield "--connect", runner.server("db", "--workers", 3, *ROOT).address


def cells(rows, cols, values):
    return {"row": rows, "col": cols, "value": values}


def singles(*values):
    return pa.array(values, pa.float32())


def lists(*rows):
    return {"values": pa.array(rows, LISTS)}


def numbered(*parts):
    return {f"part-{n}.parquet": part for n, part in enumerate(parts)}


A, B, C = cells([9, 2], [1, 1], [1.0, 2.0]), cells([10], [7], [0.0]), cells([2], [3], [4.0])
# Their sum depends on the order in which they are added.
REPEATS = numbered(*(cells([5, n], [5, 0], [x, 1.0]) for n, x in enumerate([1e16, 1, -1e16, 3, 7])))
NAMED = [{"id": [f"u{n}", f"a{n}"], "x": [1.0 * n, None], "y": [2.0, 3.0 * n]} for n in range(4)]

# Each has its files, its options, and words that the user must be told.
CASES = {
    "integer ids": (numbered(A, B, C), "", "3×3 sparse float64, 4 stored cells, integer row"),
    "text in one share": (numbered(A, B, cells(["x"], [1], [1.0])), "", "string row labels"),
    "text of digits": (numbered(cells(["9"], [1], [1.0]), B, C), "", "string row labels"),
    "square": (numbered(A, B, C), "square = true", "6×6"),
    "positions": (numbered(A, B, C), "index_base = 1", "10×7"),
    "square positions": (numbered(A, B, C), "index_base = 0, square = true", "11×11"),
    "shape": (numbered(A, B, C), "index_base = 0, shape = '12x40'", "12×40"),
    "pairs": (numbered(A, B, C), "row = 'col', col = 'row', value = NULL", "Parquet pairs"),
    "columns in another order": (numbered(A, dict(reversed(B.items())), C), "", "3×3"),
    "float32": (numbered(*[cells([n], [1], singles(0.1)) for n in range(3)]), "", "float32"),
    "float32 but one": (numbered(cells([1], [1], singles(0.1)), B, C), "", "float64"),
    "rounded": (numbered(A, B, cells([1], [1], [0.1])), "type = 'float32'", "float32"),
    "sum": (REPEATS, "duplicates = 'sum'", "4 duplicates summed"),
    "mean": (REPEATS, "duplicates = 'mean'", "4 duplicates merged"),
    "last": (REPEATS, "duplicates = 'last'", "4 duplicates merged"),
    "missing values": (
        numbered(A, *[cells([20 + n] * 2, [1, 2], [1.0, None]) for n in range(3)]),
        "",
        "part-1.parquet: missing values, the first on row 2",
    ),
    "huge integers": (numbered(A, B, cells([1], [1], [2**60])), "", "4 stored cells"),
    "empty parts": (numbered(b"", A, pa.table(A)[:0], b"", B), "", "3 files"),
    "no cells": (numbered(*[pa.table(A)[:0]] * 3), "", "0×0"),
    "a compressed part": (numbered(A, B, gzip.compress(bytes_of(C))), "", "4 stored cells"),
    "partitions": ({"y=1/part-0": A, "y=2/part-0": B, "_x/part-0": C}, "", "names of folders"),
    "label files": (
        numbered(A, B, C) | {"names": "\n".join("abcdefghijklm")},
        "index_base = 0, row_labels = '{}/names'",
        "13×8",
    ),
    "grid": (numbered(*NAMED), "", "8×2 dense float64, 16 cells, string row labels"),
    "grid in many parts": (numbered(*[{"x": [1.0 * n]} for n in range(12)]), "", "12×1"),
    "grid with options": (numbered(*NAMED), "columns = 'y', row_labels = 'id'", "8×1"),
    "grid with text in one share": (
        numbered(*({"id": [label], "x": [1.5]} for label in (3, 1, "b"))),
        "row_labels = 'id'",
        "string row labels",
    ),
    "lists": (numbered(lists([1, 2]), lists(None, None), lists([3, None])), "", "4×2"),
    "null lists first": (numbered(lists(None), lists(None), lists(None, [1, 2, 3])), "", "4×3"),
    "only null lists": (numbered(lists(None), lists(None)), "", "2×0"),
}
FAULTS = {
    "duplicates": (REPEATS, "", "the cell at row 5, column 5 is stated 5 times"),
    "the first duplicate": (numbered(B, A, B, A), "index_base = 0", "row 2, column 1 (counting"),
    "a null id": (numbered(A, B, cells([1, None], [1, 1], [1, 1])), "", "2.parquet, row 2: column"),
    "the first of two": (numbered(A, {"a": [1], "b": [1]}, {"c": [1]}), "", "part-1.parquet: no"),
    "out of shape": (numbered(A, C, B), "index_base = 0, shape = '10x9'", "not a position"),
    "another format": (numbered(A, B) | {"part-2": "1,2,3\n"}, "", "it is delimited text, but"),
    "a damaged part": (numbered(A, B, bytes_of(C)[:-9]), "", "2.parquet: cannot read it as"),
    "a damaged first part": (numbered(bytes_of(A)[:-9], B), "", "0.parquet: cannot read it as"),
    "too large": (numbered(A, B, cells([1], [1], [1e300])), "type = 'float32'", "too large for"),
    "a long integer": (numbered(A, B, cells([1], [1], [2**60 + 1])), "", "would be rounded"),
    "a wrong option": (numbered(A, B), "duplicates = 'max'", "option duplicates must be"),
    "an unfit option": (numbered(A, B), "delimiter = ','", "delimiter"),
    "no layout": (numbered(*[{"a": [1], "b": [2]}] * 2), "", "could be a grid"),
    "a label twice": (numbered(*NAMED[:3], NAMED[0]), "", "3.parquet, row 1: an earlier row"),
    "another width": (numbered(*NAMED, {"id": ["z"], "x": [1.0]}), "", "it has 2 columns, but"),
    "a longer list": (
        numbered(lists([1]), lists([1]), lists([1, 2]), *[lists([1])] * 3),
        "",
        "part-2.parquet, row 1: the list has 2 values, but those before it have 1",
    ),
}


def read_both_ways(cuboid, folder, connect, files, options):
    """What the user sees of the data set, which must be the same from the disk."""
    for name, content in files.items():
        folder.write(f"set/{name}", content)
        (cuboid.cwd / "set" / name).parent.mkdir(parents=True, exist_ok=True)
        (cuboid.cwd / "set" / name).write_bytes(bytes_of(content))

    def read(path):
        sql = f"SET block_size = 2; {create(path, options.format(path))} SELECT A; SELECT nnz(A);"
        outcome = cuboid.run(sql, *connect)
        told = outcome.message if outcome.status else outcome.stderr
        return outcome.status, outcome.stdout, told.replace(folder / "", "")

    remote = read(folder / "set")
    assert remote == read("set")
    return remote


@pytest.mark.parametrize("case", CASES)
def test_a_data_set_reads_as_its_folder_does(cuboid, folder, connect, case):
    files, options, words = CASES[case]
    status, _, told = read_both_ways(cuboid, folder, connect, files, options)
    assert status == 0, told
    assert words in told


@pytest.mark.parametrize("case", FAULTS)
def test_a_data_set_fails_as_its_folder_does(cuboid, folder, connect, case):
    files, options, words = FAULTS[case]
    status, _, told = read_both_ways(cuboid, folder, connect, files, options)
    assert status == 1
    assert words in told


def test_parts_that_cuboid_wrote(cuboid, folder, connect):
    parts = {"a": "sparse([[0, 1]])", "b": "sparse([[0, 0], [2, 0]])", "c": "sparse([[3]])"}
    cuboid.query("".join(f"COPY ({value}) TO '{name}.parquet';" for name, value in parts.items()))
    files = {path.name: path.read_bytes() for path in cuboid.cwd.glob("*.parquet")}
    _, shown, _ = read_both_ways(cuboid, folder, connect, files, "")
    assert re.sub(r"\s", "", shown).count("[[3,1],[2,0]]") == 1


def test_an_inserted_data_set_is_matched_by_its_names(cuboid, folder, connect):
    (cuboid.cwd / "first.csv").write_text("user,item,rating\n1,10,5\n")
    for n in 2, 3:
        folder.write(f"set/part-{n}.parquet", {"rating": [0.5], "item": [10 * n], "user": [n]})
    [result] = cuboid.query(
        f"""LET V = zeros(0, 0); INSERT INTO V FROM 'first.csv' WITH (layout = 'triplets');
        INSERT INTO V FROM '{folder / "set"}'; SELECT row, col, value FROM V;""",
        *connect,
    )
    assert result.rows == [[1, 10, 5], [2, 20, 0.5], [3, 30, 0.5]]


def test_a_data_set_is_inserted(cuboid, folder):
    for name, part in numbered(A, B, C).items():
        folder.write(f"set/{name}", part)
    sql = (
        f"{create(folder / 'set/part-0.parquet')} INSERT INTO A FROM '{folder / 'set'}'; SELECT A;"
    )
    [matrix] = cuboid.query(sql)
    assert (matrix.row_labels, matrix.col_labels) == ([2, 9, 10], [1, 3, 7])
    assert_array_equal(matrix.values, [[2, 4, 0], [1, 0, 0], [0, 0, 0]])


@pytest.mark.parametrize("shape", [(5000, 300), (30, 50_000)])
def test_a_dense_matrix_of_many_blocks(cuboid, folder, connect, rng, shape):
    values = rng.random(shape)
    for n, rows in enumerate(np.split(values, [1, 12, 13, len(values) // 2])):
        column = pa.FixedSizeListArray.from_arrays(rows.ravel(), shape[1])
        folder.write(f"set/part-{n}", {"values": column})
    cuboid.query(f"{create(folder / 'set')} COPY A TO 'a.npy';", *connect)
    assert_array_equal(np.load(cuboid.cwd / "a.npy"), values)


class Ratings:
    """1.2 million of them in six parts, shuffled and with duplicates."""

    def __init__(self, folder, shape=(20_000, 3000)):
        rng = np.random.default_rng(2)
        users, films = (rng.integers(length, size=1_200_000) for length in shape)
        values = rng.integers(1, 1 << 40, size=len(users)).astype(float)
        table = pa.table(cells(7 * users, 3 * films, values))
        parts = [bytes_of(table[n : n + 200_000]) for n in range(0, len(table), 200_000)]
        for n, part in enumerate(parts):
            folder.write(f"ratings/part-{n}", part)
        self.bytes = sum(map(len, parts))
        self.create = create(folder / "ratings", "duplicates = 'sum'")
        places = [np.unique(ids, return_inverse=True)[1] for ids in (users, films)]
        self.cells = stored_cells(sp.coo_array((values, places)))

    def check(self, cuboid, *connect):
        cuboid.query("COPY A TO 'a.npz';", *connect)
        assert stored_cells(sp.load_npz(cuboid.cwd / "a.npz")) == self.cells


@pytest.fixture(scope="module")
def ratings(seaweed):
    return Ratings(Folder(seaweed))


def test_a_wide_sparse_matrix(cuboid, folder, connect):
    wide = Ratings(folder, shape=(40, 900_000))
    cuboid.query(wide.create, *connect)
    wide.check(cuboid, *connect)


def test_workers_with_less_memory_than_their_share(cuboid, ratings):
    server = cuboid.server("db", "--workers", 2, "--memory", "32MB", *ROOT)
    cuboid.query(ratings.create, "--connect", server.address)
    ratings.check(cuboid, "--connect", server.address)


@pytest.fixture
def gated(cuboid, seaweed):
    """A cluster, the gate of its server, and those of its three workers."""
    with contextlib.ExitStack() as stack:
        gates = [stack.enter_context(behind_gate(seaweed))]
        cluster = Cluster(cuboid, 0, *ROOT)
        for n in range(3):
            gates.append(stack.enter_context(behind_gate(seaweed)))
            cluster.start(n)
        yield cluster, gates[0], gates[1:]


def start_and_hold(cluster, gates, ratings):
    """Returns once all workers are in the middle of their shares."""
    for gate in gates:
        gate.allow(ratings.bytes / 5)
    shell = cluster.shell()
    shell.send(ratings.create)
    for gate in gates:
        gate.await_holding()
    return shell


def test_the_workers_read_at_once_and_the_server_sees_no_cells(cuboid, gated, ratings):
    cluster, servers, gates = gated
    shell = start_and_hold(cluster, gates, ratings)
    for gate in gates:
        gate.allow()
    assert shell.close().status == 0
    assert servers.passed < ratings.bytes / 100
    assert [gate.passed / ratings.bytes for gate in gates] == pytest.approx([1 / 3] * 3, rel=0.05)
    ratings.check(cuboid, *cluster.connect)
    cluster.query("DROP MATRIX A;")
    eventually(lambda: cluster.show("WORKERS", "used_bytes") == [0, 0, 0])


@pytest.mark.parametrize("mishap", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "frozen"])
def test_the_others_read_the_share_of_a_lost_worker(cuboid, gated, ratings, mishap):
    cluster, _, gates = gated
    shell = start_and_hold(cluster, gates, ratings)
    cluster.workers[1].popen.send_signal(mishap)
    for gate in gates:
        gate.allow()
    outcome = shell.close()
    assert outcome.status == 0, outcome.stderr
    assert outcome.stderr.count("read s3://") == 1
    ratings.check(cuboid, *cluster.connect)


def test_a_worker_is_lost_after_it_has_read_its_share(cuboid, gated, ratings):
    cluster, _, gates = gated
    shell = start_and_hold(cluster, gates, ratings)
    gates[1].allow()
    eventually(lambda: cluster.show("WORKERS", "used_bytes")[1] >= 400_000 * 24)
    cluster.workers[1].kill()
    cluster.start(1)
    for gate in gates:
        gate.allow()
    assert shell.close().status == 0
    ratings.check(cuboid, *cluster.connect)


def test_a_data_set_that_changes_while_it_is_read_is_refused(gated, folder):
    cluster, _, gates = gated
    shell = start_and_hold(cluster, gates, Ratings(folder))
    folder.write("ratings/part-late", A)
    for gate in gates:
        gate.allow()
    assert "its objects changed while they were read" in shell.close().message
    assert cluster.show("MATRICES", "name") == []


def test_a_cancelled_import_leaves_nothing(gated, ratings):
    cluster, _, gates = gated
    assert start_and_hold(cluster, gates, ratings).signal(signal.SIGINT).status == 130
    for gate in gates:
        gate.allow()
    assert cluster.show("MATRICES", "name") == []
    eventually(lambda: cluster.show("WORKERS", "used_bytes") == [0, 0, 0])


def test_a_worker_without_keys_is_named_at_once(gated, ratings):
    cluster, _, gates = gated
    with variables({"AWS_SECRET_ACCESS_KEY": "mistaken"}):
        cluster.start(3)
    gates[0].allow(0)
    assert re.search(
        r"worker 3: cannot read s3://\S+: access is denied", cluster.error(ratings.create)
    )
    assert cluster.show("MATRICES", "name") == []
