"""REML against lme4 and published results."""

import json

import numpy as np
import polars as pl
import pytest

from tests.support import r_script, real
from warehouse.stats.mixed.reml import Fixed, fit_reml

# A row without a level (code -1) gets a zero in that term's column of Z. Writes the criterion, the
# variances and each term's BLUPs, a line each.
LME4 = """
for (file in commandArgs(TRUE)) { d <- read.csv(file)
fixed <- grep("^[fx]", names(d), value = TRUE); random <- grep("^r", names(d), value = TRUE)
for (f in grep("^f", fixed, value = TRUE)) d[[f]] <- factor(d[[f]])
for (r in random) { d[[paste0("has", r)]] <- as.numeric(d[[r]] >= 0); d[[r]] <- factor(pmax(d[[r]], 0)) }
terms <- c("1", fixed, sprintf("(0 + has%s | %s)", random, random))
control <- lmerControl(optimizer = "bobyqa", optCtrl = list(rhoend = 1e-9), calc.derivs = FALSE)
m <- suppressMessages(lmer(reformulate(terms, "y"), d, control = control))
variances <- c(sapply(random, function(r) VarCorr(m)[[r]][1]), sigma(m)^2)
blups <- lapply(ranef(m, condVar = FALSE)[random], function(b) b[, 1])
numbers <- function(v) paste(sprintf("%.15g", v), collapse = ",")
writeLines(sapply(c(list(REMLcrit(m), variances), blups), numbers), paste0(file, ".fit")) }
""".strip().replace("\n", "; ")


def levels(table, *columns):
    rank = pl.concat_str(columns, separator="|").rank("dense").cast(pl.Int64)
    return table.select(rank.fill_null(0) - 1).to_series().to_numpy()


def measured(name, trait):
    table = pl.read_csv(real(name), infer_schema=False, null_values="NA").drop_nulls(trait)
    return table, table[trait].cast(float).to_numpy()


def intercept(y):
    return Fixed(np.zeros(len(y), dtype=np.int64))


@pytest.fixture(scope="module")
def compared(tmp_path_factory):
    """For each design: its values, fixed and random terms, and the lines that lme4 wrote."""
    folder = tmp_path_factory.mktemp("lme4")
    designs = {make.__name__: make() for make in (row_column, augmented, collinear)}
    for name, (y, fixed, random) in designs.items():
        columns = {"y": y} | {f"r{k}": codes for k, codes in enumerate(random)}
        for k, term in enumerate(fixed):
            columns |= {f"f{k}": term.codes} if term.values is None else {f"x{k}": term.values}
        pl.DataFrame(columns).write_csv(folder / name)
    r_script("lme4", LME4, *(folder / name for name in designs))
    return {name: (*own, (folder / f"{name}.fit").read_text().splitlines()) for name, own in designs.items()}


def assert_matches_lme4(y, fixed, random, lines):
    criterion, variances, *blups = (np.array(json.loads(f"[{line}]")) for line in lines)

    fit = fit_reml(y, [intercept(y), *fixed], random)
    assert fit.criterion == pytest.approx(criterion[0], abs=1e-4)
    # lme4 stops near a boundary, not on it.
    np.testing.assert_allclose(fit.variances, variances, rtol=1e-3, atol=1e-9 * variances[-1])
    for ours, theirs, variance in zip(fit.effects, blups, fit.variances, strict=False):
        if variance:
            np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-4 * theirs.std())
    return fit


def test_alpha_lattice_matches_published_results():
    table, y = measured("trials-agridat/john.alpha.csv", "yield")
    rep, block, variety = levels(table, "rep"), levels(table, "rep", "block"), levels(table, "gen")
    # agridat's help page for john.alpha, whose figures come from ASReml; to the digits where it converged.
    fit = fit_reml(y, [intercept(y), Fixed(rep), Fixed(variety)], [block])
    np.testing.assert_allclose(fit.variances, [0.06194, 0.08523], atol=5e-6)
    fit = fit_reml(y, [intercept(y), Fixed(rep)], [variety, block])
    assert fit.variances[0] == pytest.approx(0.142902, rel=1e-4)
    assert fit.mean_difference_pev[0] == pytest.approx(0.05455038, rel=1e-4)
    assert 1 - fit.mean_difference_pev[0] / (2 * fit.variances[0]) == pytest.approx(0.809, abs=5e-4)


def test_cassava_history_matches_recorded_lme4_fit():
    table, y = measured("cassava-iita-history/trials.csv.gz", "DM")
    trial, accession = "studyName", "germplasmName"
    terms = [[trial], [accession], [accession, trial], [trial, "replicate"]]
    fit = fit_reml(y, [intercept(y)], [levels(table, *term) for term in terms])
    # lmer(DM ~ (1|trial) + (1|accession) + (1|accession:trial) + (1|trial:rep))
    np.testing.assert_allclose(fit.variances, [18.32427, 9.290924, 5.082243, 0.692193, 9.059595], rtol=1e-3)
    assert fit.criterion == pytest.approx(297692.386, abs=1e-3)


def row_column():
    table, y = measured("trials-agridat/damesa.maize.csv", "yield")
    terms = [["gen"], ["gen", "site"], ["site", "rep"], ["site", "rep", "block"], ["site", "col"]]
    return y, [Fixed(levels(table, "site"))], [levels(table, *term) for term in terms]


def augmented():
    table, y = measured("trials-agridat/belamkar.augmented.csv", "yield")
    terms = [["loc"], ["gen"], ["gen", "loc"], ["loc", "rep", "iblock"]]
    return y, [], [levels(table, *term) for term in terms]


def collinear():
    rng = np.random.default_rng(3)
    trial, accession, row, rep = rng.integers([9, 60, 8, 2], size=(500, 4)).T
    row = np.where(trial < 5, trial * 8 + row, -1)
    rep = trial * 2 + rep
    noise = rng.normal(size=500)
    noise -= (np.bincount(rep, noise) / np.bincount(rep))[rep]  # puts the replicates' variance at zero
    y = trial + rng.normal(size=60)[accession] + np.append(rng.normal(size=40), 0)[row] + noise
    zeros = np.zeros(500, dtype=np.int64)
    # The trials span the rainfall, so the criterion depends on which of their columns are dropped.
    rainfall, sown = rng.normal(900, 200, size=9)[trial], rng.normal(2019, 3, size=500)
    fixed = [Fixed(zeros, rainfall), Fixed(trial // 3), Fixed(trial), Fixed(zeros, sown)]
    return y, fixed, [accession, row, rep]


@pytest.mark.parametrize("design", ["row_column", "augmented"])
def test_real_trials_match_lme4(compared, design):
    assert_matches_lme4(*compared[design])


def test_collinear_terms_and_missing_levels_match_lme4(compared):
    fit = assert_matches_lme4(*compared["collinear"])
    assert fit.variances[2] == 0
