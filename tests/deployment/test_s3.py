"""Single objects and backups on S3. test_s3_data_sets.py has those that the workers read."""

import gzip
import io
import signal
import time

import numpy as np
import pyarrow.parquet as pq
import pytest
import scipy.io
import scipy.sparse as sp
from numpy.testing import assert_array_equal

import cuboiddb
from tests.deployment.bucket import Folder, behind_gate, variables
from tests.deployment.seaweed import free_ports
from tests.harness import BINARY
from tests.system.files import create, load

pytestmark = pytest.mark.usefixtures("seaweed_variables")

LARGE = "COPY (ones(2000, 2000))"  # 32 MB, which go up in four parts


@pytest.fixture
def folder(seaweed):
    return Folder(seaweed)


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


READERS = {
    "a.npy": np.load,
    "a.csv": lambda file: np.loadtxt(file, delimiter=","),
    "a.csv.gz": lambda file: np.loadtxt(gzip.open(file), delimiter=","),  # noqa: SIM115
    "a b+%41.mtx": scipy.io.mmread,
    "a.parquet": lambda file: pq.read_table(file).to_pandas().to_numpy(),
    "a.npz": lambda file: sp.load_npz(file).toarray(),
}


@pytest.mark.parametrize("name", READERS)
def test_every_format_goes_both_ways(cuboid, folder, rng, name):
    values = rng.random((7, 5))
    folder.write("in.npy", npy(values))
    kind = "sparse" if name.endswith("npz") else "dense"
    cuboid.query(f"{create(folder / 'in.npy')} COPY ({kind}(A)) TO '{folder / name}';")
    assert_array_equal(READERS[name](io.BytesIO(folder.read(name))), values)
    assert_array_equal(load(cuboid, folder / name).values, values)


def test_an_object_of_many_requests_goes_both_ways(cuboid, folder, rng):
    values = rng.random((3001, 1500))
    folder.write("in.npy", npy(values))
    cuboid.query(f"{create(folder / 'in.npy')} COPY A TO '{folder / 'out.npy'}';")
    assert_array_equal(np.load(io.BytesIO(folder.read("out.npy"))), values)


@pytest.mark.parametrize(
    ("path", "options"),
    [
        ("day*.dat", ""),
        ("t*/*.dat", ""),
        ("spark", ""),
        ("spark/", ""),
        ("s*rk/", ""),
        ("sample", ""),
        ("sample/matrix.mtx", "row_labels = '{0}/genes.tsv', col_labels = '{0}/barcodes.tsv'"),
    ],
)
def test_patterns_folders_and_label_files(cuboid, folder, path, options):
    a, b, other = "a::x::1\n", "b::x::2\n", "c::x::3\n"
    for name, text in {
        "day1.dat": a,
        "day2.dat": b,
        "day3.data": other,
        "day/4.dat": other,
        "two/1.dat": a,
        "three/1.dat": b,
        "two/.hidden.dat": other,
        "spark/part-0": a,
        "spark/deep/part-1": b,
        "spark/_temporary/part-2": other,
        "spark/_SUCCESS": "",
        "spark/notes": other,
        "sparkling/part-3": other,
        "stork": other,
        "sample/matrix.mtx": "%%MatrixMarket matrix array integer general\n2 1\n1\n2\n",
        "sample/genes.tsv": "a\tA\nb\tB\n",
        "sample/barcodes.tsv": "x\n",
    }.items():
        folder.write(name, text)
    matrix = load(cuboid, folder / path, options.format(folder / "sample"))
    assert (matrix.row_labels, matrix.col_labels) == (["a", "b"], ["x"])
    assert_array_equal(matrix.values, [[1], [2]])


def test_tables_go_both_ways(cuboid, folder):
    folder.write("names.parquet", {"id": [0, 1], "name": ["zero", "one"]})
    cuboid.query(f"""
        LET A = [[5], [7]];
        COPY (SELECT name, value FROM A JOIN '{folder / "names.parquet"}' AS n ON row = n.id
              ORDER BY value) TO '{folder / "out.csv"}';""")
    assert folder.read("out.csv") == b"name,value\nzero,5\none,7\n"


def test_a_backup_is_restored_elsewhere(cuboid, folder):
    cuboid.query(f"CREATE MATRIX A AS [[1, 2], [3, 4]]; BACKUP TO '{folder / 'backup'}';")
    server = cuboid.server("db", "--workers", 2, "--file-root", folder / "")
    sql = f"RESTORE FROM '{folder / 'backup'}'; SELECT A;"
    assert_array_equal(cuboid.query(sql, "--connect", server.address)[0].values, [[1, 2], [3, 4]])


def test_the_private_server_of_python_reaches_any_bucket(folder, monkeypatch):
    monkeypatch.setenv("CUBOID_BINARY", str(BINARY))
    with cuboiddb.connect() as db:
        db.execute("COPY ([[1.5]]) TO $path", path=folder / "a.csv")
    assert folder.read("a.csv") == b"1.5\n"


def test_a_read_only_token_reads_beneath_the_root(cuboid, seaweed, folder):
    folder.write("open/a.csv", "1.5\n")
    folder.write("open-not/a.csv", "2.5\n")
    with variables({"CUBOID_TOKEN": "writes", "CUBOID_READ_TOKEN": "reads"}):
        server = cuboid.server("db", "--file-root", folder / "open")
    connect = "--connect", server.address
    insert = "LET A = [[0]]; INSERT INTO A FROM '{}'; SELECT A;".format
    with variables({"CUBOID_TOKEN": "reads"}):
        assert cuboid.query(insert(folder / "open/a.csv"), *connect)[0].values == [[1.5]]
        assert "not beneath" in cuboid.error(insert(folder / "open-not/a.csv"), *connect)
        write = f"COPY ([[9]]) TO '{folder / 'open/a.csv'}';"
        assert "read-only token cannot write to S3" in cuboid.error(write, *connect)
    assert folder.read("open/a.csv") == b"1.5\n"
    stopped = server.signal(signal.SIGTERM)
    assert stopped.status == 0, stopped.stderr
    assert seaweed.environment["AWS_SECRET_ACCESS_KEY"] not in stopped.stderr


def prompt_error(cuboid, sql, seconds=10):
    start = time.monotonic()
    message = cuboid.error(sql)
    assert time.monotonic() - start < seconds
    return message


def test_what_is_missing_is_named(cuboid, folder):
    folder.write("other/notes", "no matrix")
    for path, cause in {
        "s3://absent/a.csv": "the bucket does not exist",
        "s3://absent/*.csv": "the bucket does not exist",
        "s3://absent": "the bucket does not exist",
        folder / "a.csv": "there is no such object",
        folder / "*.csv": "no object matches it",
        folder / "other": "it is a folder, with neither",
    }.items():
        assert f"cannot read {path}: {cause}" in prompt_error(cuboid, create(path))


@pytest.mark.parametrize("name", ["parts", "parts/", "absent/"])
def test_an_export_does_not_hide_a_folder(cuboid, folder, name):
    folder.write("parts/part-0", "1\n")
    assert "it names a folder" in cuboid.error(f"BACKUP TO '{folder / name}';")
    assert load(cuboid, folder / "parts").values == [[1]]


@pytest.mark.parametrize("wrong", ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"])
def test_wrong_keys_are_denied_and_not_shown(cuboid, folder, wrong):
    folder.write("a.csv", "1\n")
    with variables({wrong: "mistaken"}):
        for sql in create(folder / "a.csv"), f"COPY ([[2]]) TO '{folder / 'a.csv'}';":
            message = prompt_error(cuboid, sql)
            assert f"{folder / 'a.csv'}: access is denied" in message
            assert "mistaken" not in message


@pytest.mark.parametrize("copy", ["COPY ([[2]])", LARGE])
def test_keys_that_only_read_cannot_write(cuboid, seaweed, folder, copy):
    folder.write("a.npy", npy([[1.0]]))
    with variables(seaweed.read_only_environment):
        assert "access is denied" in prompt_error(cuboid, f"{copy} TO '{folder / 'a.npy'}';")
        assert load(cuboid, folder / "a.npy").values == [[1]]


def test_an_endpoint_that_is_down_is_named(cuboid, folder):
    with variables({"AWS_ENDPOINT_URL": f"http://127.0.0.1:{free_ports(1)[0]}"}):
        for sql in create(folder / "a.csv"), f"BACKUP TO '{folder / 'backup'}';":
            assert "the S3 endpoint cannot be reached" in prompt_error(cuboid, sql)


def test_an_endpoint_that_is_silent_is_given_up(cuboid, seaweed, folder):
    with behind_gate(seaweed) as gate:
        gate.allow(0)
        assert "cannot be reached" in prompt_error(cuboid, create(folder / "a.csv"), seconds=45)


def test_an_export_that_is_refused_leaves_the_old_object(cuboid, folder):
    folder.write("a.npy", "old")
    assert "dense(" in cuboid.error(f"COPY (eye(2)) TO '{folder / 'a.npy'}';")
    assert folder.read("a.npy") == b"old"


@pytest.mark.parametrize("mishap", ["cut", "cancelled", "killed"])
def test_an_upload_that_breaks_off_leaves_the_old_object(cuboid, seaweed, folder, mishap):
    folder.write("a.npy", "old")
    with behind_gate(seaweed) as gate:
        gate.allow(15_000_000)
        server = cuboid.server("db", "--file-root", folder / "")
        connect = "--connect", server.address
        shell = cuboid.shell(*connect)
        shell.send(f"{LARGE} TO '{folder / 'a.npy'}';")
        gate.await_holding()
        if mishap == "cut":
            gate.cut()
        elif mishap == "killed":
            server.kill()
        else:
            running = cuboid.query("SHOW QUERIES;", *connect)[0].records
            [copy] = [query["id"] for query in running if "a.npy" in query["statement"]]
            cuboid.query(f"CANCEL {copy};", *connect)
        gate.allow()
        cause = {"cut": "cannot be reached", "cancelled": "by CANCEL", "killed": "error"}[mishap]
        assert cause in shell.close().message
        if mishap != "killed":
            assert server.signal(signal.SIGTERM).status == 0
    assert folder.read("a.npy") == b"old"


def test_an_object_that_is_replaced_while_it_is_read_is_refused(cuboid, seaweed, folder):
    folder.write("a.npy", npy(np.zeros((4000, 2000))))
    with behind_gate(seaweed) as gate:
        gate.allow(1_000_000)
        shell = cuboid.shell()
        shell.send(create(folder / "a.npy"))
        gate.await_holding()
        folder.write("a.npy", npy(np.ones((4000, 2000))))
        gate.allow()
        assert "it was replaced while it was read" in shell.close().message
