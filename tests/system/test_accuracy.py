"""Sums keep their digits however many terms they have, and however large or small those are."""

import numpy as np
import pytest
import scipy.sparse

KINDS = pytest.mark.parametrize("kind", [np.array, scipy.sparse.csr_array], ids=["dense", "sparse"])
LAYOUTS = {
    "one_block": ("", []),
    "tiny_blocks": ("SET block_size = 2;", []),
    "workers": ("SET block_size = 2;", ["--workers", 2]),
    "gpu": ("SET block_size = 2; SET device = 'gpu';", []),
}
CELLS = np.array(
    [[3, 0, -4, 1, 0], [0, 0, 0, 0, 0], [2, 2, 2, 2, 2], [0, 5, 1, 0, 7], [6, 0, 0, 1, 3]]
)
MOMENTS = {"norm": np.linalg.norm, "std": np.std, "mean": np.mean}


@KINDS
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    ("dtype", "units"),
    [(np.float32, [1e20, 1e-25, 4e37]), (np.float64, [1e200, 1e-200, 1e-160, 2e307])],
)
@pytest.mark.usefixtures("gpu")
def test_a_result_in_range_is_right_though_its_squares_are_not(cuboid, kind, layout, dtype, units):
    setting, flags = LAYOUTS[layout]
    expected = {}
    for n, unit in enumerate(units):
        for name, reduce in MOMENTS.items():
            for axis in None, 0, 1:
                call = f"{name}(A{n}, axis => {'NULL' if axis is None else axis})"
                with np.errstate(over="ignore"):
                    cells = reduce(CELLS, axis=axis, keepdims=True) * unit
                    expected[call] = cells if axis is None else cells.astype(dtype)
    results = cuboid.compute(
        setting + "".join(f"LET R{n} = {call};" for n, call in enumerate(expected)),
        " ".join(f"R{n}" for n in range(len(expected))),
        *flags,
        **{f"A{n}": kind((CELLS * unit).astype(dtype)) for n, unit in enumerate(units)},
    )
    for result, (call, cells) in zip(results, expected.items(), strict=True):
        digits = 8 * np.finfo(dtype).eps
        unit = units[int(call.partition("(A")[2][0])]
        np.testing.assert_allclose(result, cells, digits, digits * unit, err_msg=call)


@KINDS
@pytest.mark.parametrize("setting", ["", "SET block_size = 2;"])
def test_each_lane_has_a_range_of_its_own(cuboid, kind, setting):
    a = np.array(
        [
            [3e200, 0, 0, 1e-200, 4e200, 1],
            [3e-200, 0, 0, 0, 4e-200, 0],
            [0, 0, 3, 1e-200, 4, 0],
            [0, 0, 3 * 5e-324, 0, 0, 4 * 5e-324],
            [1e200, 0, np.inf, 0, 0, 1e-200],
            [1e200, np.nan, 0, 0, 0, 1e-200],
        ]
    )
    sql = f"""{setting}
        LET rows = norm(A, axis => 1); LET cols = norm(B, axis => 0).T;
        LET masked = norm(A, axis => 1, mask => A < 1e100);
    """
    rows, cols, masked = cuboid.compute(sql, "rows cols masked", A=kind(a), B=kind(a.T.copy()))
    for norms in rows, cols:
        np.testing.assert_allclose(norms.T, [[5e200, 5e-200, 5, 5 * 5e-324, np.inf, np.nan]], 1e-15)
    np.testing.assert_allclose(masked.T, [[1, 5e-200, 5, 5 * 5e-324, 1e-200, 1e-200]], 1e-15)


def test_a_variance_in_range_is_right_though_its_sum_of_squares_is_not(cuboid):
    [table] = cuboid.query("SELECT var((arange(1000) % 2 * 2 - 1) * 1e154);")
    assert table.rows == [[pytest.approx(1e308, rel=1e-14)]]


@pytest.mark.parametrize(
    ("element", "unit"), [("float32", 1e19), ("float32", 1e-22), ("float64", 1e-161)]
)
def test_the_distance_to_a_product(cuboid, element, unit):
    sql = f"""
        LET V = CAST(rand(300, 200, 1, density => 0.02) * {unit} AS {element});
        LET W = CAST(rand(300, 2, 2) * {unit} AS {element});
        LET H = CAST(rand(2, 200, 3) AS {element});
        LET distance = norm(V - W @ H);
    """
    v, w, h, distance = (a.astype(float) for a in cuboid.compute(sql, "V W H distance"))
    assert distance.item() / unit == pytest.approx(np.linalg.norm((v - w @ h) / unit), rel=1e-6)


# Equal terms are the hardest, since each rounds the same way. S and R are sparse, and D dense.
TERM = float(np.float32(0.1))
LONG_SUMS = [
    "R @ D",  # gathered
    "S.T @ D",  # scattered
    "D.T @ S",
    "D.T @ R.T",
    "R @ S",
    "S.T @ S",
    "D.T @ D",
    "D.T @ E",
    "D.T @ E[:, 0]",
    "E[:, 0].T @ D",
    "E[:, 0].T @ D[:, 0]",
    "S.T @ (S @ CAST([[1], [0]] AS float32))",  # in one pass
    "D.T @ (D @ CAST([[1], [0]] AS float32))",
    "sum(S * D, axis => 0)",
    "sum(R * R, axis => 1)",
    "cumsum(D * E, axis => 0)[-1, :]",
]


@pytest.mark.parametrize(
    ("terms", "setting", "flags"),
    [
        (2_000_000, "", ["--workers", 2]),
        (2_000_000, "", ["--memory", "2MB"]),  # in many rounds
        (500_000, "SET block_size = 64; SET multiply_method = 'bmm';", []),
    ],
    ids=["large_blocks", "little_memory", "many_blocks"],
)
def test_long_sums_in_float32(cuboid, terms, setting, flags):
    operands = f"""{setting}
        LET D = CAST(0.1 * ones({terms}, 2) AS float32); LET E = 1 * D;
        LET S = sparse(D); LET R = S.T;
    """
    selects = "".join(f"SELECT {expression};" for expression in LONG_SUMS)
    results = cuboid.query(operands + selects, "--threads", 2, *flags)
    for expression, result in zip(LONG_SUMS, results, strict=True):
        np.testing.assert_allclose(result.values, terms * TERM**2, 2e-5, err_msg=expression)


def test_ten_million_terms_among_short_sums(cuboid):
    """One column is full, and the others hold a few cells each."""
    rows, cols = 10_000_000, 50_000
    sql = f"""
        LET X = CAST(hstack(rand({rows}, {cols}, 1, density => 5e-7), sparse(ones({rows}, 1)))
                     AS float32);
        LET y = CAST(0.1 * ones({rows}, 1) AS float32);
        LET product = X.T @ y; LET sums = sum(CAST(X AS float64), axis => 0).T;
    """
    product, sums = cuboid.compute(sql, "product sums")
    assert sums[-1] == rows
    np.testing.assert_allclose(product, sums * TERM, 2e-5)
