import functools

import pytest

from tests.catalog_suite import CatalogSuite
from tests.cluster import Cluster


class TestInTheFolder(CatalogSuite):
    @pytest.fixture
    def make_cluster(self, cuboid):
        return functools.partial(Cluster, cuboid)
