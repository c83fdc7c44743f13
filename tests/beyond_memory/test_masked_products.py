"""Products of sparse matrices under sparse masks."""

import numpy as np
import pytest
import scipy.sparse

from tests.beyond_memory.database import BUDGET_BYTES, FLAGS, bytes_of
from tests.harness import Cuboid


@pytest.mark.parametrize("flags", [[], ["--workers", "2"]], ids=["embedded", "workers"])
@pytest.mark.parametrize("shape", [(20_000, 20_000), (100, 100_000)], ids=["square", "flat"])
def test_masked_product(cuboid: Cuboid, flags: list[str], shape: tuple[int, int]) -> None:
    """If it is flat, not even one row of its blocks fits."""
    rng = np.random.default_rng(1)
    a = scipy.sparse.random_array(shape, density=700_000 / np.prod(shape), format="csr", rng=rng)
    mask = scipy.sparse.random_array((shape[0],) * 2, density=3 / shape[0], format="csr", rng=rng)
    assert bytes_of(a) >= 4 * BUDGET_BYTES
    scipy.sparse.save_npz(cuboid.cwd / "a.npz", a, compressed=False)
    scipy.sparse.save_npz(cuboid.cwd / "m.npz", mask, compressed=False)
    sql = """
        CREATE MATRIX A FROM 'a.npz'; CREATE MATRIX M FROM 'm.npz'; LET B = A.T;
        EXPLAIN ANALYZE LET R = M * (A @ B); COPY R TO 'r.npz';
    """
    [plan] = cuboid.query(sql, *FLAGS, *flags)
    assert plan["multiplies"] == []
    rows, cols = mask.tocoo().coords
    values = mask.data * (a[rows] * a[cols]).sum(axis=1)
    expected = scipy.sparse.csr_array((values, (rows, cols)), shape=mask.shape)
    actual = scipy.sparse.load_npz(cuboid.cwd / "r.npz")
    assert actual.nnz == np.count_nonzero(values) > 0
    assert abs(actual - expected).max() <= 1e-12 * values.max()
