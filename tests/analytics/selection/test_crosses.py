"""The variance of crosses and the limits on a plan, from files to the tables of `select`."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from benchmarks.accuracy.crossing_plans import founders
from tests.analytics.families import plain_kinship
from tests.analytics.panels import names, text_of
from tests.support import vcf_text, write
from warehouse.analytics.selection.select.analysis import _pool
from warehouse.analytics.selection.select.options import Options
from warehouse.analytics.selection.select.planning import check_enough_crosses, choose_plan
from warehouse.errors import DataError, UsageError
from warehouse.stats.crosses.plans import Candidates
from warehouse.stats.crosses.variance import linkage_with_next

N = 60
CHROMS, POS = np.repeat([1, 2], 40), np.tile(np.arange(1, 41) * 10**6, 2)
# The map has every third SNP of chromosome 1, at 3 cM/Mb. Chromosome 2 takes the default of 2 cM/Mb.
CM = POS / 1e6 * np.where(CHROMS == 1, 3, 2)
CORRELATIONS = np.exp(-np.abs(CM[:, None] - CM) / 50) * (CHROMS[:, None] == CHROMS)
HAPLOTYPES = founders(np.random.default_rng(0), N, linkage_with_next(CHROMS, CM))
OPTIONS = {"weight": {"dm": 2}, "crosses": 6, "plots": False}
UNPHASED, IN_PIECES = 0, 1  # the two best parents


def load(warehouse, folder, haplotypes, call):
    rng, dosages = np.random.default_rng(1), haplotypes.sum(axis=1)
    records = [
        f"{CHROMS[i]} {POS[i]} m{i} A G . . . GT:PS "
        + " ".join(call(j, i, *haplotypes[j, :, i]) for j in range(N))
        for i in rng.permutation(len(POS))
    ]
    effects = rng.normal(size=(len(POS), 2))
    effects[:, 0] += 3 * (dosages[:2] - dosages.mean(axis=0)).sum(axis=0)
    values = np.repeat(dosages @ effects, 2, axis=0)
    values = 50 + values / values.std(axis=0) + rng.normal(0, 0.5, values.shape)
    plots = pl.DataFrame(values, ["dm", "hcn"]).with_columns(
        trial=pl.lit("T"), accession=np.repeat(names(N), 2)
    )
    plots.write_csv(folder / "plots.csv")
    genetic_map = "".join(f"m{i},1,{CM[i]}\n" for i in range(2, 36, 3))
    warehouse.load(
        write(folder / "panel.vcf", vcf_text(names(N), records)),
        folder / "plots.csv",
        write(folder / "map.csv", f"marker,chrom,cM\n{genetic_map}"),
    )
    return warehouse


@pytest.fixture(scope="module")
def clones(new_warehouse, tmp_path_factory):
    def call(accession, snp, first, second):
        separator = "/" if accession == UNPHASED else "|"
        return f"{first}{separator}{second}:{1 + snp // 8 if accession == IN_PIECES else '.'}"

    return load(new_warehouse("[predict]\nfolds = 0\n"), tmp_path_factory.mktemp("clones"), HAPLOTYPES, call)


def view(warehouse, name):
    return warehouse.sql(f"from {name} where name = 'default'")


def places(crosses):
    return np.array([[int(name[1:]) for name in pair] for pair in crosses["parent_1", "parent_2"].rows()])


def effects_of(warehouse):
    """Return the effects that give the parents' merits, in the order of the genome."""
    values = view(warehouse, "breeding_values").pivot("trait", index="accession", values="gebv")
    traits = view(warehouse, "index_traits")["trait"].to_list()
    parents = view(warehouse, "parents").join(values, "accession")
    slopes = np.linalg.lstsq(parents[traits].to_numpy(), parents["merit"].to_numpy())[0]
    effects = view(warehouse, "marker_effects").pivot("trait", index="variant", values="effect")
    by_name = dict(zip(effects["variant"], effects[traits].to_numpy() @ slopes, strict=True))
    return np.array([by_name.get(f"m{i}", 0) for i in range(len(POS))])


def exact_sds(warehouse, crosses):
    of_parents = double_sums((HAPLOTYPES[:, 0] - HAPLOTYPES[:, 1]) * effects_of(warehouse))
    return np.sqrt(of_parents[places(crosses)].sum(axis=1) / 4)


def double_sums(terms):
    return np.einsum("...i,ij,...j", terms, CORRELATIONS, terms)


def test_phased_parents_have_exact_sds_and_the_others_say_that_theirs_are_not(clones):
    crosses = clones.run("select", max_crosses_per_parent=2, **OPTIONS | {"weight": {"dm": 2, "hcn": -1}})
    pairs = places(crosses)
    is_exact = (pairs > IN_PIECES).all(axis=1)
    assert {UNPHASED, IN_PIECES} <= set(pairs.ravel()) and is_exact.any()
    assert crosses["sd_from"].to_list() == np.where(is_exact, "phase", "dosages").tolist()
    assert f"{(~is_exact).sum()} of the 6" in clones.notes.of("sd_without_phase")
    assert "cover 2" in clones.notes.of("physical_distances")
    # Each parent's traits borrow by its own reliabilities, and the progeny's by the mean ones.
    found, sds = crosses["sd"].to_numpy(), exact_sds(clones, crosses)
    assert found[is_exact] == pytest.approx(sds[is_exact], rel=1e-3) and found == pytest.approx(sds, rel=0.5)
    assert crosses["usefulness"].to_numpy() == pytest.approx(
        crosses["merit"] + 1.755 * crosses["sd"], abs=1e-3
    )
    assert crosses["usefulness"].is_sorted(descending=True)


def test_inbred_lines_need_no_phase_and_may_lose_twice_the_diversity(new_warehouse, tmp_path):
    lines = HAPLOTYPES[:, [0, 0]]
    warehouse = load(
        new_warehouse("[predict]\nfolds = 0\n"), tmp_path, lines, lambda _, __, a, b: f"{a}/{b}:."
    )
    crosses = warehouse.run("select", **OPTIONS)
    first, second = lines[places(crosses).T, 0]
    assert set(crosses["sd_from"]) == {"lines"}
    assert crosses["sd"].to_numpy() ** 2 == pytest.approx(
        double_sums((first - second) * effects_of(warehouse))
    )
    assert view(warehouse, "crossing_plans")["max_inbreeding_rate"].item() == pytest.approx(1 / 3)


def test_the_plan_keeps_the_rate_the_lists_and_the_seeds(clones):
    females, males = names(N)[:25], names(N)[20:]
    crosses = clones.run(
        "select", females=females, males=males, seeds=500, max_inbreeding_rate=0.04, **OPTIONS
    )
    assert set(crosses["female"]) <= set(females) and set(crosses["male"]) <= set(males)
    assert crosses["seeds"].sum() == 500 and crosses["seeds"].min() >= 42 and crosses["seeds"].n_unique() > 1
    is_exact, sds = (crosses["sd_from"] == "phase").to_numpy(), exact_sds(clones, crosses)
    of_dm = (
        view(clones, "cross_values").sort("rank")["sd"] * 2 / view(clones, "index_traits")["divisor"].item()
    )
    assert is_exact.any() and crosses["sd"].to_numpy()[is_exact] == pytest.approx(sds[is_exact])
    assert of_dm.to_numpy() == pytest.approx(crosses["sd"].to_numpy())
    shares = np.bincount(places(crosses).ravel(), crosses["seeds"].to_numpy().repeat(2), N) / 1000
    assert view(clones, "parents").sort("accession")["contribution"].to_numpy() == pytest.approx(shares)
    dosages = HAPLOTYPES.sum(axis=1).T
    kinship = plain_kinship(dosages[np.abs(dosages.mean(axis=1) - 1) <= 0.9 + 1e-12])
    plan, others = view(clones, "crossing_plans").row(0, named=True), view(clones, "alternative_plans")
    assert plan["inbreeding_rate"] == pytest.approx(shares @ kinship @ shares / 2, abs=1e-6)
    assert 0.039 < plan["inbreeding_rate"] <= 0.04 < others["inbreeding_rate"].max()
    assert plan["usefulness"] >= others.filter(pl.col("inbreeding_rate") <= 0.04)["usefulness"].max()
    with pytest.raises(DataError, match="A005"):
        _pool(Options(females=("A005",)), pl.DataFrame({"accession": names(5)}), [])
    with pytest.raises(UsageError, match="--seeds"):
        clones.run("select", seeds=5, **OPTIONS)


def test_limits_that_cannot_be_met_name_the_one_to_relax():
    merit, everyone, notes = np.linspace(1, 0, 30), np.ones(30, bool), []
    options, unrelated = Options(crosses=6), np.eye(30) / 2
    free = Candidates(np.add.outer(merit, merit), np.ones((30, 30), bool), everyone, everyone, 6, 4)
    with pytest.raises(DataError) as refusal:
        choose_plan(replace(options, max_inbreeding_rate=0.02), free, unrelated, notes)
    # Twelve unrelated parents are the most that six crosses can have: (1/24 − 1/60) / (1 − 1/60).
    assert "--max-inbreeding-rate to 0.0255" in refusal.value.fix and "--crosses to 12" in refusal.value.fix
    assert "--max-relatedness" not in refusal.value.fix
    assert (
        choose_plan(replace(options, max_inbreeding_rate=0.0255), free, unrelated, notes).plan.pairs.max()
        == 11
    )

    one_male = replace(free, is_male=np.arange(30) == 5)
    check_enough_crosses(replace(options, males=("A005",)), one_male, notes)
    advice = text_of(notes, "too_few_crosses")
    assert "--max-crosses-per-parent" in advice and "--males" in advice and "--max-relatedness" not in advice
    with pytest.raises(DataError, match="--max-relatedness"):
        check_enough_crosses(options, replace(free, mates=~free.mates), notes)

    # The default gives way instead, and keeps the best parents.
    planned = choose_plan(options, replace(one_male, n_crosses=15, max_per_parent=15), unrelated, notes)
    assert planned.max_rate > 0.11 and 0 in planned.plan.pairs and text_of(notes, "inbreeding_above_default")


def test_the_pedigree_joins_the_markers_unless_one_is_chosen(clones, tmp_path):
    rows = "".join(f"{name},F{i % 6},M{i % 6}\n" for i, name in enumerate([*names(N), "UNTYPED"]))
    clones.load(write(tmp_path / "pedigree.csv", f"accession,female,male\n{rows}"))
    options = OPTIONS | {"accessions": names(N), "source": "blup"}
    for asked, used in {None: "both", "markers": "markers", "pedigree": "pedigree"}.items():
        crosses = clones.run("select", relationship=asked, **options)
        plan = view(clones, "crossing_plans").row(0, named=True)
        assert plan["relationship"] == used and (asked is None or set(crosses["relatedness_from"]) == {used})
    shares = view(clones, "parents").sort("accession")["contribution"].to_numpy()
    coancestry = (np.eye(N) + (np.arange(N)[:, None] % 6 == np.arange(N) % 6)) / 4
    lost = (shares @ coancestry @ shares - coancestry.mean()) / (1 - coancestry.mean())
    assert plan["inbreeding_rate"] == pytest.approx(lost) and crosses["sd"].count() == 0
