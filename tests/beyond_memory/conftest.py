import pytest
from threadpoolctl import threadpool_limits

from tests.beyond_memory.database import Database
from tests.harness import Cuboid


@pytest.fixture(scope="module")
def database(tmp_path_factory):
    with Cuboid(tmp_path_factory.mktemp("database")) as cuboid, threadpool_limits(1):
        yield Database(cuboid)
