"""Proxies on the way to S3, and a service that takes its time to complete an upload."""

import contextlib
import http.server
import io
import json
import signal
import threading
from urllib.parse import parse_qs, urlsplit

import numpy as np
import pytest

SMALL_EXPORT = "COPY ([[7]]) TO 's3://lake/a.npy';"
# Over 10 MB, and so in parts.
LARGE_EXPORT = "COPY (arange(1500000)) TO 's3://lake/a.npy';"
DECLARATION = b'<?xml version="1.0" encoding="UTF-8"?>\n'
COMPLETED = b"<CompleteMultipartUploadResult><ETag>whole</ETag></CompleteMultipartUploadResult>"
FAILED = b"<Error><Code>InvalidPart</Code><Message>one is lost</Message></Error>"


class Handler(http.server.BaseHTTPRequestHandler):
    """An empty bucket that takes one upload. As a proxy, it answers in the bucket's place."""

    protocol_version = "HTTP/1.1"

    def parse_request(self):
        if parsed := super().parse_request():
            self.server.requests.append(f"{self.command} {self.path}")
            self.query = parse_qs(urlsplit(self.path).query, keep_blank_values=True)
        return parsed

    def answer(self, body=b"", status=200):
        self.send_response(status)
        self.send_header("ETag", "part")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def body(self):
        return self.rfile.read(int(self.headers.get("Content-Length", 0)))

    def do_CONNECT(self):
        self.answer(status=403)

    def do_HEAD(self):
        self.answer(status=404)

    def do_GET(self):
        keys = {"AccessKeyId": "key", "SecretAccessKey": "secret", "Token": "token"}
        keys["Expiration"] = "2100-01-01T00:00:00Z"
        self.answer(json.dumps(keys).encode() if self.path == "/keys" else b"<ListBucketResult/>")

    def do_PUT(self):
        self.server.stored += self.body()
        self.answer()

    def do_POST(self):
        self.body()
        if "uploads" in self.query:
            self.answer(
                b"<InitiateMultipartUploadResult><UploadId>1</UploadId></InitiateMultipartUploadResult>"
            )
            return
        self.send_response(200)
        self.send_header("Connection", "close")
        self.end_headers()
        self.server.completing.set()
        with contextlib.suppress(OSError):
            self.wfile.write(self.server.opening)
            for seconds in self.server.pauses:
                self.server.closing.wait(seconds)
                self.wfile.write(b" ")
            self.wfile.write(self.server.verdict)

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def serving():
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.address = f"127.0.0.1:{server.server_port}"
        server.requests, server.stored = [], b""
        server.opening, server.pauses, server.verdict = DECLARATION, [], COMPLETED
        server.completing, server.closing = threading.Event(), threading.Event()
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()


@pytest.fixture
def s3(monkeypatch):
    with serving() as server:
        monkeypatch.delenv("AWS_ENDPOINT_URL_S3", raising=False)
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://{server.address}")
        monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        monkeypatch.setenv("AWS_REGION", "us-east-1")
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", "key")
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "secret")
        monkeypatch.setenv("AWS_REQUEST_CHECKSUM_CALCULATION", "when_required")
        yield server


@pytest.fixture
def proxy():
    with serving() as server:
        yield server


def stored(server):
    return np.load(io.BytesIO(server.stored))


def test_an_export_waits_while_the_service_sends_only_spaces(cuboid, s3):
    s3.pauses = [11, 11]  # any other request is given up after 10 s of silence
    cuboid.query(LARGE_EXPORT)
    np.testing.assert_array_equal(stored(s3).ravel(), np.arange(1_500_000))
    assert s3.requests.count("POST /lake/a.npy?uploadId=1") == 1


def test_the_spaces_may_come_before_the_declaration(cuboid, s3):
    s3.opening, s3.pauses, s3.verdict = b"", [0.05, 0.05], DECLARATION + COMPLETED
    cuboid.query(LARGE_EXPORT)
    assert stored(s3).shape == (1_500_000, 1)
    s3.verdict = DECLARATION + FAILED
    assert "one is lost" in cuboid.error(LARGE_EXPORT)


@pytest.mark.parametrize(
    ("verdict", "cause"),
    [(FAILED, "one is lost"), (b"", "the answer ended before")],
    ids=["error", "nothing"],
)
def test_an_export_fails_unless_the_spaces_end_well(cuboid, s3, verdict, cause):
    s3.pauses, s3.verdict = [0.05, 0.05], verdict
    assert cause in cuboid.error(LARGE_EXPORT)


@pytest.mark.parametrize("means", ["CANCEL", "SIGTERM"])
def test_the_wait_for_a_completion_can_be_ended(cuboid, s3, means):
    s3.pauses = [0.1] * 10_000
    server = cuboid.server("db", "--file-root", "s3://lake")
    connect = "--connect", server.address
    shell = cuboid.shell(*connect)
    shell.send(LARGE_EXPORT)
    assert s3.completing.wait(60)
    if means == "CANCEL":
        running = cuboid.query("SHOW QUERIES;", *connect)[0].records
        [copy] = [query["id"] for query in running if "a.npy" in query["statement"]]
        cuboid.query(f"CANCEL {copy};", *connect)
        assert "by CANCEL" in shell.close().message
    assert server.signal(signal.SIGTERM).status == 0


@pytest.mark.parametrize("variable", ["http_proxy", "HTTP_PROXY", "all_proxy"])
def test_requests_go_through_the_proxy(cuboid, s3, proxy, monkeypatch, variable):
    monkeypatch.setenv(variable, f"http://{proxy.address}")
    cuboid.query(SMALL_EXPORT, "--workers", 2)
    assert f"PUT http://{s3.address}/lake/a.npy" in proxy.requests
    assert stored(proxy) == 7
    assert s3.requests == []


@pytest.mark.parametrize("variable", ["https_proxy", "HTTPS_PROXY"])
def test_tls_asks_the_proxy_for_a_tunnel(cuboid, s3, proxy, monkeypatch, variable):
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"https://{s3.address}")
    monkeypatch.setenv(variable, f"http://ann:hidden@{proxy.address}")
    message = cuboid.error(SMALL_EXPORT)
    assert set(proxy.requests) == {f"CONNECT {s3.address}"}
    assert "403" in message
    assert "hidden" not in message


def test_a_malformed_proxy_is_named_without_its_password(cuboid, s3, monkeypatch):
    monkeypatch.setenv("http_proxy", "http://ann:hidden@127.0.0.1:port")
    message = cuboid.error(SMALL_EXPORT)
    assert "proxy" in message
    assert "hidden" not in message


@pytest.mark.parametrize(
    ("variable", "exceptions"),
    [("http_proxy", "other,127.0.0.1"), ("HTTP_PROXY", "127.0.0.0/8"), ("https_proxy", "")],
)
def test_requests_pass_a_proxy_that_is_not_for_them(
    cuboid, s3, proxy, monkeypatch, variable, exceptions
):
    monkeypatch.setenv(variable, f"http://{proxy.address}")
    monkeypatch.setenv("no_proxy", exceptions)
    cuboid.query(SMALL_EXPORT)
    assert stored(s3) == 7
    assert proxy.requests == []


def test_a_containers_keys_are_not_fetched_through_the_proxy(cuboid, s3, proxy, monkeypatch):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    monkeypatch.setenv("HOME", str(cuboid.cwd))
    monkeypatch.setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", f"http://{s3.address}/keys")
    monkeypatch.setenv("http_proxy", f"http://{proxy.address}")
    cuboid.query(SMALL_EXPORT)
    assert set(s3.requests) == {"GET /keys"}
    assert stored(proxy) == 7
