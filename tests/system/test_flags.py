"""A service's flags, and the variables that can stand for them."""

import json
import re
import signal

import pytest

import cuboiddb
from tests.certificates import self_signed
from tests.harness import ROOT, SMALL, eventually


def test_connections_beyond_the_limit_are_refused_until_one_closes(cuboid):
    server = cuboid.server("db", "--workers", 0, "--max-connections", 2)
    with cuboiddb.connect(server.address) as first, first.new_connection() as second:
        cuboid.worker("w", server.address, *SMALL)  # is no client
        refused = cuboid.run("SELECT 1;", "--connect", server.address)
        assert refused.status == 3
        assert "2 connections already, which is its --max-connections" in refused.message
        second.close()
        eventually(lambda: cuboid.run("SELECT 1;", "--connect", server.address).status == 0)
        assert first.query("SELECT 1").item() == 1


@pytest.mark.parametrize("role", ["", "server", "worker"])
def test_every_flag_has_a_variable_and_is_in_the_manual(cuboid, monkeypatch, role):
    address = cuboid.server("db", "--workers", 0).address
    manual = (ROOT / "docs/command.md").read_text(encoding="utf-8")
    usage = cuboid.command(*role.split(), "--help").stdout
    flags = set(re.findall(r"^ +(?:-\w, +)?--([\w-]+)", usage, re.MULTILINE)) - {"help", "version"}
    assert len(flags) > 10
    # No flag can use this file or its name, and each says so. No server gets past its folder.
    (cuboid.cwd / "nonsense").write_text("nonsense indeed")
    (cuboid.cwd / "file").touch()
    for flag in sorted(flags):
        assert re.search(rf"`--{flag}[ `]", manual), flag
        nonsense = "host:nonsense" if flag == "advertise" else "nonsense"  # it takes any host
        with monkeypatch.context() as patch:
            if role:
                patch.setenv("CUBOID_DATA", "file")
                patch.setenv("CUBOID_JOIN", address)
            elif flag in ("token-file", "tls-ca"):
                patch.setenv("CUBOID_CONNECT", address)
            patch.setenv("CUBOID_" + flag.upper().replace("-", "_"), nonsense)
            outcome = cuboid.command(*role.split())
        assert outcome.status in (1, 2), flag
        complaint = f"--{flag} needs --etcd" if flag.startswith("etcd-") else "nonsense"
        assert complaint in outcome.stderr, flag


def test_variables_alone_run_a_cluster_that_logs_json(cuboid, tmp_path, monkeypatch):
    def start(*arguments, **variables):
        for name, value in variables.items():
            monkeypatch.setenv(f"CUBOID_{name.upper()}", str(value))
        return cuboid.start(*arguments)

    self_signed(tmp_path)
    common = {"tls_cert": "cert.pem", "tls_key": "key.pem", "tls_ca": "cert.pem", "token": "secret"}
    common |= {"listen": "127.0.0.1:0", "log_format": "json", "threads": 3}
    server = start("server", data="db", workers=0, **common).await_listening()
    worker = start("worker", data="w", join=server.address).await_listening()
    # The server's variables are still set, as they would be on its machine.
    shell = start(connect=server.address, format="json", command="SHOW WORKERS").close()
    assert shell.status == 0, shell.stderr
    [workers] = shell.results
    assert (workers.column("address"), workers.column("threads")) == ([worker.address], [3])

    _, *lines = worker.signal(signal.SIGTERM).stderr.splitlines()
    assert {json.loads(line)["level"] for line in lines} == {"info"}


def test_a_servers_own_workers_keep_to_its_log_format(cuboid):
    server = cuboid.server("db", "--workers", 2, "--log-format", "json", *SMALL)
    cuboid.query("CREATE MATRIX A AS eye(9);", "--connect", server.address)
    announcement, *lines = server.signal(signal.SIGTERM).stderr.splitlines()
    assert announcement == f"listening on {server.address}"
    assert {json.loads(line)["level"] for line in lines} <= {"info", "warning"}
