import os

import numpy as np
import pytest

pytest.register_assert_rewrite("tests.catalog_suite", "tests.factorization", "tests.harness")

from tests.harness import BINARY, ROOT, TEST_GPU, Cuboid  # noqa: E402


def pytest_report_header():
    return f"cuboid: {BINARY}"


@pytest.fixture(autouse=True, scope="session")
def _own_folders(tmp_path_factory):
    """Keeps a shell's history, and the folders of the ones that are killed, out of the user's."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CUBOID_HISTORY", "")
        patch.setenv("TMPDIR", str(tmp_path_factory.mktemp("temporary")))
        yield


@pytest.fixture(autouse=True, scope="session")
def _no_proxies():
    """The user's would come between the program and the services that tests start."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
            patch.delenv(name)
        yield


@pytest.fixture
def cuboid(tmp_path):
    """Runs the program with `tmp_path` as its working folder."""
    with Cuboid(tmp_path) as runner:
        yield runner


@pytest.fixture
def rng():
    return np.random.default_rng(1)


@pytest.fixture
def gpu(monkeypatch):
    """Gives workers the test device, if it was built. Else they need a real card."""
    if TEST_GPU.exists():
        monkeypatch.setenv("CUBOID_GPU_PLUGIN", str(TEST_GPU))


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real public files beside the checkout. Tests that use it skip without it."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("real data is absent: there is no ../shared/data")
    return folder
