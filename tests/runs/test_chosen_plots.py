"""--trial, --year, --location, --where and --check: a limited result equals that of only those plots."""

import json

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from python_calamine import CalamineWorkbook

from tests.support import vcf_text
from warehouse.errors import DataError, UsageError
from warehouse.schema.plot_choice import PlotChoice
from warehouse.store.chosen_plots import choose_plots
from warehouse.store.project import read_project
from warehouse.store.session import reading

NAMES = [f"B{number:02}" for number in range(1, 25)]
TRIALS = [("AYT a", 2019, "Ibadan"), ("AYT b", 2020, "Ibadan"), ("UYT [c]", 2020, "Mokwa")]


def plots(trials=TRIALS):
    merit, rows = np.random.default_rng(0).normal(0, 2, len(NAMES)), []
    for trial, year, location in trials:
        noise = np.random.default_rng(list(trial.encode())).normal(size=(2, len(NAMES)))
        rows += [
            (trial, year, location, rep + 1, name, round(20 + merit[i] + noise[rep, i], 2), "ab"[i % 2])
            for rep in range(2)
            for i, name in enumerate(NAMES)
        ]
    return pl.DataFrame(rows, ["trial", "year", "location", "rep", "accession", "y", "soil"], orient="row")


def load(wh, rows, name="plots.csv"):
    rows.write_csv(wh.path / name)
    wh.load(wh.path / name, attribute=["soil"])


@pytest.fixture(scope="module")
def whole(new_warehouse):
    wh = new_warehouse()
    calls = np.random.default_rng(1).choice(["0/0", "0/1", "1/1"], (40, len(NAMES)))
    (wh.path / "g.vcf").write_text(vcf_text(NAMES, calls.tolist()))
    wh.load(wh.path / "g.vcf")
    load(wh, plots())
    return wh


@pytest.fixture(scope="module")
def choose(whole):
    with reading(read_project(whole.path), whole.notes) as connection:
        yield lambda **options: choose_plots(connection, PlotChoice.of(options))


@pytest.mark.parametrize(
    ("options", "n_plots"),
    [
        ({"trial": ["ayt*"]}, 96),
        ({"trial": ["UYT [c]"]}, 48),
        ({"year": ["2019", "2020"], "location": ["ibadan"]}, 96),
        ({"where": "Soil = 'a' and year > 2019 -- a comment"}, 48),
        ({"where": "y > 20"}, (plots()["y"] > 20).sum()),
        ({"where": "not is_check", "check": ["b01"]}, 138),
        ({"where": "trial in (select trial from trials where location = 'Mokwa')"}, 48),
    ],
)
def test_the_chosen_plots(choose, options, n_plots):
    assert len(choose(**options).plot_ids) == n_plots


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"trial": ["AYT a", "AYT"]}, r"'\*AYT\*'"),
        ({"year": ["2021"]}, "2019, 2020"),
        ({"location": ["Ibaden"]}, "'Ibadan'"),
        ({"check": ["B7"]}, r"mean 'B07'\?"),
        ({"year": ["2019"], "location": ["Mokwa"]}, "--year 2019 --location Mokwa"),
        ({"where": "soyl = 'a'"}, "'soil'"),
        ({"where": "year"}, "true or false"),
        ({"where": "true; drop view plots"}, "single expression"),
        ({"where": "true from plots"}, "single expression"),
        ({"where": "true) or (true"}, "not a SQL expression"),
        ({"where": "exists (from read_csv('plots.csv'))"}, "no file"),
        ({"where": "exists (from 'plots.csv')"}, "reads plots.csv"),
        ({"where": "json_serialize_plan('from \"plots.csv\"') is not null"}, "no file"),
        ({"where": "exists (from blups)"}, "reads blups"),
        ({"where": "random() < 0.5"}, "random"),
        ({"where": "year < year(current_date)"}, "current_date"),
    ],
)
def test_a_wrong_choice_is_refused(choose, options, said):
    with pytest.raises((DataError, UsageError), match=said):
        choose(**options)


def test_a_scan_of_one_year_follows_only_that_year(whole, copy_of):
    wh, alone = copy_of(whole), copy_of(whole, "alone")
    load(alone, plots(TRIALS[1:]))
    wh.run("blup", plots=False)
    of_all_years = wh.sql("from blups")
    for warehouse, options in ((wh, {"year": 2020}), (alone, {})):
        warehouse.run("gwas", plots=False, **options)
    query = "select variant, effect, p_value from gwas_results order by variant"
    assert_frame_equal(wh.sql(query), alone.sql(query))
    assert_frame_equal(wh.sql("from blups where name = 'default'"), of_all_years)
    [trace] = wh.explain("gwas")
    assert trace["options"]["year"] == ["2020"]
    assert [run["name"] for run in trace["upstream"]] == ["year=2020"]
    assert "--year 2020" in trace["methods"]

    wh.run("permute", plots=False, permutations=100)
    load(wh, plots([("PYT", 2021, "Ibadan")]), "2021.csv")
    results = wh.status().filter(kind="result")
    assert results.filter(state="stale")["name"].to_list() == ["blup y"]
    assert results.filter(state="fresh")["detail"].str.contains("--year 2020").to_list() == [True] * 3
    load(wh, plots([("PYT 2", 2020, "Ubiaja")]), "2020.csv")
    assert set(wh.status().filter(kind="result")["state"]) == {"stale"}


def test_what_is_built_on_limited_blups_says_so(whole, copy_of, tmp_path):
    wh = copy_of(whole)
    (wh.path / "warehouse.toml").write_text('[blup]\nlocation = "Ibadan"\n')
    wh.run("gwas", plots=False)
    assert "--location Ibadan" in wh.notes.of("limited_to_plots")
    wh.notes.clear()
    wh.export("gwas_results", tmp_path / "scan.csv")
    assert "--location Ibadan" in wh.notes.of("limited_to_plots")
    wh.report()
    best = CalamineWorkbook.from_path(wh.path / "report.xlsx").get_sheet_by_name(
        "Best accessions", load_merged_cells=False
    )
    assert {row[0] for row in best.to_python()[1:]} == {"y (chosen plots)"}
    wh.run("gwas", plots=False, year=2020, check="B01")
    options, n_plots = wh.sql(
        "select options, n_plots from blup_summary inner join runs using (run_id) order by run_id desc"
    ).row(0)
    assert (json.loads(options)["check"], n_plots) == (["B01"], 48)


def test_a_choice_or_name_that_would_do_nothing_is_an_error(whole, copy_of):
    wh = copy_of(whole)
    with pytest.raises(DataError, match="reads no plots"):
        wh.run("pca", year=2020)
    with pytest.raises(DataError, match=r"B7: Did you mean 'B07'\?"):
        wh.run("blup", accessions=["B01", "B02", "B7"])
