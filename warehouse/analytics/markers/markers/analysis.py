"""Computes statistics of each SNP, overall and in each group, and summarizes them by chromosome."""

from itertools import permutations

import numpy as np
import polars as pl

from warehouse.analytics.markers.markers.tables import TABLES
from warehouse.analytics.shared import common
from warehouse.analytics.shared.genotypes import populations as shared
from warehouse.analytics.shared.genotypes.populations import SNP_COLUMNS, PopulationOptions, Populations
from warehouse.errors import count
from warehouse.genetics.chromosomes import UNPLACED
from warehouse.notes import info
from warehouse.schema.analysis import Reader, Result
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
    substitution = pl.when(change.is_in(SUBSTITUTIONS)).then(change)
    snps = panel.snps.select(*SNP_COLUMNS, "group", substitution=substitution)
    sizes = [*populations.members.sum(axis=1), len(populations.genotypes.samples)]
    names = [*populations.groups, None]
    stats, summaries, substitutions = [], [], []
    for index in [-1, *range(len(populations.groups))]:
        tally, label = counts.of(index), pl.lit(names[index], pl.String).alias("group_name")
        figures = marker_statistics(tally) | {"hwe_p": hwe_tests(tally)}
        rows = snps.with_columns(n_called=tally.calls.astype(np.int64), **figures).fill_nan(None)
        stats.append(rows.drop("group", "substitution").with_columns(label))
        whole_genome = rows.with_columns(chrom=pl.lit(None, pl.String), pos=pl.lit(None, pl.Int64))
        for part in (whole_genome, rows.with_columns(chrom="group")):
            summaries.append(_summary(part, int(sizes[index])).with_columns(label))
            substitutions.append(_substitutions(part).with_columns(label))
    notes = populations.notes + panel.notes
    if n_ungrouped := sizes[-1] - sum(sizes[:-1]) if options.by else 0:
        text = f"The totals also include the {count(n_ungrouped, 'accession')} left out of the groups."
        notes.append(info("ungrouped_included", text))
    if untested := stats[0]["hwe_p"].null_count():
        text = f"The Hardy-Weinberg test needs diploid calls, so {untested:,} of the SNPs were not tested."
        notes.append(info("hwe_not_tested", text))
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
    ts_tv = pl.when(pl.col("n_transversions") > 0).then(pl.col("n_transitions") / pl.col("n_transversions"))
    return sums.sort("chrom").with_columns(n_accessions=n_accessions, ts_tv=ts_tv)


def _substitutions(rows: pl.DataFrame) -> pl.DataFrame:
    varying = rows.filter(pl.col("maf") > 0).drop_nulls("substitution")
    counted = varying.group_by("chrom", "substitution").len("n_snps").sort("chrom", "substitution")
    return counted.with_columns(is_transition=pl.col("substitution").is_in(TRANSITIONS))


ANALYSIS = common.joint_analysis(PopulationOptions, gather, compute, TABLES, revision=1)
