"""Split plots and strip plots: each factor is tested against the error of the plots that it is applied to."""

import numpy as np
import polars as pl
import pytest

from tests.analytics.trials.test_blue import computed
from tests.support import real
from warehouse.analytics.shared.trials import model
from warehouse.analytics.shared.trials.formula import spell
from warehouse.analytics.shared.trials.plot_data import VALUE
from warehouse.analytics.shared.trials.split_plots import whole_plot_terms
from warehouse.analytics.trials.anova import analysis as anova
from warehouse.analytics.trials.anova.terms import anova_table, default_terms

OF_TREATMENT, OF_ACCESSION = "trial:rep:treatment", "trial:rep:accession"


def field(design, layout=("row", "col"), seed=0, trial="T1", n_reps=4, n_accessions=8):
    """Each replicate is 3 rows by 8 columns. Nothing has an effect, and whole plots have their own error."""
    rng, parts, shape = np.random.default_rng([seed, *trial.encode()]), [], (3, n_accessions)
    row, col = np.indices(shape)
    for rep in range(n_reps):
        treatment, accession = rng.permutation(3)[row], rng.permutation(n_accessions)[col]
        if design == "treatment":
            accession = rng.permuted(accession, axis=1)
        elif design == "accession":
            treatment = rng.permuted(treatment, axis=0)
        elif design == "factorial":
            treatment, accession = np.divmod(rng.permutation(row.size).reshape(shape), n_accessions)
        y = 20 + rng.normal() + rng.normal(size=shape)
        y += rng.normal(0, 1.5, 3)[row] * (design in ("treatment", "strips"))
        y += rng.normal(0, 1.5, n_accessions)[col] * (design in ("accession", "strips"))
        number = col * 3 + row if design == "accession" else row * n_accessions + col
        columns = {"treatment": treatment, "accession": accession, "plot": 100 * (rep + 1) + number}
        part = pl.DataFrame({name: values.ravel().astype(str) for name, values in columns.items()})
        parts.append(
            part.with_columns(rep=pl.lit(str(rep)), row=row.ravel() + 3 * rep, col=col.ravel(), y=y.ravel())
        )
    plots = pl.concat(parts).select("rep", "accession", "treatment", "y", *layout, trial=pl.lit(trial))
    return plots.with_columns(
        pl.lit(None, pl.String).alias(n) for n in model.DESIGN if n not in plots.columns
    )


def analysed(*trials, **options):
    return computed(trials, anova, ["treatment"], likelihood_ratios=False, **options).tables


def denominators(tables):
    return dict(tables["anova_terms"]["term", "denominator"].rows())


@pytest.mark.parametrize("layout", [("row", "col"), ("plot",)])
@pytest.mark.parametrize(
    ("design", "expected"),
    [
        ("treatment", [OF_TREATMENT]),
        ("accession", [OF_ACCESSION]),
        ("strips", [OF_TREATMENT, OF_ACCESSION]),
        ("factorial", []),
    ],
)
def test_the_layout_shows_the_whole_plots_though_some_plots_are_lost(design, expected, layout):
    plots = field(design, layout, n_reps=6).sample(fraction=0.93, shuffle=True, seed=1)
    assert [*map(spell, whole_plot_terms(plots, ["treatment"]))] == expected


def test_a_sorted_list_shows_no_layout():
    plots = field("treatment", ()).sort("rep", "accession", "treatment").with_columns(plot=pl.int_range(96))
    assert [*map(spell, whole_plot_terms(plots, ["treatment"]))] == [OF_TREATMENT, OF_ACCESSION]


@pytest.mark.parametrize(
    ("design", "layout", "trials"),
    [("treatment", (), "A"), ("accession", ("plot",), "A"), ("strips", ("row", "col"), "AB")],
)
def test_five_null_traits_in_a_hundred_are_significant(design, layout, trials):
    def plots_of(seed):
        return pl.concat(field(design, layout, seed, trial) for trial in trials).rename({"y": VALUE})

    terms = default_terms(plots_of(0), model.default_formula(plots_of(0), ["treatment"], []), ["treatment"])
    options = {"is_sequential": False, "random_environments": False}
    tests = pl.concat(anova_table(plots_of(seed), terms, [], **options) for seed in range(40))
    p = tests.filter(pl.col("term").is_in(["trial:treatment", "accession", "accession:trial"]))["p_value"]
    # Against the residual, a factor on whole plots is significant in most traits.
    assert len(p) >= 80 and (p < 0.05).mean() <= 0.125 and p.mean() == pytest.approx(0.5, abs=0.1)


def test_yates_oats_have_the_published_test_of_varieties(wh):
    wh.load(real("trials-asreml/yates-oats.csv"))
    terms = wh.run("anova", plots=False)
    row = terms.filter(term="accession").row(0, named=True)
    assert (row["denominator_df"], round(row["p_value"], 3)) == (10, 0.272)
    assert terms.filter(term="accession:trial:treatment")["sum_of_squares"].item() == pytest.approx(321.75)
    trial = wh.sql("from anova_trials").row(0, named=True)
    # Yates's standard error of a difference of varieties is 7.08.
    assert (round(trial["p_value"], 3), round(trial["sed"], 2)) == (0.272, 7.08)
    wh.run("blue", plots=False)
    assert wh.sql("select max(mean_difference_variance) from blue_summary").item() == pytest.approx(
        7.079**2, 1e-3
    )


def test_blocks_or_replicates_can_be_the_whole_plots():
    plots = field("treatment", ())
    as_blocks = plots.with_columns(block=pl.col("treatment") + "b")
    assert denominators(analysed(as_blocks))["trial:treatment"] == "trial:rep:block"
    as_replicates = plots.with_columns(rep=pl.col("rep") + pl.col("treatment"))
    assert denominators(analysed(as_replicates))["trial:treatment"] == "trial:rep"
    only_blocks = plots.with_columns(block="rep", rep=pl.lit(None, pl.String))
    assert denominators(analysed(only_blocks))["trial:treatment"] == "trial:block:treatment"


def test_a_treatment_on_unreplicated_whole_plots_is_not_tested():
    row = (
        analysed(field("treatment", n_reps=1))["anova_terms"]
        .filter(term="trial:treatment")
        .row(0, named=True)
    )
    assert row["p_value"] is None and row["problem"] and row["df"] == 2


def test_a_formula_is_tested_as_written():
    plots, formula = field("treatment"), "y ~ treatment + (1|accession) + (1|rep)"
    assert denominators(analysed(plots, formula=formula))["treatment"] == "residual"
    found = denominators(analysed(plots, formula=formula + " + (1|rep:treatment)"))
    assert (found["treatment"], found["accession"]) == ("rep:treatment", "residual")


@pytest.mark.parametrize("turned", [False, True])
def test_whole_plots_that_are_whole_rows_or_columns_keep_their_error(turned):
    plots = field("strips")
    if turned:
        plots = plots.with_columns(row=pl.col("row") % 3, col=pl.col("col") + 8 * pl.col("rep").cast(int))
    found = denominators(analysed(plots))
    assert (found["trial:treatment"], found["accession"]) == (OF_TREATMENT, OF_ACCESSION)
