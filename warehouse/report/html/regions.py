"""The SNPs and genes around each locus, from which the page draws regional plots."""

import polars as pl

from warehouse.report.html.loci import Loci, scan_of
from warehouse.report.html.result_tables import meanings_of
from warehouse.report.html.results import Result, of_analysis, rows_of
from warehouse.report.html.tables import PART_BYTES, Table
from warehouse.store.catalog import Connection
from warehouse.store.inputs import frame

FLANK = 500_000  # bases on each side of a clump that `locus` has not examined
MAX_REGIONS, MAX_SNPS = 300, 1_000  # the SNPs are those of one region
KEY = ("run_id", "lead")


def region_parts(connection: Connection, results: list[Result], loci: Loci) -> dict[str, Table]:
    """`run_id` and `lead` identify a region. The run is the scan, unless `locus` examined the lead."""
    examined = sorted(of_analysis(results, "locus"), key=lambda result: result.is_stale)
    scans = {result.run_id: scan_of(result, results) for result in examined}
    columns = ("run_id", "chrom", "pos", "start_pos", "end_pos", "neg_log10_p")
    closely = (
        rows_of(connection, "loci", examined)
        .drop_nulls("start_pos")
        .select(
            *columns,
            lead="variant",
            scan=pl.col("run_id").replace_strict(scans, default=None, return_dtype=pl.Int64),
        )
    )
    others = (
        loci.leads.filter(pl.col("pos") > 0)
        .filter((pl.col("threshold") != "suggestive") | pl.col("run_id").is_first_distinct())
        .select(*columns, lead="variant", scan="run_id")
        .join(closely, ["scan", "lead"], "anti", maintain_order="left")
        .head(MAX_REGIONS)
    )
    regions = pl.concat([closely, others], how="vertical_relaxed")
    snps = pl.concat(
        [rows_of(connection, "locus_snps", examined).drop("result", "stale"), _around(connection, others)],
        how="diagonal_relaxed",
    )
    snps = snps.sort("neg_log10_p", descending=True, nulls_last=True, maintain_order=True)
    snps = snps.with_columns(
        pl.coalesce("credible_set", pl.when("is_credible").then(1)),
        pip=pl.max_horizontal("pip", "region_pip"),
    ).drop("is_credible", "region_pip", "in_haplotypes")
    is_needed = pl.col("credible_set").is_not_null() | (pl.col("variant") == pl.col("lead"))
    snps = snps.with_columns(n_snps=pl.len().over(KEY))
    snps = snps.filter((pl.int_range(pl.len()).over(KEY) < MAX_SNPS) | is_needed).sort("pos", "variant")
    strongest = regions.sort("neg_log10_p", descending=True, maintain_order=True).select(KEY)
    snps = strongest.join(snps, KEY, maintain_order="left_right")

    def part(title: str, view: str, *unused: str) -> Table:
        rows = rows_of(connection, view, examined).drop("result", "stale", *unused)
        table = Table(
            title, strongest.join(rows, KEY, maintain_order="left_right"), meanings=meanings_of(view)
        )
        return table.within(PART_BYTES, "lead", "region")

    return {
        "regions": Table("Regions", regions),
        "region-snps": Table("Regional plots", snps, digits=3).within(2 * PART_BYTES, "lead", "region", 8),
        "region-genes": part("Genes of regional plots", "locus_genes"),
        "region-sets": part("Credible sets", "locus_sets"),
        "haplotypes": part("Haplotypes", "locus_haplotypes"),
        "haplotype-carriers": part("Carriers of haplotypes", "locus_haplotype_carriers", "value"),
    }


def _around(connection: Connection, regions: pl.DataFrame) -> pl.DataFrame:
    """Return each scan's SNPs around these leads."""
    connection.register("report_regions", regions.to_arrow())
    ids = ", ".join(map(str, regions["run_id"].unique().to_list() or [-1]))
    rows = frame(
        connection,
        f"""
        select run_id, regions.lead, snps.variant, snps.pos, snps.neg_log10_p
        from (from stored.gwas_results where run_id in ({ids}) and neg_log10_p is not null) as snps
        inner join report_regions as regions using (run_id, chrom)
        where snps.pos between regions.start_pos - {FLANK} and regions.end_pos + {FLANK}
        """,
    )
    connection.unregister("report_regions")
    return rows
