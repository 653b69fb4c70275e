"""`distance`, `kinship` and `mantel` on part of the rice panel, which has missing calls and values."""

import gzip

import numpy as np
import polars as pl
import pytest

from tests.support import peer, r_script, real, vcf_text, write
from warehouse import DataError, UsageError

TRAITS = ["Flowering.time.at.Aberdeen", "Na.K.Shoot.LSMEAN", "Panicle.fertility", "Plant.height"]
R_TRAITS = """
library(cluster); setwd(commandArgs(TRUE)[1])
d <- read.csv("traits.csv", row.names = 1, na.strings = "", stringsAsFactors = TRUE)
d <- d[sort(rownames(d), method = "radix"), ]
x <- scale(d[names(d) != "habit"]); whole <- na.omit(x); d$score <- ordered(d$score)
gower <- daisy(d, "gower"); ibs <- as.dist(as.matrix(read.table("ibs.mdist")))
found <- list(gower = gower, euclidean = dist(x), manhattan = dist(x, "manhattan"), joint = 0.3 * gower + 0.7
* ibs,
  mahalanobis = sqrt(apply(whole, 1, function(row) mahalanobis(whole, row, cov(whole)))))
for (m in names(found)) write.table(as.matrix(found[[m]]), m, row.names = FALSE, col.names = FALSE)
set.seed(1); test <- mantel(gower, ibs, permutations = 1999)
cat(format(c(test$statistic, test$signif, sd(test$perm), mantel(gower, ibs, "spearman", 0)$statistic), digits
= 12))
"""


@pytest.fixture(scope="module")
def rice(new_warehouse):
    wh = new_warehouse()
    folder = real("rice-44k-plink")
    traits = pl.read_csv(folder / "44kPhenos.csv", null_values="NA").sort("PlinkIDs").head(40)
    traits = traits.select(
        *TRAITS,
        accession=pl.col("PlinkIDs").cast(pl.String),
        score=pl.col("Panicle.number.per.plant").mul(2).round().pow(2).cast(int),
        habit=(pl.col("Flowering.time.at.Arkansas") // 15 % 3).replace_strict(
            [0, 1, 2], ["up", "open", "low"]
        ),
    ).select("accession", pl.exclude("accession"))
    traits.write_csv(wh.path / "traits.csv")
    for ending in ("bed", "bim"):
        (wh.path / f"UNL.{ending}").write_bytes(gzip.decompress((folder / f"UNL.{ending}.gz").read_bytes()))
    family = {line.split()[1]: line.split()[0] for line in (folder / "UNL.fam").read_text().splitlines()}
    write(wh.path / "keep", "".join(f"{family[name]} {name}\n" for name in sorted(traits["accession"])))
    subset = "--keep keep --indiv-sort file keep --memory 700 --chr 10 --maf 0.05 --geno 0.2 --make-bed"
    peer("plink2", "--bfile", "UNL", "--fam", folder / "UNL.fam", *subset.split(), "--out", "r", cwd=wh.path)
    peer("plink2", "--bfile", "r", "--export", "vcf", "id-paste=iid", "--out", "r", cwd=wh.path)
    plink = "--vcf r.vcf --double-id --memory 200 --distance 1-ibs flat-missing square --out ibs"
    peer("plink1.9", *plink.split(), cwd=wh.path)
    assert "./." in (wh.path / "r.vcf").read_text()
    assert traits.null_count().sum_horizontal().item() > 10
    wh.load(wh.path / "r.vcf")
    wh.load(wh.path / "traits.csv", ordinal=["score"], categorical=["habit"])
    return wh


@pytest.fixture(scope="module")
def vegan(rice):
    """Vegan's r, p, spread of permuted r, and Spearman's r. R's matrices are then in files."""
    script = write(rice.path / "peer.R", R_TRAITS)
    return [
        float(word) for word in r_script("vegan", "source(commandArgs(TRUE)[2])", rice.path, script).split()
    ]


def square(pairs, column="distance"):
    names = pairs["accession_1"].unique().sort()
    values = np.zeros((len(names),) * 2)
    values[tuple(names.search_sorted(pairs[key]) for key in ("accession_1", "accession_2"))] = pairs[column]
    return values


@pytest.mark.parametrize("metric", ["gower", "euclidean", "manhattan", "mahalanobis"])
def test_trait_distances_match_r(rice, vegan, metric):
    ours = square(rice.run("distance", metric=metric, plots=False))
    np.testing.assert_allclose(ours, np.loadtxt(rice.path / metric), atol=1e-10)


def test_ibs_and_joint_match_plink_and_r(rice, vegan):
    # PLINK prints six significant digits.
    ibs = rice.run("distance", plots=False)
    np.testing.assert_allclose(square(ibs), np.loadtxt(rice.path / "ibs.mdist"), atol=1e-6)
    assert len(ibs) == 40 * 39
    joint = rice.run("distance", metric="joint", trait_weight=0.3, name="mixed", plot_format="svg")
    np.testing.assert_allclose(square(joint), np.loadtxt(rice.path / "joint"), atol=1e-6)
    assert {"ibs", "mixed"} <= set(rice.sql("select distinct name from distances")["name"])
    assert "by 0.3 times Gower" in rice.explain("distance", name="mixed")[0]["methods"]
    assert (rice.path / "plots/distance/mixed.heatmap.svg").exists()


@pytest.mark.parametrize(
    ("metric", "expected"),
    [
        ("nei", [0.04087582887, 1.055887344, 0.9278706793]),
        ("rogers", [0.2001291573, 0.807537245, 0.7775636714]),
    ],
)
def test_marker_distances_match_poppr(rice, metric, expected):
    # poppr gives NA if any call is missing, so each pair went alone, with x its dosages where both are
    # called: g <- df2genind(matrix(c("aa", "ab", "bb")[x + 1], 2), ncode = 1); nei.dist(g); and for
    # modified Rogers, dist(tab(g, freq = TRUE)) / sqrt(2 * ncol(x))
    assert square(rice.run("distance", metric=metric, plots=False))[0, 1:4] == pytest.approx(expected)


def test_jaccard_of_dominant_markers_counts_bands(wh):
    wh.load(real("dart-reports/testset_SilicoDArT.csv.gz"))
    ours = square(wh.run("distance", metric="jaccard", min_maf=0, min_call_rate=0, plots=False))
    calls = wh.sql("select accession, variant, dosage from genotype_calls").pivot(
        "variant", index="accession"
    )
    bands = calls.sort("accession").drop("accession").to_numpy().astype(float)
    bands = bands[:, np.nanstd(bands, axis=0) > 0]
    assert np.isnan(bands).any()
    sums = bands[0] + bands
    assert ours[0] == pytest.approx((sums == 1).sum(axis=1) / (sums > 0).sum(axis=1))


def test_kinships_match_plink_and_rrblup(rice):
    plink = "--vcf r.vcf --bad-freqs --make-rel meanimpute square --export A --out k"
    peer("plink2", *plink.split(), cwd=rice.path)
    ours = square(rice.run("kinship", metric="standardized", plots=False), "kinship")
    np.testing.assert_allclose(ours, np.loadtxt(rice.path / "k.rel"), atol=1e-5)
    code = "x <- read.delim(commandArgs(TRUE)[1])[-(1:6)]; cat(A.mat(as.matrix(x) - 1, min.MAF = 0))"
    expected = np.array(r_script("rrBLUP", code, rice.path / "k.raw").split(), float).reshape(40, 40)
    pairs = rice.run("kinship", plot_format="svg")
    np.testing.assert_allclose(square(pairs, "kinship"), expected, atol=1e-5)
    assert len(pairs) == 40 * 40
    assert "(VanRaden 2008)" in rice.explain("kinship", name="vanraden")[0]["methods"]


def test_mantel_matches_vegan(rice, vegan):
    r, p, spread, spearman = vegan
    test = rice.run("mantel", plot_format="svg").row(0, named=True)
    assert test["r"] == pytest.approx(r, abs=1e-5)  # vegan had PLINK's six digits
    assert test["p_value"] == pytest.approx(p, abs=4 * np.sqrt(p * (1 - p) / 2000))
    bins = rice.sql("from mantel_bins where kind = 'permutations' and name = 'default'")
    assert bins["n"].sum() == 9999
    assert np.repeat(bins["x"], bins["n"]).std() == pytest.approx(spread, rel=0.08)
    assert "9,999 permutations" in rice.explain("mantel", name="default")[0]["methods"]
    ranked = rice.run("mantel", method="spearman", name="ranks", permutations=9, plots=False)
    assert ranked["r"].item() == pytest.approx(spearman, abs=1e-5)


def test_a_name_must_not_mislead(rice):
    with pytest.raises(UsageError, match=r"ibs .* nei"):
        rice.run("distance", metric="nei", name="ibs")
    with pytest.raises(DataError, match="no result of distance named 'gover'") as raised:
        rice.run("mantel", distance=["gover", "ibs"])
    assert "gower" in raised.value.fix
    with pytest.raises(UsageError, match="2 to 10"):
        rice.run("mantel", distance=["ibs", "ibs"])


def test_a_metric_is_made_on_demand_and_follows_the_data(new_warehouse):
    wh = new_warehouse('[distance]\nmetric = "nei"\n')
    calls = [["1/1", "1/1", "1/1", "0/1", "0/0"], ["0/0", "0/1", "0/0", "0/1", "./."]]
    table = "accession,y\na,1\nb,2\nc,3\nd,4\ne,9\nf,5\n"
    wh.load(write(wh.path / "g.vcf", vcf_text("abcde", calls)), write(wh.path / "t.csv", table))
    before = wh.run("mantel", distance=["jaccard", "gower"], plots=False).row(0, named=True)
    assert before["n_accessions"] == 5
    query = "select distance from distances where name = 'jaccard' and accession_1 = 'd' order by accession_2"
    assert wh.sql(query)["distance"].to_list() == pytest.approx([1, 1 / 2, 1, 1 / 3])  # of minor alleles
    assert wh.run("distance", metric="jaccard", plots=False)["run_id"].max() < before["run_id"]
    places = "".join(f"{name},0,{east}\n" for name, east in zip("edcba", [4, 3, 2, 1, 0], strict=True))
    wh.load(write(wh.path / "p.csv", "accession,latitude,longitude\n" + places))
    km = square(wh.run("distance", metric="geographic", plots=False))
    assert km[0] == pytest.approx(111.19508 * np.arange(4))
    assert wh.notes.of("zero_coordinates").endswith(": a.")
    wh.load(write(wh.path / "t.csv", table.replace("e,9", "e,0")), replace=True)
    assert set(wh.status().filter(kind="result", state="stale")["name"]) == {"distance (gower)", "mantel"}
    wh.refresh()
    assert wh.sql("select r from mantel_tests").item() != pytest.approx(before["r"])
