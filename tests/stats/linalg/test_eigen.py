import numpy as np
import pytest
from scipy.linalg import cython_lapack

from warehouse.stats.linalg import eigen

CHANGED_TABLES = {
    "no table": None,
    "no entry": {},
    "no capsule": {"ssyevd": 1},
    "another signature": {"ssyevd": cython_lapack.__pyx_capi__["dsyevd"]},
}


@pytest.mark.parametrize("change", CHANGED_TABLES)
def test_a_change_in_scipy_gives_the_same_numbers_by_its_wrapper(change, monkeypatch):
    z = np.random.default_rng(1).normal(size=(150, 200)).astype(np.float32)
    lower = np.tril(z @ z.T)
    values, vectors = eigen.eigh_float32(lower)
    np.testing.assert_allclose(vectors * values @ vectors.T, z @ z.T, atol=1e-3)
    if CHANGED_TABLES[change] is None:
        monkeypatch.delattr(cython_lapack, "__pyx_capi__")
    else:
        monkeypatch.setattr(cython_lapack, "__pyx_capi__", CHANGED_TABLES[change])
    assert eigen._exported_ssyevd() is None
    for found, expected in zip(eigen.eigh_float32(lower), (values, vectors), strict=True):
        np.testing.assert_array_equal(found, expected)
