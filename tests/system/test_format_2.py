"""The database and the backup of format 2 in tests/data, which every release must read."""

import shutil

import pytest

import cuboiddb
from tests import samples
from tests.harness import SMALL
from tests.samples import FORMAT_2, assert_same, assert_whole


@pytest.mark.parametrize("source", ["database", "backup"])
def test_format_2_is_still_read(cuboid, tmp_path, source):
    assert (FORMAT_2 / source).exists(), f"{FORMAT_2}/make.py makes the sample"
    expected = {name: samples.format_2_versions(name)[-1] for name in samples.FORMAT_2_START}
    if source == "database":
        shutil.copytree(FORMAT_2 / "database", tmp_path / "db")
    else:
        del expected[samples.NOT_IN_THE_BACKUP]

    with cuboiddb.connect(cuboid.server("db", *SMALL).address, on_notice=None) as db:
        if source == "backup":
            db.execute("RESTORE FROM $path", path=FORMAT_2 / "backup")
        assert db.query("CHECK DATABASE").rows == []
        assert_whole(db, expected)
        assert db.query("SELECT sum(twice(Pattern))").item() == 2 * expected["Pattern"].values.nnz

        for name in expected.keys() & {"Ascending", "Hashed"}:
            assert_labels_are_found(db, name, expected[name].row_labels)
        for name in samples.FORMAT_2_HISTORIES:
            assert_history_is_kept(db, name, samples.format_2_versions(name))

        assert_table_is_kept(db)

        for name, cell in ("Hashed", ("one more", 1, 4.0)), ("Ledger", (21, 0, 4.0)):
            db.execute(samples.inserting(name, cell))
            expected[name] = samples.edited(expected[name], cell)
        assert_whole(db, expected)
        ledgers = [*samples.format_2_versions("Ledger"), expected["Ledger"]]
        assert_history_is_kept(db, "Ledger", ledgers)


def assert_labels_are_found(db, name, labels):
    """Through the index, in every page and segment."""
    for position in *range(0, len(labels), 97), *range(len(labels) - 66, len(labels), 5):
        assert db.query(f"SELECT position({name}, $id)", id=labels[position]).item() == position
    assert db.query(f"SELECT * FROM {name} WHERE row = 'absent'").rows == []


def assert_table_is_kept(db):
    assert dict(db.query("DESCRIBE Log").rows) == samples.FORMAT_2_COLUMNS
    items = "packed, plain, halves, bits, word, flag, CAST(day AS text), CAST(moment AS text)"
    for version, first in (1, 0), (2, 3):
        rows = db.query(f"SELECT {items} FROM Log AT (VERSION => {version})").rows
        assert list(map(tuple, rows)) == samples.FORMAT_2_ROWS[first:]


def assert_history_is_kept(db, name, versions):
    listing = db.query(f"SHOW VERSIONS {name}")
    assert listing.column("version") == list(range(1, len(versions) + 1))
    assert listing.column("cells") == [version.values.nnz for version in versions]
    assert listing.column("statement")[0].startswith("CREATE")
    for (number, time, *_), version in zip(listing.rows, versions, strict=True):
        for moment in f"VERSION => {number}", f"TIMESTAMP => '{time}'":
            assert_same(db.query(f"SELECT {name} AT ({moment})"), version, f"{name} at {moment}")
