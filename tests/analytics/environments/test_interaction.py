"""`stability`, `ammi` and `gge` on made-up trials."""

import itertools

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from tests.analytics.panels import names
from tests.support import write
from warehouse import DataError
from warehouse.analytics import import_part
from warehouse.analytics.environments.gge import plots as gge
from warehouse.analytics.shared.plots.style import styled
from warehouse.report import texts

ANALYSES = ("stability", "ammi", "gge")


def load(wh, tables, reps=1, noise=0.0):
    """Load a table per trait, of accessions A000... by trials T0..., each two in a year of their own."""
    rng, shape = np.random.default_rng(0), next(iter(tables.values())).shape
    accession, trial, rep = np.indices((*shape, reps)).reshape(3, -1)
    values = {trait: t[accession, trial] + rng.normal(0, noise, len(rep)) for trait, t in tables.items()}
    design = {"accession": np.array(names(shape[0]))[accession], "trial": [f"T{n}" for n in trial]}
    rows = pl.DataFrame(design | {"year": 2020 + trial // 2, "rep": rep + 1} | values).fill_nan(None)
    rows.write_csv(wh.path / "plots.csv")
    wh.load(wh.path / "plots.csv")
    return rows


def crossing(n=12):
    """A000 is highest in the first three trials, and A001 in the rest; each is lowest elsewhere."""
    rng = np.random.default_rng(1)
    table = 20 + 3 * np.arange(6.0) + rng.normal(0, 0.4, (n, 6)) + rng.normal(0, 0.5, (n, 1))
    table[:2] += np.outer([6, -6], [1, 1, 1, -1, -1, -1])
    return table


@pytest.fixture(scope="module")
def trials(new_warehouse):
    wh, holed = new_warehouse(), crossing()
    holed[3, 0] = holed[4, 2:] = np.nan
    rows = load(wh, {"height": crossing(), "rot": crossing(), "holed": holed}, reps=3, noise=0.5)
    wh.load(write(wh.path / "traits.csv", "trait,type,unit,better\nrot,numeric,%,lower\n"))
    return wh, rows


@pytest.fixture(scope="module")
def awkward(new_warehouse):
    """Unreplicated trials."""
    wh = new_warehouse()
    table, row, column = crossing(), *np.indices((12, 6))
    tables = {
        "additive": row + 2.0 * column,
        "one_axis": 10 + (row + 1.0) * (column + 1),
        "centred": table - table.mean(axis=0),
        "flat_trial": np.where(column == 5, 1, table),
        "flat_accession": np.where(row == 5, 1, table),
        "apart": np.where((row < 7) == (column < 3), table, np.nan),
        "new_each_time": np.where((row // 2 == column) | (row == 0), table, np.nan),
        "two_trials": np.where(column < 2, table, np.nan),
    }
    load(wh, tables)
    for analysis in ("blue", *ANALYSES):
        wh.run(analysis, plots=False)
    return wh


def winners(scores, column="winner"):
    return scores.drop_nulls("winner").sort("environment")[column].to_list()


def test_winners_follow_the_direction_of_the_trait(trials):
    wh, highest = trials[0], ["A000"] * 3 + ["A001"] * 3
    scores = wh.run("gge", trait="height", plots=False)
    assert winners(scores) == winners(scores, "observed_winner") == highest
    assert "higher" in wh.notes.of("direction")
    scores = wh.run("gge", trait="rot", plots=False)
    assert winners(scores) == winners(scores, "observed_winner") == highest[::-1]
    assert "lower" in wh.notes.of("direction")
    assert winners(wh.run("gge", trait="rot", better="higher", name="up", plots=False)) == highest


def test_tests_use_the_pooled_error_of_the_blocks(trials):
    wh, rows = trials
    y = rows["height"].to_numpy().reshape(12, 6, 3)
    residuals = y - y.mean(axis=0) - y.mean(axis=2, keepdims=True) + y.mean(axis=(0, 2), keepdims=True)
    wh.run("blue", trait="height", name="fixed", formula="y ~ accession + trial + trial:rep", plots=False)
    errors = (residuals**2).sum(axis=(0, 2)) / 22 / 3
    freedom = errors.sum() ** 2 / (errors**2 / 22).sum()
    options = {"trait": "height", "blue_name": "fixed", "name": "fixed", "plots": False}
    scores = wh.run("ammi", **options).drop_nulls("accession")
    anova = {row["source"]: row for row in wh.sql("from ammi_anova where name = 'fixed'").to_dicts()}
    assert anova["error"]["mean_square"] == pytest.approx(errors.mean())
    second = anova["IPC2"]
    assert second["f_value"] == pytest.approx(second["mean_square"] / errors.mean())
    assert second["p_value"] > stats.f.sf(second["f_value"], 13, freedom)  # Gollob's test is too liberal
    weight = anova["IPC1"]["sum_of_squares"] / second["sum_of_squares"]
    assert_allclose(scores["stability_value"], np.hypot(weight * scores["ipc1"], scores["ipc2"]))
    slopes = wh.run("stability", **options)
    assert_allclose(slopes["deviation_variance"], slopes["deviation_ms"] - errors.mean(), atol=1e-6)
    assert_allclose(
        slopes["deviation_p"], stats.f.sf(slopes["deviation_ms"] / errors.mean(), 4, freedom), 1e-4
    )


def test_holes_are_reported(trials):
    wh = trials[0]
    slopes = wh.run("stability", trait="holed", plots=False).filter(pl.col("slope").is_null())
    assert slopes.select("accession", "problem").rows() == [("A004", "in fewer than 3 environments")]
    scores = wh.run("ammi", trait="holed", plots=False)
    assert scores.filter(pl.col("ipc1").is_null())["accession"].to_list() == ["A004"]
    assert scores.filter(n_imputed=1).select(pl.coalesce("accession", "environment")).rows() == [
        ("A003",),
        ("T0",),
    ]
    assert "(A004)" in wh.notes.of("core_table")
    assert "1 of 66" in wh.notes.of("cells_imputed")
    anova = wh.sql("from ammi_anova where trait = 'holed' and share is not null order by position")
    assert anova["df"][0] == anova["df"][1:].sum() == 10 * 5 - 1
    assert anova["share"][1:].sum() == pytest.approx(1)


def test_choosing_environments(trials):
    wh, options = trials[0], {"trait": "height", "name": "some", "plots": False}
    assert winners(wh.run("gge", year=[2020, 2022], **options), "environment") == ["T0", "T1", "T4", "T5"]
    assert winners(wh.run("gge", environment=["t0", "T2", "T5"], **options), "environment") == [
        "T0",
        "T2",
        "T5",
    ]
    with pytest.raises(DataError, match="environment 'T9'"):
        wh.run("gge", environment=["T0", "T9"], **options)


def drawn(wh, analysis, trait, module):
    record = wh.sql(
        f"from runs where is_current and (analysis, trait, name) = ('{analysis}', '{trait}', 'default')"
    )
    run = texts.run_of(record.row(0, named=True))

    def tables(view):
        if view == "checks":
            return wh.sql("select accession from plots where is_check")
        return wh.sql(f"from {view} where run_id = {record['run_id'][0]}")

    assert trait in texts.texts_of(analysis).methods(run, tables)[0]
    return dict(module.figures(run, tables))


def test_an_environment_is_drawn_in_its_winners_sector_when_lower_is_better(trials):
    scores = trials[0].run("gge", trait="rot", plots=False)
    axes = drawn(trials[0], "gge", "rot", gge)["which-won-where"].axes[0]
    accessions, environments = (np.asarray(own.get_offsets()) for own in axes.collections[:2])
    assert [names(12)[i] for i in (accessions @ environments.T).argmax(axis=0)] == winners(scores)
    assert axes.get_aspect() == 1


@pytest.mark.parametrize("n", [20, 300])
def test_labels_never_overlap(wh, n):
    load(wh, {"height": crossing(n)})
    for analysis in ANALYSES:
        wh.run(analysis, plots=False)
        with styled():
            figures = drawn(wh, analysis, "height", import_part(analysis, "plots"))
            assert len(figures) == 2
            for figure in (own for kind, own in figures.items() if kind != "lines"):
                boxes = [text.get_window_extent() for text in figure.axes[0].texts]
                assert len(boxes) >= 10
                assert not any(a.padded(-0.5).overlaps(b) for a, b in itertools.combinations(boxes, 2))


@pytest.mark.parametrize(
    ("analysis", "skipped"),
    [
        ("stability", {"centred", "new_each_time", "two_trials"}),
        ("ammi", {"additive", "new_each_time", "two_trials"}),
        ("gge", {"new_each_time", "two_trials"}),
    ],
)
def test_a_trait_that_cannot_be_analysed_does_not_stop_the_rest(awkward, analysis, skipped):
    done = set(awkward.sql(f"from {analysis}_summary")["trait"])
    assert set(awkward.sql("from traits")["trait"]) - done == skipped


def test_what_cannot_be_estimated_has_no_number(awkward):
    assert awkward.sql("select count(f_value) from ammi_anova").item() == 0
    assert awkward.sql("select count(deviation_variance) from stability_slopes").item() == 0
    assert awkward.sql("select count(ipc2) from ammi_scores where trait = 'one_axis'").item() == 0
    flat = awkward.sql("from stability_slopes where trait = 'flat_accession' and accession = 'A005'")
    assert flat.select("slope", "slope_p", "r_squared").row(0) == (pytest.approx(0), None, None)
    apart = awkward.sql("from stability_slopes where trait = 'apart' and problem like '%not linked%'")
    assert sorted(apart["accession"]) == names(12)[7:]
    assert winners(awkward.sql("from gge_scores where trait = 'flat_trial'"), "environment")[-1] == "T4"
    with pytest.raises(DataError, match=r"no core of 5 accessions(.|\n)*--min-coverage"):
        awkward.run("ammi", trait="new_each_time")


@pytest.mark.parametrize("analysis", ["ammi", "gge"])
def test_a_table_of_one_axis_is_drawn(awkward, analysis):
    awkward.run(analysis, trait="one_axis", plot_format="svg")
    assert len(list(awkward.path.glob(f"plots/{analysis}/one_axis.*.svg"))) == 1 + (analysis == "gge")
