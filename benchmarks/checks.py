"""Whether a peer and we did the same job. Each check reads the folders that the two runs left."""

import gzip
from dataclasses import dataclass

import polars as pl
from inputs import table
from measure import call

# Each peer's results: the file, its separator, and its columns of SNP ids and of p-values.
SCANS = {
    "panicle-gwas": ("results/GWAS_hcn_all_results.csv", ",", "MARKER", "MLM_P"),
    "PANICLE": ("results.tsv", "\t", "variant", "p"),
    "JAMMA": ("results.assoc.txt", "\t", "rs", "p_wald"),
    "gaston": ("results.tsv", "\t", "id", "p"),
    "JanusX": ("results.hcn.fvlmm.tsv", "\t", "snp", "pwald"),
    "GEMMA": ("results.assoc.txt", "\t", "rs", "p_wald"),
}


@dataclass(frozen=True)
class Agreement:
    same: bool
    figures: str


def read_scan(folder):
    name, separator, variant, p = SCANS[folder.name]
    scan = pl.read_csv(folder / name, separator=separator, infer_schema_length=None)
    trait = pl.col("trait") if "trait" in scan.columns else pl.lit("hcn")
    smallest = 1e-300  # below this a peer's p-value underflows
    return scan.select(trait=trait, variant=variant, peer=-pl.col(p).clip(smallest).log10())


def scans(ours, peer, min_r=0.98):
    """The same SNPs, and −log10 p alike.

    gaston computes our statistic with our kinship, so it must agree within 0.02. The others scale
    the kinship differently or fit the variances again for each SNP, so they must only correlate.
    """
    mine = table(ours, "select trait, variant, least(neg_log10_p, 300) as ours from gwas_results")
    theirs = read_scan(peer)
    both = mine.join(theirs, on=["trait", "variant"]).drop_nulls()
    if not both.height == mine.height == theirs.height:
        return Agreement(
            False, f"{theirs.height:,} tests against our {mine.height:,}, {both.height:,} shared"
        )
    r = both.select(pl.corr("ours", "peer")).item()
    gap = (both["ours"] - both["peer"]).abs().max()
    same = gap <= 0.02 if peer.name == "gaston" else r >= min_r
    return Agreement(same, f"{both.height:,} tests, −log10 p r = {r:.4f}, largest gap {gap:.3f}")


def weighted_scans(ours, peer):
    """Our scan was weighted. The peer's was not, so −log10 p correlates less."""
    if not table(ours, "select weighted from gwas_summary").item():
        return Agreement(False, "our scan was not weighted")
    return scans(ours, peer, min_r=0.95)


def codings(ours, peer):
    """Both scans have the same SNPs, and the other coding tests most of them."""
    (n, tested), (n_additive, _) = (
        table(side, "select count(*) as n, count(p_value) from gwas_results").row(0) for side in (ours, peer)
    )
    return Agreement(n == n_additive and tested > n / 2, f"{tested:,} of {n_additive:,} SNPs tested")


def plink_totals(folder):
    call("plink2", "--pfile", "results", "--geno-counts", "--out", "counts", cwd=folder)
    counts = pl.read_csv(folder / "counts.gcount", separator="\t")
    ref, het, alt = (counts[name].sum() for name in ["HOM_REF_CT", "HET_REF_ALT_CTS", "TWO_ALT_GENO_CTS"])
    return counts.height, ref + het + alt, het + 2 * alt


def vcftools_totals(folder):
    rows = [line.split() for line in (folder / "results.frq.count").read_text().splitlines()[1:]]
    return len(rows), sum(int(row[3]) for row in rows) // 2, sum(int(row[5].split(":")[1]) for row in rows)


def calls(ours, peer):
    """The same numbers of SNPs, of calls left after masking, and of ALT alleles."""
    theirs = vcftools_totals(peer) if peer.name == "VCFtools" else plink_totals(peer)
    query = "select (select count(*) from variants) as snps, count(dosage), sum(dosage) from genotype_calls"
    mine = table(ours, query).row(0)
    figures = "{:,} SNPs, {:,} calls, {:,} ALT alleles".format
    if mine != theirs:
        return Agreement(False, f"{figures(*theirs)} against our {figures(*mine)}")
    return Agreement(True, figures(*mine))


def one_snp(vcf, variant, ours, peer):
    """Our answer equals the VCF's line. The peer only starts DuckDB, so it has nothing to compare."""
    with gzip.open(vcf, "rt") as lines:
        samples = next(line for line in lines if line.startswith("#CHROM")).split()[9:]
        cells = next(line for line in lines if line.split("\t", 3)[2] == variant).split()[9:]
    expected = {(sample, cell.count("1")) for sample, cell in zip(samples, cells, strict=True)}
    rows = pl.read_csv(ours / "stdout").rows()
    right = len(expected.intersection(rows))
    return Agreement(right == len(rows) == len(expected), f"{right:,} of {len(rows):,} calls as in the VCF")


def fits(ours, peer):
    """The same accessions and terms, variances within 0.1% of their sum, and BLUPs alike."""
    gaps = {}
    for view, key, value in [("variance_components", "term", "variance"), ("blups", "accession", "blup")]:
        mine = table(ours, f"select {key}, {value} from {view}")
        theirs = pl.read_csv(peer / f"{view}.csv", infer_schema_length=None)
        both = mine.join(theirs, on=key, suffix="_peer").drop_nulls()
        if not both.height == mine.height == theirs.height:
            return Agreement(
                False, f"{theirs.height:,} {key}s against our {mine.height:,}, {both.height:,} shared"
            )
        scale = both[value].sum() if value == "variance" else both[value].std()
        gaps[value] = (both[value] - both[f"{value}_peer"]).abs().max() / scale
    return Agreement(
        gaps["variance"] <= 1e-3 and gaps["blup"] <= 1e-2,
        f"{both.height:,} accessions, variances within {gaps['variance']:.0e} of their sum, "
        f"BLUPs within {gaps['blup']:.0e} of their SD",
    )
