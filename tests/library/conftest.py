import pytest
from threadpoolctl import threadpool_limits


@pytest.fixture(autouse=True, scope="module")
def one_thread_for_oracles():
    """Tests run side by side, and threads that spin for each other would take seconds."""
    with threadpool_limits(1):
        yield


@pytest.fixture(
    params=[(), ("--workers", 2, "--memory", "4MB", "--threads", 1)],
    ids=["embedded", "small_workers"],
)
def flags(request):
    return request.param
