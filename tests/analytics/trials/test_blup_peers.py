"""`blup` from the real files, against lme4 reading the same files for itself."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

from tests.analytics.panels import REAL_SETS
from tests.support import r_script, real, write

COLUMNS = {
    "maize": "accession = Variety_ID, trial = Experiment, year = year, rep = Replicate, block = block, "
    "row = Row, col = Column",
    "cassava": "accession = germplasmName, trial = studyName, year = studyYear, rep = replicate, "
    "block = blockNumber",
    "yam": "accession = Accession, trial = paste(Trial, LOC), year = Year, rep = REP, block = Block",
}
BY_BLOCK = "y ~ trial + (1|accession) + (1|accession:trial) + (1|trial:rep) + (1|trial:rep:block)"
# PEVs come from the inverse of the whole coefficient matrix, built from lme4's variances.
LME4 = """
raw <- read.csv(arguments[1]); raw <- raw[!is.na(raw[[arguments[2]]]), ]
plots <- as.data.frame(lapply(with(raw, list(%s)), factor)); plots$y <- raw[[arguments[2]]]
control <- lmerControl(optimizer = "bobyqa", optCtrl = list(rhoend = 1e-9), calc.derivs = FALSE)
fit <- suppressMessages(lmer(as.formula(arguments[3]), plots, control = control))
write.csv(as.data.frame(VarCorr(fit))[c("grp", "vcov")], file.path(arguments[4], "variances.csv"))
w <- cbind(getME(fit, "Z") %%*%% getME(fit, "Lambda"), getME(fit, "X")); q <- ncol(getME(fit, "Z"))
coefficients <- crossprod(w) + Diagonal(x = as.numeric(seq_len(ncol(w)) <= q))
term <- which(names(getME(fit, "cnms")) == "accession")
own <- (getME(fit, "Gp")[term] + 1):getME(fit, "Gp")[term + 1]
inverse <- as.matrix(solve(Cholesky(coefficients), Diagonal(ncol(w))[, own])[own, ])
blups <- ranef(fit, condVar = FALSE)$accession
pev <- diag(inverse) * VarCorr(fit)$accession[1]
predicted <- data.frame(accession = rownames(blups), blup = blups[, 1], pev)
write.csv(predicted, file.path(arguments[4], "blups.csv"))
cat(sprintf("%%.6f ", REMLcrit(fit)))
"""
CASES = [
    ("maize", BY_BLOCK + " + (1|trial:row) + (1|trial:col)"),
    ("yam", BY_BLOCK),
    ("cassava", BY_BLOCK),
    ("cassava", "y ~ year + (1|accession) + (1|accession:year) + (1|year:rep)"),
]


@pytest.fixture(scope="module")
def compared(real_set, tmp_path_factory):
    """For each case: our BLUPs, summary and variances, the folder of lme4's files, and its REML criterion."""
    cases, code = [], ""
    for name, formula in CASES:
        (warehouse, trait), output = real_set(name), tmp_path_factory.mktemp("lme4")
        ours = warehouse.run("blup", plots=False, trait=trait, formula=formula, name="lme4")
        summary = warehouse.sql("from blup_summary where name = 'lme4'").row(0, named=True)
        components = warehouse.sql("select term, variance from variance_components where name = 'lme4'")
        cases.append((ours, summary, components, output))
        folder, _, plots, _ = REAL_SETS[name]
        code += f"arguments <- c('{real(folder) / plots}', '{trait}', '{summary['formula']}', '{output}')"
        code += LME4 % COLUMNS[name]
    criteria = r_script("lme4", f"source('{write(output / 'fits.R', code)}')").split()
    return [(*case, criterion) for case, criterion in zip(cases, criteria, strict=True)]


@pytest.mark.parametrize("case", range(len(CASES)), ids=[f"{c[0]}-{n}" for n, c in enumerate(CASES)])
def test_variances_blups_and_pevs_match_lme4(compared, case):
    ours, summary, components, output, criterion = compared[case]
    assert summary["reml_criterion"] == pytest.approx(float(criterion), abs=1e-3)
    variances = {term.lower(): v for _, term, v in pl.read_csv(output / "variances.csv").rows()}
    # lme4 stops just short of a variance at zero.
    assert dict(components.rows()) == pytest.approx(variances, rel=1e-3, abs=1e-9 * variances["residual"])
    theirs = pl.read_csv(output / "blups.csv", schema_overrides={"accession": pl.String}).sort("accession")
    assert ours["accession"].equals(theirs["accession"])
    for column in ("blup", "pev"):
        assert_allclose(ours[column], theirs[column], rtol=0, atol=1e-4 * np.ptp(theirs[column].to_numpy()))


def test_alpha_lattice_has_its_published_heritability(wh):
    wh.load(real("trials-agridat/john.alpha.csv"))
    wh.run("blup", plots=False, formula="y ~ rep + (1|accession) + (1|rep:block)")
    genetic = wh.sql("select variance from variance_components where term = 'accession'").item()
    assert genetic == pytest.approx(0.142902, rel=1e-4)
    assert wh.sql("select h2_cullis from blup_summary").item() == pytest.approx(0.809, abs=5e-4)


def test_sixteen_thousand_accessions_in_three_hundred_trials(wh):
    wh.load(real("cassava-iita-history/trials.csv.gz"), copies="separate")  # lme4 was given every plot.
    blups = wh.run(
        "blup",
        plots=False,
        trait="DM",
        formula="y ~ (1|trial) + (1|accession) + (1|accession:trial) + (1|trial:rep)",
    )
    assert len(blups) == 15_936
    # lme4 on the same file.
    expected = {"trial": 18.32427, "accession": 9.290924, "accession:trial": 5.082243, "trial:rep": 0.692193}
    variances = dict(wh.sql("select term, variance from variance_components").rows())
    assert variances == pytest.approx(expected | {"residual": 9.059595}, rel=1e-3)
    assert wh.sql("select reml_criterion from blup_summary").item() == pytest.approx(297692.386, abs=0.01)


def test_disconnected_yam_trials_are_flagged(real_set):
    warehouse, trait = real_set("yam")
    warehouse.run("blup", plots=False, trait=trait)
    assert all(fact in warehouse.notes.of("weakly_connected_trials") for fact in ("no accession", "TFE"))
