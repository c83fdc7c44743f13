"""The model of a shared matrix accepts what a sound database may show, and nothing else."""

import numpy as np
import pytest
import scipy.sparse

import cuboiddb
from tests.chaos.edits import Edits
from tests.chaos.shared_matrix import TOTAL, SharedMatrix
from tests.crew import Violation

FIRST, SECOND = ("e0.new", 7, 5.0), ("e1.new", 14, 6.0)


@pytest.fixture
def matrix(rng):
    matrix = SharedMatrix("M", 2, rng, (20, 6), density=0.5, kept_versions=1)
    matrix.first_version = 1
    return matrix


def send(matrix, editor, cell):
    row, col, value = cell
    history = matrix.histories[editor]
    matrix.announce(editor)
    history.propose(history.state | {row: history.state.get(row, {}) | {col: value}}, str(cell))


def store(matrix, editor, cell):
    send(matrix, editor, cell)
    matrix.histories[editor].acknowledge()


def showing(matrix, *cells):
    """The matrix as it was created, with these cells."""
    rows, cols = matrix.start.row_labels.tolist(), matrix.start.col_labels.tolist()
    start = matrix.start.values.tocoo()
    values = dict(zip(zip(start.row, start.col, strict=True), start.data, strict=True))
    for row, col, value in cells:
        if row not in rows:
            rows.append(row)
        values[rows.index(row), cols.index(col)] = value
    places = tuple(zip(*values, strict=True))
    stored = scipy.sparse.csr_array((list(values.values()), places), shape=(len(rows), len(cols)))
    return cuboiddb.Matrix(stored, np.array(rows, object), np.array(cols))


def listing(*versions):
    return [(version, "a time", 60, "a statement") for version in versions]


@pytest.mark.parametrize(
    ("cells", "prefix"),
    [([], (0, 0)), ([FIRST], (1, 0)), ([SECOND], (0, 1)), ([SECOND, FIRST], (1, 1))],
)
def test_edits_that_overlap_may_show_in_either_order(matrix, cells, prefix):
    send(matrix, 0, FIRST)
    send(matrix, 1, SECOND)
    assert matrix.observe(showing(matrix, *cells), matrix.floors) == prefix


def test_but_not_in_both(matrix):
    send(matrix, 0, FIRST)
    send(matrix, 1, SECOND)
    matrix.observe(showing(matrix, FIRST), (0, 0))
    with pytest.raises(Violation, match=r"^changed"):
        matrix.observe(showing(matrix, SECOND), (0, 0))


def test_an_edit_that_another_has_overwritten_is_caught(matrix):
    store(matrix, 0, FIRST)
    store(matrix, 1, SECOND)
    with pytest.raises(Violation, match=r"^lost"):
        matrix.observe(showing(matrix, SECOND), matrix.floors)


def test_an_edit_without_an_earlier_one_is_caught_in_a_read_that_overlaps_both(matrix):
    store(matrix, 0, FIRST)
    store(matrix, 1, SECOND)
    with pytest.raises(Violation, match=r"^out of order"):
        matrix.observe(showing(matrix, SECOND), (0, 0))


def test_a_lost_update_of_the_common_cell_is_caught(matrix):
    tallies = ("e0", 0, 1), ("e1", 0, 1)
    for editor, cell in enumerate(tallies):
        store(matrix, editor, cell)
    matrix.observe(showing(matrix, *tallies, (TOTAL, 0, 2)), matrix.floors)
    with pytest.raises(Violation, match=r"^lost: M has a total"):
        matrix.observe(showing(matrix, *tallies, (TOTAL, 0, 1)), matrix.floors)


def test_a_merge_that_harms_other_cells_or_labels_is_caught(matrix):
    fixed = next(label for label in matrix.start.row_labels if label[0] == "r")
    sound = showing(matrix)
    for harmed in (
        showing(matrix, (fixed, 0, 9.0)),
        showing(matrix, ("e0.0", 0, 9.0)),
        showing(matrix, ("stray", 0, 9.0)),
        cuboiddb.Matrix(sound.values, sound.row_labels[::-1], sound.col_labels),
        cuboiddb.Matrix(sound.values, sound.row_labels, sound.col_labels + 1),
    ):
        with pytest.raises(Violation, match=r"^torn"):
            matrix.observe(harmed, matrix.floors)


def test_a_look_up_that_misses_an_acknowledged_edit_is_caught(matrix):
    store(matrix, 0, FIRST)
    store(matrix, 0, ("e0.new", 7, 8.0))
    matrix.observe_row(0, "e0.new", [(7, 5.0)], floor=1)
    matrix.observe_row(0, "e0.new", [(7, 8.0)], floor=2)
    with pytest.raises(Violation, match=r"^lost"):
        matrix.observe_row(0, "e0.new", [(7, 5.0)], floor=2)
    for cells in [], [(7, 5.0), (7, 8.0)]:
        with pytest.raises(Violation, match=r"^torn"):
            matrix.observe_row(0, "e0.new", cells, floor=2)


def test_a_kept_version_that_shows_a_later_edit_is_caught(matrix):
    store(matrix, 0, FIRST)
    store(matrix, 1, SECOND)
    matrix.observe_version(showing(matrix, FIRST), 2)
    with pytest.raises(Violation, match=r"^changed: version 2 of M reads as 3"):
        matrix.observe_version(showing(matrix, FIRST, SECOND), 2)


def test_an_edit_that_was_not_stored_is_no_version(matrix):
    send(matrix, 0, ("e0.new", 0, 1.0))
    matrix.histories[0].withdraw()
    store(matrix, 0, FIRST)
    matrix.observe_version(showing(matrix, FIRST), 2)


@pytest.mark.parametrize(
    ("rows", "complaint"),
    [
        (listing(1, 2), "lost"),
        (listing(3), "vanished"),
        (listing(1, 3), "vanished"),
        ([(2, "another time", 60, "a statement"), *listing(3)], "changed"),
    ],
)
def test_a_wrong_list_of_versions_is_caught(matrix, rows, complaint):
    store(matrix, 0, FIRST)
    store(matrix, 1, SECOND)
    assert matrix.observe_listing(listing(2, 3), matrix.floors) == range(2, 4)
    with pytest.raises(Violation, match=f"^{complaint}"):
        matrix.observe_listing(rows, matrix.floors)


def test_no_edit_leads_back_to_an_earlier_state(matrix, rng):
    edits, states, kinds = Edits(rng, matrix, 0), [], set()
    for _ in range(500):
        kind, statement, state = edits.draw()
        assert state not in states, statement
        edits.history.propose(state, statement)
        if rng.random() < 0.2:
            edits.history.withdraw()
        else:
            edits.history.acknowledge()
            states.append(state)
            kinds.add(kind)
    assert len(kinds) == 7
