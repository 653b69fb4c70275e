"""Describes each SNP among all accessions and in each group, and sums that up by chromosome."""

from itertools import permutations

import numpy as np
import polars as pl

from warehouse.analytics.shared import common
from warehouse.analytics.shared.genotypes import populations as shared
from warehouse.analytics.shared.genotypes.populations import SNP_COLUMNS, PopulationOptions, Populations
from warehouse.genetics.chromosomes import UNPLACED
from warehouse.schema.analysis import Analysis, Reader, Result
from warehouse.stats.population.alleles import hwe_tests, marker_statistics

SUBSTITUTIONS = [f"{ref}>{alt}" for ref, alt in permutations("ACGT", 2)]
TRANSITIONS = ["A>G", "C>T", "G>A", "T>C"]
HWE_ALPHA = 0.05


def gather(options: PopulationOptions, _: str, read: Reader) -> Populations:
    found = shared.read_populations(options, read)
    shared.refuse_dominant(found, "heterozygosity or allele frequencies")
    return found


def compute(options: PopulationOptions, _: str, populations: Populations) -> Result:
    panel, counts = shared.count_alleles(options, populations, with_all=True)
    change = (pl.col("ref") + ">" + pl.col("alt")).str.to_uppercase()
    snps = panel.snps.select(
        *SNP_COLUMNS, "group", substitution=pl.when(change.is_in(SUBSTITUTIONS)).then(change)
    )
    sizes = [*populations.members.sum(axis=1), len(populations.genotypes.samples)]
    names = [*populations.groups, None]
    stats, summaries, substitutions = [], [], []
    for index in [-1, *range(len(populations.groups))]:
        own, label = counts.of(index), pl.lit(names[index], pl.String).alias("group_name")
        figures = marker_statistics(own) | {"hwe_p": hwe_tests(own)}
        rows = snps.with_columns(n_called=own.calls.astype(np.int64), **figures).fill_nan(None)
        stats.append(rows.drop("group", "substitution").with_columns(label))
        by_chromosome = rows.with_columns(chrom="group")
        for part in (
            rows.with_columns(chrom=pl.lit(None, pl.String), pos=pl.lit(None, pl.Int64)),
            by_chromosome,
        ):
            summaries.append(_summary(part, int(sizes[index])).with_columns(label))
            substitutions.append(_substitutions(part).with_columns(label))
    notes = populations.notes + panel.notes
    if untested := stats[0]["hwe_p"].null_count():
        notes.append(f"The Hardy-Weinberg test is for diploids, so {untested:,} of the SNPs have none.")
    tables = {"marker_summary": summaries, "marker_stats": stats, "marker_substitutions": substitutions}
    return Result({name: pl.concat(parts) for name, parts in tables.items()}, notes)


def _summary(rows: pl.DataFrame, n_accessions: int) -> pl.DataFrame:
    varies, is_transition = pl.col("maf") > 0, pl.col("substitution").is_in(TRANSITIONS)
    expected = pl.col("expected_het").filter(pl.col("observed_het").is_not_null()).sum()
    sums = rows.group_by("chrom").agg(
        pl.mean("maf", "observed_het", "expected_het", "pic"),
        n_snps=pl.len(),
        n_polymorphic=varies.sum(),
        span=pl.when(pl.first("chrom") != UNPLACED).then(pl.max("pos") - pl.min("pos") + 1),
        call_rate=pl.mean("n_called") / n_accessions,
        fis=pl.when(expected > 0).then(1 - pl.sum("observed_het") / expected),
        n_out_of_hwe=pl.when(pl.count("hwe_p") > 0).then((pl.col("hwe_p") < HWE_ALPHA).sum()),
        n_transitions=(varies & is_transition).sum(),
        n_transversions=(varies & ~is_transition).sum(),
    )
    return sums.sort("chrom").with_columns(
        n_accessions=n_accessions,
        ts_tv=pl.when(pl.col("n_transversions") > 0).then(
            pl.col("n_transitions") / pl.col("n_transversions")
        ),
    )


def _substitutions(rows: pl.DataFrame) -> pl.DataFrame:
    varying = rows.filter(pl.col("maf") > 0).drop_nulls("substitution")
    counted = varying.group_by("chrom", "substitution").len("n_snps").sort("chrom", "substitution")
    return counted.with_columns(is_transition=pl.col("substitution").is_in(TRANSITIONS))


ANALYSIS = Analysis(
    PopulationOptions,
    gather,
    common.each_trait(compute),
    writes=("marker_summary", "marker_stats", "marker_substitutions"),
    revision=1,
    is_joint=True,
)
