"""Marker space gives what the kinship gives."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests import dense
from tests.stats.scan import scans
from warehouse.stats.linalg import marker_space
from warehouse.stats.mixed import gblup, marker_gblup, null_model
from warehouse.stats.scan import association, marker_models, scanner, weights
from warehouse.stats.scan.scanner import Method


def both_ways(monkeypatch, dosages, y, covariates, options, **given):
    def read(rows, dtype):
        return dosages[rows].astype(dtype), np.full(len(rows), 2, np.uint8)

    groups = [np.arange(start, len(dosages), 3) for start in range(3)]
    assert isinstance(
        association.scanner_for(read, groups, y.shape, Method(**options)), association.MarkerScanner
    )
    found = scans.scan(read, groups, y, covariates, Method(**options), **given)
    monkeypatch.setattr(marker_space, "is_smaller", lambda *_: False)
    monkeypatch.setattr(scanner, "SMALL_PANEL", 10**6)
    return found, scans.scan(read, groups, y, covariates, Method(**options), **given)


def assert_alike(found, expected):
    """The tolerances are those of a scan against the dense model."""
    assert_allclose(found.neg_log10_p, expected.neg_log10_p, atol=0.02)
    assert_allclose(found.se, expected.se, rtol=2e-3)
    assert_allclose(found.effect / expected.se, expected.effect / expected.se, atol=0.01)
    assert_allclose(found.variance_explained, expected.variance_explained, atol=1e-3)
    assert_allclose(found.marker_h2, expected.marker_h2, atol=1e-3)
    assert_allclose(found.equal_share, expected.equal_share)


@pytest.mark.parametrize("by_low_rank", [True, False])
@pytest.mark.parametrize(
    ("h2s", "options"),
    [
        ([0.5], {}),
        ([0], {}),
        ([0.999], {"loco": False}),
        ([0.2, 0.8], {"loco": False, "pcs": 2}),
        ([0, 0.3, 0.6, 1], {"pcs": 3}),
        ([0.5], {"exact": True, "coding": "dominance"}),
        ([0.5], {"coding": "dominance"}),
        ([0.4, 0.7], {"coding": "recessive"}),
        ([0.5], {"mixed": False, "pcs": 2}),
    ],
)
def test_a_scan_is_that_of_the_kinship(monkeypatch, h2s, options, by_low_rank):
    monkeypatch.setattr(scanner, "SMALL_PANEL", 0)
    monkeypatch.setattr(marker_models, "are_quicker", lambda *_: by_low_rank)
    monkeypatch.setattr(marker_space, "BLOCK_CELLS", 5000)
    rng = np.random.default_rng(len(h2s))
    dosages = dense.structured_panel(rng, 300, 60, missing=0.03)
    dosages[1], dosages[2], dosages[3] = dosages[4], 1, 2 - dosages[0]
    covariates = np.array([rng.normal(2019, 3, 300), dense.imputed(dosages)[0]])
    y = np.array([dense.polygenic_trait(rng, dosages, h2) for h2 in h2s]) * 30 + covariates[0]
    found, expected = both_ways(monkeypatch, dosages, y, covariates, options)
    assert np.isnan(found.se[:, 2]).all() and np.isfinite(found.se[:, 5]).all()
    assert_alike(found, expected)


@pytest.mark.parametrize("options", [{"pcs": 2}, {"coding": "dominant"}, {"mixed": False, "pcs": 1}])
def test_a_weighted_scan_is_that_of_the_kinship(monkeypatch, options):
    monkeypatch.setattr(weights, "MAX_ACCESSIONS", 120)
    rng = np.random.default_rng(5)
    dosages, errors = dense.structured_panel(rng, 200, 50, missing=0.03), rng.choice([0.1, 4], 200)
    y = dense.polygenic_trait(rng, dosages, 0.9) + rng.normal(size=200) * np.sqrt(errors)
    found, expected = both_ways(monkeypatch, dosages, y[None], np.empty((0, 200)), options, errors=errors)
    assert found.equal_share < 1
    assert_alike(found, expected)


def test_far_more_accessions_than_snps_need_no_decomposition_per_chromosome(monkeypatch):
    monkeypatch.setattr(scanner, "SMALL_PANEL", 0)
    monkeypatch.setattr(null_model, "by_eigenvectors", None)
    rng = np.random.default_rng(7)
    dosages, chroms = dense.structured_panel(rng, 250, 20, ploidy=4, missing=0.02), np.arange(20) % 4
    y = dense.polygenic_trait(rng, dosages, 0.7)

    def read(rows, dtype):
        return dosages[rows].astype(dtype), np.full(len(rows), 4, np.uint8)

    groups = [np.flatnonzero(chroms == chrom) for chrom in range(4)]
    found = scans.scan(read, groups, y[None], np.empty((0, 250)), Method())
    effect, se, _ = dense.mixed_scan(y, dosages, chroms, ploidy=4)
    # γ is interpolated on a grid.
    assert_allclose(found.effect[0], effect, atol=1e-4 * se.min())
    assert_allclose(found.se[0], se, rtol=1e-4)


@pytest.mark.parametrize("n", [90, 240])
def test_many_traits_share_each_decomposition(monkeypatch, n):
    fitted, plain = [], null_model.by_eigenvectors
    monkeypatch.setattr(scanner, "SMALL_PANEL", 0)
    monkeypatch.setattr(null_model, "by_cholesky", None)
    monkeypatch.setattr(
        null_model, "by_eigenvectors", lambda k, y, *rest: fitted.append(len(y)) or plain(k, y, *rest)
    )
    rng = np.random.default_rng(6)
    dosages = dense.structured_panel(rng, n, 150)
    y = np.array([dense.polygenic_trait(rng, dosages, 0.3) for _ in range(12)])

    def read(rows, dtype):
        return dosages[rows].astype(dtype), np.full(len(rows), 2, np.uint8)

    scans.scan(read, np.split(np.arange(150), 3), y, np.empty((0, n)), Method())
    assert fitted == [12] * (3 + (n < 150))  # each chromosome's; the whole is diagonal in marker space


@pytest.mark.parametrize(
    ("n", "noise", "scale"), [(150, 1, 1), (150, 1, 1e-7), (150, 1e-2, 1), (25, 0.5, 1e5)]
)
@pytest.mark.parametrize("m", [1, 2, 40, 110])
def test_gblup_is_that_of_the_kinship(n, noise, scale, m):
    rng = np.random.default_rng(n)
    z = rng.binomial(2, 0.3, (200, m)).astype(np.float32)
    z[:, -1] = z[:, 0]
    z = (z - z.mean(axis=0)) / 4
    k, rows, own = z.astype(float) @ z.T, rng.permutation(200)[:n], rng.uniform(0.3, 3, n)
    y = scale * (50 + z[rows] @ rng.normal(size=m) + noise * rng.normal(size=n))
    records = gblup.Records(y, own, np.arange(n) % (1 + m % 3), min_residual=0.7 * scale**2 * (m == 40))
    expected = gblup.fit_gblup(gblup.decompose(k[np.ix_(rows, rows)], own), records)
    found = marker_gblup.fit(marker_gblup.reduce(marker_space.gram(z, rows, own)), z, rows, records)
    for name in ("means", "genetic_variance", "residual_variance"):
        assert_allclose(getattr(found, name), getattr(expected, name), rtol=1e-6)
    assert_allclose(z @ found.coefficients, k[:, rows] @ expected.coefficients, atol=1e-6 * scale)
    assert_allclose(found.pev(z, k.diagonal()), expected.pev(k[:, rows], k.diagonal()), rtol=1e-5)
