"""The sizes of a gene's haplotype groups, and a trait's mean in each."""

from textwrap import shorten

import polars as pl
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from warehouse.analytics.genes.sequences.text import largest_first
from warehouse.analytics.shared.plots import style
from warehouse.analytics.shared.plots.labels import short_name
from warehouse.analytics.shared.text import Run, Tables

MAX_GROUPS, MAX_TRAITS = 25, 10


def figures(run: Run, tables: Tables) -> style.Figures:
    groups = largest_first(tables("haplotype_groups"))
    for rows in groups.partition_by("trait")[:MAX_TRAITS]:
        yield "-".join(filter(None, ["groups", rows["trait"][0]])), _groups(rows)


def _groups(groups: pl.DataFrame) -> Figure:
    rows, trait = groups.head(MAX_GROUPS), groups["trait"][0]
    figure = Figure(figsize=(style.PAGE_INCHES, 1.4 + 0.2 * len(rows)), layout="constrained")
    panels = figure.subplots(1, 2 if trait else 1, sharey=True, squeeze=False)[0]
    y = range(len(rows))
    colours = [style.BLUE if is_phased else style.NEUTRAL for is_phased in rows["is_phased"]]
    panels[0].bar_label(panels[0].barh(y, rows["n_accessions"], color=colours), padding=2, size=6)
    labels = rows.select("haplotype_group", "protein_changes").rows()
    names = [f"{group}: {shorten(changes, 36, placeholder=' …')}" for group, changes in labels]
    panels[0].set_yticks(y, names, size=7)
    panels[0].set(xlabel="Accessions", ylim=(len(rows) - 0.4, -0.6))
    panels[0].xaxis.set_major_locator(MaxNLocator(5, integer=True))
    if trait:
        means, errors = rows["mean"].to_numpy(), rows["std_error"].to_numpy()
        panels[1].hlines(y, means - errors, means + errors, colours, lw=1)
        panels[1].scatter(means, y, s=14, c=colours)
        panels[1].set_xlabel(f"{short_name(trait)} ({rows['phenotype'][0]}), mean ± SE")
        panels[1].grid(axis="y", color=style.GRID)
        panels[1].set_axisbelow(True)
    title = f"Haplotype groups of {rows['transcript'][0]}, with their protein changes"
    details = [f"The {len(rows)} largest of {len(groups):,}."] if len(groups) > len(rows) else []
    details += [] if rows["is_phased"].all() else ["Grey: phase unknown."]
    figure.suptitle(f"{title}\n{' '.join(details)}".strip(), size=9)
    return figure
