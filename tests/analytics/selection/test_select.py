import numpy as np
import polars as pl
import pytest
from python_calamine import CalamineWorkbook

from tests.analytics.families import families, plain_kinship
from tests.analytics.panels import names
from tests.support import cli, write
from warehouse.errors import DataError, UsageError
from warehouse.stats.crosses.mating import best_crosses

MATERIAL = families(3)
WEIGHTS = {"dm": 2, "hcn": -1}
BY_MEANS = {"weight": WEIGHTS, "selected_share": 1, "max_inbreeding_rate": 1, "plots": False}
FAMILY = dict(MATERIAL.truth["accession", "family"].rows())


@pytest.fixture(scope="module")
def selected(new_warehouse, tmp_path_factory):
    folder = tmp_path_factory.mktemp("families")
    warehouse = MATERIAL.load(new_warehouse("[predict]\nfolds = 0\n"), folder)
    warehouse.load(write(folder / "traits.csv", "trait,unit,better\ndm,%,higher\nhcn,,lower\n"))
    warehouse.crosses = warehouse.run("select", weight=WEIGHTS)
    return warehouse


def view(warehouse, name, result="default"):
    return warehouse.sql(f"from {name} where name = ? order by all", [result])


def places(crosses):
    return np.array([[int(name[1:]) for name in pair] for pair in crosses["parent_1", "parent_2"].rows()])


def relationship(dosages):
    k = plain_kinship(dosages[np.abs(dosages.mean(axis=1) - 1) <= 0.9 + 1e-12])
    return k / np.sqrt(np.outer(k.diagonal(), k.diagonal()))


def higher_relationship(dosages):
    """The higher of VanRaden's coefficient and twice KING's kinship."""
    x = dosages[np.abs(dosages.mean(axis=1) - 1) <= 0.9 + 1e-12]
    is_mixed, is_ref, is_alt = (1.0 * (x == dosage) for dosage in (1, 0, 2))
    shared = is_mixed.T @ is_mixed - 2 * (is_ref.T @ is_alt + is_alt.T @ is_ref)
    return np.maximum(relationship(dosages), 2 * shared / np.add.outer(*[is_mixed.sum(axis=0)] * 2))


def best_possible_index(material):
    """The expected true index given the plots, under the model and variances that made them."""
    centred = material.dosages - material.dosages.mean(axis=1, keepdims=True)
    kinship = centred.T @ centred / np.square(centred).sum(axis=0).mean()
    rows = [int(name[1:]) for name in material.plots["accession"]]
    trials = material.plots.select("trial").to_dummies().to_numpy()
    covariance = kinship[np.ix_(rows, rows)] + 1.5**2 * np.eye(len(rows)) + 1e4 * trials @ trials.T
    y = (material.plots["dm"] - 2 * material.plots["hcn"]).to_numpy()
    return kinship[:, rows] @ np.linalg.solve(covariance, y - y.mean())


def test_parents_and_crosses_beat_those_picked_on_raw_means(new_warehouse, tmp_path):
    """Gains are measured in expectation, because the realized gain of one seed is mostly luck."""
    gains, possible = [], []
    for seed in range(5):
        material = families(seed, n_candidates=0)
        warehouse = material.load(new_warehouse("[predict]\nfolds = 0\n"), tmp_path)
        crosses, ideal = warehouse.run("select", **BY_MEANS), best_possible_index(material)
        means = material.plots.group_by("accession").agg(pl.mean("dm", "hcn")).sort("accession")
        raw = (2 * means["dm"] / means["dm"].std() - means["hcn"] / means["hcn"].std()).to_numpy()
        allowed = higher_relationship(material.dosages) <= 0.2

        def value_of_choice(merit, ideal=ideal, allowed=allowed):
            pairs = best_crosses(np.add.outer(merit, merit), allowed, 20, 4)
            return np.array([ideal[np.argsort(-merit)[:16]].mean(), ideal[pairs].mean()])

        parents = view(warehouse, "parents")
        best = [int(name[1:]) for name in parents["accession"][:16]]
        assert np.corrcoef(parents.sort("accession")["merit"], ideal)[0, 1] > 0.99  # raw means reach 0.90
        gains.append([ideal[best].mean(), ideal[places(crosses)].mean()] - value_of_choice(raw))
        possible.append(value_of_choice(ideal) - value_of_choice(raw))
    # The true index has an SD of 2.2. The best possible gains are 0.30 for parents and 0.37 for crosses.
    assert (np.mean(gains, axis=0) > 0.9 * np.mean(possible, axis=0)).all()
    assert (np.mean(gains, axis=0) > [0.25, 0.3]).all()


def test_the_limits_hold_and_bind(selected):
    crosses, pairs = selected.crosses, places(selected.crosses)
    np.testing.assert_allclose(
        crosses["relatedness"], higher_relationship(MATERIAL.dosages)[*pairs.T], atol=1e-5
    )
    assert (
        len(crosses) == 20 and crosses["relatedness"].max() <= 0.2 and np.bincount(pairs.ravel()).max() == 4
    )
    assert all(FAMILY[a] != FAMILY[b] for a, b in crosses["parent_1", "parent_2"].rows())
    free = selected.run("select", max_relatedness=1, name="free", **BY_MEANS)
    assert free["relatedness"].max() > 0.3
    assert free["merit"].sum() >= crosses["merit"].sum()
    sibs = names(160)[::10]
    with pytest.raises(DataError, match="No two of the 16 best"):
        selected.run("select", plots=False, weight=WEIGHTS, accessions=sibs, name="sibs")
    few = selected.run("select", plots=False, weight=WEIGHTS, parents=3, max_relatedness=1, name="few")
    assert len(few) == 3 and "3 of the 20" in selected.notes.of("too_few_crosses")


def test_merit_and_expected_values_follow_from_the_predictions(selected):
    # One trait borrows from none.
    crosses = selected.run("select", weight={"dm": 2, "hcn": 0}, name="dm", plots=False)
    values = view(selected, "breeding_values").join(view(selected, "prediction_summary"), "trait")
    z = 2 * pl.col("gebv") / pl.col("genetic_sd")
    merit = dict(values.filter(trait="dm").select("accession", z).rows())
    parents = view(selected, "parents", "dm")
    assert dict(parents["accession", "merit"].rows()) == pytest.approx(merit)
    assert parents["merit"].is_sorted(descending=True) and parents["n_crosses"].sum() == 40
    units = {(trait, name): value for trait, name, value in values["trait", "accession", "predicted"].rows()}
    for a, b, trait, expected in view(selected, "cross_values", "dm")[
        "parent_1", "parent_2", "trait", "expected"
    ].rows():
        assert expected == pytest.approx((units[trait, a] + units[trait, b]) / 2)
    a, b, cross_merit, text = crosses["parent_1", "parent_2", "merit", "expected"].row(0)
    assert cross_merit == pytest.approx((merit[a] + merit[b]) / 2)
    assert text.startswith(f"dm {(units['dm', a] + units['dm', b]) / 2:.1f} %; hcn ")
    assert "at most 0.2" in str(selected.explain("select", name="default"))


def test_directions_come_from_the_dictionary(selected):
    selected.run("select", plots=False, name="all")
    assert view(selected, "index_traits", "all")["trait", "weight"].rows() == [("dm", 1), ("hcn", -1)]
    selected.run("select", plots=False, trait="HCN", weight={"dm": 0}, scale="raw", name="low")
    lowest = view(selected, "breeding_values").filter(trait="hcn").sort("gebv").row(0, named=True)
    best = view(selected, "parents", "low").row(0, named=True)
    assert (best["accession"], best["merit"]) == (lowest["accession"], -lowest["gebv"])
    with pytest.raises(DataError, match="lower is better"):
        selected.run("select", plots=False, weight={"hcn": 1})
    selected.run("select", plots=False, weight={"hcn": 1}, against_better=True, name="against")
    assert "hcn" in selected.notes.of("weight_against_direction")


@pytest.mark.parametrize("weight", [{"dm": "a lot"}, {"dm": "nan"}, {"dm": 0}, {"dm": 1, "DM": 2}])
def test_bad_weights_are_refused(selected, weight):
    with pytest.raises(UsageError):
        selected.run("select", plots=False, weight=weight)


def test_the_command_line_gives_a_workbook(selected, tmp_path):
    done = cli("-C", selected.path, "run", "select", "--weight", "dm=2", "--weight", "hcn=-1", "--no-plots")
    assert "select is up to date" in done.stderr and selected.crosses["expected"][0] in done.stdout
    selected.export("crosses", tmp_path / "crosses.xlsx", name="default")
    header, *rows = (
        CalamineWorkbook.from_path(tmp_path / "crosses.xlsx")
        .get_sheet_by_index(0, load_merged_cells=False)
        .to_python()
    )
    assert [row[header.index("parent_1")] for row in rows] == selected.crosses["parent_1"].to_list()


def test_without_genotypes_pedigrees_set_the_limit(wh, tmp_path):
    plots = MATERIAL.plots.with_columns(hcn=pl.when(pl.col("accession") >= "A010").then("hcn"))
    MATERIAL.load(wh, tmp_path, plots, genotypes=False)
    for options in ({}, {"trait": "dm"}):
        with pytest.raises(DataError, match="whether higher or lower is better for dm"):
            wh.run("select", plots=False, **options)
    unlimited = wh.run("select", plots=False, weight=WEIGHTS)
    assert unlimited["relatedness"].count() == 0 and "20 of" in wh.notes.of("unknown_relatedness")
    assert len(view(wh, "parents")) == 120 and "10 accessions" in wh.notes.of("incomplete_left_out")

    lines = [f"{name},F{family // 2},M{family}" for name, family in FAMILY.items()]
    wh.load(write(tmp_path / "pedigrees.csv", "\n".join(["accession,female,male", *lines])))
    changes = " ".join(wh.refresh()["changes"].item())
    crosses = view(wh, "crosses")
    assert set(crosses["relatedness_from", "relatedness"].rows()) == {("pedigree", 0)}
    assert all(FAMILY[a] // 2 != FAMILY[b] // 2 for a, b in crosses["parent_1", "parent_2"].rows())
    related = [p for p in unlimited["parent_1", "parent_2"].rows() if FAMILY[p[0]] // 2 == FAMILY[p[1]] // 2]
    assert " × ".join(sorted(related[0])) in changes.partition("Crosses out")[2]

    wh.run("select", plots=False, weight=WEIGHTS, missing="mean", scale="raw", name="mean")
    first = view(wh, "parents", "mean").filter(accession="A000").row(0, named=True)
    blup = wh.sql("select blup from blups where accession = 'A000'").item()
    assert first["merit"] == pytest.approx(2 * blup, abs=0.3) and first["expected"].endswith("hcn unknown")
    gains, crosses = view(wh, "index_traits", "mean"), view(wh, "crosses", "mean")
    assert crosses["expected"].str.ends_with("unknown").any()
    # The gain counts nothing for a missing trait, whereas the merit predicts it from the other trait.
    merit = view(wh, "crossing_plans", "mean")["merit"].item()
    assert (gains["weight"] * gains["gain"]).sum() == pytest.approx(merit, rel=0.02)
    options = {"weight": WEIGHTS, "missing": "mean", "scale": "raw", "plots": False}
    wh.run("select", min_reliability=first["reliability"] + 1e-3, **options)
    assert "A000" not in view(wh, "parents")["accession"]


def test_a_trait_left_out_for_failing_does_not_stop_a_refresh(wh, tmp_path):
    def load(trial, shift):  # with equal values, the second trial would count as a copy
        rows = [f"{trial},A{i},{i + (i + rep + shift) % 3},5" for i in range(8) for rep in range(2)]
        wh.load(write(tmp_path / f"{trial}.csv", "\n".join(["trial,accession,dm,flat", *rows])))

    wh.load(write(tmp_path / "traits.csv", "trait,type,better\ndm,numeric,higher\nflat,numeric,lower\n"))
    load("T1", 0)
    wh.run("select", plots=False)
    assert "flat" in wh.notes.of("trait_left_out")
    load("T2", 1)
    assert set(wh.status()["state"]) == {"loaded", "stale"}
    wh.refresh()
    assert set(wh.status()["state"]) == {"loaded", "fresh"}
