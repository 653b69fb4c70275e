"""A protein from end to end with its mutations, and the change in stability of each substitution."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from warehouse.analytics.genes.protein.text import ddg_caveat, headline
from warehouse.analytics.shared.plots import style
from warehouse.analytics.shared.text import Run, Tables
from warehouse.stats.genes import membrane

MAX_NAMED = 55
SCORES = {
    "frequency": "Allele\nfrequency",
    "predicted_ddg": "Predicted ΔΔG\n(kcal/mol)",
    "ddg": "Loaded ΔΔG\n(kcal/mol)",
    "esm_score": "ESM-2 score\n(log2 new/old)",
    "profile_score": "Profile score\n(log2 new/old)",
}
DESTABILISING = -1  # kcal/mol
KINDS = {
    style.VERMILION: "Predicted to lose 1 kcal/mol or more",
    style.BLUE: "Other substitution",
    style.BLACK: "Stop, indel or lost start",
}
COLOUR = (
    pl.when(pl.col("predicted_ddg").is_null())
    .then(pl.lit(style.BLACK))
    .when(pl.col("predicted_ddg") <= DESTABILISING)
    .then(pl.lit(style.VERMILION))
    .otherwise(pl.lit(style.BLUE))
)
FILL = pl.when(pl.col("variant").is_null()).then(pl.lit("white")).otherwise(COLOUR)


def figures(run: Run, tables: Tables) -> style.Figures:
    changes = tables("protein_mutations").with_columns(colour=COLOUR, fill=FILL)
    yield "protein", _along_protein(changes.sort("position", "protein_change"), tables)
    if len(predicted := changes.drop_nulls("predicted_ddg")):
        yield "stability", _stability(predicted, tables)


def _along_protein(changes: pl.DataFrame, tables: Tables) -> Figure:
    residues = tables("protein_residues").sort("position")
    scores = [column for column in SCORES if changes[column].count()]
    has_conservation = residues["conservation"].count() > 0
    heights = [0.8, *[0.9] * len(scores)] if len(changes) else []
    heights += [1.0, 1.5] if has_conservation else [1.5]
    figure, grid = style.page_grid(
        sum(heights) + 1.8, len(heights), 1, sharex=True, height_ratios=heights, squeeze=False
    )
    panels = list(grid[:, 0])
    if len(changes):
        _names(panels.pop(0), changes, len(residues))
    for axes, column in zip(panels, scores, strict=False):
        rows = changes.drop_nulls(column)
        colours = rows["colour"].to_list()
        axes.axhline(0, color=style.GREY, lw=0.5)
        axes.vlines(rows["position"], 0, rows[column], colours, lw=0.7)
        axes.scatter(rows["position"], rows[column], 10, rows["fill"].to_list(), ec=colours, lw=0.7, zorder=3)
        axes.set_ylabel(SCORES[column])
        axes.margins(y=0.12)
    x, last = residues["position"].to_numpy(), panels[-1]
    if has_conservation:
        panels[-2].fill_between(x, residues["conservation"].to_numpy(), step="mid", color=style.GREEN, lw=0)
        n_homologues = residues["n_homologues"].to_numpy().max()
        panels[-2].set(ylabel=f"Conservation\n({n_homologues} homologues)", ylim=(0, 1))
    last.plot(x, residues["tendency"].to_numpy(), color="black", lw=0.8)
    for level, dashes in ((membrane.STRONG, "--"), (membrane.WEAK, ":")):
        last.axhline(level, color=style.GREY, lw=0.6, ls=dashes)
    helices = tables("protein_helices").select("helix", "first_residue", "last_residue", "is_strong").rows()
    for number, start, end, is_strong in helices:
        alpha, middle = 0.3 if is_strong else 0.13, (start + end) / 2
        for axes in panels:
            axes.axvspan(start - 0.5, end + 0.5, color=style.ORANGE, alpha=alpha, lw=0, zorder=0)
        last.text(middle, 0.02, str(number), ha="center", size=6, transform=last.get_xaxis_transform())
    last.set(xlim=(0, len(x) + 2), xlabel="Residue", ylabel="Transmembrane tendency\n(mean of 19 residues)")
    keys = [Patch(color=style.ORANGE, alpha=0.3, lw=0, label="Helix, paler if weak")] if helices else []
    figure.align_ylabels()
    return _explained(figure, headline(tables), changes, keys, tables)


def _stability(changes: pl.DataFrame, tables: Tables) -> Figure:
    """Draw a bar for each substitution, in the order of the protein."""
    changes = changes.sort("variant", nulls_last=True).unique("protein_change", maintain_order=True)
    rows = _foremost(changes)
    figure, axes = style.single_plot(style.PAGE_INCHES, 3.8)
    x, colours = np.arange(len(rows)), rows["colour"].to_list()
    axes.bar(x, rows["predicted_ddg"], 0.7, color=rows["fill"].to_list(), ec=colours, lw=0.8)
    axes.axhline(0, color=style.INK, lw=0.6)
    axes.axhline(DESTABILISING, color=style.GREY, lw=0.6, ls=":")
    keys: list[Line2D | Patch] = []
    for at in np.flatnonzero(rows["helix"].is_not_null()):
        axes.axvspan(at - 0.5, at + 0.5, color=style.ORANGE, alpha=0.2, lw=0, zorder=0)
        keys = [Patch(color=style.ORANGE, alpha=0.2, lw=0, label="In a membrane helix")]
    if rows["ddg"].count():
        keys += axes.plot(x, rows["ddg"], "D", ms=3, color=style.INK, label="Loaded ΔΔG, with its own sign")
    axes.set_xticks(x, rows["protein_change"].to_list(), rotation=90, size=7)
    margin = 0.7 + max(0, 8 - len(rows)) / 2
    axes.set(xlim=(-margin, len(rows) - 1 + margin), ylabel="Predicted ΔΔG (kcal/mol)")
    axes.use_sticky_edges = False
    part = f" ({len(rows)} of {len(changes)} substitutions)" if len(rows) < len(changes) else ""
    return _explained(
        figure, f"{rows['protein'][0]}: predicted changes of stability{part}", rows, keys, tables
    )


def _explained(
    figure: Figure, title: str, changes: pl.DataFrame, keys: Sequence[Line2D | Patch], tables: Tables
) -> Figure:
    """Add the title, the key to the colours and, above the panels, what a reader must know of ΔΔG."""
    marks = [Patch(color=colour, label=kind) for colour, kind in KINDS.items() if colour in changes["colour"]]
    if changes["variant"].null_count():
        marks.append(Patch(fc="white", ec=style.GREY, label="In no accession"))
    if handles := [*marks, *keys]:
        figure.legend(handles=handles, loc="outside lower center", ncols=3)
    if changes["predicted_ddg"].count():
        figure.axes[0].set_title("\n".join(ddg_caveat(tables)), loc="left", size=7, color=style.GREY)
    return style.titled(figure, title)


def _foremost(changes: pl.DataFrame) -> pl.DataFrame:
    """Keep as many as can be named: those of --mutation, then the most frequent."""
    rows = changes.sort("is_requested", "frequency", descending=True, nulls_last=True, maintain_order=True)
    return rows.head(MAX_NAMED).sort("position", "protein_change")


def _names(axes: Axes, changes: pl.DataFrame, length: int) -> None:
    """Label the mutations, and spread the labels so that they do not overlap."""
    axes.vlines(changes["position"], 0, 0.08, changes["colour"].to_list(), lw=0.6)
    rows = _foremost(changes)
    steps = np.arange(len(rows)) * length / (MAX_NAMED + 5)
    bare = rows["position"].to_numpy() - steps
    middle = (np.maximum.accumulate(bare) + np.minimum.accumulate(bare[::-1])[::-1]) / 2
    places = middle.clip(0, length - steps[-1]) + steps
    labels = rows.select("position", "protein_change").rows()
    for at, (position, change), colour in zip(places, labels, rows["colour"], strict=True):
        axes.plot([position, at], [0.08, 0.35], color=colour, lw=0.4)
        axes.text(at, 0.38, change[:12], rotation=90, ha="center", va="bottom", size=6, color=colour)
    axes.set_ylim(0, 1)
    axes.set_axis_off()
