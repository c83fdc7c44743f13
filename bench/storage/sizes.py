"""The bytes of a stored cell: on disk, in memory and on the wire."""

import shutil
import sys
from pathlib import Path

import scipy.sparse

from bench.storage import peers
from bench.storage.data import Labelled
from bench.storage.server import Server
from bench.table import Finding, Findings

MOST_BYTES_IN_MEMORY = 4


def store(matrix: Labelled, folder: Path, labels: bool = True) -> int:
    """As V, in a new database. Gives by how much that has made the closed folder grow."""
    with Server(folder):
        pass
    empty = _bytes_on_disk(folder)
    with Server(folder) as server:
        rows, cols = (matrix.rows, matrix.cols) if labels else (None, None)
        server.db.put("V", matrix.cells, row_labels=rows, col_labels=cols)
    return _bytes_on_disk(folder) - empty


def _bytes_on_disk(folder: Path) -> int:
    return sum(512 * path.stat().st_blocks for path in folder.rglob("*"))


def measure(matrix: Labelled, most_on_disk: float, folder: Path) -> Findings:
    """Leaves the matrix in `folder`, with its labels."""
    cells = matrix.cells.nnz

    def finding(place: str, size: int, most: float | None, theirs: dict[str, int]) -> Finding:
        peer = "; ".join(f"{name}: {each / cells:.2f}" for name, each in theirs.items())
        figure = f"{size / cells:.2f} bytes a cell"
        if most is None:
            return Finding(matrix.name, peer, place, figure, "", met=True)
        return Finding(matrix.name, peer, place, figure, f"≤ {most}", size <= most * cells)

    alone, labelled = peers.file_sizes(matrix, folder.parent)
    yield finding("on disk", store(matrix, folder, labels=False), most_on_disk, alone)
    with Server(folder, workers=1) as server:
        server.db.execute("SELECT sum(V)")
        yield finding("in memory", server.of_workers("used_bytes"), MOST_BYTES_IN_MEMORY, {})
        earlier = server.of_workers("sent_bytes")
        back = scipy.sparse.csr_array(server.db.get("V"))
        if back.shape != matrix.cells.shape or (back != matrix.cells).nnz:
            sys.exit(f"error: {matrix.name} came back changed")
        sent = server.of_workers("sent_bytes") - earlier
        yield finding("on the wire", sent, MOST_BYTES_IN_MEMORY, {})
    shutil.rmtree(folder)
    yield finding("on disk, with the labels", store(matrix, folder), None, labelled)
