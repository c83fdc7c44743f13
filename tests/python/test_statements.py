"""Scripts, their parameters, their results and their errors."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse

import cuboiddb


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (None, None),
        (True, 1),
        (np.True_, 1),
        (-7, -7),
        (np.uint8(200), 200),
        (np.float32(0.5), 0.5),
        (np.array(2.5), 2.5),
        (Fraction(1, 4), 0.25),
        (-np.inf, -np.inf),
        ("'; DROP MATRIX V; -- $x", "'; DROP MATRIX V; -- $x"),
        ("007", "007"),
        (Path("a/b"), "a/b"),
    ],
)
def test_a_parameter_is_a_value(db, given, expected):
    assert db.query("SELECT $x", x=given).item() == expected


def test_a_parameter_may_have_any_name(db):
    names = "self", "script", "parameters", "lambda", "progress"
    total = " + ".join(f"${name}" for name in names)
    assert db.query(f"SELECT {total}", **dict.fromkeys(names, 2)).item() == 10


def test_matrices_are_parameters(db):
    S = scipy.sparse.csr_array([[0, 2], [3, 0]])
    result = db.query("SELECT $S @ $v + $A", S=S, v=np.array([1, 10]), A=[[100], [200]])
    assert result.to_numpy().tolist() == [[120], [203]]


def test_a_long_id_is_never_rounded(db):
    db.let("A", [[1, 2]], col_labels=[2**60, 2**60 + 1])
    assert db.query("SELECT A[:, LABEL $id]", id=2**60 + 1).item() == 2
    with pytest.raises(cuboiddb.ArgumentError):
        db.query("SELECT $id + 1", id=2**60 + 1)


@pytest.mark.parametrize("given", [1j, b"x", {1}, 2**63, "x" * 3_000_000], ids=type)
def test_a_wrong_parameter_runs_nothing(db, given):
    with pytest.raises((TypeError, ValueError), match="parameter"):
        db.execute("LET ran = 1; SELECT $x", x=given)
    assert "ran" not in db


def test_a_handle_is_no_parameter(db):
    with pytest.raises(TypeError, match="let"):
        db.execute("SELECT $x", x=db["A"])


def test_execute_gives_every_result_and_query_the_last(db):
    table, matrix, plan = db.execute(
        "SELECT 1 AS a, 'b'; LET x = 1; SELECT eye(2); EXPLAIN SELECT 1"
    )
    assert (table.columns, list(table)) == (["a", "'b'"], [(1, "b")])
    assert (matrix.shape, matrix.is_sparse) == ((2, 2), True)
    assert np.asarray(matrix).tolist() == [[1, 0], [0, 1]]
    assert plan.details["estimated"]["flops"] == 0
    assert db.query("SELECT 1; SELECT 2").item() == 2
    with pytest.raises(ValueError, match="no result"):
        db.query("LET x = 2")
    with pytest.raises(ValueError, match="1×2"):
        table.item()


def test_numpy_takes_a_table_for_its_values(db):
    table = db.query("SELECT col, value FROM [[5, 6]]")
    assert np.asarray(table).tolist() == [[0, 5], [1, 6]]
    assert np.mean(table) == 3


def test_a_table_of_many_messages(db):
    table = db.query("SELECT row, value FROM arange(30000) / 2")
    assert table.to_numpy().tolist() == [[n, n / 2] for n in range(30000)]


def test_a_table_that_float64_cannot_hold_gives_objects(db):
    db.let("A", [[1]], row_labels=[2**60 + 1])
    assert db.query("SELECT row, value FROM A").to_numpy().tolist() == [[2**60 + 1, 1]]


def test_a_script_longer_than_a_message(db):
    script = f"LET x = $x; /* {'é' * 2_500_000} */ SELECT x + $x"
    assert db.query(script, x=2).item() == 4


@pytest.mark.parametrize(
    ("script", "error"),
    [
        ("SELEC 1", cuboiddb.ParseError),
        ("SELECT (1", cuboiddb.ParseError),
        ("SELECT nothing", cuboiddb.CatalogError),
        ("SELECT ones(2, 3) @ ones(2, 3)", cuboiddb.ShapeError),
        ("SELECT ones(-1, 1)", cuboiddb.ArgumentError),
        ("CREATE MATRIX A FROM 'absent.csv'", cuboiddb.FileError),
        ("SELECT " + "(" * 600 + "1" + ")" * 600, cuboiddb.LimitError),
        ("RAISE EXCEPTION 'no'", cuboiddb.RaisedError),
        ("SET timeout = 0.01; WHILE TRUE LOOP END LOOP", cuboiddb.CancelledError),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_errors_are_typed_and_keep_the_connection(db, script, error):
    with pytest.raises(error):
        db.execute(f"LET before = 1; {script}; LET after = 1")
    assert db.names() == ["before"]


def test_an_error_points_into_the_script_and_can_be_pickled(db):
    with pytest.raises(cuboiddb.ShapeError) as caught:
        db.execute("LET A = ones(2, 3);\nSELECT A @ A")
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.location.line, error.location.column, error.hint) == (2, 10, "A.T @ A fits")
    assert str(error).splitlines() == [
        "cannot multiply A (2×3) by A (2×3): 3 columns against 2 rows",
        "  line 2:10   SELECT A @ A",
        "                       ^",
        "hint: A.T @ A fits",
    ]


def test_a_transaction_commits_or_rolls_back(db):
    def store(name, then):
        with db.transaction():
            db.put(name, [[1]])
            assert db.in_transaction
            db.execute(then)

    store("kept", "SELECT 1")
    with pytest.raises(cuboiddb.RaisedError):
        store("dropped", "RAISE EXCEPTION 'no'")
    assert (db.names(), db.in_transaction) == (["kept"], False)


def test_the_second_of_two_overlapping_changes_conflicts(db):
    db.execute("BEGIN; CREATE MATRIX A AS [[1]]")
    with db.new_connection() as other:
        other.put("A", [[2]])
    with pytest.raises(cuboiddb.ConflictError):
        db.execute("COMMIT")


def test_threads_take_turns(db):
    def double(n):
        return db.query("LET x = $m; SELECT x + x", m=[[n]]).item()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(double, range(40))) == list(range(0, 80, 2))


def test_notices_go_to_standard_error_or_to_a_function(db, capsys):
    db.execute("RAISE NOTICE 'loss %', 2")
    assert capsys.readouterr() == ("", "loss 2\n")
    notices = []
    db.on_notice = notices.append
    db.execute("FOR i IN 1..3 LOOP RAISE NOTICE '%', i; END LOOP")
    db.on_notice = None
    db.execute("RAISE NOTICE 'unheard'")
    assert (notices, capsys.readouterr()) == (["1", "2", "3"], ("", ""))
