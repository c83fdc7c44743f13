"""A catalog of format 1 in a real etcd opens whole."""

import base64
import json
import shutil

import pytest

import cuboiddb
from tests.deployment.etcd_cluster import EtcdCluster
from tests.migration import await_rewrites, formats_in, rewritten_by
from tests.samples import CLUSTER, FORMAT_1, assert_whole, edited, inserting


@pytest.fixture(autouse=True)
def _sample(etcd, tmp_path):
    shutil.copytree(FORMAT_1 / "etcd", tmp_path, dirs_exist_ok=True)
    for key, value in json.loads((tmp_path / "keys.json").read_text()).items():
        etcd.control("put", key, stdin=base64.b64decode(value))
    assert etcd.items("/cuboid/format") == {"/cuboid/format": b"1"}


def connect(cluster):
    return cuboiddb.connect(cluster.server.address, on_notice=None)


def test_it_is_whole_before_and_after_it_is_rewritten(cuboid, etcd, tmp_path):
    cluster = EtcdCluster(cuboid, etcd, 2)
    assert etcd.items("/cuboid/format") == {"/cuboid/format": b"2"}
    assert formats_in(tmp_path) == [2, 2, 2, 2]
    with connect(cluster) as db:
        assert_whole(db, CLUSTER)
        await_rewrites(cluster.server, CLUSTER)
        db.execute(inserting("Ratings", cell := ("new", 3, 2.0)))
    cluster.restart_server()
    with connect(cluster) as db:
        assert_whole(db, CLUSTER | {"Ratings": edited(CLUSTER["Ratings"], cell)})


def test_the_standby_goes_on_where_the_leader_was_killed_without_a_worker(cuboid, etcd, tmp_path):
    cluster = EtcdCluster(cuboid, etcd, 1)
    first = cluster.server
    first.read_log_until("stays in format 1")
    cluster.restart_server()
    assert formats_in(tmp_path) == [2, 2, 2, 1]

    cluster.start(1)
    second = cluster.server
    second.read_log_until("rewrote")
    cluster.restart_server()
    # Each kill can come between a commit and its line in the log.
    earlier = len(rewritten_by(first) + rewritten_by(second)) + 2
    while earlier + len(rewritten_by(cluster.server)) < len(CLUSTER):
        cluster.server.read_log_until("rewrote")
    with connect(cluster) as db:
        assert_whole(db, CLUSTER)
        assert db.query("CHECK DATABASE").rows == []
