import os

import pytest

from tests.deployment.etcd import Etcd
from tests.deployment.seaweed import Seaweed
from tools.namespaces import Network


@pytest.fixture
def network():
    """Five hosts beside the one with the switch."""
    if os.geteuid() != 0:
        pytest.skip("network namespaces need root")
    with Network(5) as hosts:
        yield hosts


@pytest.fixture
def etcd(tmp_path):
    with Etcd(tmp_path / "etcd") as member:
        yield member


@pytest.fixture(scope="module")
def seaweed(tmp_path_factory):
    with Seaweed(tmp_path_factory.mktemp("seaweed")) as service:
        yield service


@pytest.fixture(scope="module")
def seaweed_variables(seaweed):
    """Leads the processes that a test starts there, and nowhere else."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        for name, value in seaweed.environment.items():
            patch.setenv(name, value)
        yield
