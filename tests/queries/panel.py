"""A made-up panel with a scan, a kinship, passports, a list and a gene, and the true calls."""

import numpy as np

from tests.support import vcf_text, write

N_ACCESSIONS, N_SNPS = 100, 400
NAMES = [f"A{index:03}" for index in range(N_ACCESSIONS)]
COUNTRIES = ["Peru"] * 4 + ["Brazil"] * 48 + ["Ghana"] * 48
GENE = 203_000, 207_000


def simulate():
    """The dosages of SNP m0, m1... in rows; NaN is missing. Chromosomes 15 and 16 have a SNP each 50 kb."""
    rng = np.random.default_rng(3)
    dosages = rng.binomial(2, rng.uniform(0.15, 0.6, (N_SNPS, 1)), (N_SNPS, N_ACCESSIONS)).astype(float)
    dosages[1, :70] = dosages[0, :70]
    dosages[5] = np.arange(N_ACCESSIONS) == 0
    dosages[rng.random(dosages.shape) < 0.02] = np.nan
    return dosages


DOSAGES = simulate()


def fill(wh):
    cells = {0: "0/0", 1: "0/1", 2: "1/1"}
    records = [
        f"{15 + snp // 200} {5000 + snp % 200 * 50_000} m{snp} A G . . . GT "
        + " ".join(cells.get(dosage, "./.") for dosage in row)
        for snp, row in enumerate(DOSAGES)
    ]
    rng = np.random.default_rng(4)
    values = 10 + 2 * np.nansum(DOSAGES[[20, 300]], axis=0)
    plots = [
        f"T1,{rep},{a},{v + rng.normal():.2f}" for rep in (1, 2) for a, v in zip(NAMES, values, strict=True)
    ]
    passports = [f"{a},{COUNTRIES[i]},{NAMES[i - 50] * (i >= 50)}" for i, a in enumerate(NAMES)]
    feature = f"16\t.\t{{}}\t{GENE[0]}\t{GENE[1]}\t.\t+\t.\t{{}}\n"
    genes = (
        "##gff-version 3\n" + feature.format("gene", "ID=gene1") + feature.format("mRNA", "ID=t;Parent=gene1")
    )
    wh.load(
        write(wh.path / "g.vcf", vcf_text(NAMES, records)),
        write(wh.path / "t.csv", "\n".join(["trial,rep,accession,hcn", *plots])),
        write(wh.path / "p.csv", "\n".join(["accession,country,female", *passports])),
        write(wh.path / "g.gff3", genes),
    )
    wh.save_list("elite", NAMES[60:63])
    wh.run("gwas", trait="hcn", plots=False)
    wh.run("kinship", plots=False)
    return wh
