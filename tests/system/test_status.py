"""What an operator sees of a server: metrics, the status page, health checks and the log."""

import base64
import contextlib
import html
import http.client
import json
import re
import signal
import socket
import ssl
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from urllib.parse import urlsplit

import grpc
import pytest

from tests.browser import CHROMIUM, Browser
from tests.certificates import self_signed
from tests.harness import ROOT, SMALL, TIMEOUT_SECONDS, eventually
from tests.system.damage import flip

LONG_LOOP = "FOR i IN 1..1000000000 LOOP LET x = {}; END LOOP;"
HOSTILE = (
    """"'></h3></code><img src=x onerror=window.pwned=1><script>window.pwned=1</script>&amp;+%41é"""
)
# This is 127.0.0.1 too, but not a spelling that the server takes for loopback.
UNTRUSTED = "127.1:0"


class Served:
    """A server with `--http`."""

    def __init__(self, cuboid, *flags, http=("--http", "127.0.0.1:0")):
        self.cuboid = cuboid
        self.process = cuboid.server("db", *http, *SMALL, *flags)
        line = self.process.next_log_line()
        self.url = re.fullmatch(r"status page on (https?://\S+:\d+)\n", line)[1]
        self.port = urlsplit(self.url).port
        self.connect = "--connect", self.process.address

    def query(self, sql, *flags):
        return self.cuboid.query(sql, *self.connect, *flags)

    def get(self, path, method="GET", tls=None, **headers):
        where = {"host": "127.0.0.1", "port": self.port, "timeout": TIMEOUT_SECONDS}
        if tls:
            connection = http.client.HTTPSConnection(**where, context=tls)
        else:
            connection = http.client.HTTPConnection(**where)
        with contextlib.closing(connection):
            connection.request(method, path, headers=headers)
            response = connection.getresponse()
            response.body = response.read()
        return response

    def metrics(self):
        response = self.get("/metrics")
        assert response.headers["Content-Type"].startswith("text/plain; version=0.0.4")
        lines = response.body.decode().splitlines()
        samples = [line.rsplit(" ", 1) for line in lines if not line.startswith("#")]
        return {name: float(value) for name, value in samples}

    def tasks(self):
        return self.metrics()['cuboid_worker_tasks_total{worker="0"}']


def basic(password):
    return "Basic " + base64.b64encode(f"anybody:{password}".encode()).decode()


def quoted_name(name):
    return '"' + name.replace('"', '""') + '"'


@pytest.fixture
def served(cuboid):
    return Served(cuboid)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    if CHROMIUM is None:
        pytest.skip("Chromium is not installed")
    with Browser(tmp_path_factory.mktemp("browser")) as opened:
        yield opened


def test_metrics_count_statements_and_matrices(cuboid, served):
    served.query("CREATE MATRIX A AS rand(300, 200); CREATE MATRIX B AS A.T @ A; SELECT 1;")
    cuboid.error("SELECT A @ A;", *served.connect)
    cuboid.error("SELECT missing;", *served.connect)
    metrics = served.metrics()
    outcomes = {name: n for name, n in metrics.items() if name.startswith("cuboid_statements_")}
    assert {name.split('"')[1]: n for name, n in outcomes.items() if n} == {
        "ok": 3,
        "shape": 1,
        "name": 1,
    }
    assert outcomes['cuboid_statements_total{outcome="conflict"}'] == 0
    buckets = [n for name, n in metrics.items() if "_bucket" in name]
    assert buckets == sorted(buckets)
    assert metrics['cuboid_statement_duration_seconds_bucket{le="+Inf"}'] == 5
    assert metrics["cuboid_statement_duration_seconds_count"] == 5
    assert metrics["cuboid_statement_duration_seconds_sum"] > 0

    matrices, workers = served.query("SHOW MATRICES; SHOW WORKERS;")
    assert metrics["cuboid_stored_matrices"] == 2
    assert metrics["cuboid_stored_bytes"] == sum(matrices.column("bytes"))
    assert metrics['cuboid_workers{state="up"}'] == 1
    assert metrics['cuboid_worker_memory_limit_bytes{worker="0"}'] == 200e6
    assert metrics['cuboid_worker_tasks_total{worker="0"}'] == workers.column("tasks")[0] > 0
    assert metrics["process_resident_memory_bytes"] > 10e6
    assert metrics["process_threads"] > 2
    assert 3 < metrics["process_open_fds"] < metrics["process_max_fds"]

    manual = (ROOT / "docs/monitoring.md").read_text()
    for name, kind in re.findall(r"# TYPE (\w+) (\w+)", served.get("/metrics").body.decode()):
        assert re.search(rf"`{name}[`{{].* \| {kind} \|", manual), name

    assert metrics["cuboid_running_queries"] == 0
    cuboid.shell(*served.connect).send(LONG_LOOP.format("sum(A)"))
    eventually(lambda: served.metrics()["cuboid_running_queries"] == 1)


def test_tables_are_counted_and_listed_as_text(served):
    served.query(f"CREATE TABLE {quoted_name(HOSTILE)} AS SELECT row FROM ones(1234, 1);")
    metrics = served.metrics()
    assert (metrics["cuboid_stored_tables"], metrics["cuboid_stored_matrices"]) == (1, 0)
    assert metrics['cuboid_stored_tables_by_replicas{replicas="1"}'] == 1
    page = served.get("/").body.decode()
    assert "<script>window.pwned" in html.unescape(page)
    assert "<script>window.pwned" not in page
    assert ">1,234</td>" in page


def test_a_server_repairs_damage_in_the_background_and_counts_it(cuboid, tmp_path):
    served = Served(cuboid, "--workers", 2, "--replicas", 2, "--check-interval", 0.2)
    served.query("SET block_size = 128; CREATE MATRIX A AS rand(400, 300);")
    [blob] = (tmp_path / "db/workers/1").rglob("*.blob")
    flip(blob, at=-1)
    served.process.read_log_until("a check has repaired block (3, 2) of A on worker")
    eventually(lambda: served.metrics()["cuboid_check_passes_total"] > 0)
    metrics = served.metrics()
    assert metrics['cuboid_check_faults_total{outcome="repaired"}'] == 1
    assert metrics['cuboid_check_faults_total{outcome="unrepaired"}'] == 0
    assert metrics["cuboid_check_read_bytes_total"] > 8 * 400 * 300
    assert served.query("CHECK DATABASE;")[0].rows == []


def test_a_picture_is_drawn_once_for_each_version(served):
    served.query("CREATE MATRIX A AS eye(4000); CREATE MATRIX E AS zeros(0, 3);")
    before = served.tasks()
    first = served.get("/picture?matrix=A").body
    assert first.startswith(b"\x89PNG")
    one_drawing = served.tasks() - before
    assert one_drawing > 0
    assert served.get("/picture?matrix=A").body == first
    assert served.tasks() == before + one_drawing

    served.query("CREATE OR REPLACE MATRIX A AS eye(4000) * 2;")
    before = served.tasks()
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(lambda _: served.get("/picture?matrix=A").body, range(8))) == {first}
    assert served.tasks() == before + one_drawing

    served.query("UPDATE A SET value = 1 WHERE row < 2000; DELETE FROM A WHERE value = 1;")
    assert served.get("/picture?matrix=A").body != first
    assert served.get("/picture?matrix=E").status == 422
    served.query("DROP MATRIX A;")
    assert served.get("/picture?matrix=A").status == 404


def test_without_tokens_only_this_machines_names_are_answered(served):
    for host in "localhost", f"LocalHost:{served.port}", "[::1]:80", "[::1]", socket.gethostname():
        assert served.get("/", Host=host).status == 200, host
    for host in "rebound.invalid", f"127.0.0.1.invalid:{served.port}", "localhost.invalid", "":
        for path in "/", "/metrics", "/picture?matrix=A":
            assert served.get(path, Host=host).status == 403, host
    assert served.get("/", method="POST").status == 405
    assert served.get("/", method="HEAD").status == 200
    assert served.get("/../catalog").status == 404
    assert "default-src 'none'" in served.get("/").headers["Content-Security-Policy"]


def test_tokens_and_tls(cuboid, tmp_path):
    writer, reader = "writers-secret", "readers:%41+secret"
    (tmp_path / "write").write_text(writer)
    (tmp_path / "read").write_text(reader)
    self_signed(tmp_path)
    flags = "--token-file write --read-token-file read --tls-cert cert.pem --tls-key key.pem"
    served = Served(cuboid, *flags.split(), http=("--http", UNTRUSTED))
    assert served.url.startswith("https://")
    tls = ssl.create_default_context(cafile=tmp_path / "cert.pem")

    for path in "/", "/metrics", "/picture?matrix=A", "/script.js", f"/?token={writer}":
        refusal = served.get(path, tls=tls)
        assert refusal.status == 401
        assert refusal.headers["WWW-Authenticate"].startswith("Basic ")
    for wrong in "Bearer", f"Bearer {writer[:-1]}", writer, "Basic !", basic(""), basic("guess"):
        assert served.get("/metrics", tls=tls, Authorization=wrong).status == 401, wrong
    for right in f"Bearer {writer}", f"bearer {reader}", basic(writer), basic(reader):
        assert served.get("/", tls=tls, Authorization=right, Host="any.invalid").status == 200
    with pytest.raises((ConnectionError, http.client.HTTPException)):
        served.get("/metrics")
    assert "secret" not in served.process.signal(signal.SIGTERM).stderr


def test_another_address_needs_protection(cuboid):
    arguments = "server", "--data", "db", "--listen", "127.0.0.1:0", "--http", UNTRUSTED
    refused = cuboid.command(*arguments)
    assert refused.status == 2
    assert UNTRUSTED in refused.message
    assert "--insecure" in refused.message
    assert Served(cuboid, "--insecure", http=("--http", UNTRUSTED)).get("/").status == 200


def test_a_port_in_use_is_an_error(cuboid, served):
    taken = f"127.0.0.1:{served.port}"
    second = cuboid.command("server", "--data", "b", "--listen", "127.0.0.1:0", "--http", taken)
    assert second.status == 1
    assert f"{taken}: the port is in use" in second.message
    assert "listening" not in second.stderr


def test_sigterm_waits_for_no_client(served):
    with contextlib.ExitStack() as stack:
        for sent in (
            b"",
            b"GET / HTTP/1.1\r\nHost: loc",
            b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n",
        ):
            stack.enter_context(socket.create_connection(("127.0.0.1", served.port))).sendall(sent)
        start = time.monotonic()
        assert served.get("/").status == 200
        assert served.process.signal(signal.SIGTERM).status == 0
        assert time.monotonic() - start < 2


@pytest.mark.parametrize("path", ["/picture?matrix=A", "/", "/metrics"])
@pytest.mark.parametrize("seconds_stuck", [0, 0.5])
def test_sigterm_waits_for_no_frozen_worker(cuboid, path, seconds_stuck):
    served = Served(cuboid, "--workers", 0)
    worker = cuboid.worker("w", served.process.address, *SMALL)
    served.query("CREATE MATRIX A AS eye(100);")
    worker.popen.send_signal(signal.SIGSTOP)
    with socket.create_connection(("127.0.0.1", served.port)) as client:
        client.sendall(f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
        assert served.get("/style.css").status == 200
        time.sleep(seconds_stuck)
        start = time.monotonic()
        assert served.process.signal(signal.SIGTERM).status == 0
        assert time.monotonic() - start < 5


def test_the_page_in_a_browser(cuboid, browser, monkeypatch):
    monkeypatch.setenv("CUBOID_TOKEN", "secret")
    served = Served(cuboid)
    served.query(
        f"""CREATE MATRIX {quoted_name(HOSTILE)} AS rand(40, 80);
        CREATE MATRIX diagonal AS eye(1600); CREATE MATRIX replaced AS ones(10, 10);"""
    )
    literal = "'" + HOSTILE.replace("'", "''") + "'"
    cuboid.shell(*served.connect).send(LONG_LOOP.format(literal))
    eventually(lambda: served.query("SHOW QUERIES;")[0].column("progress")[0])

    browser.open(served.url.replace("//", "//anybody:secret@"))
    assert browser.each("#workers td.state") == ["up"]
    assert browser.each("#workers td.memory_bytes")[0].endswith(" of 200 MB")
    assert browser.each("article h3") == [HOSTILE, "diagonal", "replaced"]
    assert literal in browser.each("#queries code")[0]
    [progress] = browser.each("#queries td:has(progress)")
    assert re.match(r"iteration \d+ of 1000000000", progress)

    eventually(lambda: browser.each("figure img", "naturalHeight") == [80, 160, 160])
    on_and_off_the_diagonal = browser.evaluate(
        """const pen = new OffscreenCanvas(160, 160).getContext("2d");
        window.kept = document.querySelectorAll("figure img")[1];
        pen.drawImage(kept, 0, 0);
        [50, 90].map(x => [...pen.getImageData(x, 50, 1, 1).data])"""
    )
    assert [pixel == [255] * 4 for pixel in on_and_off_the_diagonal] == [False, True]

    served.query("CREATE OR REPLACE MATRIX replaced AS ones(5, 20); CREATE MATRIX added AS eye(2);")
    eventually(lambda: browser.each("figure img", "naturalHeight") == [80, 160, 160, 40])
    assert browser.each("article h3") == [HOSTILE, "added", "diagonal", "replaced"]
    assert browser.each("#queries td:has(progress)") != [progress]
    assert browser.evaluate("kept.isConnected")
    assert sum("matrix=diagonal" in url for url in browser.requests()) == 1

    assert browser.each("main script, main img:not(figure > img)") == []
    assert browser.evaluate("window.pwned") is None
    assert browser.complaints() == []
    hosts = {urlsplit(url.removeprefix("blob:")).hostname for url in browser.requests()}
    assert hosts - {None} == {"127.0.0.1"}

    backgrounds = set()
    for scheme in "dark", "light":
        feature = {"name": "prefers-color-scheme", "value": scheme}
        browser.call("Emulation.setEmulatedMedia", features=[feature])
        backgrounds.add(browser.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(backgrounds) == 2


def test_the_page_with_a_thousand_matrices_and_no_worker(cuboid, browser):
    served = Served(cuboid, "--workers", 0)
    worker = cuboid.worker("w", served.process.address, *SMALL)
    creations = "".join(f"CREATE MATRIX m{n:04} AS A;" for n in range(1000))
    served.query(f"LET A = eye(3); BEGIN; {creations} COMMIT;")
    worker.kill()
    eventually(lambda: served.metrics()['cuboid_workers{state="down"}'] == 1)

    browser.open(served.url)
    assert browser.each("#workers td.state") == ["down"]
    assert browser.each("article h3") == [f"m{n:04}" for n in range(48)]
    eventually(lambda: len(browser.each("figcaption")) >= 5)
    assert "worker" in browser.each("figcaption")[0]
    assert not any("m0047" in url for url in browser.requests())
    browser.evaluate("scrollTo(0, document.body.scrollHeight)")
    eventually(lambda: any("m0047" in url for url in browser.requests()))

    browser.open(served.url + "/?find=M09&page=99")
    assert browser.each("article h3") == ["m0996", "m0997", "m0998", "m0999"]
    browser.open(*browser.each("nav a", "href"))
    assert browser.each("nav span") == ["49 to 96 of 100"]

    served.process.kill()
    eventually(lambda: browser.each("#trouble")[0].startswith("No answer since"))


def test_health_and_reflection(cuboid):
    server = cuboid.server("db", "--workers", 0)
    worker = cuboid.worker("w", server.address, *SMALL)

    def grpcurl(*arguments):
        command = ["grpcurl", "-plaintext", *arguments]
        return subprocess.check_output(command, text=True, timeout=TIMEOUT_SECONDS)

    assert "cuboid.v1.Cuboid" in grpcurl(server.address, "list").split()
    assert "rpc " in grpcurl(server.address, "describe", "cuboid.v1.Cuboid")
    for process in server, worker:
        with grpc.insecure_channel(process.address, [("grpc.enable_http_proxy", 0)]) as channel:
            check = channel.unary_unary("/grpc.health.v1.Health/Check")
            assert check(b"", timeout=TIMEOUT_SECONDS) == b"\x08\x01"  # status: SERVING


def log_of_two_statements(cuboid, *flags):
    """The lines after the announcement."""
    server = cuboid.server("db", *SMALL, *flags)
    cuboid.error("SELECT 'a \"b\" \\ é\n\x1b';\nSELECT missing;", "--connect", server.address)
    announcement, *lines = server.signal(signal.SIGTERM).stderr.splitlines()
    assert announcement == f"listening on {server.address}"
    return lines


def test_the_log_as_text(cuboid):
    lines = log_of_two_statements(cuboid)
    assert all(re.match(r"\d{4}-\d\d-\d\d [\d:.]{12} (info|warning): ", line) for line in lines)
    done, failed = (line for line in lines if " query " in line)
    assert re.search(r"""query 1: done in [\d.]+ s: SELECT 'a "b" \\ é\\x0a\\x1b'""", done, re.I)
    assert re.search(r"query 2: failed after [\d.]+ s \(.*missing.*\): SELECT missing", failed)


def test_the_log_as_json(cuboid):
    entries = [json.loads(line) for line in log_of_two_statements(cuboid, "--log-format", "json")]
    assert all(datetime.fromisoformat(entry["time"]).tzinfo for entry in entries)
    done, failed = (entry for entry in entries if "query" in entry)
    assert (done["query"], done["level"], failed["query"]) == (1, "info", 2)
    assert """SELECT 'a "b" \\ é""" in done["message"]
    assert failed["message"].startswith("failed after")


def test_a_flag_beats_its_variable(cuboid, monkeypatch):
    monkeypatch.setenv("CUBOID_HTTP", "127.0.0.1:0")
    monkeypatch.setenv("CUBOID_MEMORY", "300MB")
    served = Served(cuboid, http=())
    assert served.metrics()['cuboid_worker_memory_limit_bytes{worker="0"}'] == 200e6
    assert cuboid.query("SHOW WORKERS;")[0].column("memory_bytes") == [300e6]


@pytest.mark.parametrize("variable", ["CUBOID_HTTP", "CUBOID_LOG_FORMAT", "CUBOID_REPLICAS"])
def test_a_bad_value_names_its_variable(cuboid, monkeypatch, variable):
    monkeypatch.setenv(variable, "nonsense")
    outcome = cuboid.command("server", "--data", "db", "--listen", "127.0.0.1:0")
    assert outcome.status == 2
    assert f"'nonsense' (from {variable})" in outcome.message
