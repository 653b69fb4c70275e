"""`anova` against R, published figures and closed forms."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

from tests.support import r_script, real
from warehouse.errors import DataError, UsageError

# Type II sums of squares are differences between nested lm fits. Where the variance of blocks is zero we
# leave them out, which gives the test of lmerTest's Satterthwaite method.
R = """
suppressMessages(library(lmerTest))
arguments <- commandArgs(TRUE); d <- read.csv(arguments[1]); d$y <- d$yield
for (v in c("trial", "location", "accession", "rep", "block")) d[[v]] <- factor(d[[v]])
save <- function(x, name) write.csv(x, file.path(arguments[2], name), na = "")
R <- "trial:rep"; B <- "trial:rep:block"; G <- "accession"; I <- "accession:trial"
fit <- function(terms) lm(terms(reformulate(terms, "y"), keep.order = TRUE), d)
save(anova(fit(c("trial", R, B, G, I))), "I")
save(anova(fit(c("location", "trial", R, B, G, "accession:location", I))), "locations")
gain <- function(term, others) anova(fit(others), fit(c(others, term)))[2, c("Df", "Sum of Sq")]
save(rbind(gain("trial", G), gain(R, I), gain(B, c(I, R)), gain(G, B), gain(I, c(G, B))), "II")
exact <- lmerControl(optimizer = "bobyqa", optCtrl = list(rhoend = 1e-9))
m <- lmer(y ~ trial + (1|accession) + (1|accession:trial) + (1|trial:rep) + (1|trial:rep:block), d,
  control = exact)
save(as.data.frame(ranova(m))[-1, ], "ranova")
save(t(sapply(split(d, d$trial), function(own) {
  m <- lmer(y ~ accession + rep + (1|rep:block), droplevels(own), control = exact)
  k <- length(unique(own$accession)); v <- as.matrix(vcov(m))[1:k, 1:k]; v[1, ] <- v[, 1] <- 0
  test <- anova(m, ddf = if (isSingular(m)) "Satterthwaite" else "Kenward-Roger")["accession", ]
  c(f = test[["F value"]], error_df = test$DenDF, cv = 100 * sigma(m) / mean(own$y),
    sed = sqrt(mean((outer(diag(v), diag(v), "+") - 2 * v)[upper.tri(v)])))
})), "trials")
"""


@pytest.fixture(scope="module")
def maize(new_warehouse, tmp_path_factory):
    """Damesa's lattices less some plots and whole cells, and a function that reads R's tables of them."""
    folder = tmp_path_factory.mktemp("maize")
    plots = pl.read_csv(real("trials-agridat/damesa.maize.csv")).drop("row", "col")
    plots = plots.rename({"site": "trial", "gen": "accession"}).with_row_index()
    is_lost = pl.col("accession").is_in(plots["accession"][:3].to_list()) & (pl.col("trial") == "S2")
    plots = plots.filter(~is_lost, pl.col("index") % 17 > 0).drop("index")
    plots = plots.with_columns(location=pl.col("trial").replace({"S2": "S1", "S4": "S3"}))
    plots.write_csv(folder / "plots.csv")
    (folder / "peer.R").write_text(R)
    r_script("pbkrtest", f"source('{folder}/peer.R')", folder / "plots.csv", folder)
    warehouse = new_warehouse()
    warehouse.load(folder / "plots.csv")
    return warehouse, lambda name: pl.read_csv(folder / name)


def run(warehouse, **options):
    return warehouse.run("anova", plots=False, **options).sort("position")


def test_sequential_table_matches_r(maize):
    warehouse, peer = maize
    ours, theirs = run(warehouse, sequential=True), peer("I")
    assert ours["df"].to_list() == theirs["Df"].to_list()
    assert ours["df"][4] == 3 * 21 - 3
    assert_allclose(ours["sum_of_squares"], theirs["Sum Sq"], rtol=1e-9)
    assert_allclose(ours["f"][1:], theirs["F value"][1:], rtol=1e-9)
    assert_allclose(ours["p_value"][1:], theirs["Pr(>F)"][1:], rtol=1e-7)
    assert ours.select("denominator", "denominator_df").row(0) == ("trial:rep", 8)
    assert ours["f"][0] == pytest.approx(theirs["Mean Sq"][0] / theirs["Mean Sq"][1])


def test_locations_are_tested_against_their_trials(maize):
    warehouse, peer = maize
    ours = run(warehouse, sequential=True, environment_by="location", random_environments=True)
    assert_allclose(ours.select("df", "sum_of_squares"), peer("locations").select("Df", "Sum Sq"), rtol=1e-9)
    assert dict(ours.filter(pl.col("denominator") != "residual").select("term", "denominator").rows()) == {
        "location": "trial",
        "trial": "trial:rep",
        "accession": "accession:location",
        "accession:location": "accession:trial",
    }


def test_type_two_table_matches_r(maize):
    warehouse, peer = maize
    ours = run(warehouse).select("df", "sum_of_squares")[:-1]
    assert_allclose(ours, peer("II").select("Df", "Sum of Sq"), rtol=1e-9)


def test_likelihood_ratios_match_ranova(maize):
    warehouse, peer = maize
    run(warehouse)
    ours = warehouse.sql("from anova_variances where term != 'residual'")
    assert [f"(1 | {term})" for term in ours["term"]] == peer("ranova")[""].to_list()
    assert_allclose(ours.select("lrt", "p_value"), peer("ranova").select("LRT", "Pr(>Chisq)"), rtol=1e-4)
    assert_allclose(ours["p_boundary"], ours["p_value"] / 2)


def test_each_trial_matches_lmertest(maize):
    warehouse, peer = maize
    run(warehouse)
    ours, theirs = warehouse.sql("from anova_trials order by trial"), peer("trials")
    columns = ["f", "error_df", "cv", "sed"]
    assert_allclose(ours.select(columns), theirs.select(columns), rtol=1e-4)


def test_alpha_lattice_has_its_published_figures(wh):
    wh.load(real("trials-agridat/john.alpha.csv"))
    wh.run("anova")
    row = wh.sql("from anova_trials").row(0, named=True)
    assert row["genetic_variance"] == pytest.approx(0.142902, rel=1e-4)
    assert row["sed"] ** 2 == pytest.approx(0.07010875, rel=1e-4)
    assert (row["cv"] * row["mean"] / 100) ** 2 == pytest.approx(0.08523, rel=1e-4)
    assert [row["h2_piepho"], row["h2_cullis"]] == pytest.approx([0.803, 0.809], abs=5e-4)
    assert {path.name for path in wh.path.glob("plots/anova/*")} == {
        "yield.trials.png",
        "yield.variances.png",
    }


def field(values, trials="ABC", prefix="G"):
    """Plots from a (trials, replicates, accessions) array."""
    trial, rep, entry = np.indices(values.shape).reshape(3, -1)
    columns = {
        "trial": [trials[t] for t in trial],
        "rep": rep + 1,
        "accession": [f"{prefix}{e}" for e in entry],
    }
    return pl.DataFrame(columns | {"y": values.ravel()})


def load(warehouse, tmp_path, *fields):
    pl.concat(fields).write_csv(tmp_path / "plots.csv")
    warehouse.load(tmp_path / "plots.csv")


def balanced(seed):
    rng = np.random.default_rng(seed)
    return 50 + sum(rng.normal(size=shape) for shape in [(3, 4, 10), (3, 1, 10), (3, 4, 1), 10, 10])


def test_balanced_blocks_give_the_textbook_figures(wh, tmp_path):
    y = balanced(1)
    load(wh, tmp_path, field(y))
    squares = dict(run(wh, alpha=0.01).select("term", "mean_square").rows())
    summary = wh.sql("from anova_summary").row(0, named=True)
    assert summary["h2_standard"] == pytest.approx(
        1 - squares["accession:trial"] / squares["accession"], 1e-5
    )
    assert summary["h2_cullis"] == pytest.approx(summary["h2_standard"])
    replicates = (squares["trial:rep"] - squares["residual"]) / 10
    holland = (squares["accession"] - squares["accession:trial"]) / (squares["accession"] + replicates)
    assert summary["h2_holland"] == pytest.approx(holland, 1e-5)

    error = np.square(y[0] - y[0].mean(0) - y[0].mean(1)[:, None] + y[0].mean()).sum() / 27
    f = 4 * y[0].mean(0).var(ddof=1) / error
    expected = {
        "f": f,
        "error_df": 27,
        "lsd": 2.770683 * np.sqrt(2 * error / 4),  # qt(0.995, 27)
        "cv": 100 * np.sqrt(error) / y[0].mean(),
    } | dict.fromkeys(["h2_standard", "h2_piepho", "h2_cullis"], 1 - 1 / f)
    assert wh.sql("from anova_trials where trial = 'A'").select(*expected).row(
        0, named=True
    ) == pytest.approx(expected, rel=1e-5)


def test_a_zero_variance_is_a_result(wh, tmp_path):
    y = balanced(2)
    load(wh, tmp_path, field(y - y.mean(axis=1, keepdims=True)))
    assert run(wh).filter(term="accession").select("f", "p_value").row(0) == (0, 1)
    tested = wh.sql(
        "select variance, lrt, p_value, p_boundary, note from anova_variances where term = 'accession'"
    )
    assert tested.row(0) == (0, 0, 1, 1, "The variance is zero.")
    trials = wh.sql("select distinct h2_standard, h2_piepho, h2_cullis, cv, note from anova_trials").rows()
    assert trials == [
        (0, 0, 0, None, "The genetic variance is zero. Some values are negative, so there is no CV.")
    ]


def test_a_trial_that_cannot_be_rated_has_its_reason(wh, tmp_path):
    y = balanced(3)
    other = balanced(4)  # with the same values, the load would take them for copies of the first trial
    odd = [field(other[:1, :1], "D"), field(y[:1] * 0 + 5, "E"), field(other[1:2, :, :1], "F")]
    load(wh, tmp_path, field(y), *odd)
    wh.run("anova")
    rows = wh.sql("select note from anova_trials where h2_cullis is null and mean > 0 order by trial")
    for note, reason in zip(rows["note"], ["two plots", "is constant", "one accession"], strict=True):
        assert reason in note
    assert "D, E, F" in wh.notes.of("trials_not_rated")


def test_trials_without_shared_accessions_cannot_be_compared(wh, tmp_path):
    load(wh, tmp_path, field(balanced(4)[:1], "A"), field(balanced(5)[:1], "B", "H"))
    rows = run(wh)
    assert dict(rows.select("term", "df").rows()) == {
        "trial": 0,
        "trial:rep": 6,
        "accession": 18,
        "residual": 54,
    }
    assert rows.select("f", "problem").row(0) == (None, "It cannot be told from the other terms.")


def test_unreplicated_trials_take_the_interaction_as_error(wh, tmp_path):
    load(wh, tmp_path, field(balanced(6)[:, :1]))
    assert dict(run(wh).select("term", "df").rows()) == {"trial": 2, "accession": 9, "residual": 18}
    assert wh.sql("select count(h2_cullis) from anova_trials").item() == 0


def test_a_formula_overrides_the_models(wh, tmp_path):
    load(wh, tmp_path, field(balanced(7)))
    rows = run(wh, formula="y ~ accession + (1|trial)", likelihood_ratios=False)
    assert dict(rows.select("term", "df").rows()) == {"trial": 2, "accession": 9, "residual": 108}
    assert wh.sql("select h2_cullis from anova_summary").item() is None
    assert wh.sql("select count(lrt) from anova_variances where variance > 0").item() == 0
    assert wh.sql("select distinct formula, round(error_df, 6) from anova_trials").rows() == [
        ("y ~ (1|accession)", 30)
    ]
    with pytest.raises(UsageError, match="needs either"):
        run(wh, formula="y ~ trial")
    with pytest.raises(DataError, match="trial cannot be told from the fixed effects"):
        run(wh, formula="y ~ trial + (1|accession) + (1|trial)")


def test_a_large_augmented_trial_is_tested_within_blocks(wh, tmp_path):
    plots = pl.read_csv(real("trials-agridat/belamkar.augmented.csv"), null_values="NA")
    plots.filter(loc="McCook").write_csv(tmp_path / "plots.csv")
    wh.load(tmp_path / "plots.csv")
    expected = run(wh, likelihood_ratios=False).filter(term="accession").select("f", "denominator_df").row(0)
    *test, note = wh.sql("select f, error_df, note from anova_trials").row(0)
    assert test == pytest.approx(expected)
    assert "blocks" in note and "fixed" in note
