"""`epistasis` and `partition` against plain dense models, planted truths and gaston."""

import itertools

import numpy as np
import polars as pl
import pytest
from scipy import optimize, stats

from tests import dense
from tests.analytics.panels import write_panel, write_values
from tests.stats.scan.pairs import gls_test, product
from tests.support import r_script
from warehouse.analytics.association.epistasis import analysis as epistasis
from warehouse.analytics.shared.plots import style
from warehouse.errors import DataError, UsageError
from warehouse.stats.mixed.engine.fit import fit_model
from warehouse.stats.mixed.kernels import kernel_model

N, M = 240, 120
CHROMS = 1 + np.arange(M) // 40


@pytest.fixture(scope="module")
def planted(new_warehouse, tmp_path_factory):
    """m5 × m90 interact, and m91 tags m90. The strong locus m60 needs the ALT alleles of m10 and m100."""
    rng, folder = np.random.default_rng(5), tmp_path_factory.mktemp("pairs")
    dosages = dense.structured_panel(rng, N, M)
    dosages[91] = np.where(rng.random(N) < 0.9, dosages[90], dosages[91])
    dosages[60] = np.floor(dosages[10] * dosages[100] / 2 + 0.5)
    dosages[20] = np.arange(N) < 30  # too rare for many of its pairs
    dosages[rng.random(dosages.shape) < 0.01] = np.nan
    covariate = rng.normal(size=N).round(3)
    y = dense.polygenic_trait(rng, dosages, 0.5) + 0.7 * product(dosages, 5, 90) + covariate
    phantom = dense.polygenic_trait(rng, dosages, 0.3) + 3 * dense.imputed(dosages)[60]
    split = dense.polygenic_trait(rng, dosages[:40], 0.6) + 0.6 * dense.imputed(dosages)[70] + covariate
    traits = {"y": y, "phantom": phantom, "split": split, "size": covariate}
    wh = new_warehouse()
    wh.load(write_panel(folder / "g.vcf", dosages, CHROMS), write_values(folder / "t.csv", **traits))
    return wh, dosages, traits


@pytest.fixture(autouse=True)
def _small_plots(monkeypatch):
    monkeypatch.setitem(style.SETTINGS, "savefig.dpi", 30)


def stored(wh, view, name):
    return wh.sql(
        f"from {view} where name = '{name}' order by {'pair' if 'epistasis_pairs' in view else 'all'}"
    )


def test_pairs_match_a_dense_model_and_the_planted_one_leads(planted):
    wh, dosages, traits = planted
    wh.run("epistasis", trait="y", covariate="size", keep=600, name="all", plots=False)
    pairs, summary = (
        stored(wh, "epistasis_pairs", "all"),
        stored(wh, "epistasis_summary", "all").row(0, named=True),
    )
    y, x, k = traits["y"], dense.imputed(dosages), dense.kinship(dosages)
    fixed = dense.with_intercept(N, [traits["size"]])
    v = dense.reml_ratio(y, k, fixed) * k + np.eye(N)
    for row in pairs[::60].to_dicts():
        a, b = (x[int(row[name][1:])] for name in ("variant_1", "variant_2"))
        found = row["effect"], row["se"], row["neg_log10_p"], row["neg_log10_p_1"]
        expected = *gls_test(y, [fixed, a, b, a * b], v), gls_test(y, [fixed, a], v)[2]
        assert found == pytest.approx(expected, rel=1e-3, abs=1e-5)  # γ comes from a grid
    assert summary["n_pairs"] == M * (M - 1) // 2 > summary["n_tested"] > 5 * len(pairs)
    assert pairs["smallest_class"].min() >= 5
    assert summary["fdr_is_exact"]
    hits = pairs.filter(threshold="bonferroni").select(
        "variant_1", "variant_2", "caution", "clump", "is_lead"
    )
    assert hits.rows() == [("m5", "m90", None, 1, True), ("m5", "m91", None, 1, False)]
    means = stored(wh, "epistasis_class_means", "all").filter(pair=1, genotype_1="A/G", genotype_2="G/G")
    own = y[(dosages[5] == 1) & (dosages[90] == 2)]
    assert means.select("n_accessions", "mean_value", "se").row(0) == pytest.approx(
        (len(own), own.mean(), stats.sem(own))
    )


def test_a_phantom_is_cautioned_and_a_screened_fdr_is_called_a_bound(planted, monkeypatch):
    wh = planted[0]
    monkeypatch.setattr(epistasis, "SCREENED_FROM", 0)
    wh.run("epistasis", trait="phantom", pairs="between", keep=50, name="screened")
    pairs, summary = (
        stored(wh, "epistasis_pairs", "screened"),
        stored(wh, "epistasis_summary", "screened").row(0, named=True),
    )
    assert pairs.select("variant_1", "variant_2", "threshold", "caution").row(0) == (
        "m10",
        "m100",
        "bonferroni",
        "single loci",
    )
    assert summary["n_pairs"] == 3 * 40 * 40 > 5 * summary["n_refitted"]
    assert not summary["fdr_is_exact"]
    assert len(list((wh.path / "plots/epistasis").glob("phantom--screened.*.png"))) == 3
    assert pairs["p_value"].max() <= summary["complete_to_p"] == 50 / 4800
    assert pairs["fdr"][-1] == pytest.approx(min(pairs["p_value"][-1] * summary["n_tested"] / len(pairs), 1))


def test_a_variant_is_paired_with_a_region_also_when_it_is_a_covariate(planted):
    wh = planted[0]
    wh.run(
        "epistasis",
        trait="y",
        variant="m90",
        condition="m90",
        region="chr1:1-8,000",
        name="some",
        plots=False,
    )
    pairs = stored(wh, "epistasis_pairs", "some")
    assert sorted(pairs["variant_1"]) == [f"m{index}" for index in range(8)]
    assert pairs.select("variant_1", "variant_2", "neg_log10_p_2").row(0) == ("m5", "m90", None)
    np.testing.assert_allclose(pairs["fdr"], stats.false_discovery_control(pairs["p_value"]))


@pytest.mark.parametrize(
    ("analysis", "options", "message"),
    [
        ("epistasis", {"pairs": "named", "variant": "m1"}, "at least twice"),
        ("epistasis", {"pairs": "named", "variant": ["m1", "m2"], "min_class_size": 99}, "None of 1 pair"),
        ("partition", {"region": ["1", "1:1-5000"]}, "in an earlier part"),
        ("partition", {"variant": "m3", "condition": "m3"}, "m3 cannot be told from the covariates"),
    ],
)
def test_refusals(planted, analysis, options, message):
    with pytest.raises((DataError, UsageError), match=message):
        planted[0].run(analysis, trait="y", name="refused", **options)


def scaled_kinship(dosages):
    k = dense.kinship(dosages)
    return k / k.diagonal().mean()


def dense_reml(y, fixed, kernels):
    """Variances and the restricted log-likelihood, by a general optimizer on the error contrasts."""
    contrasts = np.linalg.svd(fixed)[0][:, fixed.shape[1] :]
    z, terms = contrasts.T @ y, np.array([contrasts.T @ k @ contrasts for k in (*kernels, np.eye(len(y)))])

    def deviance(variances):
        v = np.tensordot(variances, terms, 1)
        inverse = np.linalg.inv(v)
        slope = np.tensordot(terms, inverse - np.outer(inverse @ z, inverse @ z))
        return np.linalg.slogdet(v)[1] + z @ inverse @ z, slope

    bounds = [(0, None)] * len(kernels) + [(0.01, None)]
    found = optimize.minimize(deviance, np.full(len(terms), 0.3), jac=True, bounds=bounds, tol=1e-12)
    return found.x, -found.fun / 2


def test_parts_match_a_dense_model(planted):
    wh, dosages, traits = planted
    wh.run(
        "partition",
        trait="split",
        covariate="size",
        variant="m70",
        region=["a=1:1-20000", "a=1:20001-40000"],
        name="hits",
    )
    parts, summary = (
        stored(wh, "partition_components", "hits").sort("position"),
        stored(wh, "partition_summary", "hits"),
    )
    assert parts.select("part", "n_snps").rows() == [("m70", 1), ("a", 40), ("rest", 79), ("residual", None)]
    kernels = [scaled_kinship(own) for own in (dosages[[70]], dosages[:40], np.delete(dosages, 70, 0)[40:])]
    y, fixed = traits["split"], dense.with_intercept(N, [traits["size"]])
    variances, best = dense_reml(y, fixed, kernels)
    np.testing.assert_allclose(parts["variance"], variances, atol=1e-4)
    np.testing.assert_allclose(parts["share"], variances / variances.sum(), atol=1e-4)
    np.testing.assert_allclose(parts["genetic_share"][:3], variances[:3] / variances[:3].sum(), atol=1e-4)
    lrt = 2 * (best - dense_reml(y, fixed, kernels[1:])[1])
    assert (parts["lrt"][0], parts["p_value"][0]) == pytest.approx(
        (lrt, stats.chi2.sf(lrt, 1) / 2), rel=1e-3, abs=0
    )
    assert summary["lrt"][0] == pytest.approx(
        2 * (best - dense_reml(y, fixed, [scaled_kinship(dosages)])[1]), abs=1e-3
    )
    assert parts["p_value"][1] < 1e-10 < 0.01 < parts["p_value"][2]
    assert (wh.path / "plots/partition/split--hits.shares.png").exists()


def test_chromosomes_match_gaston(planted, tmp_path):
    wh, dosages, traits = planted
    wh.run("partition", trait="y", covariate="size", name="chromosomes", plots=False)
    parts = stored(wh, "partition_components", "chromosomes").sort("position")
    kernels = [scaled_kinship(dosages[chrom == CHROMS]) for chrom in (1, 2, 3)]
    np.vstack([traits["y"], traits["size"], *kernels]).tofile(tmp_path / "all.bin")
    code = f"""a <- matrix(readBin(commandArgs(TRUE)[1], 'double', 1e6), {N})
        k <- lapply(0:2, function(i) a[, 2 + i * {N} + 1:{N}])
        fit <- lmm.aireml(a[, 1], cbind(1, a[, 2]), k, eps = 1e-7, verbose = FALSE, get.P = TRUE)
        w <- cbind(sapply(k, function(m) m %*% fit$Py), fit$Py)
        cat(fit$tau, fit$sigma2, solve(t(w) %*% fit$P %*% w / 2))"""
    theirs = np.array(r_script("gaston", code.replace("\n", ";"), tmp_path / "all.bin").split(), float)
    variances, covariance = theirs[:4], theirs[4:].reshape(4, 4)
    assert parts["part"].to_list() == ["1", "2", "3", "residual"]
    np.testing.assert_allclose(parts["variance"], variances, rtol=1e-3)
    np.testing.assert_allclose(parts["se"], np.sqrt(covariance.diagonal()), rtol=1e-3)
    slopes = optimize.approx_fprime(variances, lambda v: v / v.sum())
    np.testing.assert_allclose(
        parts["share_se"], np.sqrt((slopes @ covariance @ slopes.T).diagonal()), rtol=1e-3
    )


def test_a_variant_takes_in_its_tags_and_a_set_is_a_part(planted):
    wh = planted[0]
    wh.run("prune", name="pruned", plots=False)
    wh.run("partition", trait="y", variant="m90", ld_r2=0.5, snp_set="pruned", name="sets", plots=False)
    others = wh.sql("from snp_sets").filter(~pl.col("variant").is_in(["m90", "m91"]))
    parts = stored(wh, "partition_components", "sets").sort("position")
    assert parts.select("part", "n_snps").rows()[:2] == [("m90", 2), ("pruned", len(others))]


@pytest.mark.parametrize(("seed", "h2"), list(itertools.product(range(2), (0, 0.5))))
def test_reml_finds_the_optimum_also_at_zero(seed, h2):
    rng = np.random.default_rng(seed)
    dosages = dense.structured_panel(rng, 60, 41)
    kernels = [scaled_kinship(own) for own in (dosages[:1], dosages[1:21], dosages[21:])]
    y, fixed = dense.polygenic_trait(rng, dosages[:21], h2), np.ones((1, 60))
    fit = fit_model(kernel_model(y, fixed, kernels, np.ones(60)))
    np.testing.assert_allclose(fit.parameters.values, dense_reml(y, fixed.T, kernels)[0], atol=1e-3)
