"""Files that are many times the memory budget stream in and out, in any order."""

import numpy as np
import pyarrow as pa
import pyarrow.csv
import scipy.io
import scipy.sparse as sp

from tests.harness import SANITIZED
from tools.processes import peak_resident_bytes

BUDGET_MB = 30
BEYOND_BUDGET_MB = 200
CELLS = 12_000_000  # 288 MB as they are sorted


def test_shuffled_triplets_pass_through_a_small_budget(cuboid, tmp_path):
    rng = np.random.default_rng(1)
    rows, cols = np.divmod(rng.permutation(CELLS).astype(np.int32), 2000)
    cols = cols * 3 + rows % 3
    values = (rows + cols) % 11
    pyarrow.csv.write_csv(pa.table({"row": rows, "col": cols, "value": values}), tmp_path / "a.csv")

    shell = cuboid.shell("--memory", f"{BUDGET_MB}MB", "--threads", 2)
    shell.query("CREATE MATRIX A FROM 'a.csv'; COPY A TO 'b.mtx';")
    if not SANITIZED:  # which keep shadows of all memory
        assert peak_resident_bytes(shell.popen.pid) < (BUDGET_MB + BEYOND_BUDGET_MB) * 1e6

    back = scipy.io.mmread(tmp_path / "b.mtx", spmatrix=False)
    assert back.nnz == CELLS
    assert (back.tocsr() != sp.csr_array((values, (rows, cols)))).nnz == 0
