import numpy as np
import polars as pl
import pytest
from python_calamine import CalamineWorkbook
from scipy.stats import norm

from tests.analytics.selection.advancing import Frames, calibration, on_trial_means
from tests.support import write
from warehouse.analytics import import_part
from warehouse.analytics.selection.advance.inputs import Options, gather
from warehouse.analytics.shared.selection.merit import with_merit
from warehouse.commands.run import run_analysis
from warehouse.errors import DataError, UsageError

BETTER = {"yield": "higher", "dm": "higher", "cmd": "lower", "height": None, "shift": None}
CHECKS = ["C0", "C1", "C2"]


def trial(name="PYT", year=2024, prefix="A", n=40, checks=CHECKS, seed=1):
    """Three complete replicates. yield and dm have a genetic correlation of 0.6."""
    rng, names = np.random.default_rng(seed), [*checks, *(f"{prefix}{i:02}" for i in range(n))]
    genetic = rng.normal(size=(len(names), 5))
    genetic[:, 1] = 0.6 * genetic[:, 0] + 0.8 * genetic[:, 1]
    values = np.tile(genetic, (3, 1)) + rng.normal(size=(3 * len(names), 5))
    plots = pl.DataFrame(values * [3, 2, 0.5, 10, 1] + [25, 32, 3, 200, 0], list(BETTER))
    return plots.with_columns(
        trial=pl.lit(name),
        year=year,
        rep=np.repeat([1, 2, 3], len(names)),
        accession=np.tile(names, 3),
    ).with_columns(is_check=pl.col("accession").is_in(checks))


PLOTS = trial()
FRAMES = Frames(PLOTS, BETTER, ordinal=["cmd"])


def wide(tables, column="adjusted_mean"):
    values = tables["check_comparisons"].pivot("trait", index="accession", values=column)
    return tables["advancement"].join(values, "accession", maintain_order="left")


def network(seed):
    """Four trials with interactions. Six checks and 40 entries are in all; 100 entries have a single plot."""
    rng, names = np.random.default_rng(seed), np.array([f"G{i:03}" for i in range(146)])
    truth, parts = rng.normal(size=146), []
    for number in range(4):
        grown = np.r_[:46, :46, 46 + 25 * number : 71 + 25 * number]
        y = 20 + rng.normal() + (truth + rng.normal(0, 0.6, 146))[grown] + rng.normal(0, 1.4, len(grown))
        columns = {
            "trial": f"T{number}",
            "year": 2024,
            "accession": names[grown],
            "is_check": grown < 6,
            "t": y,
        }
        parts.append(pl.DataFrame(columns))
    return pl.concat(parts), pl.DataFrame({"accession": names, "gap": truth - truth[:6].mean()})


def test_probabilities_are_calibrated_and_the_advanced_beat_those_chosen_on_trial_means():
    """A seed's candidates share the error of the checks, so it takes several seeds to see calibration."""
    outcomes, deserving, gains = [], [], []
    for seed in range(10):
        plots, truth = network(seed)
        rows = wide(Frames(plots, {"t": "higher"}).advance(keep=20)[0], "p_better").join(truth, "accession")
        outcomes.append(rows.select(p="t", outcome=pl.col("gap") > 0))
        deserving.append(rows.select(p="p_deserving", outcome=pl.col("gap").rank(descending=True) <= 20))
        by_means = on_trial_means(plots, {"t": 1}).join(rows, "accession").top_k(20, by="mean")
        gains.append(rows.filter("is_advanced")["gap"].mean() - by_means["gap"].mean())
    fifths = calibration(pl.concat(outcomes))
    assert len(fifths) == 5 and (fifths["stated"] - fifths["true"]).abs().max() < 0.1
    fifths = calibration(pl.concat(deserving)).filter(pl.col("len") >= 50)
    assert len(fifths) >= 3 and (fifths["stated"] - fifths["true"]).abs().max() < 0.1
    assert rows["p_deserving"].sum() == pytest.approx(20, abs=0.01)
    assert np.mean(gains) > 2 * np.std(gains) / len(gains) ** 0.5


@pytest.mark.parametrize("formula", ["y ~ (1|accession)", "log(y) ~ (1|accession)"])
def test_comparisons_in_a_balanced_trial_are_those_of_the_textbook(formula):
    is_log = formula.startswith("log")
    tables, _ = Frames(PLOTS, BETTER, {"yield": formula}).advance(
        weight={"yield": "1"}, require=("yield>=105%",)
    )
    cells = PLOTS.sort("accession")["yield"].to_numpy().reshape(-1, 3)
    cells = np.log(cells) if is_log else cells
    error, means = cells.var(axis=1, ddof=1).mean() / 3, cells.mean(axis=1)
    h2 = 1 - error / means.var(ddof=1)
    blups = means.mean() + h2 * (means - means.mean())
    gaps, se = blups[:-3] - blups[-3:].mean(), np.sqrt(h2 * error * (1 + 1 / 3))
    rows = tables["check_comparisons"].filter(~pl.col("is_check"))
    shares = np.exp(gaps) if is_log else blups[:-3] / blups[-3:].mean()
    np.testing.assert_allclose(rows["percent_of_checks"], 100 * shares, rtol=1e-4)
    np.testing.assert_allclose(rows["se_difference"], se, rtol=1e-4)
    np.testing.assert_allclose(rows["p_better"], norm.cdf(gaps / se), atol=1e-4)
    assert tables["advancement"].sort("accession")["is_advanced"].to_list() == list(shares >= 1.05)
    assert ((rows["p_level"] > 0.5) == pl.Series(shares >= 1.05)).all()


def test_without_flags_the_best_fifth_advance_on_the_dictionary_s_directions():
    tables, notes = FRAMES.advance()
    rows, profile = wide(tables), tables["advancement_traits"]
    assert profile["trait", "weight"].rows() == [("cmd", -1), ("dm", 1), ("yield", 1)]
    assert "yield" in notes["one_trial"]
    assert "height" in notes["no_direction"] and not set(CHECKS) & set(rows["accession"])
    assert rows.filter("is_advanced")["rank"].to_list() == list(range(1, 9)) and rows["merit"][7] > 0
    assert 0 < len(rows.filter(decision="retest")) <= 8 and rows["reason"].null_count() == 0
    assert tables["advancement_checks"]["merit"].mean() == pytest.approx(0)
    cmd = tables["check_comparisons"].filter(trait="cmd")
    assert ((cmd["p_better"] > 0.5) == (cmd["adjusted_mean"] < cmd["check_mean"])).all()
    assert not cmd["percent_of_checks"].count()


def test_none_advances_by_default_if_the_checks_are_better():
    plots = PLOTS.with_columns(pl.col("yield") + 20 * pl.col("is_check"))
    tables, notes = Frames(plots, BETTER).advance(trait=("yield",))
    assert set(tables["advancement"]["decision"]) == {"drop"} and "none_advanced" in notes


def test_levels_cull_before_the_index_chooses():
    levels = ("dm >= 32", "cmd≤3.2", "height>190", "height<=215")
    rows = wide(FRAMES.advance(weight={"yield": "1"}, require=levels, keep=5)[0])
    passing = rows.filter(pl.col("dm") >= 32, pl.col("cmd") <= 3.2, pl.col("height").is_between(190, 215))
    assert set(rows.filter("is_advanced")["accession"]) == set(passing.top_k(5, by="yield")["accession"])
    assert rows.filter(pl.col("dm") < 32)["reason"].str.contains("dm>=32").all()
    assert FRAMES.advance(weight={"yield": "1"}, require=levels)[0]["advancement"][
        "is_advanced"
    ].sum() == len(passing)


def test_a_one_sided_level_gives_a_direction_and_a_range_gives_none():
    frames = Frames(PLOTS, dict.fromkeys(BETTER))
    frames.fits = FRAMES.fits
    tables, _ = frames.advance(require=("cmd<=3", "height>=190", "height<=215"))
    assert tables["advancement_traits"]["trait", "weight"].rows() == [("cmd", -1), ("height", 0)]
    assert not tables["check_comparisons"].filter(trait="height")["p_better"].count()
    with pytest.raises(DataError, match="higher or lower"):
        frames.advance()


@pytest.mark.parametrize(("strict", "loose"), [("yield>=150%", "dm>=30"), ("cmd<=1", "yield>=90%")])
def test_the_level_to_relax_is_named_with_a_value_that_is_enough(strict, loose):
    tables, notes = FRAMES.advance(require=(strict, loose), keep=10)
    relaxed = notes["levels_not_met"].partition(f"relax {strict} to ")[2].removesuffix(".")
    assert relaxed and not tables["advancement"]["is_advanced"].any()
    assert 10 <= FRAMES.advance(require=(relaxed, loose))[0]["advancement"]["is_advanced"].sum() <= 12


@pytest.mark.parametrize(
    ("options", "error", "fact"),
    [
        ({"require": ("yield",)}, UsageError, "not a culling level"),
        ({"require": ("yield>=20, dm>=30",)}, UsageError, "one level"),
        ({"require": ("yield>=lots",)}, UsageError, "lots"),
        ({"require": ("yeild>=20",)}, DataError, "'yield'"),
        ({"require": ("dm>=33", "dm<=30")}, UsageError, "both"),
        ({"require": ("cmd<=90%",)}, DataError, "score"),
        ({"require": ("shift>=110%",)}, DataError, "negative"),
        ({"require": ("dm>=30%",)}, DataError, "dm>=30% of checks"),
        ({"gain": {"dm": "1"}, "weight": {"yield": "1"}}, UsageError, "combined"),
        ({"gain": {"cmd": "1"}}, DataError, "lower is better"),
        ({"gain": {"dm": "0"}}, UsageError, "zero"),
    ],
)
def test_a_profile_that_is_wrong_or_ambiguous_is_refused(options, error, fact):
    with pytest.raises(error, match=fact):
        FRAMES.advance(**options)


def test_one_word_of_a_trait_s_name_finds_it():
    with pytest.raises(DataError, match="'fresh root yield'"):
        Frames(PLOTS, {"dry yield": None, "fresh root yield": None}).advance(require=("yield>=105%",))


def test_a_share_of_100_suits_scores_and_negative_values():
    tables, _ = FRAMES.advance(require=("cmd<=100%", "shift>=100%", "dm>=30% of checks"))
    advanced = wide(tables, "p_better").filter("is_advanced")
    assert len(advanced) and advanced["cmd"].min() > 0.5 and advanced["shift"].min() > 0.5


def test_desired_gains_set_the_ratio_of_the_responses():
    options = Options(gain={"yield": "2", "dm": "0", "cmd": "-0.1"})
    inputs = gather(options, "", FRAMES)
    rows, traits = with_merit(PLOTS.select("accession").unique(), inputs.traits, [])
    rows = rows.join(inputs.candidates, "accession")
    response = np.cov(rows["merit", "0", "1", "2"].to_numpy().T)[0, 1:]  # cmd, dm, yield
    np.testing.assert_allclose(2 * response / response[2], [-0.1, 0, 2], atol=1e-9)
    assert traits[1].weight < 0 < traits[2].weight  # dm is held against its correlation with yield


def test_the_merit_is_the_weighted_sum_of_the_index_values():
    lacking = PLOTS.with_columns(dm=pl.when(pl.col("accession") != "A03").then("dm"))
    tables, _ = Frames(lacking, BETTER).advance(weight={"yield": "2", "dm": "1"})
    terms = tables["index_values"].join(tables["advancement_traits"], "trait")
    sums = terms.group_by("accession").agg(sum=(pl.col("value") * pl.col("weight") / pl.col("divisor")).sum())
    origin = sums.filter(pl.col("accession").is_in(CHECKS))["sum"].mean()
    rows = tables["advancement"].join(sums, "accession")
    assert len(rows) == 40
    np.testing.assert_allclose(rows["sum"] - origin, rows["merit"], atol=1e-9)


def test_without_checks_only_levels_in_units_apply():
    frames = Frames(PLOTS.with_columns(is_check=False), {"yield": "higher"})
    tables, notes = frames.advance()
    assert "no_checks" in notes and tables["advancement"]["is_advanced"].sum() == 9
    assert not tables["check_comparisons"]["p_better"].count()
    with pytest.raises(DataError, match="--check"):
        frames.advance(require=("yield>=105%",))


def test_what_cannot_be_judged_is_retested_and_earlier_years_are_no_candidates():
    name = pl.col("accession")
    plots = PLOTS.with_columns(
        pl.when(name != "A00").then(pl.col("yield") + 12 * (name == "A01")),
        pl.when(~name.is_in(["A00", "A01", "C0"])).then("dm"),
    )
    others = [trial("old", 2023, "B", 12, seed=2), trial("far", 2024, "Z", 8, ["K"], seed=3)]
    frames = Frames(pl.concat([plots, *others]), {"yield": "higher", "dm": None})
    tables, notes = frames.advance(weight={"yield": "1"}, require=("dm>=30",), keep=5)
    rows = {row["accession"]: row for row in tables["advancement"].to_dicts()}
    assert len(rows) == 48 and "Z00" in notes["unconnected_trials"] and "K" in notes["checks_without_values"]
    assert [(rows[name]["decision"], rows[name]["rank"]) for name in ("A00", "A01", "Z00")] == [
        ("retest", None),
        ("retest", 1),
        ("retest", None),
    ]
    parts = frames.advance(weight={"yield": "1", "dm": "1"})[0]["advancement"].filter(accession="A01")
    assert "lacks dm" in parts["caution"].item() and parts["decision"].item() == "advance"
    assert "dm" in rows["A01"]["reason"] and tables["advancement_checks"]["accession"].to_list() == CHECKS


def test_a_trial_that_lacks_the_main_trait_is_named_and_not_dropped():
    unharvested = trial("late", prefix="B", n=20, seed=2).with_columns(pl.lit(None, float).alias("yield"))
    frames = Frames(pl.concat([PLOTS, unharvested]), {"yield": "higher", "dm": "higher"})
    tables, notes = frames.advance(weight={"yield": "3", "dm": "1"}, keep=10, retest=0)
    late = tables["advancement"].filter(pl.col("accession").str.starts_with("B"))
    assert all(fact in notes["lacking_traits"] for fact in ("20", "yield", "late"))
    assert not late["is_advanced"].any() and late["reason"].str.contains("yield").all()
    # Only poor dry matter, which goes with poor yield, is a reason to drop one.
    assert (
        len(late.filter(decision="retest")) >= 10 and late.filter(decision="drop")["p_deserving"].max() < 0.1
    )


def test_a_sick_clone_does_not_advance_because_its_score_is_shrunk_to_that_of_the_healthy():
    is_sick, noise = pl.col("accession") == "A05", np.random.default_rng(0).choice([1, 1, 1, 3], len(PLOTS))
    plots = PLOTS.with_columns(pl.col("yield") + 20 * is_sick, cmd=pl.when(is_sick).then(4).otherwise(noise))
    frames = Frames(plots, {"yield": "higher", "cmd": "lower"}, {"cmd": "y ~ (1|accession)"})
    rows = wide(frames.advance(weight={"yield": "1"}, require=("cmd<=2.5",), keep=5)[0])
    sick = rows.filter(is_sick).row(0, named=True)
    assert (sick["rank"], sick["decision"]) == (1, "retest") and sick["cmd"] < 2.5
    assert "give 4," in sick["reason"] and rows["is_advanced"].sum() == 5
    assert rows.filter(pl.col("caution").str.contains("cmd<=2.5"))["accession"].to_list() == ["A05"]


def test_one_value_per_accession_is_used_as_it_is():
    frames = Frames(PLOTS, BETTER, tables=["height"])
    frames.fits = FRAMES.fits
    heights = PLOTS.filter(~pl.col("is_check"), rep=1)
    tables, notes = frames.advance(weight={"yield": "1"}, require=("height<=200",))
    advanced = tables["advancement"].filter("is_advanced")["accession"]
    assert set(advanced) == set(heights.filter(pl.col("height") <= 200)["accession"])
    assert "height" in notes["values_as_loaded"]
    assert not tables["check_comparisons"].filter(trait="height")["se_difference"].count()
    advanced = frames.advance(weight={"height": "-1"}, keep=3)[0]["advancement"].filter("is_advanced")
    assert advanced["accession"].to_list() == heights.sort("height")["accession"][:3].to_list()


def test_a_pattern_that_matches_earlier_years_is_pointed_out():
    frames = Frames(pl.concat([PLOTS, trial("old PYT", 2023, "B", 12, seed=2)]), {"yield": "higher"})
    assert "12 of" in frames.advance(trial=("*PYT",))[1]["earlier_years"]
    assert "earlier_years" not in frames.advance()[1]


def test_loadings_turn_separate_values_into_joint_ones():
    """The SD of a cross relies on them. With equal reliabilities they are exact."""
    frames = Frames(PLOTS.with_columns(is_check=False), {"yield": "higher", "dm": "higher"})
    inputs = gather(Options(), "", frames)
    rows, traits = with_merit(inputs.candidates, inputs.traits, [])
    separate = np.column_stack([trait.rows["value"] for trait in traits])
    loadings = np.array([list(trait.loadings.values()) for trait in traits]).T
    assert loadings[0, 1] > 0.05
    np.testing.assert_allclose(separate @ loadings, rows["0", "1"].to_numpy(), atol=1e-6)


@pytest.fixture(scope="module")
def season(new_warehouse, tmp_path_factory):
    """A07 has one wild plot, and A08 a single plot. The file marks C0 and C1, but not C2."""
    folder, name = tmp_path_factory.mktemp("season"), pl.col("accession")
    plots = pl.concat([PLOTS, trial("AYT", prefix="B", n=10, seed=2)]).filter(
        (name != "A08") | (pl.col("rep") == 1)
    )
    plots = plots.select(
        *("trial", "year", "rep", "accession"),
        pl.col("yield") + 22 * ((name == "A07") & (pl.col("rep") == 1)) + 9 * (name == "C0"),
        "cmd",
        entryType=pl.when(name.is_in(CHECKS[:2])).then(pl.lit("check")).otherwise(pl.lit("test")),
    )
    warehouse = new_warehouse('[advance]\nrequire = ["yield>=90%"]\nkeep = 6\n')
    plots.write_csv(folder / "plots.csv")
    warehouse.load(
        folder / "plots.csv",
        write(folder / "traits.csv", "trait,unit,better\nyield,t/ha,higher\ncmd,,lower\n"),
    )
    warehouse.decisions = warehouse.run("advance", plots=False)
    return warehouse


def test_the_profile_comes_from_the_settings_and_gives_a_list_and_cautions(season):
    advanced = season.decisions.filter("is_advanced")["accession"]
    listed = season.sql("select accession from accession_lists where list = 'advanced'")["accession"]
    assert (
        len(advanced) == 6 and set(listed) == set(advanced) and "yield>=90%" in str(season.explain("advance"))
    )
    cautions = dict(season.decisions.drop_nulls("caution")["accession", "caution"].rows())
    assert (
        cautions.keys() == {"A07", "A08"} and "flagged" in cautions["A07"] and "one plot" in cautions["A08"]
    )


def test_the_decisions_lead_the_workbook_and_rankings_mark_the_checks(season, monkeypatch):
    for analysis in ("blup", "describe"):  # to save time
        monkeypatch.setattr(import_part(analysis, "plots"), "figures", lambda *_: ())
    page, path = season.report()
    book = CalamineWorkbook.from_path(path)
    header, *rows = book.get_sheet_by_index(0, load_merged_cells=False).to_python()
    assert [row[header.index("decision")] for row in rows[:8]] == ["advance"] * 6 + ["check"] * 2
    assert "yield: % of checks" in header and 'C0</a> <span class="badge">check' in page.read_text("utf-8")

    def printed(analysis, trait):
        return run_analysis(season.path, analysis, {"trait": trait}, None, False, season.notes).text

    assert "C0 (check)" in printed("blup", "yield")
    lines = printed("blue", "cmd").partition("Lowest BLUEs")[2].splitlines()
    lowest = season.sql(
        "select arg_min(accession, blue) from blues where trait = 'cmd' and environment is null"
    )
    assert lines[3].startswith(lowest.item())


def test_trials_and_checks_choose_the_comparison_but_not_the_data(season):
    def comparisons(name, **options):
        season.run("advance", trial="AY*", weight={"yield": 1}, name=name, plots=False, **options)
        rows = season.sql("from check_comparisons where name = ? order by accession", [name])
        return rows, season.sql("select distinct name from blups order by 1")["name"].to_list()

    marked, fits = comparisons("marked", check="c1")
    (notes,) = season.sql("select notes from runs where name = 'marked'")["notes"]
    assert any(note.startswith("The candidates are") and "AY*" in note for note in notes)
    blups = season.sql("select accession, adjusted_mean from blups where trait = 'yield'")
    assert fits == ["default"] and set(marked["accession", "adjusted_mean"].rows()) < set(blups.rows())
    assert len(marked) == 12 and marked.filter("is_check")["accession"].to_list() == ["C1"]
    named, fits = comparisons("named", check="C2")
    assert len(fits) == 2 and named.filter("is_check")["accession"].to_list() == ["C2"]
    assert named.filter(~pl.col("is_check"))["se_difference"].min() > 0.5
    assert set(season.status()["state"]) == {"loaded", "fresh"}
    with pytest.raises(DataError, match="'C2'"):
        season.run("advance", check="C22")


def test_select_culls_by_the_same_levels_and_marks_its_parents(season):
    season.run("select", weight={"yield": 1}, require="yield>=95%", plots=False)
    blups = season.sql("from blups where trait = 'yield' and name = 'default'")
    passing = blups.filter(
        pl.col("adjusted_mean") >= 0.95 * pl.col("adjusted_mean").filter("is_check").mean()
    )
    assert 2 < len(passing) < 40 and set(season.sql("from parents")["accession"]) == set(passing["accession"])
    with pytest.raises(DataError, match="relax yield>=300%"):
        season.run("select", weight={"yield": 1}, require=["yield>=300%", "cmd<=4"])
