import os

import pytest

from tests.deployment.etcd import Etcd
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
