"""Where the entries lie among all accessions, and how the core compares with random sets."""

import polars as pl
from matplotlib.figure import Figure

from warehouse.analytics.shared.plots import style
from warehouse.analytics.shared.text import Run, Tables
from warehouse.analytics.shared.text.distances import TITLES

LABELS = {
    "entry_to_nearest_entry": "Entry to nearest entry",
    "entry_to_entry": "Entry to any entry",
    "accession_to_nearest_entry": "Accession to nearest entry",
    "allele_coverage": "Share of alleles held",
}


def figures(run: Run, tables: Tables) -> style.Figures:
    rows, measures = tables("core_accessions"), tables("core_measures")
    figure = Figure(figsize=(style.PAGE_INCHES, 4.2), layout="constrained")
    grid = figure.add_gridspec(len(measures), 2, width_ratios=[3, 2])
    axes, area = figure.add_subplot(grid[:, 0]), min(20, 250 / len(rows) ** 0.5)
    kinds = (
        ("Other accessions", ~pl.col("is_entry"), style.PALE, "o", 1),
        ("Entries", pl.col("is_entry") & ~pl.col("is_required"), style.BLUE, "o", 1.6),
        ("Required entries", pl.col("is_required"), style.VERMILION, "^", 2.4),
    )
    for label, is_of_kind, colour, marker, scale in kinds:
        if len(dots := rows.filter(is_of_kind)):
            x, y = dots["axis_1"], dots["axis_2"]
            axes.scatter(x, y, area * scale, colour, marker=marker, lw=0, label=label)
    axes.set(xlabel="Principal coordinate 1", ylabel="Principal coordinate 2")
    axes.set_title(TITLES[measures["metric"][0]])
    handles = axes.get_legend_handles_labels()[0]
    for place, row in enumerate(measures.sort("measure", descending=True).iter_rows(named=True)):
        strip = figure.add_subplot(grid[place, 1])
        ends, label = [row["random_low"], row["random_high"]], "98% of random sets"
        bar = strip.plot(ends, [0, 0], "|-", color=style.GREY, linewidth=2, label=label)
        dot = strip.plot(row["core"], 0, "D", color=style.BLUE, markersize=5, label="The core")
        beaten = f"{row['better'].capitalize()} is better; beats {row['share_beaten']:.1%} of random sets"
        if row["random_low"] == row["core"] == row["random_high"]:
            beaten = "The same as in random sets"
        strip.set_title(f"{LABELS[row['measure']]}\n{beaten}", size=7)
        strip.set(yticks=[], xmargin=0.1)
        strip.spines["left"].set_visible(False)
        strip.locator_params("x", nbins=4)
        strip.ticklabel_format(axis="x", useOffset=False)
    figure.legend(handles=[*handles, *bar, *dot], loc="outside lower center", ncols=5)
    title = f"A {run.options['objective']} core of {rows['is_entry'].sum():,} of {len(rows):,} accessions"
    yield "entries", style.titled(figure, title)
