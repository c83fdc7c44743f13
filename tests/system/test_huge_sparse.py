"""Nearly empty matrices of 10⁹×10⁹, of which not even one row fits in memory if it is dense."""

from collections.abc import Callable, Iterator

import numpy as np
import pytest

from tests.harness import SMALL, Cuboid, Process

N = 10**9
Cells = dict[tuple[int, int], float]
CELLS: Cells = {
    (0, 0): 4,
    (0, N - 1): -2,
    (5, 1): 0,
    (5, 700_000_000): 9,
    (600_000_000, 1): 3,
    (600_000_000, 2): -8,
    (N - 1, 0): 1,
    (N - 1, N - 1): 7,
}
VALUES = list(CELLS.values())
POSITIONS = [-1, 5, 17, 600_000_000, 5, 0, -N + 1]


@pytest.fixture(scope="module", params=[(), ("--workers", 2)], ids=["embedded", "two workers"])
def shell(
    request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory
) -> Iterator[Callable[[], Process]]:
    """Gives a new connection to a server that stores them as A."""
    with Cuboid(tmp_path_factory.mktemp("huge")) as cuboid:
        lines = "".join(f"{row},{col},{value}\n" for (row, col), value in CELLS.items())
        (cuboid.cwd / "a.csv").write_text(f"row,col,value\n{lines}")
        flags = "--connect", cuboid.server("db", *SMALL, *request.param).address
        options = f"index_base = 0, shape = '{N}x{N}'"
        cuboid.query(f"CREATE MATRIX A FROM 'a.csv' WITH ({options});", *flags)
        yield lambda: cuboid.shell(*flags)


def stored_cells(shell: Callable[[], Process], expression: str) -> Cells:
    [table] = shell().query(f"LET R = {expression}; SELECT row, col, value FROM R;")
    return {(row, col): value for row, col, value in table.rows}


def transposed(cells: Cells) -> Cells:
    return {(col, row): value for (row, col), value in cells.items()}


def rows_at(cells: Cells, positions: list[int]) -> Cells:
    return {
        (to, col): value
        for to, position in enumerate(positions)
        for (row, col), value in cells.items()
        if row == position % N
    }


CASES = {
    f"take(A, rows => [{POSITIONS}])": rows_at(CELLS, POSITIONS),
    f"take(A, cols => [{POSITIONS}]).T": rows_at(transposed(CELLS), POSITIONS),
    "keep(A, rows => A[:, 0])": rows_at(CELLS, [0, N - 1]),
    "keep(A, cols => A[600000000, :]).T": rows_at(transposed(CELLS), [1, 2]),
    f"A[{POSITIONS}, :]": rows_at(CELLS, POSITIONS),
    "tril(A)": {at: value for at, value in CELLS.items() if at[1] <= at[0]},
    "triu(A, 1)": {at: value for at, value in CELLS.items() if at[1] > at[0]},
    "reshape(A, -1, 2.5e11)": {
        divmod(row * N + col, 250 * N): value for (row, col), value in CELLS.items()
    },
}


@pytest.mark.parametrize("expression", CASES)
def test_moving_cells(shell: Callable[[], Process], expression: str) -> None:
    assert stored_cells(shell, expression) == CASES[expression]


def test_order_statistics(shell: Callable[[], Process]) -> None:
    whole, ends, by_row, by_col = shell().query("""
        SELECT median(A), median(A, mask => A), median(A, mask => observed(A)), any(A), all(A);
        SELECT quantile(A, [[0, 1e-9, 1]]).T;
        SELECT quantile(A[:6, :], [[0, 0.5, 1]], axis => 1);
        SELECT median(A[:, :3], axis => 0, mask => observed(A[:, :3]));
    """)
    assert whole.rows == [[0, np.median([v for v in VALUES if v]), np.median(VALUES), 1, 0]]
    assert ends.values.tolist() == [[min(VALUES), 0, max(VALUES)]]
    assert by_row.values.tolist() == [[-2, 0, 4], *[[0, 0, 0]] * 4, [0, 0, 9]]
    assert by_col.values.tolist() == [[2.5, 1.5, -8]]


def test_covariance(shell: Callable[[], Process]) -> None:
    cov, corr = shell().query("SELECT cov(A[:, :3]); SELECT corr(A.T[:3, :], axis => 1);")
    rows = sorted({row for row, _ in CELLS})
    x = np.array([[CELLS.get((row, col), 0) for col in range(3)] for row in rows])
    expected = (x.T @ x - np.outer(x.sum(0), x.sum(0)) / N) / (N - 1)
    np.testing.assert_allclose(cov.values, expected, rtol=0, atol=1e-12 * expected.max())
    spread = np.sqrt(np.diag(expected))
    np.testing.assert_allclose(corr.values, expected / np.outer(spread, spread), rtol=0, atol=1e-12)
