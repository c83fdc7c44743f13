"""An installation works by itself, wherever it is moved. See docs/install.md."""

import fcntl
import os
import pty
import re
import select
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tests import harness
from tests.harness import BINARY, ROOT, TIMEOUT_SECONDS
from tools.install import put_in_place
from tools.runtime import binaries_in, search_path

BUILD = BINARY.parent.parent
SYSTEM_PATH = "/usr/bin:/bin"
GNMF = """
CREATE MATRIX V AS rand(60, 3, seed => 1) @ rand(3, 40, seed => 2);
COPY V TO 'v.parquet';
CREATE MATRIX again FROM 'v.parquet';
CALL gnmf(again, rank => 3) INTO W, H;
SELECT V;
SELECT W @ H;
"""


def run(*command, **options):
    done = subprocess.run(
        command, capture_output=True, text=True, timeout=TIMEOUT_SECONDS, **options
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """Installed by a relative path, and then moved. All of pytest's processes share it."""
    cache = BUILD / "CMakeCache.txt"
    if not cache.exists():
        pytest.skip("the program is not in a build folder")
    if re.search(r"^CUBOID_SANITIZERS:STRING=.", cache.read_text(), re.MULTILINE):
        pytest.skip("a sanitizer build is not for installing")
    folder = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        folder = folder.parent
    moved = folder / "moved installation"
    with (folder / "installation.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not moved.exists():
            run(sys.executable, "-m", "tools.install", BUILD, "installation", cwd=folder)
            (folder / "installation").rename(moved)
    return moved


@pytest.fixture
def installed(prefix, cuboid, monkeypatch):
    """Like `cuboid`, for the installed program, which it reaches through a symbolic link."""
    (cuboid.cwd / "link").symlink_to(prefix / "bin/cuboid")
    monkeypatch.setattr(harness, "BINARY", cuboid.cwd / "link")
    return cuboid


def assert_factorizes(shell):
    given, product = shell.query(GNMF)[-2:]
    assert np.linalg.norm(product.values - given.values) < 0.05 * np.linalg.norm(given.values)


def libraries_of(pid):
    maps = Path(f"/proc/{pid}/maps").read_text()
    return set(map(Path, re.findall(r"^\S+ r-xp \S+ \S+ \d+ +(/.*)", maps, re.MULTILINE)))


@pytest.mark.parametrize("workers", [0, 2])
def test_gnmf_on_parquet_loads_only_the_installation_and_libc(prefix, installed, workers):
    shell = installed.shell("--gpus", "none", *(["--workers", workers] if workers else []))
    assert_factorizes(shell)
    processes = [shell.popen.pid, *shell.children()]
    assert len(processes) == 1 + workers
    loaded = set().union(*map(libraries_of, processes))
    assert prefix / "lib/cuboid/libcuboid_arrow.so" in loaded
    libc = re.compile(r"(ld-linux.*|lib(c|m|dl|pthread|resolv|rt|util|nss_\w+))\.so\.\d")
    outside = {path for path in loaded if not path.is_relative_to(prefix)}
    assert {path for path in outside if not libc.fullmatch(path.name)} == set()


def test_no_file_leads_back_to_the_environment_or_the_checkout(prefix):
    environment = os.environ["CUBOID_ENV"].encode()
    files = [path for path in prefix.rglob("*") if path.is_file() and not path.is_symlink()]
    assert [path for path in files if environment in path.read_bytes()] == []
    assert all(path.resolve(strict=True).is_relative_to(prefix) for path in prefix.rglob("*"))
    for binary in binaries_in(prefix):
        absolute = [entry for entry in search_path(binary) if not entry.startswith("$ORIGIN")]
        assert absolute == [] or binary.name == "libcuboid_cuda.so", binary
        assert not any(Path(entry).is_relative_to(ROOT) for entry in absolute), binary


def test_other_programs_find_nothing_foreign(prefix):
    shared = [*prefix.glob("bin/*"), *prefix.glob("lib/*"), *prefix.glob("include/*")]
    assert {path.name.partition(".")[0] for path in shared} == {
        "cmake",
        "cuboid",
        "libcuboid_client",
    }


def test_the_shell_knows_the_terminal(prefix, tmp_path):
    if not any(Path(top, "terminfo/x/xterm").exists() for top in ("/lib", "/usr/share")):
        pytest.skip("this machine has no description of xterm")
    ours, theirs = pty.openpty()
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], theirs)
    variables = {"TERM": "xterm", "HOME": tmp_path, "TMPDIR": tmp_path}
    with subprocess.Popen([prefix / "bin/cuboid"], env=variables, **streams) as shell:
        os.close(theirs)
        try:
            os.write(ours, b"SELECT 111 * 7;\n")
            screen = b""
            while b"777" not in screen:
                assert select.select([ours], [], [], TIMEOUT_SECONDS)[0], screen
                screen += os.read(ours, 4096)
        finally:
            shell.terminate()
            os.close(ours)
    assert b"dumb terminal" not in screen


def test_installing_again_spares_a_running_copy(prefix, cuboid, monkeypatch):
    target = cuboid.cwd / "target"
    put_in_place(prefix, target)
    stale, bystander = target / "lib/cuboid/libgone.so.1", target / "lib/libother.so.1"
    stale.touch()
    bystander.touch()
    monkeypatch.setattr(harness, "BINARY", target / "bin/cuboid")
    shell = cuboid.shell("--workers", 2)
    shell.query("SELECT 1;")
    put_in_place(prefix, target)
    assert_factorizes(shell)
    assert shell.close().status == 0
    assert not stale.exists()
    assert bystander.exists()
    assert list(target.rglob(".*")) == []
    shutil.rmtree(target)


def test_the_cpp_example_builds_with_the_tools_of_the_system(prefix, installed, tmp_path):
    if not all(shutil.which(tool, path=SYSTEM_PATH) for tool in ("cmake", "g++", "make")):
        pytest.skip("the system lacks cmake, g++ or make")
    plain = {"cwd": tmp_path, "env": {"PATH": SYSTEM_PATH}}
    run("cmake", "-S", ROOT / "examples/cpp", "-B", "out", f"-DCMAKE_PREFIX_PATH={prefix}", **plain)
    run("cmake", "--build", "out", **plain)
    server = installed.server("db")
    assert "eve 6" in run("out/factorize", server.address, **plain).stdout.splitlines()


def test_the_conda_recipe_has_the_versions_of_the_project():
    def listed(text, pattern):
        return dict(re.findall(pattern, text, re.MULTILINE))

    recipe = (ROOT / "deploy/conda/recipe.yaml").read_text()
    variants = (ROOT / "deploy/conda/variants.yaml").read_text()
    environment = listed((ROOT / "environment.yml").read_text(), r"^  - ([\w-]+)=(.*)$")
    environment["libopenblas"] = environment["openblas"]
    pins = listed(recipe, r"^    - ([\w-]+) (.*)\.\*$")
    assert {"clangxx", "libgrpc", "rocksdb"} <= set(pins)
    assert pins == {name: environment.get(name) for name in pins}
    assert f'cxx_compiler_version: ["{environment["gxx"]}"]' in variants
    version = re.search(r"project\(Cuboid VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[1]
    assert f"\n  version: {version}\n" in recipe
