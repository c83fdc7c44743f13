"""deploy/slurm/cuboid.sbatch, submitted to a real Slurm."""

import os
import re
import signal
import subprocess
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from tests.deployment.slurm import CPUS, Slurm, is_installed
from tests.harness import BINARY, ROOT, eventually, parse_result

SBATCH = ROOT / "deploy/slurm/cuboid.sbatch"
ENDLESS = "RAISE NOTICE 'under way'; WHILE 1 LOOP LET x = sum(rand(50, 50)); END LOOP;"
NO_GPUS = {"CUBOID_GPUS": "none"}  # those that Slurm gives here are not real


@pytest.fixture(scope="module")
def slurm():
    if os.geteuid() != 0:
        pytest.skip("network namespaces need root")
    if not is_installed():
        pytest.skip("Slurm is absent: it takes the packages slurmctld, slurmd and slurm-client")
    with Slurm() as running:
        yield running


class Job:
    def __init__(self, slurm, folder, number):
        self._slurm, self._folder, self.number = slurm, folder, number

    def _read(self, suffix):
        file = self._folder / f"cuboid-{self.number}.{suffix}"
        return file.read_text() if file.exists() else ""

    @property
    def log(self):
        return self._read("log")

    @property
    def results(self):
        return [parse_result(line) for line in self._read("out").splitlines()]

    def await_script(self):
        eventually(lambda: "under way" in self.log or "error: " in self.log, 60)
        assert "error: " not in self.log
        return self

    def workers(self):
        found = self._slurm.processes().items()
        return [pid for pid, words in found if words[:2] == [str(BINARY), "worker"]]

    def wait(self):
        """Its state and exit status. It must have left no process and no folder behind."""
        self._slurm.await_idle()
        eventually(lambda: {words[0] for words in self._slurm.processes().values()} == {"slurmd"})
        assert not list((self._folder / "scratch").iterdir()), self.log
        job = self._slurm.job(self.number)
        return job["JobState"], int(job["ExitCode"].partition(":")[0])


@pytest.fixture
def submit(slurm, tmp_path):
    def submit(resources, sql, *flags, script="script.sql", **variables):
        (tmp_path / "script.sql").write_text(sql)
        variables = {"CUBOID_BINARY": BINARY, "CUBOID_SCRATCH": tmp_path / "scratch"} | variables
        command = "sbatch", "--parsable", *resources.split(), SBATCH, script, "--format=json"
        number = slurm.run(*command, *flags, cwd=tmp_path, variables=variables).strip()
        return Job(slurm, tmp_path, number)

    (tmp_path / "scratch").mkdir()
    yield submit
    slurm.run("scancel", "--user=root")
    slurm.await_idle()


def token_of(pid):
    variables = Path(f"/proc/{pid}/environ").read_text().split("\0")
    (token,) = [each.partition("=")[2] for each in variables if each.startswith("CUBOID_TOKEN=")]
    return token


@pytest.mark.parametrize("nodes", [1, 2])
def test_gnmf_gives_the_factors_that_one_process_does(submit, cuboid, tmp_path, rng, nodes):
    np.save(tmp_path / "my ratings.npy", rng.random((300, 200)))
    sql = "SET block_size = 64; CREATE MATRIX V FROM $ratings;\n"
    sql += (ROOT / "examples/gnmf.sql").read_text() + "COPY W TO $factor;"
    ratings = "--param", "ratings=my ratings.npy"
    job = submit(f"--nodes={nodes} --ntasks=3", sql, *ratings, "--param", "factor=job.npy")
    assert job.wait() == ("COMPLETED", 0), job.log
    assert "error" not in job.log
    cuboid.query(sql, *ratings, "--param", "factor=alone.npy")
    np.testing.assert_allclose(np.load(tmp_path / "job.npy"), np.load(tmp_path / "alone.npy"), 1e-8)


@pytest.mark.parametrize(
    ("resources", "variables", "expected"),
    [
        ("", {}, {(1, 1, 400): 1}),
        ("--ntasks=2 --cpus-per-task=2 --mem-per-cpu=1000", {}, {(1, 2, 1600): 2}),
        ("--nodes=2 --ntasks=3 --mem=2000", {}, {(1, 1, 800): 2, (2, 1, 1600): 1}),
        ("--nodes=2 --ntasks-per-node=2 --mem=1000", {}, {(1, 1, 400): 2, (2, 1, 400): 2}),
        ("--nodes=2 --exclusive --mem=5000", {}, {(1, CPUS, 4000): 1, (2, CPUS, 4000): 1}),
        ("--nodes=2 --mem=0", {}, {(1, 1, 6400): 1, (2, 1, 6400): 1}),
        ("--gpus=2 --mem-per-gpu=1000", NO_GPUS, {(1, 1, 1600): 1}),
        ("-N2 -n3 --gpus-per-task=1 --mem-per-gpu=500", NO_GPUS, {(1, 1, 400): 2, (2, 1, 400): 1}),
        (
            "--partition=cards -N2 -n3 --gpus-per-task=1",
            NO_GPUS,
            {(1, 1, 1200): 2, (2, 1, 1200): 1},
        ),
        ("--ntasks=1", {"CUBOID_THREADS": "3", "CUBOID_MEMORY": "99MiB"}, {(1, 3, 99): 1}),
    ],
)
def test_each_task_is_a_worker_with_its_share(submit, slurm, resources, variables, expected):
    """`expected` counts the workers by their node, threads and MiB."""
    job = submit(resources, "SHOW WORKERS;", **variables)
    assert job.wait() == ("COMPLETED", 0), job.log
    nodes = {slurm.network.address(node): node for node in (1, 2)}
    found = Counter(
        (nodes[row["address"].partition(":")[0]], row["threads"], row["memory_bytes"] / 2**20)
        for row in job.results[0].records
    )
    assert found == expected


def test_it_works_when_slurm_exports_only_what_is_named(submit):
    exports = "--export=CUBOID_BINARY,CUBOID_SCRATCH,SLURM_CONF"
    job = submit(f"--ntasks=2 {exports}", "SELECT sum(eye(9));")
    assert job.wait() == ("COMPLETED", 0), job.log
    assert job.results[0].rows == [[9]]


def test_each_job_has_a_token_that_no_command_line_or_file_shows(submit, slurm, tmp_path):
    (tmp_path / "old").write_text("older")
    inherited = {"CUBOID_TOKEN": "old", "CUBOID_TOKEN_FILE": "old", "SHELLOPTS": "xtrace"}
    tokens = set()
    for _ in range(2):
        job = submit("--nodes=2", ENDLESS, **inherited).await_script()
        (token,) = set(map(token_of, job.workers()))
        tokens.add(token)
        assert len(token) == 32
        processes = slurm.processes().values()
        assert not any(
            token in word or "PRIVATE KEY" in word for each in processes for word in each
        )
        assert subprocess.run(["grep", "-rqD", "skip", token, tmp_path]).returncode == 1

        (shell,) = [words[:5] for words in processes if "--connect" in words]
        command = [*slurm.network.wrapper(1), *shell, "-c", "SELECT 1"]
        for shown, status in (token, 0), ("older", 3), ("", 3):
            variables = {"PATH": os.environ["PATH"], "CUBOID_TOKEN": shown}
            assert subprocess.run(command, env=variables, timeout=60).returncode == status
        slurm.run("scancel", job.number)
        job.wait()
        assert token not in job.log
    assert len(tokens) == 2


def test_a_failed_statement_fails_the_job(submit):
    job = submit("--nodes=2", "SELECT 7; SELECT absent; SELECT 8;")
    assert job.wait() == ("FAILED", 1)
    assert [result.rows for result in job.results] == [[[7]]]
    assert "error: " in job.log
    assert "absent" in job.log


@pytest.mark.parametrize(
    ("flags", "state"), [((), "CANCELLED"), (("--batch", "--signal=TERM"), "FAILED")]
)
def test_scancel_leaves_nothing_behind_not_even_a_frozen_worker(submit, slurm, flags, state):
    job = submit("--nodes=2 --ntasks=3", ENDLESS).await_script()
    workers = job.workers()
    assert len(workers) == 3
    os.kill(workers[-1], signal.SIGSTOP)
    slurm.run("scancel", *flags, job.number)
    assert job.wait()[0] == state


@pytest.mark.parametrize(("replicas", "end"), [("1", ("FAILED", 1)), ("2", ("COMPLETED", 0))])
def test_a_job_outlasts_a_worker_only_with_replicas(submit, tmp_path, replicas, end):
    os.mkfifo(tmp_path / "gate.csv")
    sql = """SET block_size = 64; CREATE MATRIX A AS ones(512, 512); RAISE NOTICE 'under way';
             CREATE MATRIX gate FROM 'gate.csv' WITH (layout = 'grid'); SELECT sum(A @ A);"""
    job = submit("--nodes=2 --ntasks=3", sql, CUBOID_REPLICAS=replicas).await_script()
    os.kill(job.workers()[-1], signal.SIGKILL)
    eventually(lambda: " left" in job.log)
    (tmp_path / "gate.csv").write_text("1,2\n3,4\n")
    assert job.wait() == end, job.log
    if replicas == "2":
        assert job.results[0].rows == [[512**3]]
    else:
        assert re.search(r"^error: .*\bworker \d", job.log, re.MULTILINE), job.log


@pytest.mark.parametrize(
    ("changes", "status", "cause"),
    [
        ({"script": "absent.sql"}, 2, "cannot read the script absent.sql"),
        ({"CUBOID_BINARY": "absent"}, 2, "cannot find the program absent"),
        ({"CUBOID_START_SECONDS": "soon"}, 2, "CUBOID_START_SECONDS must be"),
        ({"CUBOID_SCRATCH": "/absent"}, 1, "cannot make a folder in /absent on node1"),
        ({"CUBOID_REPLICAS": "many"}, 1, "the coordinator did not start"),
        ({"CUBOID_HOST": "a/b"}, 1, "a worker on node1 did not start"),
        ({"SLURM_DISTRIBUTION": "odd"}, 1, "srun could not start the workers"),
        ({"CUBOID_HOST": "10.0.0.9", "CUBOID_START_SECONDS": "5"}, 1, "0 of 2 workers joined in 5"),
    ],
)
def test_a_failure_to_start_names_its_cause(submit, changes, status, cause):
    job = submit("--ntasks=2", "SELECT 1;", **changes)
    assert job.wait() == ("FAILED", status), job.log
    assert f"error: {cause}" in job.log


def test_outside_a_job_it_prints_its_usage():
    done = subprocess.run([SBATCH, "script.sql"], env={}, capture_output=True, text=True)
    assert done.returncode == 2
    assert "usage: sbatch" in done.stderr
