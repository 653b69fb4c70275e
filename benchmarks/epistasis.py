"""All pairs of SNPs. PLINK, which ignores kinship, tests the pairs of every sixth SNP."""

from functools import cache, partial

import checks
import inputs
import numpy as np
import polars as pl
from measure import CORES, Job, Side, call

EVERY = 6
PEER_P = 1e-4  # PLINK's own default for what it writes


@cache
def thinned_files(work, data):
    """Every sixth SNP as some.bed, and the deregressed BLUPs as pheno.txt."""
    folder = inputs.new_folder(work, data, "thinned-plink")
    vcf = inputs.preset(work, data) / inputs.VCF
    call("plink2", "--vcf", vcf, "--double-id", "--mac", 1, "--make-bed", "--out", "all", cwd=folder)
    variants = inputs.names_in(folder / "all.bim")
    (folder / "some.txt").write_text("\n".join(variants[::EVERY]))
    call("plink2", "--bfile", "all", "--extract", "some.txt", "--make-bed", "--out", "some", cwd=folder)
    query = "select accession as FID, accession as IID, deregressed from blups where reliability >= 0.1"
    inputs.table(inputs.blup_warehouse(work, data), query).write_csv(folder / "pheno.txt", separator=" ")
    return folder


def n_pairs(bim):
    m = len(inputs.names_in(bim))
    return m * (m - 1) // 2


def same_pairs(ours, peer):
    """All the pairs, and effects alike where both sides report a pair. Only ours fits kinship."""
    header, *rows = (line.split() for line in (peer / "results.epi.qt").read_text().splitlines())
    theirs = pl.DataFrame(rows, header, orient="row").select(
        variant_1="SNP1", variant_2="SNP2", peer=pl.col("BETA_INT").cast(pl.Float64)
    )
    query = "select variant_1, variant_2, effect as ours from epistasis_pairs"
    both = inputs.table(ours, query).join(theirs, ["variant_1", "variant_2"])
    n = inputs.table(ours, "select n_pairs from epistasis_summary").item()
    r = np.corrcoef(both["ours"], both["peer"])[0, 1]
    figures = f"{n:,} pairs; r = {r:.2f} between the effects of the {len(both):,} that both report"
    return checks.Agreement(n == n_pairs(peer / "all.bim") and r > 0.9, figures)


def our_side(work, data, regions=(), flags=()):
    arguments = ["run", "epistasis", "--trait", "hcn", "--min-maf", 0, "--no-plots", *flags]
    arguments += ["--no-weighted", "--transform", "none"]  # as the peer tests them
    arguments += [f"--region={region}" for region in regions]
    return inputs.us(partial(inputs.blup_warehouse, work, data), *arguments)


def all_pairs(work, data):
    folder = thinned_files(work, data)
    command = ["plink1.9", "--bfile", "some", "--pheno", "pheno.txt", "--allow-no-sex", "--epistasis"]
    command += ["--keep-allele-order", "--epi1", PEER_P, "--threads", CORES, "--out", "results"]
    scale = n_pairs(folder / "all.bim") / n_pairs(folder / "some.bim")
    peer = Side("plink1.9", command, partial(thinned_files, work, data), scale)
    return Job([peer], our_side(work, data), same_pairs)
