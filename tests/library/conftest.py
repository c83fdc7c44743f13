import pytest


@pytest.fixture(
    params=[(), ("--workers", 2, "--memory", "4MB", "--threads", 1)],
    ids=["embedded", "small_workers"],
)
def flags(request):
    return request.param
