"""Without a token, every port admits only the user who started its process."""

import contextlib
import os
import re
import select
import socket
import threading
import urllib.error
import urllib.request

import grpc
import pytest

import cuboiddb
from tests.harness import SMALL

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")

NOBODY = 65534
REFUSAL = "admits only the user who started it"


@contextlib.contextmanager
def as_another_user(address):
    """Gives an address that leads to `address` through sockets of another user's."""
    host, port = address.rsplit(":", 1)
    listener = socket.create_server(("127.0.0.1", 0))

    def relay(near):
        family = socket.AF_INET6 if host.startswith("[") else socket.AF_INET
        with near, socket.socket(family) as far, contextlib.suppress(OSError):
            os.fchown(far.fileno(), NOBODY, NOBODY)
            far.connect((host.strip("[]"), int(port)))
            while True:
                for source in select.select([near, far], [], [])[0]:
                    if not (data := source.recv(1 << 16)):
                        return
                    (far if source is near else near).sendall(data)

    def accept():
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=relay, args=[listener.accept()[0]], daemon=True).start()

    threading.Thread(target=accept, daemon=True).start()
    with listener:
        yield f"127.0.0.1:{listener.getsockname()[1]}"
        listener.shutdown(socket.SHUT_RDWR)


def status_of_page(address):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with opener.open(f"http://{address}/metrics") as response:
            return response.status
    except urllib.error.HTTPError as error:
        with error:
            return error.code


def status_of_call(address, method):
    with grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel:
        try:
            channel.unary_unary(method)(b"", timeout=30)
        except grpc.RpcError as error:
            return error.code()
    return grpc.StatusCode.OK


def start(cuboid, *flags, host="127.0.0.1"):
    """The addresses of a server, of its status page, and of a worker that it has started."""
    listen = f"{host}:0"
    server = cuboid.server("db", "--workers", 1, "--http", listen, *SMALL, *flags, listen=listen)
    page = re.search(r"status page on http://(\S+)", server.read_log_until("status page"))[1]
    [workers] = cuboid.query("SHOW WORKERS;", "--connect", server.address)
    return server.address, page, workers.column("address")[0]


def has_ipv6():
    with contextlib.suppress(OSError), socket.create_server(("::1", 0), family=socket.AF_INET6):
        return True
    return False


@pytest.mark.parametrize("host", ["127.0.0.1", "127.0.0.2", "localhost", "[::1]"])
def test_by_default_only_the_owner_is_admitted(cuboid, host):
    if host == "[::1]" and not has_ipv6():
        pytest.skip("there is no IPv6")
    server, page, worker = start(cuboid, host=host)
    cuboid.query("CREATE MATRIX A AS 7;", "--connect", server)
    assert status_of_page(page) == 200
    assert status_of_call(worker, "/cuboid.internal.Worker/List") == grpc.StatusCode.OK

    with as_another_user(server) as address:
        outcome = cuboid.run("DROP MATRIX A;", "--connect", address)
        assert (outcome.status, REFUSAL in outcome.message) == (3, True)
        with pytest.raises(cuboiddb.Error, match=REFUSAL):
            cuboiddb.connect(address, token="any")
        outcome = cuboid.command("worker", "--data", "w", "--join", address, *SMALL)
        assert (outcome.status, REFUSAL in outcome.message) == (1, True)
        assert status_of_call(address, "/grpc.health.v1.Health/Check") == grpc.StatusCode.OK
    with as_another_user(page) as address:
        assert status_of_page(address) == 403
    with as_another_user(worker) as address:
        refused = status_of_call(address, "/cuboid.internal.Worker/List")
        assert refused == grpc.StatusCode.UNAUTHENTICATED
    assert cuboid.query("SHOW MATRICES;", "--connect", server)[0].column("name") == ["A"]


def test_insecure_admits_all_users(cuboid):
    server, page, worker = start(cuboid, "--insecure")
    with as_another_user(server) as address:
        assert cuboid.query("SELECT 1;", "--connect", address)[0].rows == [[1]]
    with as_another_user(page) as address:
        assert status_of_page(address) == 200
    with as_another_user(worker) as address:
        assert status_of_call(address, "/cuboid.internal.Worker/List") == grpc.StatusCode.OK


def test_a_token_admits_another_user(cuboid, monkeypatch):
    monkeypatch.setenv("CUBOID_TOKEN", "secret")
    with as_another_user(cuboid.server("db", *SMALL).address) as address:
        assert cuboid.query("SELECT 1;", "--connect", address)[0].rows == [[1]]
