"""Values that cannot be right stay out of the fits, and unusual values that can be right stay in."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

from tests.commands.programme import command
from tests.queries.planted_values import SOUND, planted_table
from tests.support import peer, real, write
from warehouse.errors import DataError, UsageError

FAULTS = Path(__file__).parent.parent / "faults" / "values"


def suspects(wh, columns="trial, plot, value, kind"):
    return wh.sql(f"select {columns} from suspect_values order by all").rows()


def blups(wh):
    wh.run("blup", plots=False)
    return wh.sql("select blup from blups order by accession")["blup"].to_numpy()


def notes(wh, analysis):
    return " ".join(
        wh.sql("select notes from runs where is_current and analysis = ?", [analysis])["notes"][0]
    )


@pytest.fixture(scope="module")
def clean_blups(new_warehouse):
    wh = new_warehouse()
    wh.load(FAULTS / "clean.csv")
    assert not suspects(wh)
    return blups(wh)


@pytest.mark.parametrize(
    ("files", "kind", "n_values", "min_correlation"),
    [
        (["range.csv", "dict.csv"], "range", 1, 0.98),
        (["code-9.csv"], "code", 3, 0.98),
        (["code999.csv"], "code", 3, 0.98),
        (["units10.csv"], "units", 80, 0.96),
    ],
)
def test_a_damaged_copy_gives_the_blups_of_the_clean_file(
    wh, clean_blups, files, kind, n_values, min_correlation
):
    for name in files:
        wh.load(FAULTS / name)
    assert suspects(wh, "kind") == [(kind,)] * n_values
    assert f"{n_values} suspect value" in wh.notes.of("suspect_values")
    damaged = blups(wh)
    assert np.corrcoef(damaged, clean_blups)[0, 1] >= min_correlation
    assert damaged.std() == pytest.approx(clean_blups.std(), rel=0.1)
    assert f"{n_values} suspect value" in notes(wh, "blup")
    assert len(wh.sql("from observations")) == 240
    assert f"{n_values} suspect value" in wh.explain("blup")[0]["methods"]


def test_a_run_with_only_suspect_values_says_so(wh, tmp_path):
    wh.load(FAULTS / "clean.csv", write(tmp_path / "traits.csv", "trait,type,min,max\ndm,numeric,0,1\n"))
    with pytest.raises(DataError, match="240 suspect values"):
        wh.run("blup", plots=False)


def test_a_sorted_trial_is_named_and_left_out(wh):
    wh.load(FAULTS / "sorted.csv")
    assert suspects(wh, "trial, kind") == [("SORTED", "sorted")] * 120
    assert wh.sql("select distinct trial from trial_means").rows() == [("GOOD",)]
    assert "SORTED" in wh.check("sorted_trials")["problem"].item()


def test_verdicts_follow_dictionaries_exclusions_and_undos(wh):
    wh.load(FAULTS / "range.csv")
    ((trial, plot, value, kind),) = suspects(wh)
    assert (value, kind) == (230, "outlier")
    wh.load(FAULTS / "dict.csv")
    assert suspects(wh, "kind") == [("range",)]
    exclusion = wh.exclude(trial=trial, plot=plot, reason="mistyped")
    assert not suspects(wh)
    wh.restore(exclusion)
    wh.undo("last")
    assert suspects(wh, "kind") == [("outlier",)]


def test_an_acceptance_is_traced_is_reversible_and_covers_only_its_value(wh, tmp_path):
    path, text = tmp_path / "plots.csv", (FAULTS / "range.csv").read_text()
    path.write_text(text)
    wh.load(path)
    blups(wh)
    for scope, error in [({}, UsageError), ({"plot": "none"}, DataError), ({"kind": "code"}, DataError)]:
        with pytest.raises(error):
            wh.accept(reason="weighed again", **scope)
    assert command(wh, "accept", "--trait", "DM", "--reason", "weighed again").exit_code == 0
    assert not suspects(wh)
    assert wh.explain("blup")[0]["state"] == "stale"
    blups(wh)
    assert wh.explain("blup")[0]["acceptances"] == [
        {"acceptance_id": 1, "scope": "trait DM", "reason": "weighed again"}
    ]
    path.write_text(text.replace(",230", ",320"))
    wh.load(path)
    assert suspects(wh, "value") == [(320,)]
    number = wh.accept(all=True, reason="and again")
    assert wh.sql("select max(value) from plot_values").item() == 320
    wh.revoke(number)
    assert suspects(wh, "value") == [(320,)]
    with pytest.raises(DataError):
        wh.revoke(number)


def test_planted_faults_go_and_unusual_traits_stay_in_any_order_of_loads(new_warehouse, tmp_path):
    certain = ["yield, cell x100", "score of 55", "yield, 60 codes 999", "counts, 10 codes -9"]
    certain += ["centred, 3 codes -99", "dry matter, trial /100", "yield, trial x1000", "yield, trial sorted"]
    sound = [case for case in SOUND if case not in ("heavy tails", "severe drought trial")]
    table, truth = planted_table([*sound, *certain], range(2))
    paths = [tmp_path / f"{number}.csv" for number in range(3)]
    for path, trial in zip(paths, table.partition_by("trial"), strict=True):
        trial.write_csv(path)
    for order in paths, paths[::-1]:
        wh = new_warehouse()
        wh.load(*order)
        assert suspects(wh, "trait, trial, plot") == sorted(truth.rows())


def test_a_table_of_means_and_a_covariate_are_screened(wh, tmp_path):
    heights = np.random.default_rng(1).normal(150, 10, 40).round()
    heights[3] = 15000
    pl.DataFrame({"accession": [f"G{i:02}" for i in range(40)], "height": heights}).write_csv(
        tmp_path / "h.csv"
    )
    wh.load(FAULTS / "clean.csv", tmp_path / "h.csv")
    assert suspects(wh, "trial, accession, kind") == [(None, "G03", "outlier")]
    wh.run("blup", trait="dm", formula="y ~ trial + height + (1|accession)", plots=False)
    assert "1 suspect value of height" in notes(wh, "blup")


def test_describe_flags_a_suspect_value_and_leaves_it_out_of_its_figures(wh):
    wh.load(FAULTS / "range.csv")
    wh.run("describe", plots=False)
    assert wh.sql("select n_plots, max < 55 from descriptives where trial is null").rows() == [(239, True)]
    assert (230, "outlier") in wh.sql("select value, verdict from outliers").rows()


@pytest.mark.parametrize("name", ["dates.csv", "dates10.csv"])
def test_a_plot_that_lacks_a_date_is_not_biased_by_it(wh, name):
    wh.load(FAULTS / name)
    cells = pl.read_csv(FAULTS / name, schema_overrides={"plot": pl.String})
    expected = least_squares_levels(cells)
    found = wh.sql("select value from plot_values order by plot")["value"].to_numpy()
    np.testing.assert_allclose(found - found.mean(), expected - expected.mean(), atol=1e-9)


def test_levelled_values_find_the_truth_when_a_trait_doubles_between_dates(wh, tmp_path):
    rng = np.random.default_rng(3)
    truth, accession = rng.normal(0, 1, 150), np.tile(np.arange(150), 2)
    early, late = (scale * (15 + truth[accession] + rng.normal(0, 0.8, 300)) for scale in (1, 2))
    plots = pl.DataFrame({"trial": "T", "plot": range(300), "accession": [f"G{a:03}" for a in accession]})
    dates = {"2023-06-01": early, "2023-08-01": late}
    cells = pl.concat(plots.with_columns(date=pl.lit(day), dm=values) for day, values in dates.items())
    cells.filter(rng.random(600) > 0.25).write_csv(tmp_path / "p.csv")
    wh.load(tmp_path / "p.csv")
    means = wh.sql("select accession[2:]::int, mean_value from trial_means").to_numpy()
    found = np.corrcoef(truth[means[:, 0].astype(int)], means[:, 1])[0, 1]
    one_complete_date = np.corrcoef(truth, early.reshape(2, -1).mean(axis=0))[0, 1]
    assert found >= one_complete_date - 0.02  # a quarter of the cells are missing


def test_a_range_keeps_the_right_trial_where_most_are_in_other_units(wh, tmp_path):
    cells = pl.read_csv(FAULTS / "clean.csv")
    right = cells["trial"][0]
    wrong = pl.when(pl.col("trial") == right).then("dm").otherwise(pl.col("dm") * 10)
    cells.with_columns(dm=wrong).write_csv(tmp_path / "p.csv")
    wh.load(tmp_path / "p.csv", FAULTS / "dict.csv")
    assert wh.sql("select count(*), max(value) < 55 from plot_values").row(0) == (80, True)


def least_squares_levels(cells):
    plots = cells.select("plot").to_dummies()
    design = np.hstack(
        [plots.select(sorted(plots.columns)), cells.select("date").to_dummies(drop_first=True)]
    )
    return np.linalg.lstsq(design, cells["value"].to_numpy())[0][: plots.width]


def test_plants_with_gaps_are_levelled_and_a_harvest_of_several_days_is_not(wh, tmp_path):
    rng = np.random.default_rng(2)
    level = rng.normal(50, 5, 30)
    growth = {"2024-05-01": 0, "2024-06-01": 30, "2024-07-01": 70, "2024-08-01": 90}
    rows = [
        (plot, plant, "height", f"{day} {8 + plant:02}:{plot:02}:00", level[plot] + gain)
        for plot in range(30)
        for plant in (1, 2)
        for day, gain in growth.items()
        if rng.random() < 0.6
    ]
    rows[0] = (*rows[0][:4], -999)
    rows += [
        (plot, 1, "weight", f"2024-09-0{1 + (level[plot] > 50)} 10:00:00", level[plot]) for plot in range(30)
    ]
    table = pl.DataFrame(rows, ["plot", "plant", "trait", "timestamp", "value"], orient="row")
    table.with_columns(trial=pl.lit("T"), accession=pl.format("G{}", "plot")).write_csv(tmp_path / "p.csv")
    wh.load(tmp_path / "p.csv")
    height, weight = (
        wh.sql("select value from plot_values where trait = ? order by plot::integer", [trait])[
            "value"
        ].to_numpy()
        for trait in ("height", "weight")
    )
    np.testing.assert_allclose(height - height.mean(), level - level.mean(), atol=1e-6)
    np.testing.assert_allclose(weight, level)


def test_an_old_client_gets_the_same_values(wh, monkeypatch):
    monkeypatch.setenv("MALLOC_PERTURB_", "165")  # makes a read of uninitialised memory crash more surely
    wh.load(*(FAULTS / name for name in ("dates.csv", "range.csv", "sorted.csv")))
    query = "select count(*), round(sum(value), 6), (select count(*) from suspect_values) from plot_values"
    code = "import duckdb, sys; print(duckdb.connect(sys.argv[1], True).execute(sys.argv[2]).fetchall())"
    assert peer("duckdb1/bin/python", "-c", code, wh.path / "warehouse.duckdb", query).strip() == str(
        wh.sql(query).rows()
    )


def test_the_cassava_history_loses_its_known_faults_and_little_else(wh, tmp_path):
    table = pl.read_csv(real("cassava-iita-history/trials.csv.gz"), infer_schema=False)
    table.select("studyName", "observationUnitName", "germplasmName", "SHTWT", "DYLD").write_csv(
        tmp_path / "h.csv"
    )
    wh.load(tmp_path / "h.csv")
    found = suspects(wh, "trait, trial, value")
    assert ("SHTWT", 28718.9) in [(trait, value) for trait, _, value in found]
    assert [trial for trait, trial, _ in found if trait == "DYLD"] == ["17DCT11IK"] * 22
    assert len(found) < 0.001 * wh.sql("select count(*) from observations").item()
