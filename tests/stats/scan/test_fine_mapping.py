import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from benchmarks.accuracy.credible_sets import SCENARIOS, plant
from benchmarks.accuracy.planted_panels import read_genotypes
from tests.support import peer, r_script, real, write
from warehouse.stats.scan.fine_mapping import Terms, credible_set, fine_map
from warehouse.stats.scan.local_model import Pool, basis_of, model_of
from warehouse.stats.scan.susie import Problem, single_effect

N, M = 200, 120


def linked(rng, m=M, n=N, switch=0.06):
    """Centred dosages, whose correlation falls with the distance between SNPs."""
    flips = rng.random((m, 2, n)) < np.r_[0.5, [switch] * (m - 1)][:, None, None]
    x = (np.cumsum(flips, axis=0) % 2).sum(axis=1)
    return x - x.mean(axis=1, keepdims=True)


def mapped(pool, x, leads):
    rows = np.arange(len(x))
    terms = Terms(pool.rotate(np.tile(x, len(pool.models))), rows, rows, np.full(len(x), 1 / len(x)))
    return fine_map(pool, terms, x, terms.x[leads], 0.95)


def plain(y):
    return model_of(y, np.empty((0, len(y))), basis_of(None, np.ones(len(y))))


def sets_of(found):
    return sorted(np.flatnonzero(signal.is_credible).tolist() for signal in found.signals)


def test_inclusion_probabilities_and_sets_are_those_of_susier(tmp_path):
    """Both get the data after whitening for kinship, weights and a covariate."""
    rng, found = np.random.default_rng(1), []
    background = linked(rng, 300)
    basis = basis_of(np.cov(background.T), rng.uniform(0.5, 2, N))
    for case, effects in enumerate([[0, 0, 0], [0.7, 0, 0], [0.8, 0.6, 0], [0.9, -0.8, 0.6]]):
        x, covariate = linked(rng), rng.normal(size=(1, N))
        y = effects @ x[[30, 38, 90]] + covariate[0] + rng.normal(0, 0.04, 300) @ background
        found.append(mapped(Pool.of(model_of(y + rng.normal(size=N), covariate, basis)), x, [30]))
        problem = found[-1].problem
        # Rotate the two dimensions of the fixed effects away, so that susieR counts the same freedom.
        data = np.vstack([problem.y, problem.x])
        span = np.linalg.svd(data)[2][: N - 2]
        np.savetxt(tmp_path / f"{case}.txt", (data @ span.T).T)
    script = write(
        tmp_path / "fit.R",
        """for (case in 0:3) {
            data <- as.matrix(read.table(file.path(commandArgs(TRUE)[2], paste0(case, ".txt"))))
            fit <- susie(data[, -1] * 10, data[, 1], intercept = FALSE, standardize = FALSE)
            writeLines(paste(c(fit$pip, ";", sort(unlist(fit$sets$cs)) - 1), collapse = " "))
        }""",
    )
    lines = r_script("susieR", "source(commandArgs(TRUE)[1])", script, tmp_path)
    for ours, line in zip(found, lines.splitlines(), strict=True):
        inclusion, members = (np.array(part.split(), float) for part in line.split(";"))
        assert_allclose(ours.inclusion, inclusion, atol=0.02)
        assert sorted(snp for snps in sets_of(ours) for snp in snps) == members.tolist()
    assert [len(ours.signals) for ours in found] == [0, 1, 2, 3]


def test_sets_hold_the_causes_that_were_planted_in_real_genotypes():
    peer("plink1.9", "--version")
    panel = read_genotypes(real("cassava-iita-carotenoids/chr1.vcf.gz"))
    panel, rng = {key: rows[::8] for key, rows in panel.items()}, np.random.default_rng(1)
    x = stats.zscore(panel["dosages"], axis=1)
    basis, holds = basis_of(x.T @ x / len(x), np.ones(len(x.T))), {name: [] for name in SCENARIOS}
    for name, scenario in [*SCENARIOS.items()] * 20:
        y, causes = plant(panel, x, rng, *scenario)
        found = mapped(Pool.of(model_of(y, x[:0], basis)), x, [])
        holds[name] += [signal.is_credible[causes].any() for signal in found.signals]
    with_causes = holds["two"] + holds["polygenic"]
    assert len(with_causes) >= 40 and np.mean(with_causes) >= 0.9
    assert len(holds["none"]) <= 2


def test_the_bayes_factor_of_a_group_is_the_ratio_of_normal_densities():
    rng = np.random.default_rng(2)
    x = np.vstack([np.linalg.qr(rng.normal(size=(20, size)))[0].T for size in (1, 3)])
    y, group, prior = 4 * x[0] + 3 * x[2] + rng.normal(size=20), np.array([0, 1, 1, 1]), np.array([0.3, 0.7])
    effect = single_effect(Problem(y, x, group, np.log(prior), 20), y, 1.5)

    def factors(shrinkage):
        spreads = [np.eye(20) + shrinkage / (1 - shrinkage) * x[group == g].T @ x[group == g] for g in (0, 1)]
        densities = [stats.multivariate_normal(cov=1.5 * spread).pdf(y) for spread in [np.eye(20), *spreads]]
        return prior * densities[1:] / densities[0]

    best = factors(effect.shrinkage)
    assert_allclose([np.exp(effect.log_factor), *effect.probabilities], [best.sum(), *best / best.sum()])
    assert all(factors(effect.shrinkage + step).sum() < best.sum() for step in (-0.01, 0.01))


def test_a_snp_in_ld_with_two_causes_is_not_taken_for_one():
    rng = np.random.default_rng(3)
    x = linked(rng, 40, 400, switch=0.5)
    x[20] = x[10] + x[30] + rng.normal(0, 0.35, 400)
    y = x[10] + x[30] + rng.normal(0, 0.8, 400)
    r2 = np.corrcoef(np.vstack([x, y])) ** 2
    assert r2[-1, :-1].argmax() == 20
    found = mapped(Pool.of(plain(y)), x, [20])
    assert sets_of(found) == [[10], [30]]
    assert not found.signal_of(20, r2[20, :-1], np.ones(40, bool)).is_credible[20]


def test_the_set_of_a_lead_holds_a_cause_beyond_its_window_and_a_snp_without_a_signal_has_none():
    rng = np.random.default_rng(4)
    x = linked(rng)
    found, r2 = mapped(Pool.of(plain(1.5 * x[50] + rng.normal(size=N))), x, [47]), np.corrcoef(x) ** 2
    signal = found.signal_of(47, r2[47], abs(np.arange(M) - 47) <= 1)
    assert np.flatnonzero(signal.is_credible).tolist() == [50]
    assert np.nansum(signal.probabilities) == pytest.approx(1)
    assert found.signal_of(110, r2[110], np.ones(M, bool)) is None


def test_scans_of_the_same_accessions_count_as_little_as_their_correlation_says():
    """Four trials share an accession effect. Pooled, they must say what the accessions' means say."""
    rng = np.random.default_rng(5)
    x = linked(rng)
    values = 0.6 * x[60] + rng.normal(0, 0.9, N) + rng.normal(0, 0.45, (4, N))
    pool = Pool([plain(y) for y in values], 0.2 * np.eye(4) + 0.8)
    means = Pool.of(plain(values.mean(axis=0)))
    pooled, averaged = pool.fit(pool.rotate(np.tile(x[[60]], 4))), means.fit(x[[60]])
    assert_allclose(pooled[0][:2], averaged[0][:2], rtol=0.06)
    assert_allclose(mapped(pool, x, [60]).inclusion, mapped(means, x, [60]).inclusion, atol=0.08)


def test_a_perfect_fit_and_copies_of_a_snp():
    x = linked(np.random.default_rng(6))
    x[11], x[5] = -x[10], 0
    found = mapped(Pool.of(plain(x[10] + 0.5 * x[80])), x, [10])
    assert sets_of(found) == [[10, 11], [80]]
    assert found.signals[0].best == 10
    assert credible_set(np.array([0.01, 0.33, 0.33, 0.33]), 0.5).tolist() == [False, *[True] * 3]
