"""Makes `database` and `backup`, which every later release must read. `tests/samples.py` says what
they hold. Once format 2 has been released, never make them again.

    ./dev run python tests/data/format2/make.py
"""

import shutil
import signal
import sys
import tempfile
from pathlib import Path

import cuboiddb
from tests import samples
from tests.harness import SMALL, Cuboid
from tests.samples import FORMAT_2
from tests.system.test_backup import records_of

ENCODING_OFFSET = 34  # in a block
ENCODINGS = {0: "plain", 1: "with packed indices", 2: "in fixed point", 3: "with a dictionary"}


def changing(name):
    """Each list of changes inserts, or deletes one cell."""
    script = ""
    for cells in samples.FORMAT_2_CHANGES[name]:
        (row, col, value), *_ = cells
        deleting = f"DELETE FROM {name} WHERE row = {row!r} AND col = {col!r};"
        script += deleting if value is None else samples.inserting(name, *cells)
    return script


def logging():
    columns = ", ".join(map(" ".join, samples.FORMAT_2_COLUMNS.items()))
    rows = samples.inserting("Log", *samples.FORMAT_2_ROWS).replace("None", "NULL")
    return f"""SET block_size = 8; BEGIN; CREATE TABLE Log ({columns}); {rows} COMMIT;
        ALTER TABLE Log SET (history = 1); DELETE FROM Log WHERE packed < -491;"""


def make(cuboid):
    server = cuboid.server("db", "--workers", 2, *SMALL)
    with cuboiddb.connect(server.address, on_notice=None) as db:
        for name, matrix in samples.FORMAT_2_START.items():
            db.execute(f"SET block_size = {64 if matrix.shape[0] < 100 else 2048}")
            db.put(name, matrix)
        for name, history in samples.FORMAT_2_HISTORIES.items():
            db.execute(f"ALTER MATRIX {name} SET (history = {history})")
        db.execute(changing("Hashed") + changing("Ledger"))
        db.execute(logging())
        db.execute("CREATE PROCEDURE Twice(X) RETURNS (Y) AS BEGIN LET Y = 2 * X; END")
    server.signal(signal.SIGTERM)
    # A shell ends before it comes to merge a delta.
    cuboid.query(changing("Pending"), "--data", "db", *SMALL)
    shutil.copytree(cuboid.cwd / "db", cuboid.cwd / "copy")
    script = f"DROP MATRIX {samples.NOT_IN_THE_BACKUP}; BACKUP TO 'backup';"
    cuboid.query(script, "--data", "copy", *SMALL)


def lacks(backup):
    """The parts of the format that it should have."""
    kinds, encodings = {}, set()
    for kind, content in records_of(backup):
        if kind == b"N":
            own = kinds[content.decode()] = set()
        elif kinds:
            own.add(kind)
        if kind == b"B" and content[4:8] != b"COLB":
            encodings.add(content[ENCODING_OFFSET])
    parts = {f"a block {name}": number in encodings for number, name in ENCODINGS.items()}
    parts["a history"] = b"H" in kinds["Ledger"]
    parts["labels that versions share"] = b"A" in kinds["Ledger"]
    parts["a delta that is not merged (try again on an idle machine)"] = b"R" in kinds["Pending"]
    return [part for part, found in parts.items() if not found]


if __name__ == "__main__":
    if (FORMAT_2 / "database").exists() or (FORMAT_2 / "backup").exists():
        sys.exit(f"error: {FORMAT_2} has a database or a backup already")
    with tempfile.TemporaryDirectory() as scratch, Cuboid(Path(scratch)) as cuboid:
        make(cuboid)
        if missing := lacks((cuboid.cwd / "backup").read_bytes()):
            sys.exit(f"error: the sample would lack {', and '.join(missing)}")
        samples.keep_for_good(cuboid.cwd / "db", FORMAT_2 / "database")
        shutil.copyfile(cuboid.cwd / "backup", FORMAT_2 / "backup")
    size = sum(path.stat().st_size for path in FORMAT_2.rglob("*") if path.is_file())
    print(f"{FORMAT_2} has {size / 1e3:.0f} kB")
