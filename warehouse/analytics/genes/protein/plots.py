"""A protein from end to end: its mutations, hydrophobicity, conservation and loaded stability values."""

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from warehouse.analytics.genes.protein.text import headline
from warehouse.analytics.shared.plots import style
from warehouse.analytics.shared.text import Run, Tables
from warehouse.stats.genes import membrane

MAX_NAMED = 55
SCORES = {
    "frequency": "Allele\nfrequency",
    "profile_score": "Profile score\n(log2 new/old)",
    "ddg": "Loaded ΔΔG\n(kcal/mol)",
}
SUBSTITUTION = r"^[A-Z]\d+[A-Z]$"


def figures(run: Run, tables: Tables) -> style.Figures:
    residues = tables("protein_residues").sort("position")
    changes = tables("protein_mutations").sort("position", "protein_change")
    scores = [column for column in SCORES if changes[column].count()]
    has_conservation = residues["conservation"].count() > 0
    heights = [0.8, *[0.9] * len(scores)] if len(changes) else []
    heights += [1.0, 1.5] if has_conservation else [1.5]
    figure = Figure(figsize=(style.PAGE_INCHES, sum(heights) + 1.1), layout="constrained")
    panels = list(figure.subplots(len(heights), sharex=True, height_ratios=heights, squeeze=False)[:, 0])
    if len(changes):
        _names(panels.pop(0), changes, len(residues))
    for axes, column in zip(panels, scores, strict=False):
        rows = changes.drop_nulls(column)
        axes.axhline(0, color=style.GREY, lw=0.5)
        axes.vlines(rows["position"], 0, rows[column], _colours(rows), lw=0.7)
        axes.scatter(rows["position"], rows[column], s=9, c=_colours(rows), zorder=3)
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
    key = ["Shaded: helices, paler if weak."] if helices else []
    key += ["Blue: substitutions. Red: stops and indels. Grey: in no accession."] if len(changes) else []
    figure.suptitle(f"{headline(tables)}\n{' '.join(key)}".strip(), size=9)
    figure.align_ylabels()
    yield "protein", figure


def _colours(changes: pl.DataFrame) -> list[str]:
    is_plain = changes["protein_change"].str.contains(SUBSTITUTION)
    colours = np.where(is_plain, style.BLUE, style.VERMILION)
    return list(np.where(changes["variant"].is_null(), style.GREY, colours))


def _names(axes: Axes, changes: pl.DataFrame, length: int) -> None:
    """Label the most frequent mutations, and spread the labels so that they do not overlap."""
    axes.vlines(changes["position"], 0, 0.08, _colours(changes), lw=0.6)
    rows = changes.sort("frequency", descending=True, nulls_last=True, maintain_order=True).head(MAX_NAMED)
    rows = rows.sort("position", "protein_change")
    steps = np.arange(len(rows)) * length / (MAX_NAMED + 5)
    bare = rows["position"].to_numpy() - steps
    middle = (np.maximum.accumulate(bare) + np.minimum.accumulate(bare[::-1])[::-1]) / 2
    places = middle.clip(0, length - steps[-1]) + steps
    labels = rows.select("position", "protein_change").rows()
    for at, (position, change), colour in zip(places, labels, _colours(rows), strict=True):
        axes.plot([position, at], [0.08, 0.35], color=colour, lw=0.4)
        axes.text(at, 0.38, change[:12], rotation=90, ha="center", va="bottom", size=6, color=colour)
    axes.set_ylim(0, 1)
    axes.set_axis_off()
