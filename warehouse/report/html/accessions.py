"""The data behind the pages of accessions. Each part has a size limit, and says what it leaves out."""

import polars as pl

from warehouse.analytics.results import MADE_BY
from warehouse.errors import count
from warehouse.report.html.contents import Contents
from warehouse.report.html.loci import Loci
from warehouse.report.html.result_tables import PAIRS
from warehouse.report.html.results import Result, of_analysis, rows_of
from warehouse.report.html.tables import PART_BYTES, Table
from warehouse.stats.population.distances import MARKER_METRICS
from warehouse.store.catalog import Connection
from warehouse.store.inputs import frame

MAX_SNPS = 100
MAX_CALLS = 500_000
VALUE_BYTES = 4_000_000


def accession_parts(
    connection: Connection, contents: Contents, tables: dict[int, dict[str, Table]]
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
        "names": Table("Accessions", names.with_columns(is_check=pl.col("accession").is_in(contents.checks))),
        "passports": Table("Passport", passports).within(PART_BYTES, "attribute", "attribute"),
        "trials": Table("Trials of accessions", trials).within(PART_BYTES, "trial", "trial"),
        "trial-means": Table("Trial means", means, digits=4).within(PART_BYTES, "trait", "trait", 2),
        "values": _values(contents),
        "relatives": _relatives(connection, contents.results, tables),
        "alleles": _alleles(connection, contents.loci, len(names)),
    }


def _values(contents: Contents) -> Table:
    """Each result's rows are in order of rank, so the page needs no ranks and the values compress well.

    The results that rank the traits come first, as the table of accessions by traits needs them.
    """
    run, value = pl.col("run_id"), pl.col("value")
    ranked = [ranking.result.run_id for ranking in contents.rankings]
    order = dict.fromkeys([*ranked, *contents.values["run_id"].unique(maintain_order=True)])
    places = {run_id: place for place, run_id in enumerate(order)}
    upward = [result.run_id for result in contents.results if result.better == "lower"]
    rows = contents.values.sort(
        run.replace_strict(places, return_dtype=pl.Int64),
        "trial_group",
        pl.when(run.is_in(upward)).then(value).otherwise(-value),
        "accession",
    ).select(
        pl.col("run_id", "accession", "measure", "value", "adjusted_mean", "trial_group"),
        pl.col("se").cast(float).round_sig_figs(2),
        pl.col("reliability").cast(float).round(2),
        is_tied=(value == value.shift()).fill_null(False),
        key=pl.col("measure") + " of " + pl.col("result"),
    )
    return Table("Genetic values", rows, digits=4).within(VALUE_BYTES, "key", "result", 4)


def _relatives(connection: Connection, results: list[Result], tables: dict[int, dict[str, Table]]) -> Table:
    """Use one marker-based result. Prefer a fresh one, and then kinship to distance to `duplicates`."""
    found = [
        (result, tables[result.run_id][view].rows)
        for view in PAIRS
        for result in of_analysis(results, MADE_BY[view])
        if view == "kinships" or result.run.options["metric"] in MARKER_METRICS
    ]
    for result in of_analysis(results, "duplicates"):
        rows = rows_of(connection, "nearest_accessions", [result]).with_columns(metric=pl.lit("ibs"))
        found.append((result, rows.sort("distance", "relative")))
    if not (found := [(result, rows) for result, rows in found if len(rows)]):
        return Table("Relatives", pl.DataFrame(schema={"accession": pl.String}))
    result, rows = min(found, key=lambda pair: pair[0].is_stale)
    ranked = rows.with_columns(run_id=result.run_id, rank=pl.int_range(1, pl.len() + 1).over("accession"))
    return Table("Relatives", ranked.sort("rank", "accession"), digits=4).within(PART_BYTES, "rank", "rank")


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
