import functools
import itertools
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy.spatial.distance import pdist, squareform

from tests.analytics.markers.test_curation import dataset, founders
from tests.analytics.panels import text_of
from tests.support import r_script, vcf_text, write
from warehouse.analytics.diversity.cluster import plots
from warehouse.analytics.diversity.cluster.agreement_plots import regions
from warehouse.analytics.diversity.cluster.choice import choose
from warehouse.analytics.diversity.cluster.options import Options
from warehouse.analytics.diversity.cluster.profile_plots import standardized
from warehouse.analytics.diversity.cluster.profiles import marker_profiles
from warehouse.analytics.diversity.distance import analysis as distance
from warehouse.analytics.diversity.diversity import analysis as indices
from warehouse.analytics.diversity.diversity import plots as diversity_plots
from warehouse.analytics.diversity.tree import plots as tree_plots
from warehouse.analytics.shared.distances.matrices import Distances, StoredMatrix
from warehouse.analytics.shared.distances.trees import check_size
from warehouse.analytics.shared.genotypes.panel import build_panel
from warehouse.errors import DataError, UsageError
from warehouse.export.newick import quoted
from warehouse.report.texts import run_of, texts_of
from warehouse.stats.population.diversity_indices import INDICES, classes_of
from warehouse.stats.trees import hierarchy
from warehouse.stats.trees.neighbour_joining import neighbour_joining

R_NAMES = {"ward": "ward.D2", "upgma": "average"}
R_CLUSTERS = """
a <- commandArgs(TRUE); v <- readBin(a[1], "double", 1e7); d <- as.dist(matrix(v, sqrt(length(v))))
for (method in a[-1]) {
    h <- hclust(d, method); cuts <- cutree(h, 2:10)
    widths <- apply(cuts, 2, function(k) silhouette(k, d)[, 3])
    cat(sprintf("%.17g", c(cor(d, cophenetic(h)), h$height, cuts, widths)), "\\n")
}
"""


def stored_square(wh, name):
    rows = query(wh, f"from distance_matrices where name = '{name}' order by position")
    square = squareform(rows["distances"].head(-1).explode().to_numpy())
    part = StoredMatrix(rows).of_accessions(rows["accession"][1::3].to_list())
    np.testing.assert_array_equal(part.values, square[1::3, 1::3])
    return square


def query(wh, sql):
    return pl.DataFrame(wh.sql(sql))


def on_a_line(*places, metric="ibs"):
    square = squareform(pdist(np.array(places, float)[:, None]))
    return Distances([f"A{i:02}" for i in range(len(places))], metric, square)


@pytest.fixture(scope="module")
def yam(real_set):
    """A fifth of the yam clones, with their IBS distances and clusters."""
    wh, _ = real_set("yam")
    names = query(wh, "select accession from samples order by accession")["accession"][::5].to_list()
    wh.run("distance", metric="ibs", name="fifth", accessions=names, plots=False)
    wh.run("cluster", distance="fifth", name="peer", min_share=0, plots=False)
    return wh, names, stored_square(wh, "fifth")


def test_every_linkage_equals_r_on_real_distances_full_of_ties(yam, tmp_path):
    wh, _, square = yam
    n, pairs = len(square), squareform(square)
    assert len(np.unique(pairs)) < len(pairs) / 50
    square.tofile(tmp_path / "d")
    lines = r_script("cluster", R_CLUSTERS, tmp_path / "d", *(R_NAMES.get(x, x) for x in hierarchy.UPDATES))
    best = (-1,)
    for linkage, line in zip(hierarchy.UPDATES, lines.splitlines(), strict=True):
        (r,), heights, cuts, widths = np.split(np.array(line.split(), float), [1, n, 10 * n])
        cuts, widths = cuts.reshape(9, n), widths.reshape(9, n)
        merges = hierarchy.agglomerate(square, linkage)
        np.testing.assert_allclose(merges[:, 2], heights, rtol=1e-12)
        assert hierarchy.pearson(pairs, hierarchy.cophenetic(merges)) == pytest.approx(r, abs=1e-10)
        for k in range(2, 11):
            labels = hierarchy.cut(merges, k)
            np.testing.assert_array_equal(labels + 1, cuts[k - 2])
            np.testing.assert_allclose(hierarchy.silhouettes(square, labels), widths[k - 2], atol=1e-12)
        at = widths.mean(axis=1).argmax()
        best = max(best, (r, linkage, cuts[at], widths[at]))
    found = query(wh, "from clusters where name = 'peer' order by accession")
    assert query(wh, "select linkage from cluster_fits where name = 'peer' and is_chosen").item() == best[1]
    np.testing.assert_array_equal(found["cluster"], best[2])
    np.testing.assert_allclose(found["silhouette"], best[3], atol=1e-12)


@pytest.mark.parametrize("linkage", hierarchy.UPDATES)
def test_cuts_nest_and_a_tree_survives_storing(linkage):
    points = np.random.default_rng(1).integers(0, 4, (40, 3))
    merges = hierarchy.agglomerate(squareform(pdist(points, "cityblock")), linkage)
    for k in range(1, 40):
        counts = hierarchy.cross_table(hierarchy.cut(merges, k + 1), hierarchy.cut(merges, k))
        assert counts.shape == (k + 1, k) and ((counts > 0).sum(axis=1) == 1).all()
    again = hierarchy.merges_of(hierarchy.parents_of(merges), np.r_[np.zeros(40), merges[:, 2]])
    np.testing.assert_array_equal(hierarchy.cophenetic(again), hierarchy.cophenetic(merges))


def test_adjusted_rand_equals_its_definition_by_pairs():
    rng = np.random.default_rng(2)
    first = rng.integers(0, 4, 50)
    second = np.where(rng.random(50) < 0.6, 3 - first, rng.integers(0, 5, 50))
    x, y = (np.array([p == q for p, q in itertools.combinations(own, 2)]) for own in (first, second))
    a, b, c, d = (int(cell.sum()) for cell in (x & y, x & ~y, ~x & y, ~x & ~y))
    expected = 2 * (a * d - b * c) / ((a + b) * (b + d) + (a + c) * (c + d))
    assert hierarchy.adjusted_rand(hierarchy.cross_table(first, second)) == pytest.approx(expected)
    assert hierarchy.agree(first, second).sum() == (second == 3 - first).sum()
    assert hierarchy.adjusted_rand(np.array([[5]])) is None


def test_warns_of_singletons_and_of_a_cut_between_ties():
    notes = []
    assert choose(Options(min_share=0), [on_a_line(0, 1, 2, 10, 11, 12, 200)], notes).k == 2
    assert "1 singleton" in text_of(notes, "only_outliers_split") and " 6 " in text_of(
        notes, "only_outliers_split"
    )
    notes = []
    assert choose(Options(), [on_a_line(0, 1, 2, 10, 11, 12, 30, 31)], notes).k == 3
    assert not notes
    choose(Options(k=2, linkage="single"), [on_a_line(0, 1, 5, 6, 10, 11)], notes)
    assert text_of(notes, "tied_merges")


def test_a_distance_that_places_fewer_accessions_does_not_win():
    few, every = on_a_line(0, 0, 9, 9, metric="mahalanobis"), on_a_line(0, 1, 3, 6, 10, metric="gower")
    choice = choose(Options(), [few, every], [])
    assert choice.distances.metric == "gower"
    assert choice.fits.filter(metric="mahalanobis")["cophenetic"].max() == pytest.approx(1)


def test_min_share_passes_over_a_cut_that_only_splits_off_an_outlier():
    line, notes = on_a_line(*range(10), *range(30, 40), 80), []
    assert choose(Options(k=2, min_share=0), [line], []).fits.filter("is_chosen")["n_largest"].item() == 20
    choice = choose(Options(k=2, min_share=10 / 21), [line], notes)
    assert choice.fits.filter("is_chosen").select("linkage", "n_largest").row(0) == ("ward", 11)
    assert "ibs" in text_of(notes, "best_fit_skipped") and "1 accession" in text_of(notes, "best_fit_skipped")
    notes = []
    choose(Options(k=2, min_share=0.5), [line], notes)
    assert "11" in text_of(notes, "no_large_enough_cut")


@pytest.mark.parametrize("options", [{}, {"k": 3}, {"linkage": "upgma"}, {"linkage": "ward"}])
@pytest.mark.parametrize("reach", [25, 300])
def test_outliers_never_make_the_automatic_clusters(options, reach):
    rng = np.random.default_rng(reach)
    truth = np.repeat([0, 1, 2], [60, 30, 15])
    points = 12 * np.eye(3, 5)[truth] + rng.normal(size=(105, 5))
    outliers = reach * rng.normal(size=(3, 5))
    matrix = Distances([f"A{i:03}" for i in range(108)], "ibs", squareform(pdist(np.r_[points, outliers])))
    choice = choose(Options(**options), [matrix], [])
    np.testing.assert_array_equal(choice.labels[:105], truth)
    fit = choice.fits.filter("is_chosen").row(0, named=True)
    assert (fit["k"], fit["n_largest"]) == (3, np.bincount(choice.labels).max())
    assert fit["silhouette"] > 0.6
    as_asked = choose(Options(k=2, linkage="upgma"), [matrix], [])
    np.testing.assert_array_equal(as_asked.labels, hierarchy.cut(as_asked.merges, 2))
    assert np.bincount(as_asked.labels).min() <= 3


def test_a_tree_that_only_sheds_outliers_is_refused():
    with pytest.raises(DataError, match="No tree"):
        choose(Options(linkage="single"), [on_a_line(*1.1 ** np.arange(30))], [])


def test_the_yam_clones_fall_into_two_large_clusters(real_set):
    wh, _ = real_set("yam")
    wh.run("cluster", name="all", plots=False)
    sizes = query(wh, "from clusters where name = 'all'")["cluster"].unique_counts()
    assert sorted(sizes) == [128, 671]


def test_profiles_are_coloured_in_deviations_of_all_accessions(planted):
    wh, population, _, traits = planted
    rows = standardized(query(wh, "from cluster_profiles where name = 'default'"))
    for variable, category, values in (
        ("height", None, traits["height"].to_numpy()),
        ("colour", "white", (population == 2).astype(float)),
    ):
        own = rows.filter(pl.col("category").eq_missing(category), variable=variable, cluster=3)
        expected = (values[population == 2].mean() - values.mean()) / values.std(ddof=1)
        assert own["z"].item() == pytest.approx(expected)
    assert not rows.filter(source="markers")["z"].count()


def test_refusals():
    with pytest.raises(DataError, match=r"5 accessions.* 4"):
        choose(Options(k=4), [on_a_line(0, 1, 3, 7)], [])
    with pytest.raises(DataError, match="All the distances are 0"):
        choose(Options(), [on_a_line(1, 1, 1)], [])
    with pytest.raises(DataError, match="limit for a tree is 5,000"):
        check_size(5001)
    for given in (
        {"data": "traits", "metric": "ibs"},
        {"distance": "x", "data": "joint"},
        {"name": "traits"},
    ):
        with pytest.raises(UsageError):
            Options(**given)


@pytest.fixture(scope="module")
def planted(new_warehouse):
    """Three populations of 8 by markers; by traits, the first two are alike."""
    rng, wh = np.random.default_rng(3), new_warehouse()
    names, population = [f"A{i:02}" for i in range(24)], np.arange(24) % 3
    dosages = rng.binomial(2, rng.choice([0.03, 0.97], (80, 3))[:, population]).astype(float)
    dosages[rng.random(dosages.shape) < 0.03] = np.nan
    cells = [[{0: "0/0", 1: "0/1", 2: "1/1"}.get(x, "./.") for x in row] for row in dosages]
    traits = pl.DataFrame(
        {
            "accession": names,
            "height": rng.normal(100 + 50 * (population == 2)),
            "weight": rng.normal(10 + 30 * (population == 2)),
            "colour": np.where(population == 2, "white", "yellow"),
        }
    )
    wh.load(write(wh.path / "g.vcf", vcf_text(names[::-1], [row[::-1] for row in cells])))
    wh.load(write(wh.path / "t.csv", traits.write_csv()), categorical=["colour"])
    wh.run("cluster", profile="joint", compare=["traits"], min_maf=0, plots=False)
    wh.run("diversity", by="cluster", min_maf=0, plots=False)
    return wh, population, dosages, traits


def test_finds_planted_groups_and_their_agreement(planted):
    wh, population, *_ = planted
    found = query(wh, "select cluster from clusters where name = 'default' order by accession")
    assert found["cluster"].to_list() == (population + 1).tolist()
    assert len(query(wh, "from cluster_fits where name = 'default' and k = 2")) == 24
    row = query(wh, "from cluster_agreements").row(0, named=True)
    assert (row["clustering_2"], row["n_accessions"], row["n_agreeing"]) == ("traits", 24, 16)
    chance = 84 * 148 / 276
    assert row["adjusted_rand"] == pytest.approx((84 - chance) / (116 - chance))
    heights = []
    for name in ("default", "traits"):
        nodes = query(wh, f"from cluster_nodes where name = '{name}' and clustering = name order by node")
        parents, height = nodes["parent"].fill_null(0).to_numpy() - 1, nodes["height"].to_numpy()
        heights.append(squareform(paths(parents, (height[parents] - height) / 2, 24)))
    assert row["tree_correlation"] == pytest.approx(np.corrcoef(heights)[0, 1])


def test_profiles_equal_plain_means(planted):
    wh, population, dosages, traits = planted
    rows = query(wh, "from cluster_profiles where name = 'default' and cluster = 3")
    found = {(row["variable"], row["category"]): (row["mean"], row["sd"]) for row in rows.to_dicts()}
    own = dosages[np.isin(np.nanmean(dosages, axis=1), [0, 2], invert=True)][:, population == 2]
    p, height = np.nanmean(own, axis=1) / 2, traits["height"].to_numpy()[population == 2]
    expected = {
        "height": height,
        "maf": np.minimum(p, 1 - p),
        "ho": (own == 1).sum(axis=1) / (~np.isnan(own)).sum(axis=1),
        "he": 1 - p**2 - (1 - p) ** 2,
        "pic": 1 - p**2 - (1 - p) ** 2 - 2 * p**2 * (1 - p) ** 2,
        "polymorphic": (p > 0) & (p < 1),
    }
    for name, values in expected.items():
        assert found[name, None] == pytest.approx((values.mean(), values.std(ddof=1)))
    assert (found["colour", "white"], found["colour", "yellow"]) == ((1, None), (0, None))


def test_a_tetraploid_cluster_in_equilibrium_has_the_expected_heterozygosity():
    genotypes = dataset(founders(np.random.default_rng(1), 500, 60, 4), 4)
    clusters = genotypes.samples.select("accession", cluster=1)
    means = dict(marker_profiles(build_panel(genotypes, Options()), clusters)["variable", "mean"].rows())
    assert means["ho"] == pytest.approx(means["he"], abs=0.005)


def test_discriminant_asks_for_traits_unless_snps_are_named():
    assert distance.Options(discriminant=True).metric == "gower"
    assert distance.Options(discriminant=True, snps="thin").metric == "ibs"


def test_indices_take_imputed_dosages_on_request():
    genotypes = dataset(np.array([[0.0, 1], [0, 1]]))
    ds = np.uint16([[200, 1000], [600, 600]])
    genotypes = replace(
        genotypes,
        has_ds=True,
        fetch=lambda ids, with_ds, plain=genotypes.fetch: replace(
            plain(ids, False), ds=ds[ids] if with_ds else None
        ),
    )
    for given, simpson, own in (({}, 2 * 0.25 * 0.75, None), ({"dosages": "auto"}, 2 * 0.3 * 0.7, 0.375)):
        tables = indices.compute(
            indices.Options(**given), "", indices.Inputs(None, genotypes, None, [])
        ).tables
        assert tables["diversity_indices"]["simpson"][0] == pytest.approx(simpson)
        assert tables["accession_indices"]["simpson"][0] == pytest.approx(own)


def test_comparisons_cannot_go_in_a_circle(planted):
    with pytest.raises(UsageError, match="circle: traits with default with traits"):
        planted[0].run("cluster", name="traits", compare=["default"])


R_TREES = """
a <- commandArgs(TRUE); v <- readBin(a[1], "double", 1e7); d <- matrix(v, sqrt(length(v)))
names <- readLines(a[2]); dimnames(d) <- list(names, names)
theirs <- list(nj(d), as.phylo(hclust(as.dist(d), "average")))
for (i in 1:2) {
    ours <- read.tree(a[2 + i])
    cat(max(abs(cophenetic(ours)[names, names] - cophenetic(theirs[[i]])[names, names])), "")
}
odd <- read.tree(text = a[5]); cat(Ntip(odd), sum(odd$edge.length))
"""


def test_ape_reads_back_its_own_trees_from_newick(yam, tmp_path):
    wh, names, square = yam
    wh.run("tree", distance="fifth", name="peer", plots=False)
    files = [tmp_path / name for name in ("d", "names", "tree.nwk", "dendrogram.nwk")]
    square.tofile(files[0])
    write(files[1], "\n".join([*names, ""]))
    for file in files[2:]:
        wh.export(file.stem, file, name="peer")
    odd = ",".join(f"{quoted(name)}:1" for name in ("a b", "x(1),y", "TMS_1:2;", "[é]"))
    *gaps, tips, length = map(float, r_script("ape", R_TREES, *files, f"({odd});").split())
    assert gaps == pytest.approx([0, 0], abs=1e-10) and (tips, length) == (4, 4)
    assert (quoted("d'Or"), quoted("A_1"), quoted("TMS-1.2")) == ("'d''Or'", "'A_1'", "TMS-1.2")
    with pytest.raises(DataError, match="no tree 'other'"):
        wh.export("tree", files[2], name="other")


def paths(parents, lengths, n):
    above = np.zeros((n, len(parents)))
    for leaf, row in enumerate(above):
        node = leaf
        while node >= 0:
            row[node], node = 1, parents[node]
    return squareform(pdist(above, lambda x, y: np.abs(x - y) @ lengths))


@pytest.mark.parametrize("n", [3, 4, 5, 60])
def test_neighbour_joining_recovers_a_planted_tree(n):
    rng = np.random.default_rng(n)
    parents = hierarchy.parents_of(
        hierarchy.agglomerate(squareform(rng.random(n * (n - 1) // 2)), "complete")
    )
    square = paths(parents, rng.exponential(size=len(parents)) * (rng.random(len(parents)) > 0.1), n)
    np.testing.assert_allclose(paths(*neighbour_joining(square), n), square, atol=1e-9)


R_INDICES = """
for (file in commandArgs(TRUE)) {
    x <- as.matrix(read.table(file)); h <- diversity(x); s <- specnumber(x)
    all <- cbind(s, h, diversity(x, "simpson"), diversity(x, "invsimpson"), ifelse(s > 1, h / log(s), NA))
    cat(sprintf("%.15g", colMeans(all, na.rm = TRUE)), "\\n")
}
"""


def test_indices_equal_vegan_in_both_senses(planted, yam, tmp_path):
    wh, population, dosages, traits = planted
    dosages = dosages[np.isin(np.nanmean(dosages, axis=1), [0, 2], invert=True)]
    minor = np.where(np.nanmean(dosages, axis=1, keepdims=True) > 1, 2 - dosages, dosages)
    own, amounts = minor[:, population == 2], traits.select("height", "weight").to_numpy()
    real, names, _ = yam
    real.run(
        "diversity",
        name="peer",
        trait=["DMC", "YIELD", "ATW"],
        accessions=names,
        phenotype="mean",
        plots=False,
    )
    means = query(
        real,
        "select accession, trait, avg(value) as x from plot_values where trait in ('DMC', 'YIELD', 'ATW') "
        "group by all",
    ).filter(pl.col("accession").is_in(names))
    wide = means.pivot("trait", index="accession", values="x").drop("accession")
    complete = minor[~np.isnan(minor).any(axis=1)]
    wh.run("diversity", by="cluster", name="complete", min_maf=0, min_call_rate=1, plots=False)
    cases = [
        (wh, "accessions", "markers", None, None, complete.T),
        (wh, "accessions", "markers", None, "3", complete.T[population == 2]),
        (wh, "accessions", "traits", None, "1", amounts[population == 0]),
        (wh, "classes", "markers", None, "3", np.c_[np.nansum(own, 1), np.nansum(2 - own, 1)]),
        (wh, "classes", "traits", "colour", None, [[8, 16]]),
        (wh, "classes", "traits", "height", None, [np.histogram(amounts[:, 0], 10)[0]]),
        (real, "accessions", "traits", None, None, wide.drop_nulls().to_numpy()),
        (real, "classes", "traits", "DMC", None, [np.histogram(wide["DMC"].drop_nulls(), 10)[0]]),
    ]
    for number, case in enumerate(cases):
        np.savetxt(tmp_path / str(number), case[-1])
    lines = r_script("vegan", R_INDICES, *(tmp_path / str(number) for number in range(len(cases))))
    chosen = (
        "from diversity_indices where (name = 'complete') = (sense = 'accessions' and source = 'markers')"
    )
    stored = [query(source, chosen) for source in (real, wh)]
    for (source, *key, _), line in zip(cases, lines.splitlines(), strict=True):
        rows = stored[source is wh]
        found = {
            row[:4]: row[4:] for row in rows["sense", "source", "variable", "group_name", *INDICES].rows()
        }
        assert found[tuple(key)] == pytest.approx(list(map(float, line.split())), rel=1e-10), key
    fixed = stored[1].filter(variable="colour", group_name="3")
    assert fixed[INDICES].row(0) == (1, 0, 0, 1, None)


def test_a_value_on_a_boundary_is_in_the_class_above():
    assert classes_of(np.arange(11) / 10, 10).tolist() == [*range(10), 9]
    assert classes_of(np.array([30.1, 30.2, 40.1]), 10).tolist() == [0, 0, 9]


def test_each_circle_of_the_venn_diagram_holds_every_accession():
    labels = [np.array(own) for own in ([1, 1, 1, 2, 2, 2], [2, 2, 1, 1, 1, 1], [1, 1, 1, 2, 2, 1])]
    assert regions(labels) == {(0, 1, 2): 4, (0, 1): 1, (0, 2): 1, (1, 2): 0, (0,): 0, (1,): 1, (2,): 1}
    for labels in np.random.default_rng(4).integers(1, 5, (20, 3, 30)):
        counts = regions(list(labels))
        assert counts[0, 1] + counts[0, 1, 2] == hierarchy.agree(labels[0], labels[1]).sum()


@pytest.mark.parametrize(
    ("analysis", "module", "kinds", "words"),
    [
        (
            "cluster",
            plots,
            "dendrogram circular heatmap choice profiles tanglegram-traits venn",
            "into 3 clusters",
        ),
        ("tree", tree_plots, "unrooted phylogram", "tree of 24 accessions"),
        ("diversity", diversity_plots, "groups traits", "and by cluster"),
    ],
)
def test_plots_and_methods(planted, analysis, module, kinds, words):
    wh = planted[0]
    if analysis == "tree":
        wh.run(analysis, by="cluster", plots=False)
    record = query(wh, f"from runs where is_current and analysis = '{analysis}' and name = 'default'")
    run = run_of(record.row(0, named=True))

    @functools.cache
    def tables(view):
        return query(wh, f"from {view} where name = 'default'")

    assert [kind for kind, _ in module.figures(run, tables)] == kinds.split()
    assert words in texts_of(analysis).methods(run, tables)[0]
