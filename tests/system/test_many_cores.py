"""A process costs no more on a machine with many cores, unless it is to compute on them."""

import subprocess
from pathlib import Path

import pytest

from tests.harness import SANITIZED, SMALL

pytestmark = pytest.mark.skipif(SANITIZED, reason="a sanitizer must be the first library to load")

MANY_CORES = """
#define _GNU_SOURCE
#include <sched.h>
#include <unistd.h>

long __sysconf(int name);

long sysconf(int name) {
  return name == _SC_NPROCESSORS_CONF || name == _SC_NPROCESSORS_ONLN ? 128 : __sysconf(name);
}

int sched_getaffinity(pid_t pid, size_t size, cpu_set_t* allowed) {
  CPU_ZERO_S(size, allowed);
  for (int core = 0; core < 128; ++core) CPU_SET_S(core, size, allowed);
  return 0;
}
"""


@pytest.fixture(scope="module")
def many_cores(tmp_path_factory):
    """Runs the command after it as if there were 128."""
    library = tmp_path_factory.mktemp("cores") / "many_cores.so"
    command = "clang", "-shared", "-fPIC", "-xc", "-", "-o", library
    subprocess.run(command, input=MANY_CORES, text=True, check=True)
    return "env", f"LD_PRELOAD={library}", "OPENBLAS_NUM_THREADS=128"


def test_it_starts_in_little_address_space(cuboid, many_cores):
    outcome = cuboid.start(
        "--version", wrapper=("prlimit", f"--as={500 << 20}", *many_cores)
    ).wait()
    assert (outcome.status, outcome.stderr) == (0, "")
    assert outcome.stdout.startswith("cuboid ")


def test_products_and_factorizations_start_no_thread_for_each_core(cuboid, many_cores):
    shell = cuboid.start("--format", "json", *SMALL, wrapper=many_cores)
    [table] = shell.query("LET A = ones(300, 300); SELECT sum(solve(A @ A + eye(300), A)) AS s;")
    assert table.rows == [[pytest.approx(90_000 / 90_001)]]
    assert len(list(Path(f"/proc/{shell.popen.pid}/task").iterdir())) < 64
