"""Fine mapping of 2,000 simulated SNPs with three causes, in 1,000 accessions.

susieR fits no kinship, so our scan is plain regression. We also estimate effects and haplotypes.
"""

from functools import cache, partial

import inputs
import numpy as np
import polars as pl
from checks import Agreement
from measure import HERE, Job, Side

N_SNPS, N_ACCESSIONS = 2000, 1000
EFFECTS = {600: 0.5, 680: -0.4, 1500: 0.3}


@cache
def files(work, data):
    folder, random = inputs.new_folder(work, data, "files"), np.random.default_rng(1)
    switches = random.random((N_SNPS, 2, N_ACCESSIONS)) < np.r_[0.5, [0.01] * (N_SNPS - 1)][:, None, None]
    x = (switches.cumsum(axis=0) % 2).sum(axis=1)
    y = sum(effect * x[snp] for snp, effect in EFFECTS.items()) + random.normal(size=N_ACCESSIONS)
    names, calls = [f"a{index}" for index in range(N_ACCESSIONS)], np.array(["0/0", "0/1", "1/1"])[x].tolist()
    header = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT", *names]
    rows = [["1", f"{k + 1}00", f"m{k}", "A", "G", ".", ".", ".", "GT", *calls[k]] for k in range(N_SNPS)]
    lines = ["##fileformat=VCFv4.2", *map("\t".join, [header, *rows]), ""]
    (folder / "panel.vcf").write_text("\n".join(lines), encoding="utf-8")
    pl.DataFrame({"accession": names, "height": y}).write_csv(folder / "values.csv")
    pl.DataFrame({f"m{k}": row for k, row in enumerate(x)} | {"height": y}).write_csv(folder / "panel.csv")
    return folder


@cache
def scanned(work, data):
    given = files(work, data)
    folder = inputs.new_warehouse(work, data, "scanned", given / "panel.vcf", given / "values.csv")
    inputs.call(
        inputs.WAREHOUSE,
        "-C",
        folder,
        "run",
        "gwas",
        "--model",
        "linear",
        "--no-plots",
        "--transform",
        "none",
    )
    return folder


def same_probabilities(ours, peer):
    mine = inputs.table(ours, "select distinct variant, region_pip from locus_snps")
    both = mine.join(pl.read_csv(peer / "pips.csv"), "variant")
    gap = (both["region_pip"] - both["pip"]).abs().max()
    return Agreement(len(both) == N_SNPS and gap <= 0.02, f"{len(both):,} probabilities within {gap:.4f}")


def one_locus(work, data):
    peer = Side("susieR", ["Rscript", HERE / "peers/susie.R"], partial(files, work, data))
    return Job(
        [peer], inputs.us(partial(scanned, work, data), "run", "locus", "--no-plots"), same_probabilities
    )
