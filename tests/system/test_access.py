"""Who is let in, and what they may do: addresses, TLS, tokens and file roots."""

import os
import re
import signal
import subprocess
from pathlib import Path

import grpc
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import cuboiddb
from tests.certificates import follow_the_manual, manual_scripts, self_signed
from tests.harness import BINARY, ROOT, SMALL, TIMEOUT_SECONDS, Cuboid, eventually

CERTIFICATE = "--tls-cert", "cert.pem", "--tls-key", "key.pem"
TRUST = "--tls-ca", "ca.pem"
TOKEN = "--token-file", "token"
MEMBER = *CERTIFICATE, *TRUST, *TOKEN

STORE = """
SET block_size = 4;
CREATE MATRIX A AS arange(12) + arange(12).T;
CREATE PROCEDURE twice(X) RETURNS (Y) AS BEGIN LET Y = 2 * X; END;
CREATE PROCEDURE wipe() RETURNS (y) AS BEGIN DELETE FROM A; LET y = 1; END;
CREATE TABLE t AS SELECT 1 AS n;
COPY A TO 'cells.mtx';
BACKUP TO 'server:all.backup';
"""
A = np.add.outer(np.arange(12), np.arange(12))
NO_PROXY = [("grpc.enable_http_proxy", 0)]


class Cluster:
    """A coordinator and two workers, secured as the manual says. `other/` has a stranger's keys."""

    def __init__(self, cuboid):
        self.cuboid, self.home = cuboid, cuboid.cwd
        follow_the_manual(self.home)
        follow_the_manual(self.home / "other")
        (self.home / "root").mkdir()
        flags = "--workers", 0, "--read-token-file", "read-token", "--file-root", "root"
        self.server = cuboid.server("db", *MEMBER, *flags)
        self.address = self.server.address
        self.workers = [cuboid.worker(name, self.address, *MEMBER, *SMALL) for name in ("w0", "w1")]
        self.writer = "--connect", self.address, *TRUST, *TOKEN
        cuboid.query(STORE, *self.writer)

    def secret(self, file):
        return (self.home / file).read_text().strip()

    def connect(self, token_file):
        return cuboiddb.connect(
            self.address, token=self.secret(token_file), tls=self.home / "ca.pem", on_notice=len
        )

    def channel(self, address):
        trust = grpc.ssl_channel_credentials((self.home / "ca.pem").read_bytes())
        return grpc.secure_channel(address, trust, NO_PROXY)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cuboid(tmp_path_factory.mktemp("cluster")) as runner:
        yield Cluster(runner)


@pytest.fixture
def writer(cluster):
    with cluster.connect("token") as connection:
        yield connection


@pytest.fixture
def reader(cluster):
    with cluster.connect("read-token") as connection:
        yield connection


def methods_of(service):
    protocol = (ROOT / "proto/cuboid/internal/cluster.proto").read_text()
    body = re.search(rf"^service {service} {{(.*?)^}}", protocol, re.MULTILINE | re.DOTALL)[1]
    return [f"/cuboid.internal.{service}/{name}" for name in re.findall(r"rpc (\w+)\(", body)]


def call(channel, method, token=None):
    """The status of a call with one empty message."""
    metadata = [("authorization", f"Bearer {token}")] if token else []
    answers = channel.stream_stream(method)(iter([b""]), TIMEOUT_SECONDS, metadata)
    try:
        list(answers)
    except grpc.RpcError as error:
        return error.code()
    return grpc.StatusCode.OK


# Addresses


@pytest.mark.parametrize("role", ["server", "worker"])
def test_an_address_other_than_loopback_needs_tls_and_a_token_or_consent(cluster, role):
    def is_allowed(host, *flags):
        # The folder is a file, so what passes the check fails before it listens.
        join = ["--join", cluster.address] if role == "worker" else []
        arguments = role, "--data", "ca.pem", "--listen", f"{host}:0", *join, *flags
        outcome = cluster.cuboid.command(*arguments)
        status, words = (1, "the folder ca.pem") if outcome.status == 1 else (2, "--insecure")
        assert (outcome.status, words in outcome.message) == (status, True), outcome
        return status == 1

    for host in "127.0.0.1", "127.9.9.9", "localhost", "[::1]":
        assert is_allowed(host), host
    for host in "0.0.0.0", "[::]", "192.0.2.1", "127.0.0.1.invalid", "localhost.invalid":
        assert not is_allowed(host), host
    assert not is_allowed("0.0.0.0", *TOKEN)
    assert not is_allowed("0.0.0.0", *CERTIFICATE)
    assert is_allowed("0.0.0.0", *CERTIFICATE, *TOKEN)
    assert is_allowed("0.0.0.0", "--insecure")


def run_isolated(script, folder):
    """The output of a script in a network of its own, where 192.0.2.1 is another local address."""
    # LeakSanitizer finds a process's threads in /proc, which must be the namespace's own.
    namespaces = "--map-root-user", "--net", "--pid", "--mount-proc"
    isolate = "unshare", *namespaces, "--kill-child", "bash", "-ec"
    network = "ip link set lo up; ip address add 192.0.2.1/32 dev lo"
    try:
        subprocess.run([*isolate, network], check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("no network namespace can be made here")
    script = f"""{network}
        exec 2>log
        ready() {{ until [ $(grep -c '^listening on' log) = $1 ]; do sleep 0.02; done; }}
        {script}"""
    done = subprocess.run(
        [*isolate, script],
        cwd=folder,
        env=os.environ | {"PATH": f"{BINARY.parent}:{os.environ['PATH']}"},
        capture_output=True,
        text=True,
        timeout=TIMEOUT_SECONDS,
    )
    assert done.returncode == 0, (folder / "log").read_text()
    return done.stdout


def test_by_default_only_loopback_is_served(tmp_path):
    script = """
        cuboid server --data db & ready 1
        cuboid worker --data worker --join 127.0.0.1:7470 & ready 2
        for address in $(sed -n 's/^listening on //p' log); do
          if (exec 3<>/dev/tcp/192.0.2.1/${address#*:}); then echo exposed; else echo $address; fi
        done"""
    assert re.fullmatch(r"127.0.0.1:7470\n127.0.0.1:\d+\n", run_isolated(script, tmp_path))


def test_the_manuals_cluster_works_on_another_address(tmp_path):
    keys, start, ask = (
        script.replace("DNS:db.example.com", "IP:192.0.2.1").replace("db.example.com", "192.0.2.1")
        for script in manual_scripts()
    )
    output = run_isolated(f"{keys}{start}ready 2\n{ask}", tmp_path)
    assert re.search(r"192.0.2.1:7480 +up", output)


# TLS and tokens


def test_a_product_moves_blocks_between_secured_workers(cluster):
    before, product, after = cluster.cuboid.query(
        "SET block_size = 4; SHOW WORKERS; SELECT A @ A; SHOW WORKERS;", *cluster.writer
    )
    assert_array_equal(product.values, A @ A)
    assert sum(after.column("received_bytes")[:2]) > sum(before.column("received_bytes")[:2])


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--tls-ca ca.pem", "wants a token"),
        ("--tls-ca ca.pem --token-file other/token", "does not accept this token"),
        ("--tls-ca other/ca.pem --token-file token", "certificate verify failed"),
        ("--tls --token-file token", "certificate verify failed"),
        ("--token-file token", "--tls"),
    ],
)
def test_a_client_is_told_why_it_is_refused(cluster, flags, words):
    outcome = cluster.cuboid.run("SELECT A;", "--connect", cluster.address, *flags.split())
    assert (outcome.status, outcome.stdout) == (3, "")
    assert words in outcome.message


def test_a_client_checks_the_servers_name(cluster):
    address = cluster.address.replace("127.0.0.1", "localhost")
    outcome = cluster.cuboid.run("SELECT A;", "--connect", address, *TRUST, *TOKEN)
    assert outcome.status == 3
    assert "localhost is not in peer certificate" in outcome.message


def test_a_token_must_be_exact(cluster):
    token = cluster.secret("token")
    with cluster.channel(cluster.address) as channel:
        for method in "/cuboid.v1.Cuboid/Connect", "/cuboid.v1.Cuboid/Cancel":
            assert call(channel, method, token) == grpc.StatusCode.OK
            for wrong in None, token[:-1], token + "0", token * 2, token.upper():
                assert call(channel, method, wrong) == grpc.StatusCode.UNAUTHENTICATED


@pytest.mark.parametrize("token", [None, "other/token", "read-token"])
def test_only_a_read_write_token_joins_or_drains(cluster, writer, tmp_path, token):
    flags = "--join", cluster.address, *CERTIFICATE, *TRUST, *SMALL
    flags += ("--token-file", token) if token else ()
    for more in ("--data", tmp_path), ("--data", "w0", "--drain"):
        outcome = cluster.cuboid.command("worker", *flags, *more)
        assert outcome.status == 1
        assert "read-write token" in outcome.message
    assert writer.query("SHOW WORKERS").column("state").count("up") == 2


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ((*CERTIFICATE, "--tls-ca", "other/ca.pem"), "coordinator at .*certificate verify failed"),
        (
            ("--tls-cert", "other/cert.pem", "--tls-key", "other/key.pem", *TRUST),
            "worker at .*certificate verify failed",
        ),
        ((), "cannot reach the coordinator"),
    ],
    ids=["distrustful", "distrusted", "plain"],
)
def test_a_worker_joins_only_with_trust_on_both_sides(cluster, writer, tmp_path, flags, words):
    arguments = "--data", tmp_path, "--join", cluster.address, *TOKEN, *SMALL, *flags
    worker = cluster.cuboid.start("worker", *arguments)
    assert re.search(words, worker.next_log_line())
    assert writer.query("SHOW WORKERS").column("state").count("up") == 2
    assert worker.signal(signal.SIGTERM).status == 0


def test_every_call_within_the_cluster_needs_the_read_write_token(cluster):
    for process, service in (cluster.server, "Membership"), (cluster.workers[0], "Worker"):
        with cluster.channel(process.address) as channel:
            for token in None, cluster.secret("other/token"), cluster.secret("read-token"):
                codes = {call(channel, method, token) for method in methods_of(service)}
                assert codes == {grpc.StatusCode.UNAUTHENTICATED}
    status, token = "/cuboid.internal.Worker/Status", cluster.secret("token")
    with cluster.channel(cluster.workers[0].address) as channel:
        assert call(channel, status, token) == grpc.StatusCode.OK
    with grpc.insecure_channel(cluster.workers[0].address, NO_PROXY) as channel:
        assert call(channel, status, token) == grpc.StatusCode.UNAVAILABLE


def test_workers_that_were_started_for_the_user_are_guarded_too(cuboid, tmp_path):
    (tmp_path / "token").write_text("secret")
    built_in = cuboid.server("db", *TOKEN, *SMALL)
    shell = cuboid.shell("--workers", 1, *SMALL)
    for address in built_in.address, *shell.query("SHOW WORKERS;")[0].column("address"):
        with grpc.insecure_channel(address, NO_PROXY) as channel:
            codes = {call(channel, method) for method in methods_of("Worker")}
            assert codes == {grpc.StatusCode.UNAUTHENTICATED}


def test_health_and_reflection_need_tls_but_no_token(cluster):
    for process in cluster.server, cluster.workers[0]:
        with cluster.channel(process.address) as channel:
            check = channel.unary_unary("/grpc.health.v1.Health/Check")
            assert check(b"", timeout=TIMEOUT_SECONDS) == b"\x08\x01"  # status: SERVING
            reflect = "/grpc.reflection.v1.ServerReflection/ServerReflectionInfo"
            [services] = channel.stream_stream(reflect)(iter([b"\x3a\x00"]))  # list_services
            assert b"cuboid.internal." in services


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--tls-cert cert.pem", "both --tls-cert and --tls-key"),
        ("--tls-ca ca.pem", "both --tls-cert and --tls-key"),
        ("--tls-cert token --tls-key key.pem", "token holds no"),
        ("--tls-cert key.pem --tls-key cert.pem", "key.pem holds no"),
        ("--tls-cert cert.pem --tls-key key.pem --tls-ca ca.key", "ca.key holds no"),
        ("--token-file absent", "absent: No such file"),
        ("--token-file other", "other: Is a directory"),
        ("--read-token-file read-token", "needs a read-write one"),
        ("--token-file token --read-token-file token", "both"),
    ],
)
def test_credentials_that_cannot_work_are_wrong_usage(cluster, flags, words):
    outcome = cluster.cuboid.command("server", "--data", "ca.pem", *flags.split())
    assert outcome.status == 2
    assert words in outcome.message


def test_a_key_must_fit_its_certificate(cluster, tmp_path):
    flags = "--listen", "127.0.0.1:0", "--tls-cert", "cert.pem", "--tls-key", "other/key.pem"
    outcome = cluster.cuboid.command("server", "--data", tmp_path, *flags)
    assert outcome.status == 1
    assert "does not fit the certificate" in outcome.message


def test_a_token_file_is_read_however_it_was_saved(cuboid, tmp_path):
    text = "\ufefffirst\r\n\r\n# the team's\r\n \tsecond \t\r\nthird\rlast"
    (tmp_path / "token").write_text(text, encoding="utf-8")
    address = cuboid.server("db", "--workers", 0, *TOKEN).address
    with grpc.insecure_channel(address, NO_PROXY) as channel:
        tried = "first", "second", "third", "last", "# the team's", "#", None
        admitted = [
            token
            for token in tried
            if call(channel, "/cuboid.v1.Cuboid/Connect", token) == grpc.StatusCode.OK
        ]
    assert admitted == ["first", "second", "third", "last"]
    cuboid.query("SELECT 1;", "--connect", address, *TOKEN)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "holds no token"),
        (b"\n# secret\n \n", "holds no token"),
        (b"secret # the team's", "without spaces"),
        ("secret\u00a0".encode(), "ASCII"),
        ("secret\r\n".encode("utf-16"), "UTF-8"),
    ],
)
def test_a_bad_token_file_never_leaves_the_server_open(cuboid, tmp_path, content, words):
    (tmp_path / "token").write_bytes(content)
    outcome = cuboid.command("server", "--data", "token", *TOKEN)
    assert outcome.status == 2
    assert words in outcome.message
    assert "secret" not in outcome.stderr


def test_tokens_come_from_variables_or_files_and_are_never_shown(cuboid, tmp_path, monkeypatch):
    self_signed(tmp_path)
    (tmp_path / "token").write_text("old-secret\nnew-secret\n")
    monkeypatch.setenv("CUBOID_TOKEN", "overruled-secret")
    monkeypatch.setenv("CUBOID_READ_TOKEN", "read-secret")
    server = cuboid.server("db", "--workers", 2, *CERTIFICATE, *TOKEN, *SMALL)
    shown = [Path(f"/proc/{pid}/cmdline").read_text() for pid in server.children()]
    assert len(shown) == 2

    script = "SHOW WORKERS; SHOW QUERIES; SHOW SETTINGS; CREATE MATRIX A AS eye(9) @ eye(9);"
    for token, status in ("overruled-secret", 3), ("read-secret", 1), ("new-secret", 0):
        monkeypatch.setenv("CUBOID_TOKEN", token)
        outcome = cuboid.run(script, "--connect", server.address, "--tls-ca", "cert.pem")
        assert outcome.status == status, outcome.stderr
        shown += outcome.stdout, outcome.stderr
    shown += cuboid.command("server", "--help").stdout, server.signal(signal.SIGTERM).stderr
    shown += [file.read_text("latin-1") for file in (tmp_path / "db").rglob("*") if file.is_file()]
    assert [text for text in shown if "-secret" in text] == []
    assert re.search(r"warning: refused \S*127.0.0.1:\d+", server.stderr)


# Read-only tokens


def test_a_reader_reads_computes_and_exports(cluster, reader, tmp_path):
    reader.execute(
        """SET block_size = 4; BEGIN; LET B = twice(A) @ A; COMMIT;
        INSERT INTO B VALUES (0, 0, -1); UPDATE B SET value = 7 WHERE row = 1;
        DELETE FROM B WHERE row = 2;
        SHOW MATRICES; SHOW QUERIES; DESCRIBE twice; EXPLAIN CREATE MATRIX C AS A;
        EXPLAIN ANALYZE LET C = A @ A; COPY B TO $copy; BACKUP TO $backup;""",
        copy=str(tmp_path / "B.npy"),
        backup=str(tmp_path / "all.backup"),
    )
    expected = 2.0 * A @ A
    expected[0, 0], expected[1], expected[2] = -1, 7, np.nan
    assert_array_equal(np.load(tmp_path / "B.npy"), expected)
    assert (tmp_path / "all.backup").stat().st_size > A.nbytes
    assert_array_equal(reader.query("SELECT $given", given=A).values, A)


@pytest.mark.parametrize(
    "statement",
    [
        "CREATE MATRIX New AS A",
        "CREATE OR REPLACE MATRIX A AS 1",
        "CREATE MATRIX New FROM $cells",
        "INSERT INTO A VALUES (0, 0, 9)",
        "INSERT INTO A FROM $cells",
        "UPDATE A SET value = 9",
        "DELETE FROM A WHERE row = 0",
        "ALTER MATRIX A RENAME TO New",
        "ALTER MATRIX A SET (history = 1)",
        "DROP MATRIX A",
        "CREATE TABLE u (n integer)",
        "INSERT INTO t VALUES (2)",
        "DELETE FROM t",
        "DROP TABLE t",
        "CREATE PROCEDURE new() AS BEGIN RETURN; END",
        "CREATE OR REPLACE PROCEDURE twice() AS BEGIN RETURN; END",
        "DROP PROCEDURE twice",
        "CALL wipe() INTO y",
        "SELECT wipe()",
        "RESTORE FROM 'server:all.backup' WITH (replace = true)",
        "CHECK DATABASE",
        "BACKUP TO 'server:new.backup'",
        "COPY A TO 'server:new.npy'",
        "COPY A TO 'server:new.png'",
        "COPY (SELECT * FROM A) TO 'server:new.csv'",
    ],
)
def test_a_reader_changes_nothing(cluster, reader, writer, statement):
    nested = "FOR i IN 1..2 LOOP IF i = 2 THEN {}; END IF; END LOOP;", "EXPLAIN ANALYZE {};"
    if re.match("CREATE .*PROCEDURE", statement):
        nested = ()  # a syntax error for anybody
    for setting in "{};", *nested, "BEGIN; {}; COMMIT;":
        with pytest.raises(cuboiddb.PermissionDeniedError, match="a read-only token cannot"):
            reader.execute(setting.format(statement), cells=str(cluster.home / "cells.mtx"))
    assert writer.names() == ["A", "t"]
    assert writer.query("SELECT t").item() == 1
    assert_array_equal(writer.query("SELECT twice(A)").values, 2 * A)
    assert "new" not in writer.query("SHOW PROCEDURES").column("name")
    assert [path.name for path in (cluster.home / "root").iterdir()] == ["all.backup"]


def test_only_a_writer_cancels_and_the_id_is_that_of_the_log(cluster, reader, writer):
    def endless():
        listed = reader.query("SHOW QUERIES")
        pairs = zip(listed.column("id"), listed.column("statement"), strict=True)
        return [number for number, statement in pairs if statement.startswith("WHILE")]

    busy = cluster.cuboid.shell(*cluster.writer)
    busy.send("WHILE TRUE LOOP LET x = sum(A); END LOOP;")
    eventually(endless)
    [number] = endless()
    with pytest.raises(cuboiddb.PermissionDeniedError):
        reader.execute(f"CANCEL {number}")
    assert endless() == [number]
    writer.execute(f"CANCEL {number}")
    assert "stopped by CANCEL" in busy.wait().message
    lines = iter(cluster.server.next_log_line, None)
    assert f" query {number}: failed" in next(line for line in lines if "WHILE" in line)


# Folders and files


def test_a_workers_folder_serves_one_database_and_one_process(cuboid):
    own, other = (cuboid.server(name, "--workers", 0) for name in ("own", "other"))
    worker = cuboid.worker("blocks-of-own", own.address, *SMALL)
    cuboid.query("CREATE MATRIX A AS ones(3, 3);", "--connect", own.address)

    second = cuboid.command("worker", "--data", "blocks-of-own", "--join", own.address)
    assert second.status == 1
    assert "blocks-of-own is in use" in second.message

    worker.signal(signal.SIGTERM)
    for flags in [], ["--drain"]:
        stray = cuboid.command("worker", "--data", "blocks-of-own", "--join", other.address, *flags)
        assert stray.status == 1
        assert "another database" in stray.message
    assert cuboid.query("SHOW WORKERS;", "--connect", other.address)[0].rows == []
    cuboid.worker("blocks-of-own", own.address, *SMALL)
    assert cuboid.query("SELECT sum(A);", "--connect", own.address)[0].rows == [[9]]
    assert "--connect" not in second.message  # that is advice for a database's folder


def test_other_users_cannot_read_a_data_folder(cuboid, tmp_path):
    cuboid.worker("w", cuboid.server("db", "--workers", 0).address, *SMALL)
    for folder in "db/catalog", "db/transfers", "db/workers", "w/blocks":
        assert (tmp_path / folder).stat().st_mode & 0o077 == 0, folder


def test_backups_stay_beneath_the_roots(cuboid, tmp_path):
    root, private = tmp_path / "root", tmp_path / "root-private"
    root.mkdir()
    private.mkdir()
    cuboid.query("CREATE MATRIX Secret AS 1; BACKUP TO 'root-private/b';")
    original = (private / "b").read_bytes()
    (root / "folder").symlink_to(private)
    (root / "file").symlink_to(private / "b")
    (root / "dangling").symlink_to(private / "new")

    with cuboiddb.connect(cuboid.server("db", "--file-root", root, *SMALL).address) as db:
        for path in "../root-private/b", private / "b", "folder/b", "file", "absent/../folder/b":
            for statement in "BACKUP TO $path", "RESTORE FROM $path":
                with pytest.raises(cuboiddb.FileError, match="not beneath a folder"):
                    db.execute(statement, path=f"server:{path}")
        with pytest.raises(cuboiddb.FileError, match="not beneath a folder"):
            db.execute("RESTORE FROM 'server:fil*'")
        assert db.names() == []
        db.execute("BACKUP TO 'server:dangling'")
    assert not (root / "dangling").is_symlink()
    assert {path.name: path.read_bytes() for path in private.iterdir()} == {"b": original}
