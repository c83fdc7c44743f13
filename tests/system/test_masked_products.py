"""A product of sparse matrices under a sparse mask is computed only at the mask's cells."""

from collections.abc import Callable

import numpy as np
import pytest
import scipy.sparse
from numpy.typing import NDArray

from tests.harness import Cuboid

type Array = NDArray[np.float64]

CLUSTERS = pytest.mark.parametrize("flags", [[], ["--workers", "3"]], ids=["embedded", "workers"])
OPERANDS = """
LET A = rand(300, 300, 1, density => 0.05); LET M = rand(300, 300, 2, density => 0.01);
LET B = rand(300, 500, 3, density => 0.04); LET C = rand(500, 300, 4, density => 0.06);
LET F = CAST(C AS float32);
"""
CASES: dict[str, Callable[[Array, Array, Array, Array], Array | float]] = {
    "(A @ A) * M": lambda a, b, c, m: (a @ a) * m,
    "M * (B @ C)": lambda a, b, c, m: m * (b @ c),
    "M * (B @ F)": lambda a, b, c, m: m * (b @ c.astype(np.float32)),
    "M * (A.T @ A)": lambda a, b, c, m: m * (a.T @ a),
    "M.T * (B @ B.T)": lambda a, b, c, m: m.T * (b @ b.T),
    "2 * (B @ C).T * (M + M.T)": lambda a, b, c, m: 2 * (b @ c).T * (m + m.T),
    "(M > 0.5) * ((A @ A) >= 0.25)": lambda a, b, c, m: (m > 0.5) * (a @ a >= 0.25),
    "M / (1 + B @ C)": lambda a, b, c, m: m / (1 + b @ c),
    "M * (A @ A) / (A @ A + 1)": lambda a, b, c, m: m * (a @ a) / (a @ a + 1),
    "M * (B[:, 7:400] @ (C + C)[7:400, :])": lambda a, b, c, m: m * (b[:, 7:400] @ (c + c)[7:400]),
    "keep(B @ C, cells => M)": lambda a, b, c, m: (m != 0) * (b @ c),
    "nnz(observed(keep(B @ C, cells => M)))": lambda a, b, c, m: np.count_nonzero(m * (b @ c)),
    "keep(sqrt(B @ C), cells => M)": lambda a, b, c, m: (m != 0) * np.sqrt(b @ c),
    "keep(exp(B @ C), cells => observed(M))": lambda a, b, c, m: (m != 0) * np.exp(b @ c),
    "mean(B @ C, mask => M)": lambda a, b, c, m: (b @ c)[m != 0].mean(),
    "trace(B @ C @ M)": lambda a, b, c, m: np.trace(b @ c @ m),
}


@CLUSTERS
@pytest.mark.parametrize("blocks", ["'auto'", "64"])
def test_answers(cuboid: Cuboid, flags: list[str], blocks: str) -> None:
    shell = cuboid.shell(*flags)
    shown = shell.query(
        f"SET block_size = {blocks}; {OPERANDS} SELECT A; SELECT B; SELECT C; SELECT M;"
    )
    for expression, oracle in CASES.items():
        expected = oracle(*(matrix.values for matrix in shown))
        plan, result = shell.query(f"EXPLAIN ANALYZE LET R = {expression}; SELECT R;")
        actual = result.values if np.ndim(expected) else result.rows[0][0]
        np.testing.assert_allclose(actual, expected, rtol=1e-13, err_msg=expression)
        # Only a chain of three needs a whole product.
        assert len(plan["multiplies"]) <= expression.startswith("trace"), expression


@CLUSTERS
def test_triangles_of_a_graph_whose_square_fits_nowhere(cuboid: Cuboid, flags: list[str]) -> None:
    """A wheel: each spoke and the next make a triangle, and the hub fills all 10¹² cells."""
    spokes = 1_000_000
    rim = np.arange(1, spokes + 1)
    ends = np.concatenate([np.zeros_like(rim), rim]), np.concatenate([rim, np.roll(rim, 1)])
    edges = scipy.sparse.csr_array((np.ones(2 * spokes), ends), shape=(spokes + 1, spokes + 1))
    scipy.sparse.save_npz(cuboid.cwd / "wheel.npz", edges + edges.T, compressed=False)
    sql = """
        CREATE MATRIX A FROM 'wheel.npz'; SELECT sum((A @ A) * A) / 6;
        LET M = A;
        FOR i IN 1..2 LOOP LET M = keep(A @ A, cells => M); END LOOP;
        SELECT M[0, 5], M[5, 6], nnz(M);
    """
    triangles, shared = cuboid.query(sql, *flags)
    assert triangles.rows == [[spokes]]
    assert shared.rows == [[2, 1, 4 * spokes]]


def test_only_stored_cells_that_meet_make_a_term(cuboid: Cuboid) -> None:
    rng = np.random.default_rng(1)

    def awkward(density: float) -> scipy.sparse.csr_array:
        matrix = scipy.sparse.random_array((200, 200), density=density, format="csr", rng=rng)
        odds = [0.05, 0.05, 0.05, 0.15, 0.35, 0.35]
        matrix.data = rng.choice([np.nan, np.inf, -np.inf, 0, 1, -1], matrix.nnz, p=odds)
        return matrix

    b, c, m = awkward(0.08), awkward(0.08), awkward(0.02)
    for name, matrix in ("b", b), ("c", c), ("m", m):
        scipy.sparse.save_npz(cuboid.cwd / f"{name}.npz", matrix)
    sql = """
        CREATE MATRIX B FROM 'b.npz'; CREATE MATRIX C FROM 'c.npz'; CREATE MATRIX M FROM 'm.npz';
        LET times = M * (B @ C); LET kept = keep(B @ C, cells => M); LET over = M / (B @ C);
    """
    times, kept, over = cuboid.compute(sql, "times kept over")
    product, mask = (b @ c).toarray(), m.toarray()
    with np.errstate(all="ignore"):
        np.testing.assert_equal(times, np.where((mask != 0) & (product != 0), mask * product, 0))
        np.testing.assert_equal(kept, np.where(mask != 0, product, 0))
        np.testing.assert_equal(over, np.where(mask != 0, mask / product, 0) + 0)


def test_a_small_product_under_a_full_mask_is_computed_whole(cuboid: Cuboid) -> None:
    [plan] = cuboid.query("""
        LET M = rand(200, 200, 1, density => 0.9); LET B = rand(200, 100000, 2, density => 0.002);
        EXPLAIN LET R = M * (B @ B.T);
    """)
    assert [product["expression"] for product in plan["multiplies"]] == ["B @ B.T"]


@CLUSTERS
def test_huge_and_empty_operands_cost_only_their_cells(cuboid: Cuboid, flags: list[str]) -> None:
    side = 10**12
    cells = [(0, 7, 2), (7, side - 1, 3), (0, side - 1, 5), (side - 1, 0, 7)]
    lines = [f"{row + 1} {col + 1} {value}" for row, col, value in cells]
    header = ["%%MatrixMarket matrix coordinate real general", f"{side} {side} {len(cells)}"]
    (cuboid.cwd / "a.mtx").write_text("\n".join([*header, *lines, ""]))
    sql = """
        CREATE MATRIX A FROM 'a.mtx'; LET Z = zeros(nrow(A), ncol(A));
        SELECT sum((A @ A) * A), nnz((A @ Z) * A), nnz((A @ A) * Z), nnz(A * (A[:, :0] @ A[:0, :]));
    """
    assert cuboid.query(sql, *flags)[0].rows == [[2 * 3 * 5, 0, 0, 0]]
