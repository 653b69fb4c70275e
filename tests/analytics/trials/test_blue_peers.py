"""`blue` on the real trials of agridat, against emmeans on lme4 reading the same files for itself."""

import functools

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

from tests.support import r_script, real, write

FILES = {  # each with its trait, and R's way to the design
    "john.alpha": ("yield", "trial = 1, rep = rep, block = block, row = row, col = col"),
    "federer.diagcheck": ("yield", "trial = 1, row = row, col = col"),
    "kling.augmented": ("tsw", "trial = 1, block = block, row = row, col = col"),
    "gilmour.serpentine": ("yield", "trial = 1, rep = rep, row = row, col = col"),
    "stroup.nin": ("yield", "trial = 1, rep = rep, row = row, col = col"),
    "damesa.maize": ("yield", "trial = site, rep = rep, block = block, row = row, col = col"),
    "belamkar.augmented": ("yield", "trial = loc, rep = rep, block = iblock, row = row, col = col"),
    "barrero.maize": ("yield", "trial = env, rep = rep, location = loc, year = year"),
}
ALPHA = "y ~ accession + rep + (1|rep:block)"
ONE_VARIANCE = {"residual": "units"}  # for trials in which the default finds a trend or unequal errors
BY_YEAR = {"environment_by": "year", **ONE_VARIANCE}
# The file, the options, the environment, and R's choice of its plots. lme4 takes minutes over all of the
# last two files; the benchmark compares the whole of barrero.maize.
CASES = [
    *((name, {}, None, "TRUE") for name in list(FILES)[:3]),
    *((name, ONE_VARIANCE, None, "TRUE") for name in list(FILES)[3:6]),
    ("john.alpha", {"formula": ALPHA}, None, "TRUE"),
    ("damesa.maize", {}, "S3", "site == 'S3'"),
    ("damesa.maize", {"formula": "y ~ accession*trial + (1|trial:rep:block)"}, None, "TRUE"),
    ("damesa.maize", {"formula": "y ~ accession + trial/rep + (1|accession:trial)"}, None, "TRUE"),
    ("belamkar.augmented", ONE_VARIANCE, "Lincoln", "loc == 'Lincoln'"),
    ("barrero.maize", BY_YEAR, "2010", "year == 2010"),
]
EMMEANS = """
suppressMessages(library(lme4)); emm_options(lmer.df = "asymptotic", rg.limit = 1e6)
control <- lmerControl(optimizer = "bobyqa", optCtrl = list(rhoend = 1e-7), calc.derivs = FALSE)
means <- function(plots, y, formula, path) {
  plots <- as.data.frame(lapply(plots, function(x) factor(rep_len(x, length(y))))); plots$y <- y
  plots <- droplevels(plots[!is.na(y), ])
  fit <- suppressMessages(lmer(as.formula(formula), plots, control = control))
  grid <- suppressMessages(emmeans(fit, "accession", data = plots)); v <- vcov(grid); n <- nrow(v)
  rows <- as.data.frame(summary(grid, infer = FALSE))[c("accession", "emmean", "SE")]
  rows$smith <- diag(solve(v)); rows$difference <- 2 * (sum(diag(v)) - sum(v) / n) / (n - 1)
  write.csv(rows, path, row.names = FALSE)
}
"""


def path_of(name):
    return real(f"trials-agridat/{name}.csv" + ".gz" * (name == "barrero.maize"))


@pytest.fixture(scope="module")
def loaded(new_warehouse):
    """A function that gives a file's warehouse. Of barrero.maize, it holds the last two years."""

    @functools.cache
    def get(name):
        wh, path = new_warehouse(), path_of(name)
        if name == "barrero.maize":
            plots = pl.read_csv(path, infer_schema=False).filter(pl.col("year").is_in(["2009", "2010"]))
            path = write(wh.path / "plots.csv", plots.write_csv())
        wh.load(path)
        return wh

    return get


@pytest.fixture(scope="module")
def compared(loaded, tmp_path_factory):
    """Each case's rows of ours beside those of emmeans, and its row of blue_summary."""
    folder, ours, code = tmp_path_factory.mktemp("emmeans"), [], EMMEANS
    for number, (name, options, environment, chosen) in enumerate(CASES):
        trait, design = FILES[name]
        own = pl.col("environment").eq_missing(environment)
        rows = loaded(name).run("blue", trait=trait, plots=False, **options).filter(own)
        summary = loaded(name).sql("from blue_summary").filter(own).row(0, named=True)
        ours.append((rows, summary))
        code += (
            f"with(subset(read.csv('{path_of(name)}'), {chosen}), means(list(accession = gen, {design}), "
            f"{trait}, '{summary['formula']}', '{folder}/{number}.csv'))\n"
        )
    (folder / "means.R").write_text(code)
    r_script("emmeans", f"source('{folder}/means.R')")
    theirs = (
        pl.read_csv(folder / f"{n}.csv", schema_overrides={"accession": pl.String}) for n in range(len(CASES))
    )
    return [
        (rows.join(other, "accession", "full"), summary)
        for (rows, summary), other in zip(ours, theirs, strict=True)
    ]


@pytest.mark.parametrize("case", range(len(CASES)), ids=[f"{c[0]}-{n}" for n, c in enumerate(CASES)])
def test_means_errors_and_weights_match_emmeans(compared, case):
    rows, summary = compared[case]
    assert not any(rows[column].null_count() for column in ("blue", "se", "emmean"))
    assert_allclose(rows["blue"], rows["emmean"], rtol=0, atol=1e-4 * np.ptp(rows["emmean"].to_numpy()))
    assert_allclose(rows["se"], rows["SE"], rtol=1e-3)
    assert summary["mean_difference_variance"] == pytest.approx(rows["difference"][0], rel=1e-3)
    if summary["n_trials"] == 1:
        assert_allclose(rows["weight"], rows["smith"], rtol=1e-3)


def test_default_models_follow_the_designs(compared):
    assert [summary["formula"].removeprefix("y ~ accession + ") for _, summary in compared[:3]] == [
        "(1|trial:rep) + (1|trial:rep:block)",
        "(1|trial:row) + (1|trial:col)",
        "(1|trial:block) + (1|trial:col)",  # each row is a block
    ]


def test_alpha_lattice_has_its_published_figures(wh):
    wh.load(path_of("john.alpha"))
    wh.run("blue", formula=ALPHA, plots=False)
    variances = dict(wh.sql("select term, variance from blue_variances where environment is null").rows())
    assert variances == pytest.approx({"rep:block": 0.06194, "residual": 0.08523}, abs=5e-6)
    difference = wh.sql("select mean_difference_variance from blue_summary where environment is null").item()
    assert difference == pytest.approx(0.07010875, rel=1e-4)
    # Piepho and Möhring's heritability, from the published genetic variance.
    assert 0.142902 / (0.142902 + difference / 2) == pytest.approx(0.803, abs=5e-4)


def test_all_eight_augmented_trials_have_the_figures_of_lme4(loaded):
    # lme4 with bobyqa, and emmeans, on the design's terms; they take half a minute.
    wh = loaded("belamkar.augmented")
    wh.run("blue", trait="yield", plots=False, **ONE_VARIANCE)
    variances = dict(wh.sql("select term, variance from blue_variances where environment is null").rows())
    expected = {"accession:trial": 42.1386, "trial:rep": 27.80384, "trial:rep:block": 7.906987}
    expected |= {"trial:row": 5.234577, "trial:col": 4.640143, "residual": 29.64272}
    assert variances == pytest.approx(expected, rel=1e-3)
    rows = wh.sql(
        "select blue, se from blues where environment is null "
        "and accession in ('Camelot', 'NE16542', 'NE16687') order by accession"
    )
    assert_allclose(rows, [[59.80351, 3.013894], [61.82127, 3.567616], [70.38276, 3.566552]], rtol=1e-5)
