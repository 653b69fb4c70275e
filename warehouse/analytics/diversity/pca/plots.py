"""Scores by group, the scree plot and, for traits, the biplot and contributions."""

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from warehouse.analytics.diversity.pca.text import size
from warehouse.analytics.shared.plots import biplot, style
from warehouse.analytics.shared.plots.labels import largest_groups
from warehouse.analytics.shared.text import Run, Tables
from warehouse.genetics.arrays import Floats

MARKERS = "o^sD"
MAX_GROUPS, MAX_ARROWS, MAX_ROWS, MAX_COLUMNS = 12, 30, 60, 12


def figures(run: Run, tables: Tables) -> style.Figures:
    components, loadings = tables("pca_components").sort("component"), tables("pca_loadings")
    for x, y in ((1, 2), (3, 4)) if len(components) > 3 else ((1, 2), (1, 3), (2, 3)):
        if y <= len(components):
            yield f"pc{x}-pc{y}", _scores(run, tables, x, y)
    yield "scree", _scree(run, components)
    if len(loadings):
        if len(components) > 1:
            yield "biplot", _scores(run, tables, 1, 2, with_traits=True)
        yield "contributions", _contributions(components, loadings)


def _pair(rows: pl.DataFrame, key: str, value: str, x: int, y: int) -> tuple[pl.DataFrame, Floats]:
    first, second = (rows.drop_nulls(value).filter(component=c).sort(key) for c in (x, y))
    return first, np.column_stack([first[value], second[value]])


def _scores(run: Run, tables: Tables, x: int, y: int, *, with_traits: bool = False) -> Figure:
    rows, points = _pair(tables("pca_scores"), "accession", "score", x, y)
    details, by = f"{size(tables)}. Points are accessions.", run.options["by"]
    labels: list[biplot.Label] = []
    tips = np.empty((0, 2))
    if with_traits:
        traits, tips = _pair(tables("pca_loadings"), "trait", "loading", x, y)
        longest = np.argsort(-np.hypot(*tips.T), kind="stable")[:MAX_ARROWS]
        tips, factor = biplot.stretch(0.8 * points, tips[longest])
        labels = biplot.labels_of(traits["trait"].gather(longest), tips, "black")
        which = f"the {MAX_ARROWS} largest " if len(traits) > MAX_ARROWS else ""
        details += f" Arrows are {which}loadings of traits{factor.replace(', with scores', '')}."
    title = f"{'Biplot' if with_traits else 'Principal components'} of {run.options['of']}"
    figure, axes = biplot.frame(f"{title}, by {by}" if by else title, details, [""] if by else None)
    _draw_groups(axes, points, rows["group_name"], by)
    for tip in tips:
        arrow = {"arrowstyle": "-|>", "color": "black", "linewidth": 0.6, "shrinkA": 0, "shrinkB": 0}
        axes.annotate("", tuple(tip), (0, 0), arrowprops=arrow, size=7, zorder=4)
    shares = dict(tables("pca_components").select("component", "share").rows())
    axes.set_xlabel(f"PC{x} ({shares[x]:.1%} of the variance)")
    axes.set_ylabel(f"PC{y} ({shares[y]:.1%} of the variance)")
    biplot.cross(axes)
    biplot.equal_limits(axes, np.vstack([points, tips]))
    if len(rows) <= biplot.ALL_NAMED:
        labels += biplot.labels_of(rows["accession"], points, style.GREY)
    shafts = np.vstack([tips * part for part in np.linspace(0.5, 1, 11)])
    biplot.place_labels(axes, labels, shafts if len(tips) and len(rows) > biplot.ALL_NAMED else points)
    return figure


def _draw_groups(axes: Axes, points: Floats, groups: pl.Series, by: str | None) -> None:
    area = float(np.clip(250 / np.sqrt(len(points)), 5, 22))
    if by is None:
        x, y = points.T
        axes.scatter(x, y, s=area, color=style.SKY, alpha=0.8, edgecolors=style.BLUE, linewidths=0.3)
        return
    n_groups, named = groups.drop_nulls().n_unique(), largest_groups(groups, MAX_GROUPS)
    layers = [(g, groups == g, style.MANY[i], MARKERS[i % len(MARKERS)]) for i, g in enumerate(named)]
    layers.append((f"{n_groups - len(named)} smaller groups", ~groups.is_in(named), "0.65", "P"))
    layers.append(("no group", groups.is_null(), "0.8", "X"))
    for name, is_in, colour, marker in layers:
        x, y = points[is_in.fill_null(False).to_numpy()].T
        if len(x):
            label = f" {biplot.cut(name, 24)} ({len(x):,})"  # matplotlib hides a label that starts with _
            depth = 3 - len(x) / len(points) - (name not in named)
            axes.scatter(x, y, area, colour, marker=marker, label=label, alpha=0.85, lw=0, zorder=depth)
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), markerscale=(28 / area) ** 0.5, handletextpad=0)


def _scree(run: Run, components: pl.DataFrame) -> Figure:
    figure, axes = style.single_plot(1.4 * style.COLUMN_INCHES, 3)
    numbers, shares = components["component"], 100 * components["share"]
    bars = axes.bar(numbers, shares, color=style.BLUE)
    if len(components) <= MAX_COLUMNS:
        axes.bar_label(bars, fmt="%.1f", size=6.5, padding=2, bbox={"color": "white", "pad": 0})
    axes.xaxis.set_major_locator(MaxNLocator(MAX_COLUMNS, integer=True))
    if run.options["of"] == "traits":
        level = 100 / components["n_variables"][0]
        axes.axhline(level, color=style.VERMILION, linewidth=0.7, linestyle="--", label="eigenvalue 1")
        axes.legend()
    held = f"The first {len(components)} explain {shares.sum():.1f}%"
    axes.set(xlabel="Component", ylabel="Share of the variance (%)", xlim=(0.4, len(components) + 0.6))
    axes.set_title(f"Variance of {run.options['of']} by component. {held}")
    return figure


def _contributions(components: pl.DataFrame, loadings: pl.DataFrame) -> Figure:
    """Draw a coloured table of the components with an eigenvalue over 1 and their main traits."""
    k = min(max(2, int((components["eigenvalue"] > 1).sum())), MAX_COLUMNS, len(components))
    held = (pl.col("loading") ** 2).sum().over("trait").round(9)
    rows = loadings.filter(pl.col("component") <= k).with_columns(held=held)
    rows = rows.sort("held", "trait", "component", descending=[True, False, False]).head(k * MAX_ROWS)
    traits, values = rows.filter(component=1), 100 * rows["contribution"].to_numpy().reshape(-1, k)
    figure, axes = style.single_plot(max(5, 2.6 + 0.4 * k), 1.3 + 0.19 * len(traits))
    axes.imshow(values, cmap=style.SHADES, vmin=0, aspect="auto")
    for (row, column), value in np.ndenumerate(values):
        colour = "white" if value > 0.6 * values.max() else "black"
        axes.text(column, row, f"{value:.0f}", ha="center", va="center", size=7, color=colour)
    axes.set_xticks(range(k), [f"PC{c + 1}\n{components['share'][c]:.0%}" for c in range(k)])
    axes.set_yticks(range(len(traits)), [biplot.cut(name, 36) for name in traits["trait"]])
    for label, is_discriminant in zip(axes.get_yticklabels(), traits["is_discriminant"], strict=True):
        label.set_fontweight("bold" if is_discriminant else "normal")
    axes.set_xlabel("Component, and its share of the variance")
    which = f"the {MAX_ROWS} leading " if components["n_variables"][0] > MAX_ROWS else ""
    title = f"Contributions of {which}traits to each component (%)\nDiscriminant traits are bold"
    figure.suptitle(title, size=9)
    return figure
