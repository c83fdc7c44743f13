"""Text files into a durable matrix, against peers that only load them into memory."""

import shutil
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute
import pyarrow.csv
import scipy.io
import scipy.sparse

from bench import skewed_ratings
from bench.cache import cached
from bench.measure import CORES, Timing, report, verdict
from bench.session import Session

RUNS = 5
SCALE = 10
SCALED_RUNS = 3
COLUMNS = "WITH (row = 'user', col = 'film', value = 'stars')"

type Peer = Callable[[Path], scipy.sparse.csr_array]


def read_with_scipy(path: Path) -> scipy.sparse.csr_array:
    return scipy.io.mmread(path, spmatrix=False).tocsr()


def read_with_pandas(path: Path) -> scipy.sparse.csr_array:
    frame = pd.read_csv(path, engine="pyarrow")
    rows, _ = pd.factorize(frame["user"], sort=True)
    cols, _ = pd.factorize(frame["film"], sort=True)
    return scipy.sparse.csr_array((frame["stars"].to_numpy(), (rows, cols)))


def write_csv(path: Path, cells: scipy.sparse.coo_array, prefix: str = "") -> None:
    """With a prefix, the ids are strings."""
    ids = [pa.array(cells.row + 1), pa.array(3 * cells.col + 1)]
    if prefix:
        ids = [pyarrow.compute.binary_join_element_wise(prefix, n.cast("string"), "") for n in ids]
    table = pa.table([*ids, cells.data], names=["user", "film", "stars"])
    pyarrow.csv.write_csv(table, path, pyarrow.csv.WriteOptions(quoting_style="none"))


def write_stacked(path: Path, cells: scipy.sparse.coo_array, interleaved: bool) -> None:
    """SCALE copies of the matrix, one after another in the file. Their rows follow or alternate."""
    rows, cols = cells.shape
    part = path.with_suffix(".part.mtx")
    with path.open("wb") as file:
        file.write(b"%%MatrixMarket matrix coordinate real general\n")
        file.write(f"{SCALE * rows} {cols} {SCALE * cells.nnz}\n".encode())
        for n in range(SCALE):
            moved = SCALE * cells.row + n if interleaved else cells.row + n * rows
            copy = scipy.sparse.coo_array((cells.data, (moved, cells.col)), (SCALE * rows, cols))
            scipy.io.mmwrite(part, copy)
            with part.open("rb") as lines:
                while lines.readline().startswith(b"%"):  # and so the size line goes too
                    pass
                shutil.copyfileobj(lines, file)
    part.unlink()


def time_import(
    path: Path, check: Callable[[Session], None] | None, *flags: str
) -> tuple[float, float]:
    """The seconds that the statement takes in a new database, and the peak memory in GB."""
    data = path.parent / "db"
    options = COLUMNS if path.suffix == ".csv" else ""
    with Session(path.parent, "--data", str(data), "--threads", str(CORES), *flags) as cuboid:
        cuboid.execute("")
        start = time.perf_counter()
        cuboid.execute(f"CREATE MATRIX V FROM '{path.name}' {options};")
        figures = time.perf_counter() - start, cuboid.peak_memory_gb()
        if check:
            check(cuboid)
    shutil.rmtree(data)
    return figures


def race(name: str, path: Path, peer: Peer, most_ratio: float) -> None:
    """The first round, which is not timed, compares every cell."""

    def check(cuboid: Session) -> None:
        cuboid.execute("COPY (unlabel(V)) TO 'back.npz';")
        back, expected = scipy.sparse.load_npz(path.parent / "back.npz"), peer(path)
        if back.shape != expected.shape or (back != expected).nnz > 0:
            sys.exit(f"error: {name} differs from what the peer reads")

    time_import(path, check)
    theirs, ours = Timing([]), Timing([])
    for _ in range(RUNS):
        start = time.perf_counter()
        peer(path)
        theirs.seconds.append(time.perf_counter() - start)
        ours.seconds.append(time_import(path, None)[0])
    ratio = ours.median / theirs.median
    print(f"{name}, {path.stat().st_size / 1e6:.0f} MB", flush=True)
    report(peer.__name__.removeprefix("read_with_"), str(theirs))
    report(
        "Cuboid", f"{ours}  {ratio:.2f}× its time  {verdict(f'{most_ratio}×', ratio <= most_ratio)}"
    )


def scale(name: str, small: Path, large: Path, total: float) -> None:
    def check(cuboid: Session) -> None:
        expected = [SCALE * skewed_ratings.MOVIELENS.cells, SCALE * total]
        if cuboid.ask("SELECT nnz(V), sum(V);")["rows"] != [expected]:
            sys.exit(f"error: {name} has other cells than were written")

    once, tenfold, peaks = Timing([]), Timing([]), []
    for run in range(SCALED_RUNS):
        once.seconds.append(time_import(small, None, "--memory", "1GB")[0])
        seconds, peak = time_import(large, None if run else check, "--memory", "1GB")
        tenfold.seconds.append(seconds)
        peaks.append(peak)
    ratio = tenfold.median / once.median
    print(f"{name} under --memory 1GB: median of {SCALED_RUNS} runs", flush=True)
    report("the file", str(once))
    report(
        f"{SCALE} times the file", f"{tenfold}  {ratio:.1f}× as long  {verdict('12×', ratio <= 12)}"
    )
    report("  peak resident memory", f"{max(peaks):6.2f} GB")


def orders() -> dict[str, scipy.sparse.coo_array]:
    cells = cached(skewed_ratings.ratings, skewed_ratings.MOVIELENS).tocoo()
    order = np.random.default_rng(1).permutation(cells.nnz)
    shuffled = (cells.data[order], (cells.row[order], cells.col[order]))
    return {"by row": cells, "shuffled": scipy.sparse.coo_array(shuffled, cells.shape)}


def run(scratch: Path) -> None:
    print(
        f"\nImporting {skewed_ratings.MOVIELENS.cells:,} generated ratings: median of {RUNS} runs",
        flush=True,
    )
    for order, cells in orders().items():
        scipy.io.mmwrite(scratch / "v.mtx", cells)
        race(f"Matrix Market, {order}", scratch / "v.mtx", read_with_scipy, 1.5)
        ids = "integer" if order == "by row" else "string"
        write_csv(scratch / "v.csv", cells, "id" if ids == "string" else "")
        race(f"CSV with {ids} ids, {order}", scratch / "v.csv", read_with_pandas, 1)


def run_scaled(scratch: Path) -> None:
    print(flush=True)
    for order, cells in orders().items():
        scipy.io.mmwrite(scratch / "v.mtx", cells)
        write_stacked(scratch / "large.mtx", cells, interleaved=order == "shuffled")
        scale(f"Matrix Market, {order},", scratch / "v.mtx", scratch / "large.mtx", cells.sum())
