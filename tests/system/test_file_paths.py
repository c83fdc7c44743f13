"""What a path stands for: the client's files, or the server's beneath the roots that it allows."""

import os
import threading

import pytest
from numpy.testing import assert_array_equal

from tests.harness import Cuboid
from tests.system.files import create

COUNTS = "%%MatrixMarket matrix coordinate integer general\n2 1 1\n2 1 7\n"
FILES = {
    "day1.dat": "a::x::1\n",
    "day2.dat": "b::x::2\n",
    ".hidden.dat": "c::x::3\n",
    "sample/matrix.mtx": COUNTS,
    "sample/genes.tsv": "a\tA\nb\tB\n",
    "sample/barcodes.tsv": "x\n",
    "sample/notes.txt": "no part of it",
}


def fill(folder):
    for name, text in FILES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """The server's working folder, in which it allows `root` and `second`."""
    folder = tmp_path_factory.mktemp("server")
    for name in "root", "second", "root-private":
        fill(folder / name)
    (folder / "root/way-out").symlink_to(folder / "root-private")
    (folder / "root/links").mkdir()
    (folder / "root/links/leak.dat").symlink_to(folder / "root-private/day1.dat")
    return folder


@pytest.fixture(scope="module")
def connect(home):
    with Cuboid(home) as runner:
        server = runner.server("db", "--file-root", "root", "--file-root", "second")
        yield "--connect", server.address


@pytest.mark.parametrize("prefix", ["", "server:"])
@pytest.mark.parametrize(
    ("path", "options", "values"),
    [
        ("*.dat", "", [[1], [2]]),
        ("sample", "", [[0], [7]]),
        (
            "sample/matrix.mtx",
            "row_labels = '{0}sample/genes.tsv', col_labels = '{0}sample/barcodes.tsv'",
            [[0], [7]],
        ),
    ],
)
def test_patterns_folders_and_label_files_work_on_both_sides(
    cuboid, tmp_path, connect, prefix, path, options, values
):
    if not prefix:
        fill(tmp_path)
    [matrix] = cuboid.query(f"{create(prefix + path, options.format(prefix))} SELECT A;", *connect)
    assert (matrix.row_labels, matrix.col_labels) == (["a", "b"], ["x"])
    assert_array_equal(matrix.values, values)


def test_a_plain_path_is_never_the_servers(cuboid, home, connect):
    assert "No such file" in cuboid.error(create("root/day1.dat"), *connect)
    assert "no file matches" in cuboid.error(create("root/*.dat"), *connect)
    assert list((home / "db/transfers").iterdir()) == []


def test_the_server_writes_beneath_any_of_its_roots(cuboid, tmp_path, home, connect):
    cuboid.query(
        f"COPY ([[1.5]]) TO 'server:out.csv'; COPY ([[2.5]]) TO 'server:{home}/second/out.csv';",
        *connect,
    )
    assert "dense(" in cuboid.error(
        "COPY (eye(2)) TO 'server:out.csv' WITH (format = 'npy');", *connect
    )
    assert (home / "root/out.csv").read_text() == "1.5\n"
    assert (home / "second/out.csv").read_text() == "2.5\n"
    assert list(tmp_path.iterdir()) == []
    assert [
        path.name for path in (home / "root").iterdir() if path.name not in FILES and path.is_file()
    ] == ["out.csv"]


@pytest.mark.parametrize(
    "path",
    [
        "../root-private/day1.dat",
        "{home}/root-private/day1.dat",
        "way-out/day1.dat",
        "absent/../way-out/day1.dat",
        "links/leak.dat",
    ],
)
def test_no_path_leads_out_of_the_roots(cuboid, home, connect, path):
    path = "server:" + path.format(home=home)
    for statement in (
        create(path),
        create(path.replace("day1", "*").replace("leak", "*")),
        create("server:sample/matrix.mtx", f"col_labels = '{path}'"),
        f"COPY ([[1]]) TO '{path}' WITH (format = 'csv');",
    ):
        assert "is not beneath a folder that the server allows" in cuboid.error(statement, *connect)
    assert (home / "root-private/day1.dat").read_text() == FILES["day1.dat"]


def test_without_a_root_the_server_opens_nothing(cuboid, tmp_path):
    fill(tmp_path)
    assert "--file-root" in cuboid.error(create(f"server:{tmp_path}/day1.dat"))


def test_the_client_serves_no_label_file_that_it_did_not_write_as_a_string(
    cuboid, tmp_path, connect
):
    fill(tmp_path)
    (tmp_path / "names").write_text("a\nb\n")
    bare_word = create("sample/matrix.mtx", "row_labels = names")
    assert "did not send this path" in cuboid.error(bare_word, *connect)
    passed = create("sample/matrix.mtx", "row_labels = $names") + "SELECT A;"
    assert cuboid.query(passed, "--param", "names=names", *connect)[0].row_labels == ["a", "b"]


def test_a_pipe_is_read(cuboid, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    writer = threading.Thread(target=(tmp_path / "pipe").write_text, args=[COUNTS], daemon=True)
    writer.start()
    assert_array_equal(cuboid.query(f"{create('pipe')} SELECT A;")[0].values, [[0], [7]])
