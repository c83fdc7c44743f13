"""Reaching a server, and what happens if it is not there or not sound."""

import copy
import pickle
import socket

import grpc
import numpy as np
import pytest

import cuboiddb
from cuboiddb import _proto as pb
from tests.certificates import self_signed
from tests.python.fake_server import DONE, answering, serving

TOKEN = "a-token-for-the-tests"


@pytest.fixture
def guarded_address(cuboid, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("CUBOID_TOKEN", TOKEN)
        return cuboid.server("db", "--private", "--threads", 1).address


def test_tokens(guarded_address, monkeypatch):
    with cuboiddb.connect(guarded_address, token=TOKEN) as db:
        assert db.query("SELECT 1").item() == 1
        assert TOKEN not in repr(db) + repr(vars(db))
    with pytest.raises(cuboiddb.AuthenticationError, match="wants a token"):
        cuboiddb.connect(guarded_address)
    monkeypatch.setenv("CUBOID_TOKEN", TOKEN)
    with cuboiddb.connect(guarded_address) as db:
        assert db.query("SELECT 2").item() == 2
    for wrong, error in ("secret", cuboiddb.AuthenticationError), ("secret\n", ValueError):
        with pytest.raises(error) as caught:
            cuboiddb.connect(guarded_address, token=wrong)
        assert "secret" not in str(caught.value)


def test_tls_trusts_only_the_given_or_the_systems_authorities(folder, monkeypatch):
    self_signed(folder)
    pair = (folder / "key.pem").read_bytes(), (folder / "cert.pem").read_bytes()
    heard = []
    with serving(answering(pb.Response(notice="hi")), grpc.ssl_server_credentials([pair])) as at:
        for tls in False, True:
            with pytest.raises(cuboiddb.ConnectError):
                cuboiddb.connect(at, tls=tls)
        monkeypatch.setenv("SSL_CERT_FILE", "cert.pem")
        for tls in "cert.pem", True:
            with cuboiddb.connect(at, tls=tls, on_notice=heard.append) as db:
                db.execute("greet")
    assert heard == ["hi", "hi"]


@pytest.fixture
def idle_socket():
    """Its port is taken, but nothing answers there."""
    with socket.socket() as idle:
        idle.bind(("127.0.0.1", 0))
        yield idle, f"127.0.0.1:{idle.getsockname()[1]}"


def test_a_server_that_is_absent_or_silent(idle_socket):
    idle, address = idle_socket
    with pytest.raises(ConnectionError, match=f"cannot connect to {address}"):
        cuboiddb.connect(address)
    idle.listen()
    with pytest.raises(cuboiddb.ConnectError, match=r"no answer within 0\.1 s"):
        cuboiddb.connect(address, timeout=0.1)


def test_another_kind_of_server():
    with serving(None) as address, pytest.raises(cuboiddb.ConnectError, match="not a Cuboid"):
        cuboiddb.connect(address)


@pytest.mark.parametrize("variable", ["http_proxy", "https_proxy", "grpc_proxy"])
@pytest.mark.parametrize("host", ["127.0.0.1", "0.0.0.0"])
def test_a_connection_goes_past_a_proxy(idle_socket, monkeypatch, variable, host):
    """The second host leads to loopback too, but does not look it."""
    monkeypatch.setenv(variable, f"http://{idle_socket[1]}")
    with serving(answering()) as at, cuboiddb.connect(at.replace("127.0.0.1", host)) as db:
        assert db.execute("anything") == []


def test_a_message_may_be_longer_than_grpc_allows_by_default(db, folder):
    label = "x" * 5_000_000
    (folder / "long.csv").write_text(f"row,col,value\n{label},a,7\n")
    db.execute("CREATE MATRIX A FROM 'long.csv'")
    assert db["A"].fetch().row_labels.tolist() == [label]
    assert db.query("SELECT row, value FROM A").rows == [(label, 7)]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"address": "my_database"}, "data="),
        ({"address": "127.0.0.1:1", "workers": 2}, "workers= is for a private server"),
        ({"token": "t"}, "need the address"),
    ],
)
def test_arguments_that_do_not_go_together(arguments, words):
    with pytest.raises(ValueError, match=words):
        cuboiddb.connect(**arguments)


def test_a_closed_connection_says_so(db):
    db.close()
    db.close()
    assert db.closed
    with pytest.raises(cuboiddb.ConnectError, match="closed"):
        db.execute("SELECT 1")


def test_a_connection_is_shared_by_copies_but_not_pickled(db):
    assert copy.deepcopy(db["A"]).connection is db
    with pytest.raises(TypeError, match="cannot be pickled"):
        pickle.dumps(db)


@pytest.mark.parametrize(
    ("code", "error"), [(pb.Error.PERMISSION, "PermissionDeniedError"), (99, "StatementError")]
)
def test_error_codes_and_responses_of_a_later_release(code, error):
    def connect(requests, _):
        for request in requests:
            yield pb.Response.FromString(b"\xf8\x07\x01")  # field 127
            failed = pb.Response(done=pb.Done(error=pb.Error(code=code)))
            yield failed if request.execute.text else DONE

    with serving(connect) as address, pytest.raises(cuboiddb.StatementError) as caught:
        cuboiddb.connect(address).execute("anything")
    assert type(caught.value).__name__ == error


def test_every_error_code_has_a_class_of_its_own():
    assert len(cuboiddb.StatementError.__subclasses__()) == len(pb.Error.Code.keys())


def start(**fields):
    return pb.Response(matrix_start=pb.MatrixStart(rows=2, cols=2, **fields))


def packed(values, cols=(), rows=(), counts=()):
    arrays = {"values": (values, "<f8"), "cols": (cols, "<u4")}
    arrays |= {"rows": (rows, "<i8"), "counts": (counts, "<u4")}
    fields = {name: np.array(*array).tobytes() for name, array in arrays.items()}
    return pb.Response(packed_cells=pb.PackedCells(**fields))


END = pb.Response(matrix_end=pb.MatrixEnd())


@pytest.mark.parametrize(
    "responses",
    [
        [start(), packed([1, 2, 3]), END],
        [start(), packed([1, 2, 3, 4, 5]), END],
        [start(), packed([1, 2, 3, 4])],
        [start(has_row_labels=True), packed([1, 2, 3, 4]), END],
        [start(sparse=True, stored_cells=1), packed([1], [2], [0], [1]), END],
        [start(sparse=True, stored_cells=1), packed([1], [0], [-1], [1]), END],
        [start(sparse=True, stored_cells=1), packed([1], [0], [0], [2]), END],
        [start(sparse=True, stored_cells=2), packed([1, 1], [0, 0], [1, 0], [1, 1]), END],
        [pb.Response(table=pb.Table(columns=["a"], rows=[pb.Table.Row()]))],
        [pb.Response(file_data=b"x")],
        [END],
    ],
)
def test_a_malformed_result_is_never_returned(responses):
    with serving(answering(*responses)) as address, cuboiddb.connect(address) as db:
        with pytest.raises(cuboiddb.ConnectError, match="broke the protocol"):
            db.execute("anything")
        assert db.closed
