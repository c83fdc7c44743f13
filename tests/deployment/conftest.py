import os

import pytest

from tools.namespaces import Network


@pytest.fixture
def network():
    """Five hosts beside the one with the switch."""
    if os.geteuid() != 0:
        pytest.skip("network namespaces need root")
    with Network(5) as hosts:
        yield hosts
