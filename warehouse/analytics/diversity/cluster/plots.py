"""Plots dendrograms, a heat map, the fit of each choice, and the agreement with other clusterings."""

import numpy as np
import polars as pl
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from warehouse.analytics.diversity.cluster import agreement_plots, profile_plots
from warehouse.analytics.diversity.cluster.text import chosen_fit, headline
from warehouse.analytics.shared.plots import branches, style
from warehouse.analytics.shared.plots.branches import Tree
from warehouse.analytics.shared.text import Run, Tables
from warehouse.analytics.shared.text.distances import TITLES
from warehouse.genetics.arrays import Floats
from warehouse.stats.trees.layout import leaf_order

MAX_HEAT_LABELS = 70


def figures(run: Run, tables: Tables) -> style.Figures:
    every = tables("cluster_nodes").sort("node")
    nodes = every.filter(clustering=run.name)
    tree, heights = branches.tree_of(nodes, "cluster", "Cluster "), nodes["height"].to_numpy()
    title, metric = headline(tables), TITLES[chosen_fit(tables)["metric"]]
    yield "dendrogram", branches.finish(dendrogram(tree, heights), tree, title)
    top = heights.max()
    ticks = {1 - h / top: f"{h:g}" for h in MaxNLocator(5).tick_values(0, top) if h <= 0.7 * top}
    yield "circular", branches.finish(branches.circle(tree, 1 - heights / top, ticks), tree, title)
    yield "heatmap", branches.finish(heat_map(tree, heights, tables("cluster_blocks"), metric), tree, title)
    yield "choice", choice(tables("cluster_fits"))
    if len(profiles := tables("cluster_profiles")):
        yield "profiles", profile_plots.means(profiles, tables("clusters"), title)
    others = {name: every.filter(clustering=name) for name in run.options["compare"]}
    for name, other in others.items():
        fit = tables("cluster_agreements").filter(clustering_1=run.name, clustering_2=name)
        yield f"tanglegram-{name}", agreement_plots.tanglegram(nodes, other, fit.row(0, named=True))
    if others:
        yield "venn", agreement_plots.venn([nodes, *others.values()][:3])


def dendrogram(tree: Tree, heights: Floats) -> Figure:
    order = leaf_order(tree.parents)
    figure, font = branches.page(len(order))
    axes = figure.subplots()
    branches.draw_elbows(axes, tree, order, heights)
    axes.set(xlim=(1.02 * heights.max(), 0), xlabel="Height of the merge")
    branches.name_leaves(axes, tree, order, font, "right")
    return figure


def heat_map(tree: Tree, heights: Floats, blocks: pl.DataFrame, metric: str) -> Figure:
    n, order, blocks = len(tree.names), leaf_order(tree.parents), blocks.sort("position")
    cells, edges = np.array(blocks["distances"].to_list()), np.r_[blocks["position"], n + 1] - 1.5
    figure = Figure(figsize=(style.PAGE_INCHES, 7.0), layout="constrained")
    grid = figure.subplot_mosaic(".t;lm", width_ratios=[1, 6], height_ratios=[1, 6])
    for key in "tl":
        branches.draw_elbows(grid[key], tree, order, heights, upright=key == "t")
        grid[key].set_axis_off()
    grid["t"].set_ylim(0, 1.02 * heights.max())
    grid["l"].set_xlim(1.02 * heights.max(), 0)
    low, high = np.quantile(cells[~np.eye(len(cells), dtype=bool)], [0.001, 0.999])
    axes = grid["m"]
    mesh = axes.pcolormesh(edges, edges, cells, cmap=style.FALLING, vmin=low, vmax=high, rasterized=True)
    axes.set(ylim=(n - 0.5, -0.5), xticks=[])
    axes.spines[:].set_visible(False)
    branches.name_leaves(axes, tree, order, min(7, 310 / n) if n <= MAX_HEAT_LABELS else 0, "right")
    label = f"{metric}, mean over runs of {edges[1] - edges[0]:.0f} accessions" if len(cells) < n else metric
    figure.colorbar(mesh, ax=axes, label=label, shrink=0.6, extend="both")
    return figure


def choice(fits: pl.DataFrame) -> Figure:
    best, pairs = fits.filter("is_chosen").row(0, named=True), fits.filter(k=2)
    figure, (left, right) = style.page_grid(3, 1, 2, width_ratios=[3, 2])
    linkages = sorted(set(pairs["linkage"]))
    for at, (_, rows) in enumerate(pairs.sort("metric", "linkage").group_by("metric", maintain_order=True)):
        x, label = np.arange(len(rows)) + 0.08 * at, f"{rows['metric'][0]} ({rows['n_accessions'][0]:,})"
        left.plot(x, rows["cophenetic"], "os^D"[at], color=style.LINES[at], ms=4, label=label)
        if rows["metric"][0] == best["metric"] and best["cophenetic"] is not None:
            left.plot(x[linkages.index(best["linkage"])], best["cophenetic"], "ko", ms=10, mfc="none")
    left.set_xticks(np.arange(len(linkages)) + 0.04 * at, linkages)
    left.set(title="Fit of each distance and linkage", ylabel="Cophenetic correlation")
    cuts = fits.filter(metric=best["metric"], linkage=best["linkage"]).sort("k")
    right.plot(cuts["k"], cuts["silhouette"], "o-", color=style.GREY, ms=3, lw=0.8)
    right.plot(best["k"], best["silhouette"], "ko", ms=10, mfc="none", label="chosen")
    right.set_title(f"Cuts of {best['metric']}, {best['linkage']}")
    right.set(xlabel="Clusters", ylabel="Mean silhouette")
    right.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    for axes in (left, right):
        axes.margins(0.08)
    left.set_xlim(-0.4, len(linkages) - 0.4)
    figure.legend(loc="outside lower center", ncols=5, title="Distance (accessions)")
    return figure
