"""A gene's haplotype groups: their protein changes, their sizes, and a trait's mean in each."""

import re

import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from warehouse.analytics.genes.sequences.text import largest_first
from warehouse.analytics.shared.plots import style
from warehouse.analytics.shared.plots.labels import short_name
from warehouse.analytics.shared.text import Run, Tables

MAX_GROUPS, MAX_TRAITS, MAX_RESIDUES = 25, 10, 30
CHANGE = re.compile(r"[A-Z*]+(\d+)[^ ,/]*")
ON_ALL, ON_SOME = "Changed on every copy", "On some copies, or uncertain"


def figures(run: Run, tables: Tables) -> style.Figures:
    groups = largest_first(tables("haplotype_groups"))
    for rows in groups.partition_by("trait")[:MAX_TRAITS]:
        yield "-".join(filter(None, ["groups", rows["trait"][0]])), _groups(rows)


def _groups(groups: pl.DataFrame) -> Figure:
    rows, trait = groups.head(MAX_GROUPS), groups["trait"][0]
    ratios = [2.4, 1, 1.3] if trait else [2.4, 1]
    figure, grid = style.page_grid(2.1 + 0.2 * len(rows), 1, len(ratios), sharey=True, width_ratios=ratios)
    changes, *panels = grid
    y = range(len(rows))
    colours = [style.BLUE if is_phased else style.NEUTRAL for is_phased in rows["is_phased"]]
    panels[0].bar_label(panels[0].barh(y, rows["n_accessions"], color=colours), padding=2, size=6)
    _changes(changes, rows["protein_changes"].to_list())
    changes.set_yticks(y, rows["haplotype_group"].to_list(), size=7)
    panels[0].set(xlabel="Accessions", ylim=(len(rows) - 0.4, -0.6))
    panels[0].xaxis.set_major_locator(MaxNLocator(3, integer=True))
    if trait:
        means, errors = rows["mean"].to_numpy(), rows["std_error"].to_numpy()
        panels[1].hlines(y, means - errors, means + errors, colours, lw=1)
        panels[1].scatter(means, y, s=14, c=colours)
        panels[1].set_xlabel(f"{short_name(trait)} ({rows['phenotype'][0]}),\nmean ± SE")
        panels[1].grid(axis="y", color=style.GRID)
        panels[1].set_axisbelow(True)
    title = f"Haplotype groups of {rows['transcript'][0]}, with their protein changes"
    details = [f"The {len(rows)} largest of {len(groups):,}."] if len(groups) > len(rows) else []
    details += [] if rows["is_phased"].all() else ["Grey: phase unknown."]
    figure.suptitle(f"{title}\n{' '.join(details)}".strip(), size=9)
    marks = {ON_ALL: style.INK, ON_SOME: "white"}
    keys = [Line2D([], [], marker="o", ms=4.5, ls="", mfc=fill, mec=style.INK) for fill in marks.values()]
    figure.legend(keys, marks, loc="outside lower center", ncols=2)
    return figure


def _changes(axes: Axes, groups: list[str]) -> None:
    """Mark the changed residues of each group. A group's text has the changes of each of its haplotypes."""
    cells = []
    for y, text in enumerate(groups):
        copies = [{int(m[1]): m[0] for m in CHANGE.finditer(part)} for part in text.split(" / ")]
        for position, name in {item for copy in copies for item in copy.items()}:
            cells.append((y, position, name, "?" not in name and all(position in copy for copy in copies)))
    marks = pl.DataFrame(cells, {"y": int, "position": int, "name": str, "on_all": bool}, orient="row")
    names = pl.col("name").unique().sort()
    certain = names.filter(~names.str.contains("?", literal=True))
    residues = marks.group_by("position").agg(pl.len(), label=certain.str.join("/"), uncertain=names.first())
    shown = residues.sort("len", "position", descending=[True, False]).head(MAX_RESIDUES).sort("position")
    marks = marks.join(shown.with_row_index("x"), "position")
    fills = [style.INK if on_all else "white" for on_all in marks["on_all"]]
    axes.scatter(marks["x"], marks["y"], 18, fills, edgecolors=style.INK, linewidths=0.6)
    labels = [short_name(label or other) for label, other in shown.select("label", "uncertain").rows()]
    axes.set_xticks(range(len(shown)), labels, rotation=90, size=6)
    part = f": the {len(shown)} commonest of {len(residues)}" if len(shown) < len(residues) else ""
    axes.set(xlim=(-0.7, max(len(shown), 1) - 0.3), xlabel=f"Changed residues{part if cells else ': none'}")
    axes.grid(color=style.GRID, lw=0.5)
    axes.set_axisbelow(True)
