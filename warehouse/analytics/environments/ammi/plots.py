"""The AMMI1 and AMMI2 biplots."""

from typing import Any

import numpy as np
import polars as pl
from matplotlib.figure import Figure

from warehouse.analytics.shared.plots import biplot, style
from warehouse.analytics.shared.text import Run, Tables
from warehouse.analytics.shared.text.environments import core_size
from warehouse.analytics.shared.text.rankings import with_checks_marked


def figures(run: Run, tables: Tables) -> style.Figures:
    about = tables("ammi_summary").row(0, named=True)
    scores = with_checks_marked(tables("ammi_scores"), tables)
    yield "ammi1", _biplot(about, scores, "mean", "ipc1")
    if scores["ipc2"].count():
        yield "ammi2", _biplot(about, scores, "ipc1", "ipc2")


def _biplot(about: dict[str, Any], scores: pl.DataFrame, x: str, y: str) -> Figure:
    accessions, environments = biplot.split(scores)
    points, sites = (rows.select(x, y).to_numpy() for rows in (accessions, environments))
    if x == "mean":
        heights, factor = biplot.stretch(points[:, 1:], sites[:, 1:])
        sites = np.column_stack([sites[:, 0], heights])
        title = "AMMI1: means and first axis of interaction"
        reading = "Scores of the same sign interact positively."
    else:
        sites, factor = biplot.stretch(points, sites)
        title, reading = "AMMI2: first two axes of interaction", "Stable accessions lie near the origin."
    details = f"{core_size(about)}. {biplot.marks(about)}; triangles are environments{factor}. {reading}"
    figure, axes = biplot.frame(f"{title}, {about['trait']}", details, biplot.key_of(environments))
    biplot.draw_accessions(axes, points, accessions["n_imputed"].to_numpy() > 0)
    biplot.draw_environments(axes, sites, rays=x != "mean")
    both = np.vstack([points, sites])
    biplot.cross(axes, points[:, 0].mean())
    names = {k: f"{k.upper()} ({about[f'{k}_share']:.1%} of the interaction)" for k in ("ipc1", "ipc2")}
    axes.set(xlabel=names.get(x) or biplot.in_unit(f"Mean of {about['trait']}", about), ylabel=names[y])
    if x == "mean":
        biplot.freeze(axes)
        ends = np.abs(points.argsort(axis=0).argsort(axis=0) - (len(points) - 1) / 2)
        interest = ends.max(axis=1)  # label the extremes of both axes first
    else:
        biplot.equal_limits(axes, both)
        interest = np.hypot(*points.T)
    labels = biplot.labels_of(environments["label"], sites, style.VERMILION)
    labels += biplot.notable(accessions["accession"], points, interest)
    biplot.place_labels(axes, labels, both)
    return figure
