"""Two-stage and spatial BLUEs and BLUPs, against lme4 with a dense model, and against planted truths."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

from tests.analytics.programmes import design_of
from tests.analytics.trials.test_blue import ACROSS, computed, notes_of, trial
from tests.support import r_script, real
from warehouse.analytics.shared.trials.blue_model import with_fixed_accession
from warehouse.analytics.shared.values import read_blues
from warehouse.analytics.trials.blue import analysis as blue
from warehouse.analytics.trials.blup import analysis as blup
from warehouse.errors import DataError
from warehouse.stats.mixed.dense_reml import Means

# Stage one by lme4. It cannot hold residual variances at known values, so stage two is a dense model.
STAGES = """
suppressMessages(library(lme4)); arguments <- commandArgs(TRUE)
plots <- read.csv(arguments[1], stringsAsFactors = TRUE)
control <- lmerControl(optimizer = "bobyqa", optCtrl = list(rhoend = 1e-9))
means <- do.call(rbind, lapply(split(plots, plots$site), function(own) {
  fit <- suppressMessages(lmer(yield ~ 0 + gen + (1|rep) + (1|rep:block), own, control = control))
  w <- diag(solve(as.matrix(vcov(fit))))
  data.frame(site = own$site[1], gen = factor(levels(own$gen)), y = fixef(fit), w)
}))
genes <- model.matrix(~ 0 + gen, means); sites <- model.matrix(~ site, means, list(site = "contr.sum"))
parts <- function(x, v) {
  inverse <- solve(v); gram <- crossprod(x, inverse %*% x)
  p <- inverse - inverse %*% x %*% solve(gram, crossprod(x, inverse))
  logs <- determinant(v)$modulus + determinant(gram)$modulus
  list(p = p, b = solve(gram, crossprod(x, inverse %*% means$y)), se = sqrt(diag(solve(gram))),
       criterion = c(logs + means$y %*% p %*% means$y))
}
fixed <- function(v) parts(cbind(genes, sites[, -1]), diag(v + 1 / means$w))
random <- function(v) parts(sites, v[1] * tcrossprod(genes) + diag(v[2] + 1 / means$w))
blue <- fixed(optimize(function(v) fixed(v)$criterion, c(0, 5), tol = 1e-9)$minimum)
v <- exp(optim(c(-2, -2), function(v) random(exp(v))$criterion, control = list(reltol = 1e-14))$par)
p <- random(v)$p; own <- seq_len(ncol(genes))
write.csv(data.frame(blue = blue$b[own], se = blue$se[own], blup = v[1] * crossprod(genes, p %*% means$y),
                     pev = v[1] - v[1]^2 * diag(crossprod(genes, p %*% genes))), arguments[2])
"""


def test_both_stages_match_lme4_and_a_dense_model_on_the_damesa_trials(wh, tmp_path):
    path = real("trials-agridat/damesa.maize.csv")
    (tmp_path / "stages.R").write_text(STAGES)
    r_script("lme4", f"source('{tmp_path}/stages.R')", path, tmp_path / "out.csv")
    theirs = pl.read_csv(tmp_path / "out.csv")
    wh.load(path)
    rest = " + trial + (1|accession:trial) + (1|trial:rep) + (1|trial:rep:block)"
    blues = wh.run("blue", two_stage=True, formula="y ~ accession" + rest, plots=False).filter(ACROSS)
    blups = wh.run("blup", plots=False, two_stage=True, formula="y ~ (1|accession)" + rest)
    for ours, value, error in ((blues, "blue", "se"), (blups, "blup", "pev")):
        assert_allclose(ours[value], theirs[value], rtol=0, atol=1e-4 * np.ptp(theirs[value].to_numpy()))
        assert_allclose(ours[error], theirs[error], rtol=1e-3)
    assert blups["n_plots"].to_list() == [12] * 22
    assert wh.sql("select formula from blup_summary").item() == (
        "y ~ trial + (1|accession) + (1|accession:trial)"
    )


def squared_error(analysis, trials, **options):
    """Of the differences between accessions, whose true values are their numbers."""
    tables = computed(trials, analysis, **options).tables
    found = tables["blues"].filter(ACROSS)["blue"] if analysis is blue else tables["blups"]["blup"]
    return np.var(found.to_numpy() - np.arange(len(found)))


def error_of_the_design(analysis, trials):
    """With one error variance and no trend."""
    formula = design_of(pl.concat(trials))
    return squared_error(
        analysis, trials, formula=str(with_fixed_accession(formula) if analysis is blue else formula)
    )


@pytest.mark.parametrize("analysis", [blue, blup])
@pytest.mark.parametrize("seed", range(3))
def test_weights_beat_one_variance_when_trials_differ_in_noise(analysis, seed):
    trials = [trial(f"T{n}", range(40), 3, seed, noise) for n, noise in enumerate([1, 2, 8, 16])]
    # In theory the errors are 0.26 and 6.8; a chance interaction in the noisy trials takes back a little.
    limit = error_of_the_design(analysis, trials) / 4
    assert squared_error(analysis, trials, two_stage=True) < limit
    assert squared_error(analysis, trials) < limit


def test_an_unreplicated_trial_takes_the_pooled_variance():
    trials = [trial("T1", range(20), 3), trial("T2", range(20), 2, noise=3), trial("T3", range(21), 1)]
    result = computed(trials, two_stage=True)
    variances = result.tables["blue_variances"]
    own = dict(variances.filter(term="residual").select("environment", "variance").rows())
    pooled = (40 * own["T1"] + 20 * own["T2"]) / 60
    assert all(fact in notes_of(result, "pooled_error") for fact in ("(T3)", f"{pooled:.4g}"))
    # The accession of T3 alone has that plot's error, and a little from the trials' levels.
    single = pooled + variances.filter(term="accession:trial")["variance"].item()
    assert single < result.tables["blues"].filter(ACROSS)["se"][20] ** 2 < 1.1 * single
    with pytest.raises(DataError, match="No trial has an estimate of its error"):
        computed([trial("T1", range(9), 1), trial("T2", range(9), 1)], blup, two_stage=True)


def field(name, seed):
    """Two replicates of 48 accessions in 12 rows and 8 columns, with a saddle and a hill in the field."""
    generator = np.random.default_rng(seed)
    row, col = np.divmod(np.concatenate([generator.permutation(48), 48 + generator.permutation(48)]), 8)
    trend = (row - 5.5) * (col - 3.5) / 2 + 8 * np.exp(-((row - 3) ** 2 + (col - 5) ** 2) / 12)
    plots = trial(name, range(48), 2, seed, row=(row + 1).tolist(), col=(col + 1).tolist())
    return plots.with_columns(pl.col("y") + trend)


@pytest.mark.parametrize("analysis", [blue, blup])
@pytest.mark.parametrize("n_trials", [1, 2])
def test_a_field_trend_is_removed(analysis, n_trials):
    trials = [field(f"T{n}", n) for n in range(n_trials)]
    plain = error_of_the_design(analysis, trials)
    assert squared_error(analysis, trials, spatial=True) < plain / 3
    assert squared_error(analysis, trials) < plain / 2


def test_one_trial_has_its_blups_from_the_model_with_the_trend():
    tables = computed([field("T1", 0)], blup, spatial=True).tables
    assert tables["blup_summary"]["formula"].item().endswith("trend(row, col)")
    variances = dict(tables["variance_components"].select("term", "variance").rows())
    assert list(variances) == ["accession", "rep", "row", "col", "residual"]
    assert variances["accession"] == pytest.approx(np.var(range(48), ddof=1), rel=0.05)
    assert variances["residual"] == pytest.approx(1, abs=0.5)


@pytest.mark.parametrize("analysis", [blue, blup])
def test_a_trial_without_positions_keeps_its_own_model(analysis):
    plain = trial("T2", range(48))
    result = computed([field("T1", 0), plain], analysis, spatial=True)
    assert "(T2)" in notes_of(result, "no_field_trend")
    assert "y ~ accession + (1|trial:rep)" in notes_of(result, "stage_one_model")
    assert squared_error(analysis, [plain], spatial=True) == pytest.approx(squared_error(analysis, [plain]))


def with_errors(tables):
    return read_blues("y", "default", lambda wanted: tables[wanted.view]).filter(ACROSS)


def test_error_variances_are_those_of_differences_in_an_augmented_trial():
    """Three checks in each of eight blocks, whose errors the new lines of a block share."""
    numbers = np.hstack([np.tile(range(3), (8, 1)), np.arange(3, 67).reshape(8, 8)]).ravel()
    block = np.arange(88) // 11
    plots = trial("T1", numbers, 1, block=block.astype(str).tolist())
    tables = computed([plots.with_columns(pl.col("y") + 50 * block)]).tables
    blues, residual = with_errors(tables), tables["blue_variances"].filter(ACROSS, term="residual")
    # Blocks differ so much that they are as good as fixed, so least squares gives the covariance.
    x = np.hstack([np.eye(67)[numbers], np.eye(8)[block][:, 1:]])
    covariance = residual["variance"].item() * np.linalg.inv(x.T @ x)[:67, :67]
    half = (np.trace(covariance) - covariance.sum() / 67) / 66
    assert blues["error_variance"].mean() == pytest.approx(half, rel=1e-3)
    assert (1 / blues["weight"]).mean() < 0.9 * half


def test_means_with_a_field_trend_have_a_variance_of_differences():
    generator = np.random.default_rng(0)
    own, shared = generator.random(5), generator.normal(size=(5, 3))
    covariance = np.diag(own) + shared @ shared.T
    pairs = own + np.square(shared).sum(axis=1)
    pairs = pairs + pairs[:, None] - 2 * covariance
    assert Means(own, own, shared, own).mean_difference_variance == pytest.approx(pairs.sum() / 20)
    summary = computed([field("T1", 0)], spatial=True).tables["blue_summary"]
    # Two plots of variance 1 in each mean, and a little for the trend.
    assert summary["mean_difference_variance"].is_between(0.8, 1.8).all(ignore_nulls=False)


def test_blups_and_blues_agree_on_the_largest_group_of_trials():
    trials = [trial("A", range(5)), trial("B", range(5)), trial("C", range(5, 25))]
    for analysis in (blue, blup):
        assert any("trials (A, B)" in note.text for note in computed(trials, analysis).notes)
