"""Sparse blocks are packed wherever they stay, and nobody can tell but by their size."""

from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

from tests.harness import Cuboid, Process

USERS, ITEMS, CELLS = 20_000, 6_000, 300_000
FORMS = pytest.mark.parametrize("flags", [[], ["--workers", 2]], ids=["embedded", "workers"])


@pytest.fixture
def ratings(tmp_path: Path, rng: np.random.Generator) -> scipy.sparse.csr_array:
    v = scipy.sparse.random_array((USERS, ITEMS), density=CELLS / USERS / ITEMS, rng=rng).tocsr()
    v.data = rng.integers(1, 6, CELLS).astype(float)
    scipy.sparse.save_npz(tmp_path / "v.npz", v, compressed=False)
    return v


def bytes_a_cell(shell: Process) -> dict[str, float]:
    [matrices] = shell.query("SHOW MATRICES;")
    return {row["name"]: row["bytes"] / row["cells"] for row in matrices.records}


def total(shell: Process, column: str) -> int:
    [workers] = shell.query("SHOW WORKERS;")
    return int(sum(workers.column(column)))


@FORMS
def test_whatever_is_stored_is_packed(
    cuboid: Cuboid, ratings: scipy.sparse.csr_array, flags: list[object]
) -> None:
    shell = cuboid.shell("--data", "db", *flags)
    shell.query("""
        CREATE MATRIX V FROM 'v.npz';
        CREATE MATRIX Halves AS V / 2;
        CREATE MATRIX Logs AS log1p(V);
        LET T = V.T; CREATE MATRIX Turned AS T;
        CREATE MATRIX Changed AS V; UPDATE Changed SET value = 1 WHERE value = 5;
        BACKUP TO 'backup';
    """)
    sizes = bytes_a_cell(shell)
    assert len(sizes) == 5
    assert max(sizes.values()) < 2, sizes

    restored = cuboid.shell(*flags)
    restored.query("RESTORE FROM 'backup';")
    assert bytes_a_cell(restored) == sizes
    changed = ratings.copy()
    changed.data[changed.data == 5] = 1
    expected = {"V": ratings, "Halves": ratings / 2, "Turned": ratings.T, "Changed": changed}
    for name, matrix in expected.items():
        restored.query(f"COPY {name} TO 'out.npz';")
        assert (scipy.sparse.load_npz(cuboid.cwd / "out.npz") != matrix).nnz == 0, name


def test_it_stays_packed_in_memory_and_on_the_wire(
    cuboid: Cuboid, ratings: scipy.sparse.csr_array
) -> None:
    """Unless half of the memory is idle, and can keep a widened copy for the products."""
    shell = cuboid.shell("--workers", 2, "--memory", "200MB")
    shell.query(f"""
        CREATE MATRIX V FROM 'v.npz';
        LET other = rand({int(0.6 * total(shell, "memory_bytes") / 8000)}, 1000);
        CALL gnmf(V, 20, iterations => 6) INTO W, H;
        LET W = NULL; LET H = NULL; LET other = NULL;
        SELECT V[7, :];
    """)
    assert total(shell, "used_bytes") < 2.5 * CELLS
    before = total(shell, "sent_bytes")
    shell.query("COPY V TO 'out.npz';")
    assert total(shell, "sent_bytes") - before < 2 * CELLS


@pytest.mark.parametrize("operand", ["V", "Computed"])
def test_results_share_their_operands_indices(
    cuboid: Cuboid, ratings: scipy.sparse.csr_array, operand: str
) -> None:
    shell = cuboid.shell()
    shell.query("""
        CREATE MATRIX V FROM 'v.npz';
        LET Computed = rand(nrow(V), ncol(V), density => 0.0025, seed => 3);
        LET W = rand(nrow(V), 2, seed => 1); LET H = rand(2, ncol(V), seed => 2);
    """)
    for n, formula in enumerate(["{} * 2", "log1p({})", "{} / (W @ H)"]):
        before = total(shell, "used_bytes")
        shell.query(f"LET R{n} = {formula.format(operand)};")
        assert 7.5 < (total(shell, "used_bytes") - before) / CELLS < 8.7, formula


@FORMS
def test_kernels_agree_with_scipy_in_little_memory(
    cuboid: Cuboid, ratings: scipy.sparse.csr_array, rng: np.random.Generator, flags: list[object]
) -> None:
    """What is widened gives way, and results that share indices are spilled."""
    x = rng.random((ITEMS, 3))
    sql = """
        CREATE MATRIX V FROM 'v.npz'; LET A = V * 2; LET B = sqrt(V); LET T = V.T;
        LET P = (A + B) @ X; LET Q = T @ P; LET S = V[:50, :] @ V.T[:, :60]; LET C = V[:, 17];
        LET M = max(V, axis => 0);
    """
    small = "--data", "db", "--memory", "4MB", "--threads", 2, *flags
    p, q, s, c, m = cuboid.compute(sql, "P Q S C M", *small, X=x)
    assert_allclose(p, (ratings * 2 + ratings.sqrt()) @ x, 1e-12)
    assert_allclose(q, ratings.T @ p, 1e-12)
    assert_array_equal(s, (ratings[:50] @ ratings[:60].T).toarray())
    assert_array_equal(c, ratings[:, [17]].toarray())
    assert_array_equal(m.ravel(), ratings.max(axis=0).toarray().ravel())


@pytest.mark.parametrize(("element", "bits"), [(np.float64, np.uint64), (np.float32, np.uint32)])
def test_odd_values_keep_their_bits(
    cuboid: Cuboid, ratings: scipy.sparse.csr_array, element: type, bits: type
) -> None:
    odd = np.array([-0.0, 0.0, np.nan, np.inf, 0.1], element)
    odd.view(bits)[2] |= 1 << 20
    v = scipy.sparse.csr_array((odd[ratings.data.astype(int) - 1], ratings.indices, ratings.indptr))
    scipy.sparse.save_npz(cuboid.cwd / "odd.npz", v, compressed=False)
    cuboid.query("CREATE MATRIX V FROM 'odd.npz';", "--data", "db")
    shell = cuboid.shell("--data", "db")
    shell.query("COPY V TO 'out.npz';")
    assert bytes_a_cell(shell)["V"] < 2
    back = scipy.sparse.load_npz(cuboid.cwd / "out.npz")
    assert_array_equal(back.data.astype(element).view(bits), v.data.view(bits))


def test_a_gpu_reads_packed_blocks(
    cuboid: Cuboid, ratings: scipy.sparse.csr_array, rng: np.random.Generator, gpu: None
) -> None:
    x = rng.random((ITEMS, 3))
    sql = """
        CREATE MATRIX V FROM 'v.npz'; LET A = V * 3; SET device = 'gpu';
        CREATE MATRIX B AS V * 2; LET P = (A + B) @ X;
    """
    [p] = cuboid.compute(sql, "P", "--data", "db", X=x)
    assert_allclose(p, 5 * ratings @ x, 1e-12)
    assert bytes_a_cell(cuboid.shell("--data", "db"))["B"] < 2


def test_real_counts(cuboid: Cuboid, shared_data: Path) -> None:
    counts = scipy.sparse.csr_array(
        scipy.io.mmread(shared_data / "10x" / "matrix.mtx.gz", spmatrix=False)
    )
    [back] = cuboid.compute("", "X", "--data", "db", X=counts.astype(float))
    assert_array_equal(back, counts.toarray())
    assert bytes_a_cell(cuboid.shell("--data", "db"))["X"] < 1.2
