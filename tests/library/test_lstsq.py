"""lstsq against NIST's certified values and NumPy."""

import re

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose


@pytest.mark.parametrize(
    ("name", "design", "digits"),
    [
        ("Longley", "hstack(ones(nrow(D), 1), D[:, 1:])", 10),
        ("Filip", "D[:, 1] ^ arange(11).T", 6),
        ("Norris", "D[:, 1] ^ arange(2).T", 11),
        ("Wampler1", "D[:, 1] ^ arange(6).T", 8),
    ],
)
def test_certified_values(cuboid, shared_data, name, design, digits):
    path = shared_data / "nist-strd" / f"{name}.dat"
    [b] = cuboid.compute(
        f"""CREATE MATRIX D FROM $path WITH (skip = 60, layout = 'grid');
            LET b = lstsq({design}, D[:, 0]);""",
        "b",
        "--param",
        f"path={path}",
    )
    certified = np.array(re.findall(r"^\s+B\d+\s+(\S+)", path.read_text(), re.MULTILINE), float)
    assert_allclose(b[:, 0], certified, rtol=10.0**-digits)


def ridge(x, y, l2):
    n = x.shape[1]
    padded = np.vstack([x, np.sqrt(l2) * np.eye(n)]), np.vstack([y, np.zeros((n, y.shape[1]))])
    return np.linalg.lstsq(*(padded if l2 else (x, y)))[0]


@pytest.mark.parametrize("shape", [(20000, 12), (40, 40), (10, 300)], ids=str)
@pytest.mark.parametrize("l2", [0, 2.5])
def test_dense(cuboid, flags, rng, shape, l2):
    x, y = rng.standard_normal(shape) * rng.uniform(0.1, 10, shape[1]), rng.random((shape[0], 2))
    [b] = cuboid.compute(f"LET b = lstsq(X, y, l2 => {l2});", "b", *flags, X=x, y=y)
    assert_allclose(b, ridge(x, y, l2), atol=1e-10)


@pytest.mark.parametrize("shape", [(4000, 300), (300, 4000)], ids=str)
@pytest.mark.parametrize("l2", [0, 2.5])
def test_large_and_sparse(cuboid, flags, rng, shape, l2):
    x = scipy.sparse.random_array(shape, density=0.02, rng=rng, format="csc")
    x = scipy.sparse.hstack([x, x[:, :1]], format="csr")
    y = rng.random((shape[0], 2)) * [1, 0]
    [b] = cuboid.compute(f"LET b = lstsq(X, y, l2 => {l2});", "b", *flags, X=x, y=y)
    u, s, vt = np.linalg.svd(x.toarray(), full_matrices=False)
    assert_allclose(b, vt.T * np.where(s > 1e-9, s / (s**2 + l2), 0) @ (u.T @ y), atol=1e-9)


@pytest.mark.parametrize("column", ["X[:, 1]", "X[:, 0] * 1e-9 - X[:, 2] * 1e-9", "zeros(500, 1)"])
def test_a_dependent_column_is_named(cuboid, column):
    script = f"LET X = rand(500, 3, seed => 1); SELECT lstsq(hstack(X, {column}), ones(500, 1));"
    assert "lstsq: X is rank deficient: column 3" in cuboid.error(script)


@pytest.mark.parametrize("kind", ["sparse", "dense"])
@pytest.mark.parametrize("scale", [1e-170, 1, 1e160])
def test_an_intercept_and_a_column_of_times(cuboid, rng, kind, scale):
    """The second column of y is what the first leaves over, so nothing of it can be explained."""
    noise = scipy.sparse.random_array((4000, 300), density=0.02, rng=rng).toarray()
    x = np.column_stack([noise, np.ones(4000), np.arange(4000)])
    y = x.sum(axis=1) + rng.standard_normal(4000)
    expected = np.linalg.lstsq(x, y)[0]
    y = np.column_stack([y + 1.7e9, y - x @ expected])
    x[:, -1] += 1.7e9
    [b] = cuboid.compute(f"LET b = lstsq({kind}(X), y);", "b", X=x * scale, y=y * scale)
    slopes = np.r_[:300, 301]
    assert_allclose(b[slopes], np.outer(expected[slopes], [1, 0]), atol=1e-4)


@pytest.mark.parametrize(
    ("kind", "shape"),
    [("dense", (3000, 12)), ("dense", (10, 30)), ("sparse", (4000, 300)), ("sparse", (300, 4000))],
    ids=str,
)
@pytest.mark.parametrize("l2", [0, 2.5])
def test_an_intercept_is_not_penalized(cuboid, flags, rng, kind, shape, l2):
    x = scipy.sparse.random_array(shape, density=0.02 if kind == "sparse" else 1, rng=rng).toarray()
    x[:, 0] = 1e4 + rng.standard_normal(shape[0])
    y = rng.random((shape[0], 2)) + 50
    script = f"LET b = lstsq({kind}(X), y, {l2}, intercept => TRUE);"
    [b] = cuboid.compute(script, "b", *flags, X=x, y=y)
    u, s, vt = np.linalg.svd(x - x.mean(0), full_matrices=False)
    expected = vt.T * np.where(s > 1e-9, s / (s**2 + l2), 0) @ (u.T @ (y - y.mean(0)))
    assert_allclose(b[:-1], expected, atol=1e-9)
    assert_allclose(b[-1], np.mean(y - x @ expected, axis=0), atol=1e-6)


def test_a_constant_column_depends_on_the_intercept(cuboid):
    script = "SELECT lstsq(hstack(rand(70, 2, 1), 0.1 * ones(70, 1)), rand(70, 1, 2), 0, TRUE);"
    assert "lstsq: X is rank deficient: column 2" in cuboid.error(script)


@pytest.mark.parametrize("procedure", ["lstsq", "logistic"])
@pytest.mark.parametrize(
    "labels",
    [["age", "size", "intercept"], ["intercept", "b", "intercept_"], [30, 10, -1], [-1, -2, -3]],
    ids=str,
)
def test_the_intercept_keeps_the_names_of_the_features(cuboid, procedure, labels):
    first, second, _ = map(repr, labels)
    b, fitted = cuboid.query(f"""
        LET X = zeros(0, 0);
        INSERT INTO X VALUES ('a', {first}, 1), ('b', {second}, 2), ('c', {first}, 3);
        LET b = {procedure}(X, [[0], [1], [1]], l2 => 1, intercept => TRUE);
        SELECT b; SELECT X @ b[:-1, :] + b[-1:, :];
    """)
    assert b.row_labels == labels
    assert fitted.row_labels == ["a", "b", "c"]
