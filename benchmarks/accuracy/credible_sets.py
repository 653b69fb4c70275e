"""How often the 95% credible sets of `locus` hold a SNP planted in real genotypes.

    python benchmarks/accuracy/credible_sets.py VCF [--runs 200] [--explained 0.15]

Each trait has one planted SNP, a background of 500 others that explains 30% of its variance, and noise.
It goes through `gwas` and `locus` with their defaults. A trait counts if its scan has a hit within 10 Mb of
the planted SNP, and the set of the strongest such hit is judged; having no set is a miss.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from warehouse import Warehouse

BACKGROUND_SNPS, BACKGROUND_SHARE = 500, 0.3
JUDGED = """
with nearest as (
    select loci.trait, loci.variant as lead, n_credible, planted.variant as cause
    from loci
    inner join (select unnest($traits) as trait, unnest($causes) as variant) as planted using (trait)
    inner join variants on variants.variant = planted.variant
    where variants.chrom = loci.chrom and abs(variants.pos - loci.pos) <= 1e7
    qualify row_number() over (partition by trait order by neg_log10_p desc) = 1
)
select
    count(*) as found, count(*) filter (is_credible) as held, median(n_credible) as median_size,
    count(*) filter (nearest.lead = cause) as lead_is_cause, count(*) - count(n_credible) as without_set
from nearest
left join locus_snps as snps
    on snps.trait = nearest.trait and snps.lead = nearest.lead and snps.variant = cause
"""


def scaled(values, share):
    return (values - values.mean()) / values.std() * np.sqrt(share)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("vcf", type=Path)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--explained", type=float, default=0.15)
    arguments, random = parser.parse_args(), np.random.default_rng(1)
    with tempfile.TemporaryDirectory() as folder:
        wh = Warehouse.init(Path(folder) / "warehouse")
        wh.load(arguments.vcf)
        common = wh.sql("select variant from filtered_snps where maf >= 0.1 order by 1")["variant"]
        pool = random.choice(common, min(len(common), 3000), replace=False).tolist()
        query = "select variant, accession, dosage from genotype_calls where variant in (select unnest(?))"
        calls = wh.sql(query, [pool]).pivot("variant", index="accession", aggregate_function="mean")
        calls = calls.sort("accession").fill_null(strategy="mean")
        x, traits, causes = calls.select(pool).to_numpy().T, {}, []
        for run in range(arguments.runs):
            cause, *others = random.choice(len(x), 1 + BACKGROUND_SNPS, replace=False)
            background = scaled(random.normal(size=len(others)) @ x[others], BACKGROUND_SHARE)
            noise = scaled(random.normal(size=len(calls)), 1 - BACKGROUND_SHARE - arguments.explained)
            traits[f"t{run:03}"] = scaled(x[cause], arguments.explained) + background + noise
            causes.append(pool[cause])
        pl.DataFrame({"accession": calls["accession"], **traits}).write_csv(Path(folder) / "traits.csv")
        wh.load(Path(folder) / "traits.csv")
        for analysis in ("gwas", "locus"):
            wh.run(analysis, plots=False)
        print(wh.sql(JUDGED, {"traits": list(traits), "causes": causes}).row(0, named=True))


if __name__ == "__main__":
    main()
