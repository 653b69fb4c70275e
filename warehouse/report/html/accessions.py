"""The data behind the accession search. Each part has a size limit, and says what it leaves out."""

from dataclasses import replace

import polars as pl

from warehouse.analytics.results import MADE_BY
from warehouse.errors import count
from warehouse.report.html.loci import Loci
from warehouse.report.html.result_tables import PAIRS
from warehouse.report.html.results import Result, of_analysis
from warehouse.report.html.tables import Table
from warehouse.stats.population.distances import MARKER_METRICS
from warehouse.store.catalog import Connection
from warehouse.store.inputs import frame

MAX_SNPS = 100
MAX_CALLS = 500_000
VALUE_BYTES, PART_BYTES = 2_000_000, 450_000


def accession_parts(
    connection: Connection,
    results: list[Result],
    values: pl.DataFrame,
    loci: Loci,
    tables: dict[int, dict[str, Table]],
) -> dict[str, Table]:
    names = frame(
        connection,
        "select accession, synonyms, n_plots, n_samples from accessions left join (select accession, "
        "list(synonym order by synonym) as synonyms from synonyms group by all) using (accession) order by 1",
    )
    passports = frame(
        connection,
        "select accession, attribute, value from accession_attributes where value is not null "
        "order by attribute not in (from passport_attributes select attribute), attribute, accession",
    )
    trials = frame(
        connection,
        "select accession, trial, year, location, count(*) as n_plots from plots where trial is not null "
        "group by all order by year desc, trial, accession",
    )
    means = frame(
        connection,
        "select accession, trial, trait, mean_value from trial_means order by trait, trial, accession",
    )
    return {
        "names": Table("Accessions", names),
        "passports": Table("Passport", passports).within(PART_BYTES, "attribute", "attribute"),
        "trials": Table("Trials", trials).within(PART_BYTES, "trial", "trial"),
        "trial-means": Table("Means", means, digits=4).within(PART_BYTES, "trait", "trait"),
        "values": _values(results, values),
        "relatives": _relatives(results, tables),
        "alleles": _alleles(connection, loci, len(names)),
    }


def _values(results: list[Result], values: pl.DataFrame) -> Table:
    better = {result.run_id: result.better for result in results}
    rows = values.select(
        pl.col("accession", "result", "measure", "value", "adjusted_mean", "trial_group"),
        pl.col("reliability").cast(float).round(2),
        "stale",
        better=pl.col("run_id").replace_strict(better, default=None, return_dtype=pl.String),
        key=pl.col("measure") + " of " + pl.col("result"),
    )
    return Table("Genetic values", rows, digits=4).within(VALUE_BYTES, "key", "result")


def _relatives(results: list[Result], tables: dict[int, dict[str, Table]]) -> Table:
    """Use one marker-based result. Prefer a fresh one to a stale one, and kinship to distance."""
    found = [
        (result, view)
        for view in PAIRS
        for result in of_analysis(results, MADE_BY[view])
        if view == "kinships" or result.run.options["metric"] in MARKER_METRICS
    ]
    if not found:
        return Table("Relatives", pl.DataFrame(schema={"accession": pl.String}))
    result, view = min(found, key=lambda pair: pair[0].is_stale)
    table = replace(tables[result.run_id][view], digits=4)
    ranked = table.rows.with_columns(rank=pl.int_range(1, pl.len() + 1).over("accession"))
    return replace(table, rows=ranked.sort("rank", "accession")).within(PART_BYTES, "rank", "rank")


def _alleles(connection: Connection, loci: Loci, n_accessions: int) -> Table:
    """Return the calls at the lead SNPs, each trait's strongest first."""
    leads = loci.significant.sort(pl.int_range(pl.len()).over("run_id"), maintain_order=True)
    snps = leads["variant_id"].unique(maintain_order=True)
    kept = snps.head(min(MAX_SNPS, MAX_CALLS // max(n_accessions, 1))).to_list()
    ids = ", ".join(map(str, kept or [-1]))
    rows = frame(
        connection,
        f"""
        select accession, variant_id as snp, case
            when dosage is null then 'no call'
            when alleles is not null then list_transform(
                string_split(alleles, '/'), lambda code: string_split(ref || ',' || alt, ',')[code::int + 1]
            ).array_to_string('/')
            else rtrim(repeat(ref || '/', ploidy - dosage) || repeat(alt || '/', dosage), '/')
        end as genotype
        from (from genotype_calls where variant_id in ({ids})) as calls
        semi join (from samples where is_used and not is_excluded) using (dataset, sample)
        inner join (select variant_id, ref, alt from stored.variants where variant_id in ({ids}))
            using (variant_id)
        order by list_position([{ids}], variant_id), accession
        """,
    )
    note = f"To keep the file small, this leaves out the {count(len(snps) - len(kept), 'weakest lead SNP')}."
    return Table("Alleles", rows.cast({"snp": pl.String}), left_out=note if len(kept) < len(snps) else "")
