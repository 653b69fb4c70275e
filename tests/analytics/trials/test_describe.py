import numpy as np
import polars as pl
import pytest

from tests.analytics.fields import as_csv, field
from tests.support import r_script, write
from warehouse.analytics.trials.describe.classes import histogram
from warehouse.errors import DataError, UsageError

R = """
d <- read.csv(commandArgs(TRUE)[1])
figures <- function(y) {
  n <- length(y); z <- (y - mean(y)) / sd(y)
  c(n, mean(y), sd(y), sd(y) / sqrt(n), 100 * sd(y) / mean(y), quantile(y), n / (n - 1) / (n - 2) * sum(z^3),
    (n * (n + 1) / (n - 1) * sum(z^4) - 3 * (n - 1)^2) / (n - 2) / (n - 3))
}
cat(figures(d$height), sapply(split(d$height, d$trial), figures), '\\n')
plain <- d[d$trial == 'plain', ]; plain <- plain[order(plain$plot), ]
fit <- lm(height ~ accession, plain); without <- lm(height ~ accession, plain[-8, ])
cat(predict(without, plain[8, ]), rstudent(fit)[8])
"""
COLOURS = """trial,plot,accession,colour,vigour
field,1,A,red,1
field,2,A,red,2
field,3,A,white,2
field,4,B,white,10
field,5,B,black,10
other,6,C,red,2
"""


def shifted(plots, plot, shift):
    return plots.with_columns(pl.col("") + shift * (pl.int_range(pl.len()) == plot - 1))


def rows(wh, query):
    return pl.DataFrame(wh.sql(query)).rows()


@pytest.fixture(scope="module")
def described(new_warehouse):
    wh = new_warehouse()
    trials = {
        "blocks": shifted(field(1, height=0), 4, 100),
        "pairs": shifted(field(1, n_reps=2, height=0, noise=0.1), 6, 1.2),
        "plain": shifted(field(2, height=0), 8, -9).with_columns(rep=None, row=None, col=None),
    }
    wh.load(as_csv(trials, wh.path / "trials.csv"))
    wh.load(write(wh.path / "colours.csv", COLOURS), ordinal="vigour", categorical="colour")
    wh.load(
        write(wh.path / "panel.csv", "accession,protein,shape\nA,1.5,round\nB,2.5,oval\nC,5,oval\n"),
        categorical="shape",
    )
    wh.accept(trial="blocks", reason="The figures are compared with R's, which has every value.")
    wh.run("describe", plots=True)
    return wh


def test_statistics_and_scores_agree_with_r(described):
    figures, outlier = r_script("stats", R, described.path / "trials.csv").splitlines()
    columns = "n_plots, mean, sd, se, cv, min, q1, median, q3, max, skewness, kurtosis"
    ours = rows(
        described, f"select {columns} from descriptives where trait = 'height' order by trial nulls first"
    )
    np.testing.assert_allclose(
        np.ravel(ours), np.array(figures.split(), float), rtol=1e-6
    )  # R prints 7 digits
    ours = rows(described, "select expected, score from outliers where trial = 'plain'")
    np.testing.assert_allclose(np.ravel(ours), np.array(outlier.split(), float), rtol=1e-6)


def test_classes_are_counted_by_plots_and_by_accessions(described):
    query = "select category, n_plots, n_accessions from frequencies where trial is null "
    query += "and trait = '{}' order by {}"
    colours = [("black", 1, 0), ("red", 3, 2), ("white", 2, 0), (None, 0, 1)]
    assert rows(described, query.format("colour", "category")) == colours
    assert rows(described, query.format("vigour", "low")) == [("1", 1, 0), ("2", 3, 2), ("10", 2, 1)]
    assert rows(described, query.format("shape", "category")) == [("oval", 2, 2), ("round", 1, 1)]


def test_a_table_of_accessions_has_one_row_and_every_trait_its_plots(described):
    query = "select trial, n_accessions, mean, n_flagged from descriptives where trait = 'protein'"
    assert rows(described, query) == [(None, 3, 3.0, None)]
    names = {path.stem for path in (described.path / "plots" / "describe").iterdir()}
    assert names == {
        *("height.histogram", "height.boxes", "protein.histogram"),
        *("vigour.classes", "vigour.boxes", "colour.classes", "shape.classes"),
    }


def test_a_categorical_trait_can_be_named(described):
    described.run("describe", trait="COLOUR")
    assert "describe for colour is up to date" in described.notes.text


@pytest.mark.parametrize("seed", range(20))
def test_each_value_lies_in_its_bin(seed):
    generator = np.random.default_rng(seed)
    values = generator.normal(1, 3, generator.integers(1, 500)) * 10.0 ** generator.integers(-2, 4)
    values = values.round(generator.integers(0, 4))
    for low, high, n_plots in histogram(pl.Series(values)).select("low", "high", "n_plots").rows():
        assert n_plots == ((low <= values) & (values < high)).sum()
    assert histogram(pl.Series(values))["n_plots"].sum() == len(values)


def test_one_command_excludes_the_outliers_and_keeps_the_undecided(described, copy_of):
    wh = copy_of(described)
    assert rows(wh, "select count(*) from plot_values where trait = 'height'") == [(540,)]
    wh.exclude(outliers=True, reason="typing errors")
    assert rows(wh, "select trial, plot from excluded_observations order by all") == [
        ("blocks", "4"),
        ("plain", "8"),
    ]
    assert "Kept 2 flagged values" in wh.notes.text


def test_stale_flags_are_refused(described, copy_of):
    wh = copy_of(described)
    wh.exclude(outliers=True, trait="Height", trial="plain", reason="typing error")
    with pytest.raises(DataError, match="flags of height are stale"):
        wh.exclude(outliers=True, reason="the rest")
    assert rows(wh, "select trial, plot from excluded_observations") == [("plain", "8")]


@pytest.mark.parametrize(
    ("scope", "error", "message"),
    [
        ({"trial": "pairs"}, DataError, "No plot has the verdict outlier"),
        ({"name": "strict"}, DataError, r"describe \(strict\)"),
        ({"accession": "A"}, UsageError, "does not go with --accession"),
    ],
)
def test_excluding_no_outliers_is_an_error(described, scope, error, message):
    with pytest.raises(error, match=message):
        described.exclude(outliers=True, reason="checked", **scope)
