import functools

import numpy as np
import polars as pl
import pytest

from tests.analytics.panels import write_panel, write_values
from tests.support import peer, real, write
from warehouse.analytics import import_part
from warehouse.analytics.markers.ld.decay import DecayOptions, decay_of
from warehouse.analytics.markers.ld.plots import _kinds
from warehouse.errors import DataError
from warehouse.report.texts import run_of, texts_of
from warehouse.stats.ld.decay import Binned, bin_sums, binned, hill_weir

N, M = 240, 300
FIRST, SECOND = 50, 150


@pytest.fixture(scope="module")
def planted(new_warehouse, tmp_path_factory):
    """Two chromosomes and a bin. m50 has a = 1.5 and d = 1, m51 is its copy, and m150 has a = -1.2."""
    random, folder = np.random.default_rng(5), tmp_path_factory.mktemp("linkage")
    x = (np.cumsum(random.random((M, 2, N)) < np.r_[0.5, [0.06] * (M - 1)][:, None, None], axis=0) % 2).sum(
        axis=1
    )
    x = x.astype(float)
    y = 1.5 * x[FIRST] + (x[FIRST] == 1) - 1.2 * x[SECOND] + random.normal(0, 0.7, N)
    y[-10:] = np.nan
    x[random.random(x.shape) < 0.03] = np.nan
    x[FIRST + 1] = x[FIRST]
    vcf = write_panel(folder / "panel.vcf", x, ["1"] * 100 + ["2"] * 180 + ["Un"] * 20)
    wh = new_warehouse()
    markers = [f"m{k},{'IV' if k == 20 else 'I'},{50 - k * 0.002:.3f}" for k in range(0, 100, 5)]
    genetic_map = write(folder / "map.csv", "\n".join(["marker,linkage_group,cm", *markers]))
    genes = [f"Chr01\t.\tgene\t{at}\t{at + 99}\t.\t+\t.\tID=g{at}\n" for at in (50_000, 900_000)]
    gff = write(folder / "genes.gff3", "".join(["##gff-version 3\n", *genes]))
    wh.load(vcf, genetic_map, gff, write_values(folder / "values.csv", y=y, noise=random.normal(size=N)))
    wh.run(
        "ld",
        plots=False,
        window_kb=40,
        span=0.25,
        region=["chr2:101,000-110000"],
        variant=["m50", "m150"],
        flank_kb=9,
        max_snps=12,
    )
    wh.run("locus", plots=False, trait=["y", "noise"], better="higher")
    return wh, vcf, x, y


def test_pairs_are_plinks_and_a_sample_leaves_the_curves_alone(planted):
    from scipy.stats import chi2

    wh, vcf, _, _ = planted
    flags = "--r2 --ld-window 999 --ld-window-kb 40 --ld-window-r2 0 --chr 1,2 --allow-extra-chr --memory 99"
    peer("plink1.9", "--vcf", vcf, *flags.split(), cwd=vcf.parent)
    lines = [line.split() for line in (vcf.parent / "plink.ld").read_text().splitlines()[1:]]
    pairs = wh.sql("from ld_pairs where name = 'default'")
    ours = {(a, b): r2 for a, b, r2 in pairs.select("variant_1", "variant_2", "r2").rows()}
    assert ours == pytest.approx({(c[2], c[5]): float(c[6]) for c in lines}, rel=1e-5)  # six digits
    np.testing.assert_allclose(pairs["p_value"], chi2.sf(pairs["r2"] * pairs["n_called"], 1), rtol=1e-9)

    cells = wh.sql("from ld_regions")
    sizes = {"2:101000-110000": 45, "around m50": 66, "around m150": 66, "chosen variants": 1}
    assert dict(cells["region"].value_counts().rows()) == sizes
    near = cells.filter(pl.col("region") != "chosen variants").select("variant_1", "variant_2", "r2")
    assert all(ours[a, b] == pytest.approx(r2) for a, b, r2 in near.rows())

    rates = wh.sql("select cm_per_mb from recombination_rates where name = 'default'")["cm_per_mb"]
    assert rates.to_list() == pytest.approx([2] * 19)  # the map runs backwards, and m20 is in another group

    wh.run("ld", plots=False, name="few", window_kb=40, span=0.25, max_pairs=50, min_r2=0.5)
    few = wh.sql("from ld_pairs where name = 'few'")
    assert len(few) == 50 and few["r2"].min() >= 0.5 and few["chrom"].n_unique() == 2
    whole = wh.sql("select distinct * exclude (name, run_id) from ld_decay order by chrom nulls first")
    assert whole["chrom"].to_list() == [None, "1", "2"]
    assert whole["n_pairs"][0] == len(pairs) and whole["mean_r2"][0] == pytest.approx(pairs["r2"].mean())
    assert whole["share_significant"][0] == pytest.approx((pairs["p_value"] <= 0.005).mean())
    # Each kilobase keeps 0.88 of the correlation.
    assert whole["loess_distance"][0] == pytest.approx(1000 * np.log(0.2) / np.log(0.88**2), rel=0.2)


def test_no_decay_distance_is_given_where_r2_never_reaches_the_level():
    distance = np.arange(1.0, 1001) * 1000
    r2 = 0.3 * hill_weir(1e-5 * distance, 100)
    r2[:3] = 1  # a few close pairs are no evidence
    pairs = Binned(np.ones(1000), distance, r2)
    row, _ = decay_of(DecayOptions(), pairs, 100)
    assert "decay_distance" not in row and row["hill_weir_distance"] > 0
    for curve, column in (("hill-weir", "hill_weir_distance"), ("loess", "loess_distance")):
        assert decay_of(DecayOptions(decay_curve=curve), pairs, 100)[0]["decay_distance"] == row.get(column)


@pytest.mark.parametrize("seed", range(5))
def test_the_decay_distance_is_the_planted_crossing_whatever_the_shape(seed):
    # A steep fall to the high background of a structured panel. The mean is 0.2 at 80 kb.
    rng = np.random.default_rng(seed)
    distance = rng.uniform(1, 2e6, 1_800_000)  # as in DROPS; the standard error is then 2.4 kb
    mean = 0.12 + 0.48 * (1 / 6) ** (distance / 80e3)
    pairs = binned(bin_sums(distance, rng.beta(mean, 1 - mean), 4000))
    row, _ = decay_of(DecayOptions(), pairs, 200)
    assert row["decay_distance"] == pytest.approx(80e3, rel=0.1)
    assert row["hill_weir_distance"] > 160e3
    assert "decay_distance" not in decay_of(DecayOptions(), pairs, 8)[0]


def test_ld_in_the_drops_panel_decays_where_its_mean_r2_crosses(new_warehouse):
    wh = new_warehouse()
    wh.load(real("maize-drops/genotypes.vcf.gz"))
    wh.run("ld", max_pairs=0, plots=False)
    row = wh.sql("from ld_decay where chrom is null").row(0, named=True)
    assert 74_000 < row["decay_distance"] < 87_000 < 170_000 < row["hill_weir_distance"]


@pytest.mark.parametrize(
    ("rho", "reason"), [(1e-5, None), (1e-7, "still above 0.2 at 1,000,000 bp"), (0.1, "already below")]
)
def test_no_decay_distance_is_extrapolated(rho, reason):
    distance = np.arange(1.0, 1001) * 1000
    row, _ = decay_of(DecayOptions(), Binned(np.ones(1000), distance, hill_weir(rho * distance, 100)), 100)
    if reason:
        assert reason in row["decay_reason"] and reason in row["loess_reason"]
        assert not {"decay_distance", "loess_distance"} & row.keys()
    else:
        assert hill_weir(rho * row["decay_distance"], 100) == pytest.approx(0.2, rel=1e-4)
        assert row["hill_weir_distance"] == pytest.approx(row["decay_distance"], rel=1e-3)
        assert row["loess_distance"] == pytest.approx(row["decay_distance"], rel=0.01)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"region": ["9"]}, "'9'"), ({"variant": ["m290"]}, "m290"), ({"map": "x"}, "no genetic map")],
)
def test_what_cannot_be_drawn_is_refused(planted, options, message):
    with pytest.raises(DataError, match=message):
        planted[0].run("ld", plots=False, name="refused", **options)


def test_heat_maps_of_oddly_named_markers_get_files_of_their_own():
    kinds = _kinds(["1:5-9", "around 7|F|0-3:A/G", "around m.1", "around M/1", "around " + "x" * 300])
    assert kinds[:4] == ["heat-1-5-9", "heat-around-7-F-0-3-A-G", "heat-around-m-1", "heat-around-M-1-"]
    assert len(kinds[4]) < 100


def test_loci_find_the_planted_effects_causes_and_carriers(planted):
    wh, _, x, y = planted
    assert wh.sql("from loci where trait = 'noise'").is_empty()
    assert "bonferroni" in wh.notes.of("no_hits")
    loci = {row["variant"]: row for row in wh.sql("from loci where name = 'default'").to_dicts()}
    first, second = loci["m50"], loci["m150"]
    assert (first["favourable_allele"], second["favourable_allele"]) == ("G", "A")
    assert second["favourable_frequency"] == pytest.approx(1 - np.nanmean(x[SECOND, :-10]) / 2)
    for row, a, d in ((first, 1.5, 1), (second, -1.2, 0)):
        assert row["additive"] == pytest.approx(a, abs=2.5 * row["additive_se"])
        assert row["dominance"] == pytest.approx(d, abs=2.5 * row["dominance_se"])
    r2 = [np.ma.corrcoef(np.ma.masked_invalid(x[[FIRST, k], :-10]))[0, 1] ** 2 for k in range(40, 60)]
    linked = 1000 * (41 + np.flatnonzero(np.array(r2) >= 0.8))
    assert (first["start_pos"], first["end_pos"], first["n_linked"]) == (linked[0], linked[-1], len(linked))
    causes = wh.sql("select variant, pip from locus_snps where is_credible and lead in ('m50', 'm150')")
    assert dict(causes.rows()) == pytest.approx({"m50": 0.5, "m51": 0.5, "m150": 1}, abs=0.03)

    assert wh.sql("select gene from locus_genes where lead = 'm50' and name = 'default'").rows() == [
        ("g50000",)
    ]

    carriers = wh.sql("from locus_carriers where lead = 'm150' and name = 'default' order by accession")
    is_called = ~np.isnan(x[SECOND])
    assert carriers["favourable_copies"].to_list() == (2 - x[SECOND, is_called]).tolist()
    assert carriers["genotype"].to_list() == [("A/A", "A/G", "G/G")[int(d)] for d in x[SECOND, is_called]]
    np.testing.assert_allclose(carriers["value"], y[is_called])
    pair = wh.sql("from locus_pairs where lead_1 = 'm50' and lead_2 = 'm150'").row(0, named=True)
    assert (pair["effect_1"], pair["effect_2"]) == pytest.approx((1.5, -1.2), abs=0.25)
    assert pair["interaction_p"] > 0.01


def test_named_variants_take_the_scans_covariates_and_the_dictionarys_direction(planted, tmp_path):
    wh, asked = planted[0], {"trait": "y", "name": "plain", "plots": False}
    wh.run("gwas", model="linear", pcs=2, condition=["m150"], covariate=["noise"], **asked)
    asked |= {"gwas_name": "plain", "variant": ["m50", "M51", "m150", "m290"]}
    loci = wh.run("locus", **asked).sort("pos")
    scanned = wh.sql("select effect, se from gwas_results where name = 'plain' and variant = 'm50'").row(0)
    assert loci["effect", "effect_se"].row(0) == pytest.approx(scanned, rel=1e-5)  # PCs come from float32
    assert loci["effect"][2] is None and "collinear" in loci["null_reason"][2]
    assert loci["favourable_allele"].is_null().all()
    assert wh.sql("from locus_carriers where name = 'plain'")["favourable_copies"].is_null().all()
    pair = wh.sql("from locus_pairs where name = 'plain' and lead_2 = 'm51'").row(0, named=True)
    assert pair["effect_1"] is None and "told apart" in pair["null_reason"]

    wh.load(write(tmp_path / "dictionary.csv", "trait,unit,better\ny,cm,lower\n"))
    loci = wh.run("locus", **asked).sort("pos")
    assert loci["favourable_allele"].to_list() == ["A", "A", None, None]
    assert "not significant" in loci["null_reason"][3] and "unplaced" in loci["null_reason"][3]


@pytest.mark.parametrize(
    ("analysis", "kinds", "phrase"),
    [
        ("ld", ["decay", "decay-by-chromosome", "heat-2-101000-110000"], "Hill and Weir"),
        ("locus", ["region-m50"], "95% credible"),
    ],
)
def test_results_have_words_and_figures(planted, analysis, kinds, phrase):
    wh = planted[0]
    record = wh.sql("from runs where name = 'default' and trait != 'noise' and analysis = ?", [analysis]).row(
        0, named=True
    )
    tables = functools.cache(lambda view: wh.sql(f"from {view} where name = 'default'").reverse())
    figures = import_part(analysis, "plots").figures(run_of(record), tables)
    assert [kind for kind, _ in figures][: len(kinds)] == kinds
    assert phrase in texts_of(analysis).methods(run_of(record), tables)[0]
    assert "The views are" in texts_of(analysis).summary(tables)
    assert texts_of(analysis).changes(tables, tables) == []
