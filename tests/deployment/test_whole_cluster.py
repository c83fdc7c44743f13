"""The cluster of docs/deployment.md, made by that page's own commands, and then damaged."""

import os
import shlex
import shutil
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests import certificates, factorization
from tests.deployment.etcd import Etcd
from tests.deployment.names import Names
from tests.deployment.seaweed import Seaweed
from tests.harness import eventually

HOSTS = {"e1": 0, "e2": 0, "e3": 0, "c1": 1, "c2": 2, "w1": 3, "w2": 4, "w3": 5}
EXPORTS, SERVER, WORKER, CLIENT = (
    shlex.split(script.replace("\\\n", ""))
    for script in certificates.manual_scripts("deployment")[:4]
)
GNMF = f"""
SET block_size = 64;
CALL gnmf(V, W0 => W0, H0 => H0, iterations => {factorization.ITERATIONS}, tolerance => 0)
INTO W, H;
BEGIN; CREATE OR REPLACE MATRIX W AS W; CREATE OR REPLACE MATRIX H AS H; COMMIT;
COPY W TO 's3://data/out/W.npy'; COPY H TO 's3://data/out/H.npy';
"""
COPY = """
import os, sys, pyarrow.fs
from tests.deployment.seaweed import connect
source, target = sys.argv[1:]
side = "destination_filesystem" if os.path.isabs(source) else "source_filesystem"
pyarrow.fs.copy_files(source, target, **{side: connect(os.environ)})
"""


class Site:
    """etcd, S3 and the clients are on host 0, and each of the other processes has its own."""

    def __init__(self, cuboid, names, s3):
        self.cuboid, self.names, self.s3 = cuboid, names, s3
        self.coordinators = [self._start_member(name, SERVER) for name in ("c1", "c2")]
        self.workers = [self._start_member(name, WORKER) for name in ("w1", "w2", "w3")]

    def _start_member(self, name, command):
        home = shutil.copytree(self.cuboid.cwd / "secrets", self.cuboid.cwd / name)
        variables = *EXPORTS, *(f"{key}={value}" for key, value in self.s3.environment.items())
        environment = "env", "-C", home, *(word for word in variables if word != "export")
        wrapper = *self.names.wrapper(HOSTS[name]), *environment
        return self.cuboid.start(*command[1:], "--threads", 1, wrapper=wrapper).await_listening()

    def client(self, script):
        wrapper = *self.names.wrapper(0), "env", "-C", self.cuboid.cwd / "secrets"
        return self.cuboid.start(*CLIENT[1:-1], script, "--format", "json", wrapper=wrapper)

    def query(self, script):
        outcome = self.client(script).wait()
        assert outcome.status == 0, outcome.stderr
        return outcome.results

    def copy(self, source, target):
        """Between this machine and the bucket, with pyarrow."""
        command = [*self.names.wrapper(0), sys.executable, "-c", COPY, source, target]
        subprocess.run(command, env=os.environ | self.s3.environment, check=True, timeout=60)

    def download(self, key):
        path = self.cuboid.cwd / "download"
        self.copy(f"data/{key}", path)
        return path


@pytest.fixture
def site(cuboid, tmp_path, network):
    secrets, hub = tmp_path / "secrets", network.address(0)
    certificates.follow_the_manual(secrets, "DNS:c1,DNS:c2")
    certificates.follow_the_manual(tmp_path / "etcd-secrets", f"DNS:e1,DNS:e2,DNS:e3,IP:{hub}")
    tls = [
        shutil.copy(tmp_path / "etcd-secrets" / name, secrets / f"etcd-{name}")
        for name in ("cert.pem", "key.pem", "ca.pem")
    ]
    names = Names(network, tmp_path / "hosts")
    names.assign(**HOSTS)
    with (
        Etcd(tmp_path / "etcd", hub, network.wrapper(0), tls, port=2379),
        Seaweed(tmp_path / "s3", hub, network.wrapper(0)) as s3,
    ):
        yield Site(cuboid, names, s3)


def upload(site, folder, v, w, h):
    """V as a data set of six parts."""
    (folder / "ratings").mkdir(parents=True)
    cells = v.tocoo()
    table = pa.table({"row": cells.row, "col": cells.col, "value": cells.data})
    for n in range(6):
        pq.write_table(table[n::6], folder / f"ratings/part-{n}.parquet")
    np.save(folder / "W0.npy", w)
    np.save(folder / "H0.npy", h)
    site.copy(folder, "data")


def assert_written(site, factors):
    for name, expected in zip("WH", factors, strict=True):
        factorization.assert_close(np.load(site.download(f"out/{name}.npy")), expected)


def test_the_manuals_example(site, tmp_path, rng):
    upload(site, tmp_path / "input", *factorization.problem(rng))
    site.query(CLIENT[-1])
    assert pq.read_table(site.download("W.parquet")).num_rows == 400
    assert site.download("monday.backup").stat().st_size > 12_000 * 8


def test_gnmf_outlasts_the_leader_and_a_worker(site, network, tmp_path, rng):
    v, w, h = factorization.problem(rng)
    factors = factorization.factors(v, w, h)
    upload(site, tmp_path / "input", v, w, h)
    site.query("""
        SET block_size = 64;
        CREATE MATRIX V FROM 's3://data/ratings/' WITH (index_base = 0);
        CREATE MATRIX W0 FROM 's3://data/W0.npy'; CREATE MATRIX H0 FROM 's3://data/H0.npy';
    """)
    site.query(GNMF)
    assert_written(site, factors)
    [workers] = site.query("SHOW WORKERS;")
    assert min(workers.column("tasks")) > factorization.ITERATIONS
    site.query("COPY (W0) TO 's3://data/out/W.npy'; COPY (H0) TO 's3://data/out/H.npy';")

    interrupted = site.client(GNMF)
    interrupted.read_log_until("iteration 10")
    network.partition(HOSTS["w2"])
    site.coordinators[0].kill()
    assert interrupted.wait().status == 3

    stored = site.query("SELECT dense(V); SELECT W0; SELECT H0; SELECT W; SELECT H;")
    for result, expected in zip(stored, (v.toarray(), w, h, *factors), strict=True):
        factorization.assert_close(result.values, expected)
    site.query(GNMF)
    assert_written(site, factors)

    def states():
        return site.query("SHOW WORKERS;")[0].column("state")

    assert states() == ["up", "down", "up"]
    network.heal(HOSTS["w2"])
    eventually(lambda: states() == ["up"] * 3)
