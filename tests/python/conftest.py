import pytest

import cuboiddb
from tests.harness import BINARY


@pytest.fixture(scope="session", autouse=True)
def _program():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CUBOID_BINARY", str(BINARY))
        yield


@pytest.fixture(scope="session")
def shared_server():
    with cuboiddb.connect(threads=1, memory="1GB") as owner:
        yield owner


@pytest.fixture
def db(shared_server):
    """A connection of its own to an empty database."""
    with shared_server.new_connection() as connection:
        yield connection
    for name in shared_server:
        shared_server.drop(name)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The working folder, which is not the server's."""
    monkeypatch.chdir(tmp_path)
    return tmp_path
