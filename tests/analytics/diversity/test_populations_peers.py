"""`markers`, `fst` and `sweeps` against PLINK 2, VCFtools and vegan, on GBS calls with many missing."""

import gzip
from itertools import combinations
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

from tests.support import peer, real, write

FILTERS = "[filters]\nmin_call_rate = 0.7\nmin_maf = 0.0\n"
WINDOW, STEP = 1_000_000, 300_000


@pytest.fixture(scope="module")
def maize(new_warehouse, tmp_path_factory):
    vcf, folder = real("vcf-callers/maize_tassel.vcf.gz"), tmp_path_factory.mktemp("peers")
    with gzip.open(vcf, "rt") as file:
        samples = next(line for line in file if line.startswith("#CHROM")).split()[9:]
    groups = {"a": samples[:30], "b": samples[30:90], "c": samples[90:]}
    rows = "".join(f"{name},{group}\n" for group, names in groups.items() for name in names)
    warehouse = new_warehouse(FILTERS)
    warehouse.load(vcf)
    warehouse.load(write(folder / "pop.csv", "accession,pop\n" + rows), format="passports")
    for group, names in groups.items():
        write(folder / group, "\n".join(names) + "\n")
    warehouse.run("markers", by="pop", plots=False)
    sites = warehouse.sql("select distinct chrom, pos from marker_stats")
    sites.write_csv(folder / "sites", separator="\t", include_header=False)
    peer("vcftools", "--gzvcf", vcf, "--positions", "sites", "--recode", cwd=folder)

    def table(name):
        return pl.read_csv(
            folder / name, separator="\t", null_values=["-nan", "nan"], infer_schema_length=None
        )

    def vcftools(ending, *arguments):
        peer("vcftools", "--vcf", "out.recode.vcf", *arguments, cwd=folder)
        return table(f"out.{ending}")

    return SimpleNamespace(wh=warehouse, folder=folder, table=table, vcftools=vcftools, groups=groups)


def placed(rows, position):
    return rows.with_columns(chrom=pl.col("CHROM").cast(pl.String), **position)


def assert_same(ours, theirs, keys, **columns):
    both = ours.join(theirs, keys)
    assert len(both) == len(ours) > 10
    for own, other in columns.items():
        # The peers print six significant digits.
        np.testing.assert_allclose(both[own].to_numpy(), both[other].to_numpy(), rtol=1e-5, atol=1e-13)


@pytest.mark.parametrize("group", [None, "a"])
def test_markers_match_plink_and_vcftools(maize, group):
    keep, own = ["--keep", group] if group else [], pl.col("group_name").eq_missing(group)
    peer("plink2", "--vcf", "out.recode.vcf", *keep, "--hardy", "--freq", cwd=maize.folder)
    theirs = maize.table("plink2.hardy").join(maize.table("plink2.afreq"), "ID").rename({"ID": "variant"})
    p, q = pl.col("ALT_FREQS"), 1 - pl.col("ALT_FREQS")
    theirs = theirs.with_columns(n=pl.col("OBS_CT") / 2, PIC=1 - p**2 - q**2 - 2 * p**2 * q**2)
    ours = maize.wh.sql("from marker_stats").filter(own)
    assert ours["n_called"].n_unique() > 5
    same = {"observed_het": "O(HET_A1)", "expected_het": "E(HET_A1)", "hwe_p": "P", "pic": "PIC"}
    assert_same(ours, theirs, "variant", alt_frequency="ALT_FREQS", n_called="n", **same)

    changes = dict(maize.vcftools("TsTv.summary", *keep, "--mac", 1, "--TsTv-summary").rows())
    summary = maize.wh.sql("from marker_summary").filter(own)
    total = summary.filter(pl.col("chrom").is_null()).row(0, named=True)
    assert (total["n_transitions"], total["n_transversions"]) == (changes["Ts"], changes["Tv"])
    assert total["observed_het"] == pytest.approx(theirs["O(HET_A1)"].mean(), rel=1e-5)
    ninth = theirs.filter(pl.col("#CHROM") == 9)
    assert summary.filter(chrom="9")["pic"].item() == pytest.approx(ninth["PIC"].mean(), rel=1e-5)
    counted = maize.wh.sql("from marker_substitutions where chrom is null").filter(own)
    for x, y in combinations("ACGT", 2):
        pair = counted.filter(pl.col("substitution").is_in([f"{x}>{y}", f"{y}>{x}"]))
        assert pair["n_snps"].sum() == changes[x + y]


def windowed_fst(maize, groups, *window):
    populations = [word for group in groups for word in ("--weir-fst-pop", group)]
    rows = maize.vcftools("windowed.weir.fst", *populations, "--fst-window-size", *window)
    return placed(rows, {"start_pos": "BIN_START"})


def test_fst_matches_vcftools_and_amova_matches_vegan(maize):
    maize.wh.run(
        "fst", by="pop", window_kb=WINDOW // 1000, step_kb=STEP // 1000, permutations=9999, plots=False
    )
    summary = maize.wh.sql("from fst_summary")
    for groups in ("abc", "ab", "ac", "bc"):
        populations = [word for group in groups for word in ("--weir-fst-pop", group)]
        log = peer(
            "sh", "-c", 'vcftools "$@" 2>&1', "-", "--vcf", "out.recode.vcf", *populations, cwd=maize.folder
        )
        theirs = [float(line.split()[-1]) for line in log.splitlines() if "Fst estimate:" in line]
        row = summary.filter(group_1=groups[0], group_2=groups[1]) if len(groups) == 2 else summary.head(1)
        assert row.select("mean_fst", "weighted_fst").row(0) == pytest.approx(theirs, rel=1e-4)  # five digits
        if groups == "abc":
            snps = placed(maize.table("out.weir.fst"), {"pos": "POS"})
            assert_same(maize.wh.sql("from fst_snps"), snps, ["chrom", "pos"], fst="WEIR_AND_COCKERHAM_FST")
    theirs, ours = (
        windowed_fst(maize, "abc", WINDOW, "--fst-window-step", STEP),
        maize.wh.sql("from fst_windows"),
    )
    assert len(ours) == len(theirs)
    same = {
        "weighted_fst": "WEIGHTED_FST",
        "mean_fst": "MEAN_FST",
        "n_snps": "N_VARIANTS",
        "end_pos": "BIN_END",
    }
    assert_same(ours, theirs, ["chrom", "start_pos"], **same)

    # After vcftools --012: x <- read.table("out.012", na.strings = "-1")[, -1] / 2, less the rows that are
    # at least half missing; vegan::adonis2(dist(x) ~ group, permutations = 9999); and, with its check for
    # Euclidean distances turned off, ade4::amova(as.data.frame(model.matrix(~ group - 1)), dist(x)).
    among, within, _ = maize.wh.sql("from amova").to_dicts()
    assert (among["sum_of_squares"], within["sum_of_squares"]) == pytest.approx((17.0327396, 1110.179367))
    assert (among["variance"], among["share"]) == pytest.approx((0.0398672766, 0.006174187205))
    assert among["p_value"] == pytest.approx(0.1119, abs=0.014)  # three SEs of the difference


def test_sweep_windows_match_vcftools(maize):
    maize.wh.run("sweeps", by="pop", target="a", window_kb=WINDOW // 1000, min_snps=2, plots=False)
    write(maize.folder / "r", "\n".join(maize.groups["b"] + maize.groups["c"]) + "\n")
    ours, keys = maize.wh.sql("from sweep_windows"), ["chrom", "start_pos"]
    assert_same(ours, windowed_fst(maize, "ar", WINDOW), keys, fst="WEIGHTED_FST")
    for side, group in (("target", "a"), ("reference", "r")):
        tajima = maize.vcftools("Tajima.D", "--keep", group, "--TajimaD", WINDOW)
        tajima = placed(tajima, {"start_pos": pl.col("BIN_START") + 1})
        assert_same(ours, tajima, keys, **{f"tajima_d_{side}": "TajimaD"})
        # --window-pi counts a missing call as no difference, so the sites are summed here.
        sites = maize.vcftools("sites.pi", "--keep", group, "--site-pi")
        sites = placed(sites, {"start_pos": (pl.col("POS") - 1) // WINDOW * WINDOW + 1})
        assert_same(ours, sites.group_by(keys).agg(pl.sum("PI") / WINDOW), keys, **{f"pi_{side}": "PI"})
