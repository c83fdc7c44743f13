"""Which s3:// paths a server allows. tests/deployment/ has the tests that need a service."""

import http.server
import threading

import pytest

from tests.harness import Cuboid
from tests.system.files import create


class Refusal(http.server.BaseHTTPRequestHandler):
    """Denies everything, and notes what was asked for."""

    def do_HEAD(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.asked.append(self.path)
        self.send_response(403)
        self.send_header("Content-Length", "0")
        self.end_headers()

    do_GET = do_PUT = do_HEAD

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module", autouse=True)
def endpoint():
    with (
        http.server.HTTPServer(("127.0.0.1", 0), Refusal) as server,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.delenv("AWS_ENDPOINT_URL_S3", raising=False)
        patch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.server_port}")
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("AWS_REGION", "us-east-1")
        patch.setenv("AWS_ACCESS_KEY_ID", "key")
        patch.setenv("AWS_SECRET_ACCESS_KEY", "secret")
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def asked(endpoint):
    endpoint.asked = []
    return endpoint.asked


@pytest.fixture(scope="module")
def connect(tmp_path_factory, endpoint):
    with Cuboid(tmp_path_factory.mktemp("server")) as runner:
        roots = "--file-root", "s3://data/open/", "--file-root", "s3://whole", "--file-root", "."
        (runner.cwd / "a.csv").write_text("1\n")
        yield "--connect", runner.server("db", *roots).address


def statements_on(path):
    return (
        create(path),
        create("server:a.csv", f"col_labels = '{path}'"),
        f"COPY ([[1]]) TO '{path}' WITH (format = 'csv');",
        f"BACKUP TO '{path}';",
        f"RESTORE FROM '{path}';",
    )


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("s3://data/a.csv", "is not beneath a folder that the server allows"),
        ("s3://data", "is not beneath"),
        ("s3://data/open-not/a.csv", "is not beneath"),
        ("s3://data/open*/a.csv", "is not beneath"),
        ("s3://data/Open/a.csv", "is not beneath"),
        ("s3://whole-not/a.csv", "is not beneath"),
        ("s3://data/open/../a.csv", "one of its names is empty, . or .."),
        ("s3://data/open/./a.csv", "one of its names is empty"),
        ("s3://data/open//a.csv", "one of its names is empty"),
        ("s3://whole/../data/a.csv", "one of its names is empty"),
        ("s3://data/open/..\\a.csv", "a backslash"),
        ("s3://key@whole/a.csv", "a bucket's name has only"),
        ("s3://*/a.csv", "a bucket's name has only"),
        ("s3://", "it names no bucket"),
    ],
)
def test_no_path_leads_out_of_the_roots(cuboid, connect, asked, path, cause):
    for statement in statements_on(path):
        assert cause in cuboid.error(statement, *connect)
    assert asked == []


@pytest.mark.parametrize(
    ("path", "request_path"),
    [
        ("s3://data/open/a.csv", "/data/open/a.csv"),
        ("s3://whole/deep/a.csv", "/whole/deep/a.csv"),
        ("s3://data/open/%2e%2e/a?b", "/data/open/%252e%252e/a%3Fb"),
    ],
)
def test_a_path_beneath_a_root_is_asked_for_as_it_is(cuboid, connect, asked, path, request_path):
    for statement in statements_on(path):
        assert f"{path}: access is denied" in cuboid.error(statement, *connect)
    assert set(asked) == {request_path}


def test_a_server_needs_a_root_and_a_shell_does_not(cuboid, asked):
    sql = create("s3://data/a.csv")
    server = cuboid.server("db", "--file-root", ".")
    assert "--file-root s3://" in cuboid.error(sql, "--connect", server.address)
    assert asked == []
    assert "access is denied" in cuboid.error(sql)
    server = cuboid.server("open", "--file-root", "s3://*")
    assert "access is denied" in cuboid.error(sql, "--connect", server.address)


def test_a_private_server_keeps_to_a_root_that_it_is_given(cuboid, asked):
    server = cuboid.start("server", "--private", "--file-root", "s3://other").await_listening()
    assert "is not beneath" in cuboid.error(create("s3://data/a.csv"), "--connect", server.address)
    assert asked == []


def test_a_read_only_token_writes_nothing(cuboid, asked, monkeypatch):
    monkeypatch.setenv("CUBOID_TOKEN", "writes")
    monkeypatch.setenv("CUBOID_READ_TOKEN", "reads")
    server = cuboid.server("db", "--file-root", "s3://data")
    monkeypatch.setenv("CUBOID_TOKEN", "reads")
    for sql in "COPY ([[1]]) TO 's3://data/a.csv';", "BACKUP TO 's3://data/b';":
        assert "read-only token cannot write" in cuboid.error(sql, "--connect", server.address)
    assert asked == []


@pytest.mark.parametrize("root", ["s3://", "s3://data/..", "s3://data/a*"])
def test_a_malformed_root_is_refused(cuboid, root):
    outcome = cuboid.command("server", "--data", "db", "--file-root", root)
    assert outcome.status != 0
    assert root in outcome.message
