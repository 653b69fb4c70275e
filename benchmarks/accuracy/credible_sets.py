"""How often the 95% credible sets of `locus` hold a cause that was planted in real genotypes.

    python -m benchmarks.accuracy.credible_sets GENOTYPES [--runs 40] [--seed 1]

GENOTYPES is a VCF, or the .fam file beside a gzipped .bed and .bim. Each trait goes through `gwas` and
`locus` with their defaults. The causes of a trait are within 3 Mb of each other, and have random signs.
Every set within 10 Mb of a cause is judged. So is every set of a trait without a cause.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.accuracy.planted_panels import read_genotypes, scaled
from warehouse import Warehouse

# The shares of the variance that the causes explain, and that of a background from all SNPs.
SCENARIOS = {"two": ((0.2, 0.15), 0), "polygenic": ((0.2, 0.15), 0.3), "none": ((), 0.6)}
APART, JUDGED = 3e6, 1e7


def write_vcf(panel, path):
    samples = [f"a{index:04}" for index in range(panel["dosages"].shape[1])]
    calls = np.array(["0/0", "0/1", "1/1"])[panel["dosages"]]
    with path.open("w", encoding="utf-8") as file:
        file.write("##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\t")
        print(*samples, sep="\t", file=file)
        for index, (chrom, pos) in enumerate(zip(panel["chrom"], panel["pos"], strict=True)):
            file.write(
                f"{chrom}\t{pos}\tm{index}\tA\tG\t.\t.\t.\tGT\t" + "\t".join(calls[index].tolist()) + "\n"
            )
    return samples


def plant(panel, x, random, shares, background):
    """Return a trait and its causes. `x` has the standardized dosages."""
    first = random.integers(len(x))
    is_near = (panel["chrom"] == panel["chrom"][first]) & (
        np.abs(panel["pos"] - panel["pos"][first]) <= APART
    )
    others = np.setdiff1d(np.flatnonzero(is_near), first)
    if not len(others):
        return plant(panel, x, random, shares, background)
    causes = [first, random.choice(others)][: len(shares)]
    y = scaled(random.standard_normal(len(x), np.float32) @ x, background)
    y = y + scaled(random.normal(size=len(y)), 1 - background - sum(shares))
    for cause, share in zip(causes, shares, strict=True):
        y += random.choice([-1, 1]) * scaled(x[cause], share)
    return y, causes


def judge(wh, panel, planted):
    """Return a row for each set near a trait's causes, and each set of a trait without any."""
    members = wh.sql(
        """
        select trait, credible_set, cast(any_value(loci.chrom) as int) as chrom, any_value(loci.pos) as pos,
            list(cast(snps.variant[2:] as int) order by snps.variant) as snps
        from locus_snps as snps
        inner join (select run_id, variant as lead, chrom, pos from loci) as loci using (run_id, lead)
        where credible_set is not null group by trait, lead, credible_set order by all
        """
    )
    rows = []
    for trait, number, chrom, pos, snps in members.unique(["trait", "snps"], keep="first").rows():
        causes = planted[trait]
        if not causes or (
            chrom == panel["chrom"][causes[0]] and abs(pos - panel["pos"][causes[0]]) <= JUDGED
        ):
            held = [f"{trait} {cause}" for cause in causes if cause in snps]
            rows.append((trait.rstrip("0123456789"), trait, number > 1, len(snps), held))
    schema = {"scenario": str, "trait": str, "is_further": bool, "size": int, "held": pl.List(pl.String)}
    return pl.DataFrame(rows, schema, orient="row")


def study(panel, folder, runs, seed, scenarios=tuple(SCENARIOS)):
    random, x = np.random.default_rng(seed), panel["dosages"].astype(np.float32)
    x = (x - x.mean(axis=1, keepdims=True)) / x.std(axis=1, keepdims=True).clip(min=1e-6)
    traits = {
        f"{name}{k}": plant(panel, x, random, *SCENARIOS[name]) for name in scenarios for k in range(runs)
    }
    values = {"accession": write_vcf(panel, folder / "panel.vcf")} | {k: y for k, (y, _) in traits.items()}
    pl.DataFrame(values).write_csv(folder / "traits.csv")
    wh = Warehouse.init(folder / "warehouse")
    wh.load(folder / "panel.vcf", folder / "traits.csv")
    wh.run("gwas", plots=False)
    wh.run("locus", plots=False)
    holds, is_further = pl.col("held").list.len() > 0, pl.col("is_further")
    sets = judge(wh, panel, {name: causes for name, (_, causes) in traits.items()})
    return sets.group_by("scenario").agg(
        traits=pl.col("trait").n_unique(),
        sets=pl.len(),
        hold_a_cause=holds.sum(),
        further_sets=is_further.sum(),
        further_hold=(holds & is_further).sum(),
        causes_found=pl.col("held").explode().drop_nulls().n_unique(),
        median_size=pl.median("size"),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("genotypes", type=Path)
    parser.add_argument("--runs", type=int, default=40)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        panel = read_genotypes(arguments.genotypes.resolve())
        print(study(panel, Path(folder), arguments.runs, arguments.seed).sort("scenario", descending=True))


if __name__ == "__main__":
    main()
