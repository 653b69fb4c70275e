"""Weighted scans and those of 0/1 traits, against dense models, peers and planted truths."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats

from tests import dense
from tests.stats.scan import scans
from tests.support import peer, write
from warehouse.stats.general import p_values
from warehouse.stats.mixed.reml import fit_known_errors
from warehouse.stats.scan import saddlepoint, scanner
from warehouse.stats.scan.scanner import Method
from warehouse.stats.scan.weights import EQUAL_SHARES, residual_variances


def scan(dosages, y, covariates=(), errors=None, binary=(), **method):
    def read(rows, dtype):
        return dosages[rows].astype(dtype), np.full(len(rows), 2, np.uint8)

    groups = np.array_split(np.arange(len(dosages)), 3)
    covariates = np.reshape(covariates, (-1, dosages.shape[1]))
    y = np.atleast_2d(y)
    return scans.scan(read, groups, y, covariates, Method(**method), errors=errors, binary=binary)


def uneven(n, m, seed=0):
    rng = np.random.default_rng(seed)
    dosages, errors = dense.structured_panel(rng, n, m, missing=0.02), 8 / rng.choice([1, 2, 20], n)
    y = dense.polygenic_trait(rng, dosages, 0.6) + rng.normal(size=n) * np.sqrt(errors)
    return dosages, y + 0.8 * dense.imputed(dosages)[5], errors, rng.normal(size=(1, n))


def divided(found, errors, y, k, fixed):
    """The data of the model with equal residual variances that the weighted one amounts to."""
    roots = residual_variances(errors, found.equal_share[0]) ** -0.5
    return roots, y * roots, k * np.outer(roots, roots), fixed * roots[:, None]


@pytest.mark.parametrize(("n", "loco"), [(90, True), (90, False), (420, True)])
def test_weighted_scan_matches_the_dense_model(n, loco, monkeypatch):
    monkeypatch.setattr(scanner, "KEPT_KINSHIP_BYTES", 6 * n * n)  # some are kept, some made again
    dosages, y, errors, covariates = uneven(n, 150)
    found = scan(dosages, y, covariates, errors, loco=loco)
    assert found.equal_share[0] < 1
    residual = np.diag(residual_variances(errors, found.equal_share[0]))
    fixed = dense.with_intercept(n, covariates)
    for own in np.array_split(np.arange(150), 3):
        k = dense.kinship(np.delete(dosages, own, axis=0) if loco else dosages)
        inverse = np.linalg.inv(dense.reml_ratio(*divided(found, errors, y, k, fixed)[1:]) * k + residual)
        p = inverse - inverse @ fixed @ np.linalg.solve(fixed.T @ inverse @ fixed, fixed.T @ inverse)
        x = dense.imputed(dosages)[own]
        xpx = np.vecdot(x @ p, x)
        se = np.sqrt(y @ p @ y / (n - 2) / xpx)
        tolerance = 1e-3 if n < 400 else 1e-2  # float32, as without weights
        assert_allclose(found.se[0, own], se, rtol=tolerance)
        assert_allclose(found.effect[0, own] / se, x @ p @ y / xpx / se, atol=tolerance)


@pytest.mark.parametrize("method", [{"exact": True, "loco": False}, {"mixed": False}])
@pytest.mark.parametrize("coding", ["additive", "dominance"])
def test_weighted_refits_match_the_dense_model(method, coding):
    dosages, y, errors, _ = uneven(80, 90)
    found = scan(dosages, y, errors=errors, coding=coding, **method)
    assert found.equal_share[0] < 1
    for snp in (0, 5, 40):
        x, further = dense.imputed(dosages)[snp], []
        if coding == "dominance":
            x, further = dense.imputed(np.where(np.isnan(dosages), np.nan, dosages == 1))[snp], [x]
        fixed = dense.with_intercept(80, further)
        roots, own, k, fixed = divided(found, errors, y, dense.kinship(dosages), fixed)
        expected = dense.refitted_test(own, x * roots, k if "exact" in method else None, fixed)
        ours = [values[0, snp] for values in (found.effect, found.se, found.neg_log10_p)]
        assert_allclose(ours, expected, atol=1e-3)


def test_weighted_exact_scan_matches_gemma_on_divided_data(tmp_path):
    dosages, y, errors, _ = uneven(120, 200)
    found = scan(dosages, y, errors=errors, exact=True, loco=False)
    roots, *data = divided(found, errors, y, dense.kinship(dosages), np.ones((120, 1)))
    # GEMMA centres K, so the model is first turned until its intercept is constant again.
    mirror = roots / np.linalg.norm(roots) - 120**-0.5
    turn = np.eye(120) - 2 * np.outer(mirror, mirror) / (mirror @ mirror)
    np.savetxt(tmp_path / "y", turn @ data[0])
    np.savetxt(tmp_path / "k", turn @ data[1] @ turn)
    x = dense.imputed(dosages) * roots @ turn
    write(tmp_path / "x", "".join(f"m{i},A,G,{','.join(map(str, row))}\n" for i, row in enumerate(x)))
    peer("gemma", "-g", "x", "-p", "y", "-k", "k", "-lmm", 1, "-notsnp", "-o", "g", cwd=tmp_path)
    theirs = pl.read_csv(tmp_path / "output/g.assoc.txt", separator="\t")
    assert_allclose(found.neg_log10_p[0], -theirs["p_wald"].log10(), atol=0.01)


def test_the_equal_share_is_nearest_to_the_dense_optimum():
    for seed in range(3):
        dosages, y, errors, _ = uneven(100, 200, seed)
        k, contrasts = dense.kinship(dosages), np.linalg.svd(np.ones((100, 1)))[0][:, 1:]

        def deviance(log_ratio, share, k=k, y=y, errors=errors, contrasts=contrasts):
            v = contrasts.T @ (np.exp(log_ratio) * k + np.diag(residual_variances(errors, share))) @ contrasts
            return np.linalg.slogdet(v)[1] + 99 * np.log(y @ contrasts @ np.linalg.solve(v, y @ contrasts))

        best = optimize.minimize(lambda both: deviance(*both), [0, 0.5], bounds=[(-11, 11), (0.05, 1)]).x[1]
        nearest = EQUAL_SHARES[np.argmin(np.abs(np.log(np.array(EQUAL_SHARES) / best)))]
        assert scan(dosages, y, errors=errors).equal_share[0] == nearest


def test_equal_errors_change_nothing():
    dosages, y, *_ = uneven(60, 90)
    plain, weighted = scan(dosages, y, pcs=2), scan(dosages, y, errors=np.full(60, 7.0), pcs=2)
    for name, values in vars(plain).items():
        assert_allclose(getattr(weighted, name), values, rtol=1e-6)


def test_weights_keep_null_p_values_uniform_and_gain_power():
    rng, n = np.random.default_rng(1), 150
    dosages = dense.structured_panel(rng, n, 600)
    errors = 6 / rng.choice([1, 20], n)
    null, hits = [], []
    for snp in range(30):
        # 40% of the genetic variance is outside the kinship, and alike for all.
        y = dense.polygenic_trait(rng, dosages, 0.6) + rng.normal(size=n) * np.sqrt(errors)
        null.append(10 ** -scan(dosages, y, errors=errors, loco=False).neg_log10_p)
        y += 0.6 * dosages[snp] / dosages[snp].std()
        hits.append([scan(dosages, y, errors=e, loco=False).neg_log10_p[0, snp] for e in (None, errors)])
    assert 0.95 < p_values.inflation(np.ravel(null)) < 1.05
    assert 0.007 < np.mean(np.ravel(null) < 0.01) < 0.013
    plain, weighted = np.mean(hits, axis=0)
    assert weighted > 1.3 * plain


def test_saddlepoint_tails_match_the_exact_distribution():
    x, share = np.repeat([0.0, 1, 2], [240, 26, 4]), 0.05
    counts = np.meshgrid(*(np.arange(size + 1) for size in (240, 26, 4)), indexing="ij")
    chance = np.prod([stats.binom.pmf(c, c.max(), share) for c in counts], axis=0)
    z = np.abs(sum(c * (dosage - x.mean()) for dosage, c in enumerate(counts)))
    z /= np.sqrt(share * (1 - share) * len(x) * x.var())
    limits = np.array([3.0, 5, 7, 9])
    exact = [-np.log10(chance[z > limit].sum()) for limit in limits]
    # The exact tail falls in steps. The normal one is out by 0.4 at z = 3, and by 11 at z = 9.
    y = (np.arange(100) < 100 * share).astype(float)
    assert_allclose(saddlepoint.neg_log10_p(limits, np.tile(x, (4, 1)), y), exact, atol=0.1)


@pytest.mark.parametrize("method", [{"loco": False}, {"loco": False, "exact": True}])
def test_a_rare_class_does_not_inflate_small_p_values(method):
    rng, n = np.random.default_rng(2), 200
    dosages = np.vstack([dense.structured_panel(rng, n, 600), rng.binomial(2, 0.07, (900, n))])
    liabilities = np.array([dense.polygenic_trait(rng, dosages, 0.5) for _ in range(40)])
    y = (liabilities.argsort().argsort() < 10).astype(float)
    plain, guarded = scan(dosages, y, **method), scan(dosages, y, binary=range(40), **method)
    assert np.mean(plain.neg_log10_p > 4) > 3e-4
    for level in (2, 3, 4):
        assert np.mean(guarded.neg_log10_p > level) < 1.1 * 10.0**-level
    assert np.mean(guarded.neg_log10_p > 2) > 0.005
    assert_allclose(guarded.effect, plain.effect)


def test_known_errors_give_the_textbook_reliability():
    y = np.random.default_rng(0).normal(size=12) * 2
    fit = fit_known_errors(y, np.full(12, 0.5))
    variance = y.var(ddof=1) - 0.5
    shrinkage = variance / (variance + 0.5)
    assert_allclose(fit.effects[0], shrinkage * (y - y.mean()), rtol=1e-3)
    assert_allclose(fit.pev[0], variance * (1 - shrinkage * 11 / 12), rtol=1e-3)
