import os
from collections.abc import Iterator

import numpy as np
import pytest

pytest.register_assert_rewrite("tests.property.operands")

import cuboiddb  # noqa: E402
from tests.harness import Cuboid  # noqa: E402
from tests.property.operands import Checker  # noqa: E402

# name: the server's flags, settings
SERVERS = {
    "embedded": ((), ""),
    "tiny_blocks": ((), "SET block_size = 4; SET optimizer = off;"),
    "two_workers": (("--workers", 2), "SET block_size = 8;"),
}


@pytest.fixture(scope="session", params=SERVERS)
def agree(
    request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory
) -> Iterator[Checker]:
    flags, settings = SERVERS[request.param]
    with Cuboid(tmp_path_factory.mktemp("server")) as cuboid:
        server = cuboid.server("db", "--threads", 2, "--memory", "200MB", "--gpus", "none", *flags)
        with cuboiddb.connect(server.address) as connection:
            connection.execute(settings)
            yield Checker(connection)


@pytest.fixture
def rng() -> np.random.Generator:
    """CUBOID_SEED draws other operands."""
    return np.random.default_rng(list(os.environ.get("CUBOID_SEED", "0").encode()))
