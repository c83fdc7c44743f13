"""A disk that fills, and space that is given back."""

import contextlib
import re
import subprocess
from pathlib import Path

import pytest

from tests.harness import eventually


def folder_bytes(folder):
    total = 0
    for path in folder.rglob("*"):
        with contextlib.suppress(FileNotFoundError):
            total += path.stat().st_size
    return total


@pytest.fixture
def cramped(cuboid, tmp_path):
    """A server alone on a disk of 64 MB, and that disk."""
    disk = tmp_path / "disk"
    disk.mkdir()
    mount = f'mount -t tmpfs -o size=64000000 none "{disk}" && exec "$@"'
    wrapper = "unshare", "--map-root-user", "--mount", "sh", "-c", mount, "sh"
    if subprocess.run([*wrapper, "true"], check=False).returncode != 0:
        pytest.skip("this user may not mount a small disk")
    arguments = "server", "--data", disk / "db", "--listen", "127.0.0.1:0"
    server = cuboid.start(*arguments, wrapper=wrapper).await_listening()
    return ("--connect", server.address), Path(f"/proc/{server.popen.pid}/root{disk}")


def test_a_matrix_that_does_not_fit_is_refused_with_the_sizes(cuboid, cramped):
    connect, _ = cramped
    cuboid.query("CREATE MATRIX A AS ones(2000, 2000);", *connect)
    second = "CREATE MATRIX B AS 2 * ones(2000, 2000);"
    message = cuboid.error(second, *connect)
    assert re.search(r"worker 0: the disk is full: 32(\.0)? MB is .* has [\d.]+ MB free", message)
    total, listing = cuboid.query("SELECT sum(A); SHOW MATRICES;", *connect)
    assert (total.rows, listing.column("name")) == ([[4e6]], ["A"])
    assert cuboid.query(f"DROP MATRIX A; {second} SELECT sum(B);", *connect)[0].rows == [[8e6]]


def test_drop_works_on_a_disk_that_another_program_has_filled(cuboid, cramped):
    connect, disk = cramped
    cuboid.query(
        "CREATE MATRIX A AS ones(1500, 1500); CREATE MATRIX B AS ones(500, 500);", *connect
    )
    with (disk / "filler").open("wb", buffering=0) as filler:
        filler.write(bytes(64_000_000))
        with pytest.raises(OSError, match="No space"):
            filler.write(bytes(4096))
    assert "the disk is full" in cuboid.error("CREATE MATRIX C AS B + 1;", *connect)
    [totals] = cuboid.query(
        "DROP MATRIX A; CREATE MATRIX C AS B + 1; SELECT sum(B), sum(C);", *connect
    )
    assert totals.rows == [[250_000, 500_000]]


@pytest.mark.parametrize(
    "change", ["CREATE OR REPLACE MATRIX A AS A + 1", "INSERT INTO A VALUES (i, i, 0)"]
)
def test_overwriting_200_times_and_dropping_gives_the_space_back(cuboid, tmp_path, change):
    size = 8 * 400 * 400
    shell = cuboid.shell("--data", "db")
    shell.query("SET block_size = 128; CREATE MATRIX A AS ones(400, 400);")
    before = folder_bytes(tmp_path / "db")
    shell.query("".join(f"LET i = {i}; {change};" for i in range(200)))
    eventually(lambda: folder_bytes(tmp_path / "db") < before + 3 * size)
    shell.query("DROP MATRIX A;")
    eventually(lambda: folder_bytes(tmp_path / "db") < before)
    assert not list(tmp_path.rglob("*.blob"))


def written_bytes(process):
    return int(re.search(r"wchar: (\d+)", Path(f"/proc/{process.popen.pid}/io").read_text())[1])


def test_a_small_matrix_is_written_once_and_its_space_comes_back(cuboid, tmp_path):
    size, count = 8 * 60 * 60, 400
    server = cuboid.server("db", "--workers", 0)
    worker = cuboid.worker("w", server.address)
    before = written_bytes(worker)
    cuboid.query("CREATE OR REPLACE MATRIX A AS rand(60, 60);" * count, "--connect", server.address)
    assert size < (written_bytes(worker) - before) / count < 1.2 * size
    eventually(lambda: folder_bytes(tmp_path / "w") < size * count / 2)
