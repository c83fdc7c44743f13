"""Lists as the labels of `keep`, `take` and `align`, and after `IN` outside a query."""

import numpy as np
import pandas as pd
import pytest

import cuboiddb
from cuboiddb import Connection

FRAME = pd.DataFrame(np.arange(6.0).reshape(3, 2), index=[30, 2, 1], columns=["b", "a"])


def selected(db: Connection, call: str, ids: object) -> pd.DataFrame:
    return db.query(f"SELECT {call}", M=FRAME, ids=ids).to_pandas()


def test_a_list_of_strings_has_labels(db: Connection) -> None:
    ids = ["1", "7", None, "30"]
    assert selected(db, "keep($M, rows => $ids)", ids).equals(FRAME.loc[[30, 1]])
    assert selected(db, "take($M, cols => $ids)", ["a", "b"]).equals(FRAME[["a", "b"]])
    wider = FRAME.reindex(columns=["z", "a"], fill_value=0.0)
    assert selected(db, "align($M, cols => $ids)", ["z", "a"]).equals(wider)
    assert selected(db, "keep($M, rows => $ids)", []).shape == (0, 2)


def test_a_list_of_numbers_is_still_a_mask_or_positions(db: Connection) -> None:
    assert selected(db, "keep($M, rows => $ids)", [1, 0, 2]).equals(FRAME.iloc[[0, 2]])
    assert selected(db, "take($M, rows => $ids)", [2, 1]).equals(FRAME.iloc[[2, 1]])
    with pytest.raises(cuboiddb.Error, match="one of strings has ids"):
        selected(db, "keep($M, rows => $ids)", [2, 1])


def test_align_takes_the_labels_of_a_series_and_else_the_values(db: Connection) -> None:
    call = "align($M, rows => $ids)"
    assert selected(db, call, [1, 30]).equals(FRAME.loc[[1, 30]])
    assert selected(db, call, pd.Series([1, 30], index=[2, 1])).equals(FRAME.loc[[2, 1]])


def test_in_a_list(db: Connection) -> None:
    ids = [5, 1, None, 2**60 + 1]
    assert selected(db, "$M IN $ids", ids).equals(FRAME.isin([5, 1]).astype(float))
    tests = "SELECT $long IN $ids AS a, $other IN $ids AS b, '5' IN $ids AS c, 1.5 IN $mixed AS d"
    answers = db.query(tests, ids=ids, long=2**60 + 1, other=2**60, mixed=["x", 1.5])
    assert list(answers) == [(1, 0, 1, 1)]
