"""duplicates, core and parentage, on planted truths, real panels and PLINK."""

import gzip
import itertools

import numpy as np
import polars as pl
import pytest

from tests.analytics.panels import names, read_panel, text_of, write_panel
from tests.support import peer, real, write
from warehouse.analytics.diversity.core import analysis as core
from warehouse.analytics.markers.duplicates import analysis as duplicates
from warehouse.analytics.markers.parentage import analysis as parentage
from warehouse.errors import DataError, UsageError
from warehouse.genetics.genotypes import MISSING, Calls, Genotypes
from warehouse.stats.population.core_collection import Collection, choose_core, principal_coordinates
from warehouse.stats.population.duplicates import identical_groups


def dataset(dosages, ploidy=2, alt="G"):
    m, n = dosages.shape
    stored = np.nan_to_num(dosages, nan=MISSING).astype(np.uint8)
    samples = pl.DataFrame({"accession": names(n), "slot": range(n)})
    variants = pl.DataFrame({"variant_id": range(m), "pos": range(m)}).with_columns(
        chrom=(pl.col("pos") % 10).cast(str), alt=pl.lit(alt), is_eligible=True
    )

    def fetch(ids, _):
        return Calls(stored[ids], np.full(len(ids), ploidy, np.uint8))

    return Genotypes("panel", False, 0.05, 0.5, samples, variants, fetch)


def founders(rng, m, n, ploidy=2):
    return rng.binomial(ploidy, rng.uniform(0.1, 0.9, (m, 1)), (m, n)).astype(float)


def cross(rng, female, male):
    return rng.binomial(1, female / 2) + rng.binomial(1, male / 2)


def noisy(rng, dosages, error=0.01, missing=0.1, ploidy=2):
    wrong = (dosages + rng.integers(1, ploidy + 1, dosages.shape)) % (ploidy + 1)
    calls = np.where(rng.random(dosages.shape) < error, wrong, dosages)
    return np.where(rng.random(dosages.shape) < missing, np.nan, calls)


def find_duplicates(dosages, ploidy=2, plots=(), **options):
    genotypes = dataset(dosages, ploidy)
    counts = genotypes.samples.with_columns(n_plots=pl.col("accession").is_in(plots).cast(int))
    inputs = duplicates.Inputs(genotypes, genotypes.samples.with_columns(is_used=True), counts)
    result = duplicates.compute(duplicates.Options(**options), "", inputs)
    return result.tables["duplicates"], result.notes


def groups_of(rows):
    groups = rows.drop_nulls("duplicate_group").group_by("duplicate_group").agg("accession")
    return sorted(groups["accession"].to_list())


@pytest.mark.parametrize("ploidy", [2, 4])
def test_planted_duplicates_are_found_despite_errors_and_gaps(ploidy):
    rng = np.random.default_rng(ploidy)
    x = founders(rng, 1000, 40, ploidy)
    x[:, [30, 31, 32]] = x[:, [0, 0, 1]]
    if ploidy == 2:  # a self and two full sibs are no duplicates
        x[:, 33:36] = cross(rng, x[:, [2, 3, 3]], x[:, [2, 4, 4]])
    x = noisy(rng, x, ploidy=ploidy)
    x[:200, [0, 31, 32]] = np.nan
    x[:, 39] = np.r_[x[:20, 5], np.full(980, np.nan)]
    rows, notes = find_duplicates(x, ploidy)
    assert groups_of(rows) == [["A000", "A030", "A031"], ["A001", "A032"]]
    assert rows.filter(~pl.col("is_kept"))["representative"].to_list() == ["A030", "A030", "A001"]
    assert rows["duplicate_group"][:2].to_list() == [1, 2]
    assert "A039" in text_of(notes, "accessions_unchecked") and not text_of(notes, "threshold_not_in_gap")
    rows, _ = find_duplicates(x, ploidy, plots=["A000", "A032"], prefer=("A031",))
    assert rows["representative"][:2].to_list() == ["A031", "A032"]


def test_a_pair_checked_alone_keeps_its_distance():
    rng = np.random.default_rng(5)
    x = 2 * founders(rng, 1000, 30, 1)
    x[:, [1, 2]] = x[:, [0]]
    x[:20, 1] = 2 - x[:20, 1]
    for pair, distance in (("A001", 0.02), ("A002", 0)):
        rows, notes = find_duplicates(x, accessions=("A000", pair))
        assert rows.select("representative", "distance").row(1) == ("A000", pytest.approx(distance, abs=1e-3))
        assert text_of(notes, "snps_of_whole_dataset")
    assert not text_of(find_duplicates(x, accessions=tuple(names(25)))[1], "snps_of_whole_dataset")


def test_groups_never_hold_a_pair_beyond_the_threshold():
    for seed in range(8):
        points = np.random.default_rng(seed).random(40)
        distances = np.abs(points[:, None] - points)
        distances[0, 1:] = distances[1:, 0] = np.nan
        labels = identical_groups(distances, 0.05)
        assert np.sum(labels == labels[0]) == 1
        for a, b in itertools.combinations_with_replacement(set(labels[1:]), 2):
            assert (distances[np.ix_(labels == a, labels == b)].max() <= 0.05) == (a == b)


def test_a_threshold_amid_the_distances_is_warned_of():
    x = founders(np.random.default_rng(0), 200, 30)
    _, notes = find_duplicates(x, max_distance=0.28)
    assert {"threshold_not_in_gap", "threshold_too_high", "few_markers"} <= {note.code for note in notes}
    with pytest.raises(DataError, match="No two accessions have 500 SNPs"):
        find_duplicates(x, min_snps=500)


@pytest.mark.parametrize("is_representative", [False, True])
def test_the_core_is_the_best_of_all_sets_in_small_collections(is_representative):
    for seed in range(3):
        rng = np.random.default_rng(seed)
        points = rng.random((12, 2))
        distances = np.linalg.norm(points[:, None] - points, axis=2)
        alleles = rng.random((12, 30)) < 0.2

        def score(entries, distances=distances, alleles=alleles):
            spread = np.mean([min(distances[i, j] for j in entries if j != i) for i in entries])
            if is_representative:
                spread = -distances[list(entries)].min(axis=0).mean()
            return 0.7 * spread * 132 / distances.sum() + 0.3 * alleles[list(entries)].any(axis=0).mean()

        best = max(((0, *rest) for rest in itertools.combinations(range(1, 12), 3)), key=score)
        options = {"is_representative": is_representative, "allele_weight": 0.3}
        assert tuple(choose_core(Collection(distances, alleles), 4, np.array([0]), rng, **options)) == best
        axes = principal_coordinates(distances)
        np.testing.assert_allclose(np.linalg.norm(axes[:, None] - axes, axis=2), distances, atol=1e-9)


@pytest.fixture(scope="module")
def yam():
    path = real("yam-iita-2020/genotypeFile_Chr9and11.vcf.gz")
    with gzip.open(path, "rt") as file:
        samples = next(line for line in file if line.startswith("#CHROM")).split()[9:]
    return read_panel(path, samples[:150])[2]


@pytest.mark.parametrize("objective", ["distinct", "representative"])
def test_a_core_of_real_yam_beats_99_of_100_random_sets(yam, objective):
    options = core.Options(size=15, include=("A007",), objective=objective)
    tables = core.compute(options, "", core.Inputs(None, dataset(yam))).tables
    rows, measures = tables["core_accessions"], tables["core_measures"]
    entries = rows["is_entry"].to_numpy()
    assert entries.sum() == 15 and entries[7]
    assert measures.filter("is_objective")["share_beaten"].to_list() == pytest.approx([1, 1], abs=0.009)
    values = dict(measures.select("measure", "core").rows())
    varying = yam[np.ptp(yam, axis=1) > 0][:, entries]
    assert values["allele_coverage"] == pytest.approx(np.mean([varying.min(1) < 2, varying.max(1) > 0]))
    usual = yam[np.abs(yam.mean(axis=1) / 2 - 0.5) <= 0.45 + 1e-12][:, entries]
    ibs = np.abs(usual[:, :, None] - usual[:, None]).mean(axis=0) / 2
    assert values["entry_to_nearest_entry"] == pytest.approx(np.sort(ibs)[:, 1].mean())


def test_a_core_that_cannot_be_made_is_refused():
    inputs = core.Inputs(None, dataset(founders(np.random.default_rng(0), 50, 6)))
    for options, problem in [
        ({"size": 6}, "6 accessions to choose from"),
        ({"size": 2, "include": ("B",)}, "not among those"),
        ({"size": 2, "include": tuple(names(3))}, "--size is 2"),
    ]:
        with pytest.raises(DataError, match=problem):
            core.compute(core.Options(**options), "", inputs)


# Offspring A030 onwards: true parents, recorded parents, verdicts and likeliest parents.
OK, NO, UNTESTED = "consistent", "rejected", "untested"
FAMILIES = [
    ((0, 1), (0, 1), (OK, OK), (None, None)),
    ((0, 1), (0, 2), (OK, NO), (None, 1)),
    ((3, 4), (5, 4), (NO, OK), (3, None)),
    ((6, 6), (6, 7), (OK, NO), (None, 6)),  # an unnoticed self
    ((8, 9), (8, 8), (OK, NO), (None, 9)),  # no self after all
    ((10, 10), (10, 10), (OK, OK), (None, None)),
    ((11, 12), (13, 14), (NO, NO), {11, 12}),
    ((15, 16), (15, None), (OK, UNTESTED), (None, 16)),  # open-pollinated
    ((17, 18), (19, 99), (NO, UNTESTED), {17, 18}),
    ((20, 29), (20, 21), (OK, NO), (None, None)),  # the true male has no calls
    ((30, 22), (30, 22), (OK, OK), (None, None)),
]


@pytest.fixture(scope="module")
def families():
    rng = np.random.default_rng(1)
    x = founders(rng, 2100, 30)
    for (female, male), *_ in FAMILIES:
        x = np.c_[x, cross(rng, x[:, female], x[:, male])]
    x = noisy(rng, x, error=0.005)
    x[:, 29] = np.nan
    named = names(100)
    pedigrees = {
        named[i]: [None if p is None else named[p] for p in f[1]] for i, f in enumerate(FAMILIES, 30)
    }
    return x, pedigrees


def check_parents(genotypes, pedigrees, **options):
    inputs = parentage.Inputs(genotypes, pedigrees)
    return parentage.compute(parentage.Options(**options), "", inputs).tables["parentage"]


def test_planted_wrong_parents_and_selfs_are_recovered(families):
    rows = check_parents(dataset(families[0]), families[1])
    for own, (*_, verdicts, likeliest) in zip(rows.iter_slices(2), FAMILIES, strict=True):
        assert tuple(own["verdict"]) == verdicts, own
        assert type(likeliest)(name and int(name[1:]) for name in own["likeliest"]) == likeliest, own


def test_mendelian_errors_equal_plinks(families, tmp_path):
    x, pedigrees = families
    rows = check_parents(dataset(x), pedigrees, min_maf=0, min_call_rate=0)
    trios = rows.filter(role="female").drop_nulls("trio_errors")
    lines = [f"F {name} {pedigrees[name][1]} {pedigrees[name][0]}\n" for name in trios["accession"]]
    crossed = [line for line in lines if len(set(line.split())) == 4]
    write_panel(tmp_path / "in.vcf", x)
    write(tmp_path / "parents", "".join(crossed))
    sexes = {line.split()[1 + sex]: sex for line in crossed for sex in (1, 2)}
    write(tmp_path / "sexes", "".join(f"F {name} {sex}\n" for name, sex in sexes.items()))
    first = "--vcf in.vcf --vcf-half-call m --const-fid F --update-parents parents --update-sex sexes"
    peer("plink1.9", *first.split(), "--make-bed", "--out", "in", cwd=tmp_path)
    peer("plink1.9", "--bfile", "in", "--mendel", "--genome", "full", "--allow-no-sex", cwd=tmp_path)
    errors = [line.split()[1] for line in (tmp_path / "plink.mendel").read_text().splitlines()[1:]]
    ours = dict(trios.select("accession", "trio_errors").rows())
    assert len(crossed) == 7
    for name in (line.split()[1] for line in crossed):
        assert ours[name] == errors.count(name) > 0
    pairs = [line.split() for line in (tmp_path / "plink.genome").read_text().splitlines()[1:]]
    sharing = {(pair[3], pair[1]): [int(n) for n in pair[14:17]] for pair in pairs}  # IBS0, IBS1, IBS2
    for row in rows.drop_nulls("n_errors").iter_rows(named=True):
        assert row["n_errors"] == sharing[row["accession"], row["parent"]][0]


def test_parents_that_markers_cannot_vouch_for(families):
    rng = np.random.default_rng(2)
    x = founders(rng, 2000, 30)
    x[:, 20] = x[:, 0]
    x[:, 21] = 2 * rng.binomial(1, cross(rng, x[:, 1], x[:, 2]) / 2)  # a doubled haploid of their cross
    x[:, 22] = cross(rng, x[:, 3], x[:, 4])
    x[20:, 3] = np.nan
    x[:, 23] = cross(rng, x[:, 5], x[:, 6])
    x[:, 24] = x[:, 5]
    parents = {"A020": ("A000", None), "A021": ("A001", "A002"), "A022": ("A003", "A004")}
    rows = check_parents(dataset(x), parents | {"A023": ("A005", "A024")})
    assert rows["verdict"].to_list() == ["doubtful", *[UNTESTED] * 4, OK, "doubtful", "doubtful"]
    assert rows["reason"][[0, 2, 4]].str.extract("(clone|inbred|few)").to_list() == ["clone", "inbred", "few"]
    for genotypes, problem in [
        (dataset(founders(rng, 50, 30, 4), 4), "ploidy 4"),
        (dataset(x, alt="<PRESENT>"), "dominant"),
        (dataset(x[:, :10]), "No accession is genotyped together"),
    ]:
        with pytest.raises(DataError, match=problem):
            check_parents(genotypes, parents)


def test_hybrids_of_inbred_lines_show_a_self_and_a_related_male():
    rng = np.random.default_rng(4)
    x = 2 * founders(rng, 2000, 40, 1)
    x[:, 3] = np.r_[x[:1100, 2], x[1100:, 4]]  # a sister line of A002
    x[:, 37:] = cross(rng, x[:, [0, 0, 0]], x[:, [1, 2, 0]])
    parents = {"A037": ("A000", "A001"), "A038": ("A000", "A003"), "A039": ("A000", "A001")}
    rows = check_parents(dataset(x), parents | {"A003": ("A002", "A004")})
    assert rows["verdict"].to_list() == [OK, OK, OK, NO, "doubtful", NO, UNTESTED, UNTESTED]
    assert rows["reason"][5] == "the offspring is a self of the other parent"
    p = x.mean(axis=1) / 2
    assert rows["max_error"][0] == pytest.approx(np.mean(p * (1 - p)) / 5, rel=0.1)


@pytest.fixture(scope="module")
def curated(new_warehouse, tmp_path_factory):
    rng, folder, wh = np.random.default_rng(3), tmp_path_factory.mktemp("curation"), new_warehouse()
    x = founders(rng, 400, 14)
    x[:, [10, 13]] = x[:, [0, 5]]
    x[:, 11] = cross(rng, x[:, 1], x[:, 2])
    wh.load(write_panel(folder / "panel.vcf", x))
    wh.load(write(folder / "parents.csv", "accession,female,male\nA011,Mother,A003\n"))
    wh.load(write(folder / "synonyms.csv", "synonym,accession\nMother,A001\nA013,A005\n"))
    wh.run("duplicates", plots=False)
    wh.run("core", size=4, accessions="unique", plots=False)
    return wh


def test_the_nearest_accessions_are_others_that_can_be_compared():
    places = np.array([0, 0, 1, 3, 6, 10, 15, np.nan])
    nearest = duplicates._nearest(pl.Series(list("abcdefgh")), np.abs(places[:, None] - places))
    assert nearest.filter(accession="b")["relative", "distance"].rows() == list(
        zip("acdef", [0, 1, 3, 6, 10], strict=True)
    )
    assert nearest.filter(accession="g")["relative"].to_list() == list("fedca")
    assert "h" not in {*nearest["accession"], *nearest["relative"]}


def members(wh, name):
    return wh.sql(f"select accession from accession_lists where list = '{name}' order by 1")[
        "accession"
    ].to_list()


def stale(wh):
    return dict(wh.status().filter(state="stale").select("name", "detail").rows())


def test_results_are_lists_that_later_results_follow(curated, copy_of, tmp_path):
    wh = copy_of(curated)
    assert members(wh, "unique") == [name for name in names(13) if name != "A010"]
    assert len(members(wh, "core")) == 4
    assert wh.sql("select n_repeats from duplicate_histogram order by low")["n_repeats"][0] == 1
    wh.load(write(tmp_path / "trial.csv", "accession,trial,rep,dm\nA010,T,1,30\nA001,T,1,31\n"))
    assert "duplicates is stale" in stale(wh)["core"]
    wh.refresh()
    chosen_from = wh.sql("select accession from core_accessions order by 1")["accession"].to_list()
    assert chosen_from == members(wh, "unique") == names(13)[1:]
    with pytest.raises(UsageError, match="would depend on itself"):
        wh.run("duplicates", accessions="core")


def test_an_analysts_list_keeps_its_name(curated, copy_of):
    wh = copy_of(curated)
    with pytest.raises(DataError, match="is the result of run"):
        wh.drop_list("unique")
    wh.save_list("unique", names(5))
    wh.run("duplicates", plots=False)
    assert "still means your own list" in wh.notes.text
    wh.run("duplicates", name="few", accessions="unique", plots=False)
    assert members(wh, "unique-few") == names(5)
    wh.drop_list("unique")
    assert len(members(wh, "unique")) == 12
    reasons = stale(wh)
    assert list(reasons) == ["duplicates (few)"] and "dropped" in reasons["duplicates (few)"]


def test_synonyms_of_parents_apply_and_every_result_is_described(curated, copy_of):
    wh = copy_of(curated)
    wh.run("core", size=4, accessions="unique", plot_format="svg")
    wh.run("duplicates", prefer=["A010"], plot_format="svg")
    assert "its options changed (accessions)" in stale(wh)["core"]
    wh.run("parentage", plot_format="svg")
    rows = wh.sql("select parent, verdict, likeliest from parentage order by role").rows()
    assert rows == [("A001", OK, None), ("A003", NO, "A002")]
    assert "Mendelian errors" in str(wh.explain("parentage"))
    story = str(wh.explain("core"))
    assert "core of 4" in story and "12 of 13" in story


@pytest.mark.parametrize("dropout", [0, 0.15, 0.3])
def test_genotyping_errors_do_not_reject_true_parents(dropout):
    # As at low depth, a share of the heterozygous calls shows only one allele.
    rng = np.random.default_rng(6)
    x, pairs = founders(rng, 3000, 30), np.arange(24).reshape(12, 2).repeat(2, axis=0)
    x = np.c_[x, cross(rng, x[:, pairs[:, 0]], x[:, pairs[:, 1]])]
    x = np.where((x == 1) & (rng.random(x.shape) < dropout), 2 * rng.integers(2, size=x.shape), x)
    pairs[:4, 1] = 26, 27, 28, 29
    named = names(54)
    rows = check_parents(dataset(x), {named[i]: [named[p] for p in pair] for i, pair in enumerate(pairs, 30)})
    is_wrong = pl.col("parent").is_in(named[26:30])
    assert set(rows.filter(~is_wrong)["verdict"]) == {OK}
    assert OK not in rows.filter(is_wrong)["verdict"]
    assert rows.filter(is_wrong)["likeliest"].to_list() == ["A001", "A001", "A003", "A003"]
