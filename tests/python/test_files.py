"""Paths in statements are the client's files, and only those that the user named."""

import ctypes
import functools
import gzip
import itertools
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.io
import scipy.sparse

import cuboiddb
from cuboiddb import _proto as pb
from cuboiddb._file_list import list_files, version_order
from tests.python.fake_server import answering, serving


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def test_large_files_by_literal_and_by_parameter(db, folder, rng):
    cells = rng.random((700, 600))
    np.save("it's.npy", cells)
    db.execute("CREATE MATRIX A FROM 'it''s.npy'; COPY (A.T) TO $out", out=folder / "out.npy")
    assert np.array_equal(np.load("out.npy"), cells.T)


def test_a_star_reads_files_in_numeric_order_and_nothing_else_is_a_pattern(db, folder):
    names = ["a[1]/part10.csv", "a[1]/part2.csv", "a[1]/.part3.csv", "a1/part4.csv"]
    write(folder, {name: f"{n}.5\n" for n, name in enumerate(names)})
    db.execute("CREATE MATRIX A FROM 'a[1]/*.csv'")
    assert db.get("A").tolist() == [[1.5], [0.5]]


def test_a_10x_folder(db, folder):
    write(folder, {"run/barcodes.tsv": "AAA\nCCC\n", "run/genes.tsv": "g1\tG1\n", "run/notes": ""})
    with gzip.open("run/matrix.mtx.gz", "wb") as file:
        scipy.io.mmwrite(file, scipy.sparse.coo_array([[0, 3]]))
    db.execute("CREATE MATRIX X FROM 'run'")
    assert db.query("SELECT col, value FROM X").rows == [("CCC", 3)]


def test_a_folder_of_parts(folder):
    wanted = ["set/part-2", "set/part-10", "set/year=1/a.parquet"]
    passed_over = ["set/_temporary/part-1", "set/.part-1.crc", "set/_SUCCESS", "set/readme"]
    write(folder, dict.fromkeys(wanted + passed_over, ""))
    (folder / "set/loop").symlink_to(folder / "set")
    assert list_files("set") == wanted


def test_names_sort_as_glibc_sorts_them():
    names = ["".join(name) for n in range(5) for name in itertools.product("-019a", repeat=n)]
    strverscmp = ctypes.CDLL(None).strverscmp
    order = functools.cmp_to_key(lambda a, b: strverscmp(a.encode(), b.encode()))
    assert sorted(names, key=version_order) == sorted(names, key=order)


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("CREATE MATRIX A FROM 'absent.csv'", "No such file"),
        ("CREATE MATRIX A FROM 'absent*.csv'", "no file matches"),
        ("CREATE MATRIX A FROM 'folder.csv'", "neither a 10x matrix nor part files"),
        ("CREATE MATRIX A FROM 'dangling*'", "dangling.csv: No such file"),
        ("COPY (eye(2)) TO 'absent/a.csv'", "No such file"),
        ("COPY (eye(2)) TO 'folder.csv'", "it is a folder"),
        ("COPY (eye(2)) TO 'pipe.csv'", "not a regular file"),
    ],
)
def test_failures_say_why(db, folder, script, words):
    (folder / "folder.csv").mkdir()
    (folder / "dangling.csv").symlink_to("nowhere")
    os.mkfifo("pipe.csv")
    with pytest.raises(cuboiddb.FileError, match=words):
        db.execute(script)
    assert db.names() == []


def test_an_early_error_in_a_large_file_leaves_the_connection_usable(db, folder):
    write(folder, {"bad.mtx": "%%MatrixMarket nonsense\n" + "1 1 1\n" * 3_000_000, "ok.csv": "1.5"})
    with pytest.raises(cuboiddb.FileError):
        db.execute("CREATE MATRIX A FROM 'bad.mtx'")
    assert db.query("CREATE MATRIX A FROM 'ok.csv'; SELECT A").item() == 1.5


def test_a_pipe_is_read_to_its_end_and_a_stalled_one_can_be_cancelled(db, folder):
    os.mkfifo("pipe.csv")
    script = "CREATE OR REPLACE MATRIX A FROM 'pipe.csv'"
    with ThreadPoolExecutor(1) as pool:
        loading = pool.submit(db.execute, script)
        write(folder, {"pipe.csv": "1.5\n2.5\n"})
        loading.result()
        stalled = pool.submit(db.execute, script)
        with (folder / "pipe.csv").open("w"):
            db.cancel()
            with pytest.raises(cuboiddb.CancelledError):
                stalled.result()
    assert db.get("A").tolist() == [[1.5], [2.5]]


def test_a_replaced_file_keeps_its_permissions_and_its_links(db, folder):
    write(folder, {"private.csv": "old"})
    (folder / "private.csv").chmod(0o660)
    (folder / "link.csv").symlink_to("private.csv")
    db.execute("COPY ([[1.5, 2.5]]) TO 'link.csv'")
    assert (folder / "private.csv").read_text() == "1.5,2.5\n"
    assert (folder / "private.csv").stat().st_mode & 0o777 == 0o660
    assert sorted(path.name for path in folder.iterdir()) == ["link.csv", "private.csv"]


@pytest.mark.parametrize(
    "ending",
    [pb.Response(file_end=pb.FileEnd(failure="no")), pb.Response(done=pb.Done(error=pb.Error()))],
)
def test_an_unfinished_file_replaces_nothing(folder, ending):
    def connect(requests, _):
        next(requests)
        yield pb.Response(done=pb.Done())
        next(requests)
        yield pb.Response(write_file=pb.WriteFile(path="a.csv"))
        yield pb.Response(file_data=b"new")
        yield ending
        next(requests)
        yield pb.Response(done=pb.Done(error=pb.Error()))

    write(folder, {"a.csv": "old"})
    with serving(connect) as address, pytest.raises(cuboiddb.InternalError):
        cuboiddb.connect(address).execute("COPY A TO 'a.csv'")
    assert {path.name: path.read_text() for path in folder.iterdir()} == {"a.csv": "old"}


@pytest.mark.parametrize(
    ("script", "is_named"),
    [
        ("SELECT 'own.txt'", True),
        ("/* ' */ SELECT \"'\", -- '\n 'own.txt'", True),
        ("SELECT 'other.txt'", False),
        ("SELECT './own.txt'", False),
        ("SELECT 1 -- 'own.txt'", False),
        ("SELECT /* 'own.txt' */ 1", False),
        ("SELECT \"'own.txt'\"", False),
        ("SELECT 'a''own.txt''b'", False),
        ("SELECT 'a'own.txt'b'", False),
        ("SELECT 'own.txt", False),
    ],
)
def test_a_server_gets_only_the_files_that_a_script_names(folder, script, is_named):
    write(folder, {"own.txt": "old"})
    read = [pb.Response(read_file=pb.ReadFile(path="own.txt"))]
    replace = [
        pb.Response(write_file=pb.WriteFile(path="own.txt")),
        pb.Response(file_data=b"new"),
        pb.Response(file_end=pb.FileEnd()),
    ]
    sent = []
    for responses in read, replace:
        with serving(answering(*responses, received=sent)) as at, cuboiddb.connect(at) as db:
            db.execute(script)
        assert ("did not send this path" in sent[-1].file_end.failure) != is_named
    assert b"".join(request.file_data for request in sent) == (b"old" if is_named else b"")
    assert (folder / "own.txt").read_text() == ("new" if is_named else "old")
