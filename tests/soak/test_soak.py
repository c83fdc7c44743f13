"""A short `./dev soak`, which finds races and gross leaks."""

from tests.soak.run import run_soak
from tests.soak.usage import Usage, growth


def test_many_clients_meet_only_write_conflicts(tmp_path):
    run_soak(tmp_path, seconds=4, clients=64, seed=1)


def test_growth_beyond_the_tolerance_is_caught():
    before = {"worker": Usage(megabytes=60, threads=17, descriptors=25)}
    assert growth(before, {"worker": Usage(70, 18, 20)}) == []
    assert growth(before, {"worker": Usage(60, 30, 40)}) == [
        "worker went from 17 threads to 30",
        "worker went from 25 descriptors to 40",
    ]
