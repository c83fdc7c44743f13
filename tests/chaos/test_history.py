"""The model accepts what a sound database may show, and nothing else."""

from dataclasses import replace

import numpy as np
import pytest

from tests.chaos.history import Contents, History
from tests.crew import Violation


def filled(value):
    return Contents(np.full((4, 4), float(value)), row_labels=tuple("wxyz"))


OLD = {"a": filled(1), "b": filled(2)}
NEW = {"a": filled(3), "b": filled(4)}


@pytest.fixture
def history():
    """`OLD` has been acknowledged, and a transaction that makes `NEW` has been sent."""
    history = History(["a", "b"])
    history.propose(OLD, "old")
    history.acknowledge()
    history.propose(NEW, "new")
    return history


def test_an_unacknowledged_write_may_be_wholly_old_or_wholly_new(history):
    assert history.observe(OLD, history.floor) == 1
    assert history.observe(NEW, history.floor) == 2


def test_a_read_that_began_before_the_acknowledgement_may_miss_the_write(history):
    floor = history.floor
    history.acknowledge()
    assert history.observe(OLD, floor) == 1


def test_a_lost_write_is_caught(history):
    history.acknowledge()
    with pytest.raises(Violation, match=r"^lost"):
        history.observe(OLD, history.floor)


def test_going_back_in_time_is_caught(history):
    history.observe(NEW, history.floor)
    with pytest.raises(Violation, match=r"^lost"):
        history.observe(OLD, history.floor)


@pytest.mark.parametrize(
    "state",
    [
        NEW | {"a": replace(NEW["a"], values=np.kron([[3.0, 3], [3, 1]], np.ones((2, 2))))},
        NEW | {"b": OLD["b"]},
        NEW | {"a": replace(NEW["a"], row_labels=tuple("wxzy"))},
        NEW | {"a": replace(NEW["a"], sparse=True)},
        {"a": NEW["a"]},
    ],
    ids=["an old block", "half a transaction", "other labels", "another kind", "a missing matrix"],
)
def test_a_torn_write_is_caught(history, state):
    with pytest.raises(Violation, match=r"^torn"):
        history.observe(state, history.floor)


def test_a_refused_write_that_shows_later_is_caught(history):
    history.withdraw()
    with pytest.raises(Violation, match="not stored"):
        history.observe(NEW, history.floor)


def test_a_refused_write_that_showed_earlier_is_caught(history):
    history.observe(NEW, history.floor)
    with pytest.raises(Violation, match="not stored"):
        history.withdraw()
