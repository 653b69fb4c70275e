"""The loci of the scans, with their genes."""

import functools
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import polars as pl

from warehouse.analytics.shared.text.scans import is_same_locus
from warehouse.errors import listing
from warehouse.report.html.result_tables import meanings_of
from warehouse.report.html.results import Result, of_analysis, rows_of
from warehouse.report.html.tables import Table, export_command, tidy
from warehouse.stats.scan.codings import DIRECTED, FACTORS
from warehouse.store.catalog import Connection

MAX_LOCI = 3_000
MAX_GENES = 30  # of a locus
KEY = ("run_id", "variant")
SHOWN = ["result", "variant", "chrom", "pos", "neg_log10_p", "threshold", "genes", "effect_allele", "effect"]
SHOWN += ["coding", "favourable_allele", "effect_allele_frequency", "variance_explained"]
SHOWN += ["conditional_neg_log10_p", "joint_variance_explained", "stale"]
MEANINGS = {
    "result": "The trait, and the name of the scan if it has one.",
    "genes": "The genes that `candidates`, or else `locus`, lists for the lead SNP, the nearest first.",
    "favourable_allele": "The allele that improves the trait; empty if that is not known.",
}


@dataclass(frozen=True)
class Loci:
    """In all three tables, `run_id` (of the scan) and `variant` identify the lead SNP."""

    leads: pl.DataFrame  # the strongest first
    genes: pl.DataFrame  # the nearest first
    means: pl.DataFrame

    @property
    def significant(self) -> pl.DataFrame:
        return self.leads.filter(pl.col("threshold") != "suggestive")

    @functools.cached_property
    def distinct(self) -> pl.DataFrame:
        """The significant leads. A locus that several scans of one trait found is listed once."""
        kept: dict[str, list[dict[str, Any]]] = defaultdict(list)
        is_new = []
        for lead in self.significant.to_dicts():
            others = (other for other in kept[lead["trait"]] if other["run_id"] != lead["run_id"])
            is_new.append(not any(is_same_locus(lead, other) for other in others))
            if is_new[-1]:
                kept[lead["trait"]].append(lead)
        return self.significant.filter(pl.Series(is_new, dtype=pl.Boolean))

    @property
    def table(self) -> Table:
        is_varied = (pl.col("coding") != "additive").any()
        return Table(
            "Significant loci",
            tidy(self.significant.select(SHOWN).with_columns(pl.when(is_varied).then("coding"))),
            meanings=meanings_of("gwas_leads") | MEANINGS,
            kept="the most significant",
            source=export_command("gwas_leads"),
        )

    @property
    def parts(self) -> dict[str, Table]:
        """The tables that fill the page of a locus."""
        leads = self.leads.head(MAX_LOCI)
        genes, means = (
            rows.join(leads, KEY, "semi", maintain_order="left") for rows in (self.genes, self.means)
        )
        genes = genes.filter(pl.int_range(pl.len()).over(KEY) < MAX_GENES)
        return {
            "leads": Table("Leads", leads, meanings=meanings_of("gwas_leads"), total=len(self.leads)),
            "genes": Table("Genes", genes, meanings=meanings_of("candidate_genes")),
            "means": Table("Means", means, meanings=meanings_of("gwas_class_means")),
        }


def read_loci(connection: Connection, results: list[Result]) -> Loci:
    scans = of_analysis(results, "gwas")
    genes = _genes(connection, results)
    name = pl.col("gene") + (" (" + pl.col("symbol") + ")").fill_null("")
    nearest = genes.group_by(KEY).agg(names=name, n_genes=pl.len(), genes_stale=pl.col("stale").any())
    labels = pl.Series([listing(names, 3) for names in nearest["names"]], dtype=pl.String)
    signs = {scan.run_id: {"higher": 1, "lower": -1}.get(scan.better or "", 0) for scan in scans}
    codings = {scan.run_id: scan.run.options["coding"] for scan in scans}
    traits = {scan.run_id: scan.run.trait for scan in scans}
    asked = pl.col("run_id").replace_strict(codings, default=None, return_dtype=pl.String)
    coding = pl.coalesce("coding", asked)  # rows of earlier releases have none
    upward = pl.when(coding.is_in(DIRECTED)).then(pl.coalesce("coding_effect", "effect"))
    toward = upward * pl.col("run_id").replace_strict(signs, default=0, return_dtype=pl.Int64)
    declared = pl.when(toward > 0).then("effect_allele").when(toward < 0).then("other_allele")
    leads = (
        rows_of(connection, "gwas_leads", scans)
        .join(nearest.drop("names").with_columns(genes=labels), KEY, "left", maintain_order="left")
        .join(_named_by_locus(connection, results), KEY, "left", maintain_order="left")
        .with_columns(
            trait=pl.col("run_id").replace_strict(traits, default=None, return_dtype=pl.String),
            favourable_allele=pl.coalesce(declared, "favourable_allele"),
            raising_allele=pl.when(upward > 0).then("effect_allele").when(upward < 0).then("other_allele"),
            coding=coding,
            effect_per=pl.when(asked.is_in(["auto", "additive", *FACTORS]))
            .then("per " + pl.col("effect_allele"))
            .otherwise("for " + pl.col("effect_allele") + ", not additive"),
            stale=pl.col("stale") | pl.col("genes_stale").fill_null(False),
        )
        .sort(pl.col("threshold") == "suggestive", -pl.col("neg_log10_p"), maintain_order=True)
    )
    means = rows_of(connection, "gwas_class_means", scans)
    return Loci(leads, genes, means.select(*KEY, "genotype", "n_accessions", "mean_value", "stale"))


def scan_of(result: Result, results: list[Result]) -> int | None:
    """Return the run_id of the scan that a result is based on, if it is one of `gwas`."""
    if result.run.options.get("scan"):
        return None
    followed = (result.run.trait, result.run.options.get("gwas_name"))
    scans = of_analysis(results, "gwas")
    return next((scan.run_id for scan in scans if (scan.run.trait, scan.run.name) == followed), None)


def _named_by_locus(connection: Connection, results: list[Result]) -> pl.DataFrame:
    """Return the favourable alleles on which the fresh results of `locus` agree. It may have had --better."""
    fresh = [result for result in of_analysis(results, "locus") if not result.is_stale]
    scans = {result.run_id: scan_of(result, results) for result in fresh}
    rows = rows_of(connection, "loci", fresh).drop_nulls("favourable_allele")
    scan = pl.col("run_id").replace_strict(scans, default=None, return_dtype=pl.Int64)
    return rows.select(scan, "variant", "favourable_allele").unique().unique(KEY, keep="none")


def _genes(connection: Connection, results: list[Result]) -> pl.DataFrame:
    """Take each lead's genes from one result. Prefer a fresh one, and then `candidates` to `locus`."""
    candidates, regions = of_analysis(results, "candidates"), of_analysis(results, "locus")
    places = rows_of(connection, "loci", regions).select("run_id", "pos", lead="variant")
    pos = pl.col("pos")
    plotted = (
        rows_of(connection, "locus_genes", regions)
        .join(places, ["run_id", "lead"], maintain_order="left")
        .with_columns(distance=pl.max_horizontal(pl.col("start_pos") - pos, pos - pl.col("end_pos"), 0))
    )
    rows = pl.concat([rows_of(connection, "candidate_genes", candidates), plotted], how="diagonal_relaxed")
    scans = {result.run_id: scan_of(result, results) for result in candidates + regions}
    return (
        rows.with_columns(scan=pl.col("run_id").replace_strict(scans, default=None, return_dtype=pl.Int64))
        .drop_nulls("scan")
        .sort("stale", maintain_order=True)
        .filter(pl.col("run_id") == pl.col("run_id").first().over("scan", "lead"))
        .sort("distance", "gene")
        .select(
            pl.col("scan").alias("run_id"),
            pl.col("lead").alias("variant"),
            *("gene", "symbol", "distance", "description", "consequence", "top_tissue", "stale"),
        )
    )
