"""The headline figures and top rows that a run prints."""

from collections.abc import Callable
from typing import Any

import polars as pl

from warehouse.errors import count
from warehouse.report.text import table
from warehouse.store.catalog import Connection
from warehouse.store.inputs import rows_of_runs

Tables = Callable[[str], pl.DataFrame]
TOP_ROWS = 10
MOST_TRAITS_IN_FULL = 3
PHENOTYPES = {"deregressed": "deregressed BLUPs", "blup": "BLUPs", "value": "values as loaded"}
LOCO_NOTE = (
    "LOCO raises λ above 1 for a polygenic trait in related material, as linked signal is real signal."
)


def summarize(connection: Connection, analysis: str, run_ids: list[int]) -> str:
    def tables(view: str) -> pl.DataFrame:
        return rows_of_runs(connection, view, run_ids)

    return {"blup": _blup, "gwas": _gwas}[analysis](tables)


def _text(rows: pl.DataFrame, *columns: str) -> str:
    return table(columns, rows.select(columns).rows())


def _blup(tables: Tables) -> str:
    summaries = tables("blup_summary").sort("trait")
    if len(summaries) > MOST_TRAITS_IN_FULL:
        return _text(summaries, "trait", "n_plots", "n_accessions", "n_trials", "h2_holland", "h2_cullis")
    components, blups = tables("variance_components"), tables("blups").sort("blup", descending=True)
    parts = []
    for row in summaries.to_dicts():
        parts += [
            f"{row['trait']}: {count(row['n_plots'], 'plot')}, {count(row['n_accessions'], 'accession')}, "
            f"{count(row['n_trials'], 'trial')}\n{row['formula']}\n"
            f"Heritability {row['h2_holland']:.2f} (Holland), {row['h2_cullis']:.2f} (Cullis)",
            _text(components.filter(run_id=row["run_id"]), "term", "variance", "se", "n_levels"),
            "Highest BLUPs (all are in the view blups):\n"
            + _text(
                blups.filter(run_id=row["run_id"]).head(TOP_ROWS),
                "accession",
                "blup",
                "reliability",
                "n_plots",
            ),
        ]
    return "\n\n".join(parts)


def _gwas(tables: Tables) -> str:
    summaries = tables("gwas_summary").sort("trait")
    leads = tables("gwas_leads").sort("neg_log10_p", descending=True)
    if len(summaries) > MOST_TRAITS_IN_FULL:
        best = leads.group_by("run_id").agg(
            loci=(pl.col("threshold") == "bonferroni").sum(),
            best=pl.first("variant"),
            neg_log10_p=pl.first("neg_log10_p"),
        )
        rows = summaries.join(best, "run_id", "left", maintain_order="left").with_columns(
            pl.col("loci").fill_null(0)
        )
        text = _text(
            rows, "trait", "n_accessions", "n_snps", "marker_h2", "lambda_gc", "loci", "best", "neg_log10_p"
        )
        return "\n".join(
            [
                text,
                "loci counts lead SNPs past Bonferroni; see gwas_leads.",
                *[LOCO_NOTE] * summaries["loco"].any(),
            ]
        )
    parts = []
    for row in summaries.to_dicts():
        parts.append(_gwas_heading(row))
        columns = (
            "variant",
            "chrom",
            "pos",
            "effect_allele",
            "effect",
            "se",
            "neg_log10_p",
            "variance_explained",
        )
        if len(own := leads.filter(run_id=row["run_id"])):
            shown = f"The first {TOP_ROWS} of {len(own)} lead SNPs" if len(own) > TOP_ROWS else "Lead SNPs"
            parts.append(f"{shown} (view gwas_leads):\n" + _text(own.head(TOP_ROWS), *columns, "threshold"))
        else:
            best = tables("gwas_results").filter(run_id=row["run_id"]).drop_nulls("neg_log10_p")
            parts.append(
                "No SNP passes a threshold. The best:\n" + _text(best.sort("p_value").head(3), *columns)
            )
    return "\n\n".join(parts)


def _gwas_heading(row: dict[str, Any]) -> str:
    model = "plain regression" if row["model"] == "linear" else f"mixed model{', LOCO' * row['loco']}"
    lines = [
        f"{row['trait']}: {PHENOTYPES[row['phenotype']]} of {count(row['n_accessions'], 'accession')}, "
        f"{count(row['n_snps'], 'SNP')} ({row['dosages']}, {row['coding']}), {model}",
        f"Thresholds: Bonferroni p = {row['bonferroni_p']:.3g}, 1/n p = {row['suggestive_p']:.3g}, "
        + ("no SNP passes the FDR" if row["fdr_p"] is None else f"FDR p = {row['fdr_p']:.3g}"),
        ("" if row["marker_h2"] is None else f"Marker heritability {row['marker_h2']:.2f}; ")
        + f"λ = {row['lambda_gc']:.3f}",
    ]
    return "\n".join(lines + [LOCO_NOTE] * (row["loco"] and row["lambda_gc"] > 1))
