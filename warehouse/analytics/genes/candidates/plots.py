"""Candidate genes: the models of the nearest, a heat map of expression, and the tissues of the nearest."""

import numpy as np
import polars as pl
from matplotlib.figure import Figure

from warehouse.analytics.genes.candidates.gene_plots import gene_models, relative_to_lead
from warehouse.analytics.genes.candidates.text import nearest_first
from warehouse.analytics.shared.plots import style
from warehouse.analytics.shared.plots.genome import short
from warehouse.analytics.shared.text import Run, Tables
from warehouse.genetics.chromosomes import natural_key

MAX_ROWS, MAX_PANELS, MAX_TISSUES = 50, 6, 40
UNITS = {"counts": "scaled counts", "normalized": "normalized value", "log": "log expression"}


def figures(run: Run, tables: Tables) -> style.Figures:
    exons = tables("candidate_exons")
    nearest = tables("candidate_genes").filter(distance_rank=1).join(exons, "gene", "semi")
    if len(nearest):
        nearest = nearest_first(nearest, len(nearest)).unique("gene", keep="first", maintain_order=True)
        yield "models", gene_models(run.trait, nearest, exons, tables("candidate_variants"))
    means = tables("candidate_expression")
    if means.is_empty():
        return
    genes = tables("candidate_genes").join(means, "gene", "semi").sort("distance_rank", "lead")
    genes = genes.unique("gene", keep="first", maintain_order=True)
    highest = means.group_by("tissue").agg(pl.max("mean_value")).sort(-pl.col("mean_value"), "tissue")
    tissues = sorted(highest["tissue"].head(MAX_TISSUES), key=natural_key)
    of = f", in the {len(tissues)} highest of {len(highest):,} tissues" if len(highest) > len(tissues) else ""
    rows = nearest_first(genes, MAX_ROWS)
    part = f"the {len(rows)} nearest of {len(genes):,} " if len(rows) < len(genes) else ""
    trait = short(run.trait)
    yield "expression", heat_map(rows, means, tissues, f"Expression of {part}candidate genes for {trait}{of}")
    title = f"Expression of the genes nearest to hits for {trait}{of}: mean ± SD"
    yield "tissues", bars(nearest_first(genes, MAX_PANELS), means, tissues, title)


def heat_map(genes: pl.DataFrame, means: pl.DataFrame, tissues: list[str], title: str) -> Figure:
    values = np.array([_of_gene(means, gene, tissues)["mean_value"].to_numpy() for gene in genes["gene"]])
    is_log, unit = means["expression_unit"][0] == "log", _unit(means)
    figure, axes = style.single_plot(style.PAGE_INCHES, max(2.6, 1.5 + 0.15 * len(genes)))
    image = axes.imshow(values if is_log else np.log2(values + 1), aspect="auto", interpolation="nearest")
    figure.colorbar(image, label=f"Mean {unit}" if is_log else f"log₂(mean {unit} + 1)", aspect=30, pad=0.02)
    names = [_label(gene, symbol) for gene, symbol in genes.select("gene", "symbol").rows()]
    axes.set_yticks(range(len(genes)), names, fontsize=6.5)
    axes.set_xticks(range(len(tissues)), map(short, tissues), rotation=45, ha="right", rotation_mode="anchor")
    by_lead = genes.with_row_index().group_by("lead", maintain_order=True)
    hits = by_lead.agg(pl.mean("index"), last=pl.max("index"))
    for last in hits["last"][:-1]:
        axes.axhline(last + 0.5, color="white", lw=1.5)
    leads = axes.secondary_yaxis("right")
    leads.set_yticks(hits["index"].to_list(), map(short, hits["lead"]), fontsize=6.5)
    leads.set_ylabel("Lead SNP")
    figure.suptitle(title, fontsize=9)
    return figure


def bars(genes: pl.DataFrame, means: pl.DataFrame, tissues: list[str], title: str) -> Figure:
    n_columns = 1 if len(tissues) > 20 or len(genes) == 1 else 2
    n_rows = -(-len(genes) // n_columns)
    figure = Figure(figsize=(style.PAGE_INCHES, 0.6 + 1.9 * n_rows), layout="constrained")
    for index, gene in enumerate(genes.iter_rows(named=True), 1):
        axes, rows = figure.add_subplot(n_rows, n_columns, index), _of_gene(means, gene["gene"], tissues)
        places, heights = np.arange(len(tissues)), rows["mean_value"].to_numpy()
        axes.bar(places, heights, yerr=rows["sd"].to_numpy(), color=style.SKY, error_kw={"lw": 0.7})
        labels = [short(tissue, 16) for tissue in tissues]
        axes.set_xticks(places, labels, rotation=45, ha="right", rotation_mode="anchor")
        if means["expression_unit"][0] != "log":
            axes.set_ylim(bottom=0)
        p = gene["tissue_p"]
        test = gene["untested_reason"] if p is None else f"ANOVA p = {p:.2g}"
        axes.set_title(f"{_label(gene['gene'], gene['symbol'])}\n{relative_to_lead(gene)}; {test}", size=7.5)
        axes.set_ylabel(_unit(means))
    figure.suptitle(title, fontsize=9)
    return figure


def _of_gene(means: pl.DataFrame, gene: str, tissues: list[str]) -> pl.DataFrame:
    order = pl.DataFrame({"tissue": tissues})
    return order.join(means.filter(gene=gene), "tissue", "left", maintain_order="left")


def _unit(means: pl.DataFrame) -> str:
    unit: str = means["expression_unit"][0]
    return UNITS.get(unit, unit.upper())


def _label(gene: str, symbol: str | None) -> str:
    return short(gene) + (f" ({short(symbol, 12)})" if symbol and symbol != gene else "")
