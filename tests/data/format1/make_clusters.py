"""Made `replicated` and `etcd`, with the program in CUBOID_BINARY and with etcd on PATH."""

import base64
import json
import signal
import sys
import tempfile
from pathlib import Path

import cuboiddb
from tests.deployment.etcd import Etcd
from tests.harness import SMALL, Cuboid
from tests.samples import CLUSTER, FORMAT_1, GROWTH, inserting, keep_for_good


def fill(server):
    with cuboiddb.connect(server.address, on_notice=None) as db:
        db.execute("SET block_size = 512")
        with db.transaction():
            for name in sorted(CLUSTER.keys() - {"Grown", "Twin"}):
                db.put(name, CLUSTER[name])
        # These share blocks and labels with the others.
        db.execute("CREATE MATRIX Twin AS Ratings; CREATE MATRIX Grown AS Small;")
        db.execute(inserting("Grown", *GROWTH))


def make_replicated(cuboid):
    server = cuboid.server("db", "--workers", 3, "--replicas", 2, *SMALL)
    if (cuboid.cwd / "db/CUBOID").read_text() != "database 1\n":
        sys.exit("error: CUBOID_BINARY must name a program that writes format 1")
    fill(server)
    server.signal(signal.SIGTERM)
    keep_for_good(cuboid.cwd / "db", FORMAT_1 / "replicated")


def make_etcd(cuboid):
    with Etcd(cuboid.cwd / "etcd") as etcd:
        server = cuboid.server("folders/c0", "--etcd", etcd.url)
        workers = [cuboid.worker(f"folders/w{n}", server.address, *SMALL) for n in range(2)]
        fill(server)
        for process in *workers, server:
            process.signal(signal.SIGTERM)
        keys = {key: base64.b64encode(value).decode() for key, value in etcd.items("/").items()}
    keep_for_good(cuboid.cwd / "folders", FORMAT_1 / "etcd")
    (FORMAT_1 / "etcd/keys.json").write_text(json.dumps(keys, indent=1) + "\n")


if __name__ == "__main__":
    if (FORMAT_1 / "replicated").exists() or (FORMAT_1 / "etcd").exists():
        sys.exit("error: the samples exist, and must never be made again")
    with tempfile.TemporaryDirectory() as scratch, Cuboid(Path(scratch)) as cuboid:
        make_replicated(cuboid)
        make_etcd(cuboid)
