"""Traits that a dictionary's formula derives."""

import datetime

import duckdb
import numpy as np
import polars as pl
import pytest

from tests.support import write
from warehouse.errors import InputError, UsageError
from warehouse.execution.progress import Listener
from warehouse.store.expressions import evaluate
from warehouse.store.formulas import parse_formula
from warehouse.store.over_dates import over_dates
from warehouse.store.project import read_project
from warehouse.store.run_inputs import KeptInputs
from warehouse.store.session import writing

RANDOM = np.random.default_rng(0)
PLOTS = pl.DataFrame(
    {
        "trial": "T",
        "plot": range(1, 41),
        "rep": [1] * 20 + [2] * 20,
        "accession": [f"A{number}" for number in range(20)] * 2,
        "fresh": RANDOM.normal(20, 2, 40).round(1),
        "dm": RANDOM.normal(30, 2, 40).round(1),
        "plants": [0] + [4, 5, 5] * 13,
    }
)
DICTIONARY = """trait,unit,better,max,formula
per plant,,,,dry / plants
dry,t/ha,higher,,FRESH * dm / 100
best_dm,,,,"coalesce(oven, dm)"
oven,%,,,
dm,%,,60,
"""


def values(wh, trait):
    return dict(wh.sql("select plot::int, value from plot_values where trait = ?", [trait]).rows())


def dry(plots):
    return pytest.approx(dict(plots.select("plot", pl.col("fresh") * pl.col("dm") / 100).rows()))


def load_plots(wh, plots, *more):
    plots.write_csv(wh.path / "plots.csv")
    wh.load(wh.path / "plots.csv", *more, attribute=["plants"], replace=True)


@pytest.fixture(scope="module")
def derived(new_warehouse):
    wh = new_warehouse()
    load_plots(wh, PLOTS, write(wh.path / "traits.csv", DICTIONARY))
    return wh


def test_what_runs_have_read_is_not_kept_if_the_commit_derives_other_values(derived, copy_of):
    wh, kept = copy_of(derived), KeptInputs()
    with writing(read_project(wh.path), Listener()) as draft:  # as if an earlier release had derived others
        rows = wh.sql("select * replace (2 * value as value) from stored.derived_observations")
        draft.replace_rows("derived_observations", rows)
    assert values(wh, "dry") == dry(PLOTS)
    kept.check_in(draft)
    assert kept.commit is None


def test_an_outside_client_sees_derived_traits(derived):
    with duckdb.connect(derived.path / "warehouse.duckdb", read_only=True) as client:
        query = (
            "select trait, t.unit, better, count(*) from traits t join plot_values using (trait) group by all"
        )
        assert {("dry", "t/ha", "higher", 40), ("per plant", None, None, 39), ("best_dm", None, None, 40)} < {
            *client.execute(query).fetchall()
        }
    assert values(derived, "dry") == dry(PLOTS)


def test_it_follows_the_corrections_exclusions_and_suspect_values_of_its_parts(derived, copy_of):
    wh, plot = copy_of(derived), pl.col("plot")
    corrected = PLOTS.with_columns(dm=pl.when(plot == 2).then(33).when(plot == 3).then(300).otherwise("dm"))
    load_plots(wh, corrected)
    wh.exclude(trait="fresh", plot="4", reason="eaten")
    wh.exclude(trait="dry", plot="5", reason="doubtful")
    assert values(wh, "dry") == dry(corrected.filter(~plot.is_in([3, 4, 5])))
    wh.run("describe", trait="per plant", plots=False)
    assert set(values(wh, "per plant")) == set(PLOTS["plot"]) - {1, 3, 4, 5}
    [trace] = wh.explain("describe")
    assert {exclusion["reason"] for exclusion in trace["exclusions"]} == {"eaten", "doubtful"}
    assert {file["source"] for file in trace["files"]} == {"plots.csv", "traits.csv"}
    assert all(text in trace["methods"] for text in ("dry / plants", "FRESH * dm / 100", "value of dm"))
    wh.restore(1)
    assert wh.status().filter(kind="result")["state"].item() == "stale"
    wh.undo(wh.path / "traits.csv")
    assert set(wh.sql("select trait from observations union select trait from traits")["trait"]) == {
        "fresh",
        "dm",
    }


@pytest.mark.parametrize(
    ("rows", "said"),
    [
        ("x,y + 1\ny,x * 2", "line [23].*circular"),
        ("x,dm\ny,frehs * 2", "(?s)line 3.*frehs.*'fresh'"),
        ("x,plants * 2", "no trait"),
        ("x,accession || dm", "number"),
    ],
)
def test_a_dictionary_with_a_faulty_formula_is_not_loaded(derived, tmp_path, rows, said):
    with pytest.raises(InputError, match=said):
        derived.load(write(tmp_path / "more.csv", f"trait,formula\n{rows}\n"))
    assert len(derived.sql("from derived_traits")) == 3


def test_formulas_in_words_and_those_of_measured_traits_derive_nothing(derived, copy_of):
    wh = copy_of(derived)
    template = "Variable name,Method class,Formula,Scale class\nHI,Computation,fresh / dm,Numerical\n"
    own = "trait,ontology_id,formula\nDYLD,CO_334:0000014,Root weight x dry matter\nfresh,,dm * 2\n"
    wh.load(write(wh.path / "ontology.csv", template), write(wh.path / "own.csv", own))
    assert set(wh.sql("from traits")["trait"]) == set(derived.sql("from traits")["trait"])
    assert values(wh, "fresh") == dict(PLOTS.select("plot", "fresh").rows())
    assert "fresh" in wh.notes.of("formula_unused")


@pytest.mark.parametrize(
    "text",
    [
        "1 + 1",
        "a; copy plots to 'x.csv'",
        "(select max(size) from read_text('x.csv')) + a",
        "a from 'x.csv'",
        "a * random()",
        "a / avg(a) over ()",
        "sum(a)",
        "max(a, b)",
        "fresh weight",
        "+".join("a" * 5000),
    ],
    ids=lambda text: text[:30],
)
def test_a_formula_may_only_compute_from_its_plot(text):
    with pytest.raises(UsageError):
        parse_formula(text)


@pytest.mark.parametrize(
    ("text", "value"),
    [("a / b", None), ("1 / (a / b)", None), ("coalesce(a / b, a)", 3), ("(a || 'x')::int", None)],
)
def test_what_cannot_be_computed_is_null(text, value):
    plot = pl.DataFrame({"plot_id": 1, "a": 3.0, "b": 0.0})
    assert evaluate(parse_formula(text).expression, plot)["value"].item() == value


def test_summaries_over_dates():
    scores = {
        1: {0: 1, 10: 5, 30: 3},
        2: {1: 2, 11: 4, 31: 8},  # scored a day later
        3: {0: 1, 30: 3},
        4: {0: 1, 10: 5},  # misses the last round
        5: {0: 1, 10: 5, 30: 3, 60: 9, None: 0},  # has a round that the others lack
    }
    start = datetime.date(2024, 1, 1)
    rows = [
        ("T", plot, None if day is None else start + datetime.timedelta(day), plant, float(score + offset))
        for plot, by_day in scores.items()
        for day, score in by_day.items()
        for plant, offset in (("a", -1), ("b", 1))
    ]
    measured = pl.DataFrame(rows[::-1], ["trial", "plot_id", "date", "unit", "value"], orient="row")
    assert dict(over_dates("audpc", measured).rows()) == {1: 110, 2: 150, 3: 60, 5: 110}
    assert dict(over_dates("last", measured).rows()) == {1: 3, 2: 8, 3: 3, 4: 5, 5: 9}
    assert dict(over_dates("first", measured).rows()) == {1: 1, 2: 2, 3: 1, 4: 1, 5: 1}
    assert dict(over_dates("max", measured).rows()) == {1: 5, 2: 8, 3: 3, 4: 5, 5: 9}


def test_an_area_leaves_out_a_suspect_score(wh):
    scores = "".join(
        f"T,{plot},A{plot},2024-01-{day},{99 if (plot, day) == (1, 20) else day // 10}\n"
        for plot in (1, 2, 3)
        for day in (10, 20, 30)
    )
    wh.load(
        write(wh.path / "scores.csv", f"trial,plot,accession,date,cmd\n{scores}"),
        write(wh.path / "traits.csv", "trait,max,formula\ncmd,5,\narea,,AUDPC(cmd) + max(CMD)\n"),
    )
    assert values(wh, "area") == {1: 43, 2: 43, 3: 43}
