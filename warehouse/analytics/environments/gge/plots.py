"""The which-won-where and mean-against-stability views of a GGE biplot."""

from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.spatial import ConvexHull

from warehouse.analytics.environments.gge.text import centring, partition
from warehouse.analytics.shared.plots import biplot, style
from warehouse.analytics.shared.text import Run, Tables
from warehouse.analytics.shared.text.environments import core_size
from warehouse.analytics.shared.text.rankings import with_checks_marked
from warehouse.genetics.arrays import Floats


def figures(run: Run, tables: Tables) -> style.Figures:
    about = tables("gge_summary").row(0, named=True)
    scores = with_checks_marked(tables("gge_scores"), tables, ("accession", "winner"))
    yield "which-won-where", which_won_where(run, about, scores)
    if scores["mean_score"].count():
        yield "mean-stability", mean_stability(run, about, scores)


def which_won_where(run: Run, about: dict[str, Any], scores: pl.DataFrame) -> Figure:
    accessions, environments = biplot.split(scores)
    points, names = accessions.select("pc1", "pc2").to_numpy(), accessions["accession"]
    sites, factor = biplot.stretch(points, environments.select("pc1", "pc2").to_numpy())
    if about["better"] == "lower":  # so that an environment still lies in its winner's sector
        sites, factor = -sites, f"{factor}, drawn reversed"
    key = ["Winners, and where"]
    for (winner,), won in environments.sort("winner", "environment").group_by("winner", maintain_order=True):
        key += ["", str(winner), *(f"   {entry}" for entry in won["entry"])]
    details = (
        f"{core_size(about)}; {centring(run)}, {partition(run)} partition. {biplot.marks(about)}; triangles "
        f"are environments{factor}. The accession at a corner wins the environments in its sector."
    )
    title = f"Which won where ({about['better']} is better), {about['trait']}"
    figure, axes = biplot.frame(title, details, key)
    both = np.vstack([points, sites])
    biplot.equal_limits(axes, both)
    corners = _polygon(axes, points, 3 * np.abs(both).max()) if about["pc2_share"] else []
    biplot.draw_accessions(axes, points, accessions["n_imputed"].to_numpy() > 0)
    biplot.draw_environments(axes, sites, rays=False)
    axes.set(xlabel=f"PC1 ({about['pc1_share']:.1%})", ylabel=f"PC2 ({about['pc2_share']:.1%})")
    wins = names.is_in(environments["winner"].to_list()).to_numpy()
    x, y = points[wins].T
    axes.scatter(x, y, s=45, facecolors="none", edgecolors="black", linewidths=0.7, zorder=4)
    interest = (points @ sites.T).max(axis=1)  # the runners-up come after the corners
    interest[corners] += np.ptp(interest)
    labels = biplot.labels_of(names.filter(wins), points[wins], "black")
    labels += biplot.labels_of(environments["label"], sites, style.VERMILION)
    labels += biplot.notable(names.filter(~wins), points[~wins], interest[~wins])
    biplot.place_labels(axes, labels, both)
    return figure


def _polygon(axes: Axes, points: Floats, reach: float) -> list[int]:
    """Draw the convex hull, and a ray from the origin perpendicular to each side. Return the corners."""
    hull = ConvexHull(points / points.std(axis=0))
    corners = points[hull.vertices]  # anticlockwise
    axes.fill(*corners.T, facecolor="none", edgecolor=style.BLUE, linewidth=0.7)
    for dx, dy in np.roll(corners, -1, axis=0) - corners:
        x, y = np.array([dy, -dx]) * reach / np.hypot(dx, dy)
        axes.plot([0, x], [0, y], color=style.GREY, linewidth=0.5, linestyle="--")
    return list(hull.vertices)


def mean_stability(run: Run, about: dict[str, Any], scores: pl.DataFrame) -> Figure:
    accessions, _ = biplot.split(scores)
    points = accessions.select("mean_score", "instability").to_numpy()
    sign, side = (1, "right") if about["better"] == "higher" else (-1, "left")
    details = (
        f"{core_size(about)}; {centring(run)}, accession-focused partition, turned so that the average "
        f"environment points right. {biplot.marks(about)}. The best are to the {side} and near the line. "
        f"The two axes show {about['pc1_share'] + about['pc2_share']:.1%} of the variation."
    )
    title = f"Mean and stability ({about['better']} is better), {about['trait']}"
    figure, axes = biplot.frame(title, details)
    biplot.equal_limits(axes, points)
    biplot.cross(axes)
    axes.axhline(0, color=style.VERMILION, linewidth=0.7)
    if len(points) <= biplot.ALL_NAMED:
        axes.vlines(points[:, 0], 0, points[:, 1], color=style.SKY, linewidth=0.5, linestyle=":")
    biplot.draw_accessions(axes, points, accessions["n_imputed"].to_numpy() > 0)
    axes.set(
        xlabel=f"Score along the average environment (r = {about['mean_correlation']:.2f} with the mean)",
        ylabel="Instability: distance from the average environment's axis",
    )
    biplot.place_labels(axes, biplot.notable(accessions["accession"], points, sign * points[:, 0]), points)
    return figure
