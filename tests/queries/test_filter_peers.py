"""`filtered_snps` keeps the SNPs that PLINK 2 and VCFtools keep."""

import gzip
import json

import numpy as np
import pytest

from tests.support import peer, real, write

CASSAVA = "cassava-iita-carotenoids/chr1.vcf.gz"
PANELS = ["maize-drops/genotypes.vcf.gz", CASSAVA, "yam-iita-2020/genotypeFile_Chr9and11.vcf.gz"]
WITH_DEPTHS = [
    f"vcf-callers/{name}.vcf.gz"
    for name in ("maize_tassel", "aspen_gatk", "aspen_freebayes", "cassava_gbs_9990_samples")
]
DEFAULTS = {"min_maf": 0.05, "min_call_rate": 0.8}
PLINK = {"min_maf": "--maf", "min_hwe_p": "--hwe", "min_dp": "--vcf-min-dp", "min_gq": "--vcf-min-gq"}
VCFTOOLS = {
    "min_maf": "--maf",
    "min_call_rate": "--max-missing",
    "min_hwe_p": "--hwe",
    "min_dp": "--minDP",
    "min_gq": "--minGQ",
    "min_mean_depth": "--min-meanDP",
}


def for_peers(source, target):
    """Copy a VCF with row numbers for IDs, and with ./. for the no-calls `.`, `0/.` and `0/0` at DP 0."""
    lines, row = [], 0
    for line in gzip.decompress(source.read_bytes()).decode().splitlines():
        cells = line.split("\t", 9)
        if not line.startswith("#"):
            cells[2], row = str(row), row + 1
            if "DP" in (keys := cells[8].split(":")):
                at, cells[9:] = keys.index("DP"), cells[9].split("\t")
                for i, fields in enumerate((cell.split(":") for cell in cells[9:]), 9):
                    if "." in fields[0] or (fields[0] in ("0/0", "0|0") and fields[at] == "0"):
                        cells[i] = ":".join(["./.", *fields[1:]])
        lines.append("\t".join(cells) + "\n")
    return write(target, "".join(lines))


def ours(wh, filters):
    settings = "".join(f"{name} = {json.dumps(value)}\n" for name, value in filters.items())
    write(wh.path / "warehouse.toml", f"[filters]\n{settings}")
    query = "select variant_id - (select min(variant_id) from variants) from filtered_snps order by 1"
    return wh.sql(query).to_series().to_list()


def plink(vcf, *arguments):
    common = ["--double-id", "--allow-extra-chr", "--threads", 1, "--memory", 1000, "--out", "plink"]
    peer("plink2", "--vcf", vcf, *common, "--min-alleles", 2, "--max-alleles", 2, *arguments, cwd=vcf.parent)


def plink_keeps(vcf, filters, *more):
    flags = [item for name, flag in PLINK.items() if name in filters for item in (flag, filters[name])]
    missing = round(1 - filters["min_call_rate"], 9)
    plink(vcf, "--snps-only", "just-acgt", "--geno", missing, *flags, *more, "--write-snplist")
    return list(map(int, (vcf.parent / "plink.snplist").read_text().split()))


def vcftools_keeps(vcf, filters):
    flags = [item for name, value in filters.items() for item in (VCFTOOLS[name], value)]
    common = ["--min-alleles", 2, "--max-alleles", 2, "--recode", "--stdout"]
    text = peer("vcftools", "--vcf", vcf, *common, *flags, cwd=vcf.parent)
    records = (line.split("\t", 5) for line in text.splitlines() if not line.startswith("#"))
    # VCFtools has no filter for SNPs alone: --remove-indels keeps alleles of several bases and *.
    return [int(row) for _, _, row, ref, alt, _ in records if {ref, alt} <= set("ACGT")]


@pytest.mark.parametrize("name", PANELS + WITH_DEPTHS)
def test_keeps_the_snps_of_plink_and_vcftools(wh, tmp_path, name):
    wh.load(real(name))
    vcf = for_peers(real(name), tmp_path / "peers.vcf")
    cases = [DEFAULTS, {"min_maf": 0.125, "min_call_rate": 0.5, "min_hwe_p": 1e-6}]
    if name in WITH_DEPTHS:
        low = {"min_maf": 0.01, "min_call_rate": 0.1}
        cases += [
            low | {"min_dp": 3},
            low | {"min_gq": 70},
            low | {"min_dp": 2, "min_gq": 20, "min_hwe_p": 1e-20},
        ]
        cases += [low | {"min_mean_depth": 2}, low | {"min_dp": 3, "min_mean_depth": 5}]
        cases += [{"min_maf": 0, "min_call_rate": 0.5, "min_dp": 2}]
    n_kept = set()
    for filters in cases:
        kept = ours(wh, filters)
        n_kept.add(len(kept))
        assert kept == vcftools_keeps(vcf, filters), filters
        if kept and "min_mean_depth" not in filters:  # PLINK lacks that filter, and fails if nothing is left
            assert kept == plink_keeps(vcf, filters), filters
    assert len(n_kept) > 1

    plink(vcf, "--hardy")
    table = [line.split("\t") for line in (tmp_path / "plink.hardy").read_text().splitlines()[1:]]
    ours(wh, DEFAULTS)
    found = (
        wh.sql("select if(n_called = 0, 1, hwe_p) from variants order by variant_id").to_series().to_numpy()
    )
    # PLINK prints six digits, and is not exact near the smallest float.
    np.testing.assert_allclose(
        found[[int(row[1]) for row in table]], [float(row[-1]) for row in table], rtol=5e-6, atol=1e-290
    )


def test_imputation_quality_equals_plink(wh, tmp_path):
    wh.load(real(CASSAVA))
    vcf = for_peers(real(CASSAVA), tmp_path / "peers.vcf")
    key = "AR2" if wh.sql("select count(ar2) from variants").item() else "DR2"
    least = wh.sql("select quantile_disc(imputation_r2, 0.5) from filtered_snps").item()  # some sit on it
    kept = ours(wh, DEFAULTS | {"min_imputation_r2": least})
    assert kept == plink_keeps(vcf, DEFAULTS, "--extract-if-info", f"{key}>={least}")
    assert 0 < len(kept) < len(ours(wh, DEFAULTS))
