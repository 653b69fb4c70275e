"""Variants by their most severe consequence."""

from matplotlib.patches import Patch
from matplotlib.ticker import NullLocator

from warehouse.analytics.genes.effects.text import tally
from warehouse.analytics.shared.plots import style
from warehouse.analytics.shared.text import Run, Tables

COLOURS = {"high": style.VERMILION, "moderate": style.ORANGE, "low": style.SKY, "modifier": style.GREY}


def figures(_: Run, tables: Tables) -> style.Figures:
    rows = tables("variant_effects")
    counts = tally(rows)
    figure, axes = style.single_plot(style.PAGE_INCHES, 1.3 + 0.2 * len(counts))
    sizes = counts["n_variants"].to_list()
    colours = [COLOURS.get(impact, style.MISSING) for impact in counts["impact"]]
    names = counts["consequence"].str.replace("_prime_utr", "′ UTR").str.replace_all("_", " ")
    bars = axes.barh(names.to_list(), sizes, color=colours)
    axes.bar_label(bars, [f"{n:,}" for n in sizes], padding=3)
    axes.set(xscale="log", xlim=(0.5, max(10, 3 * max(sizes))), ylim=(len(counts) - 0.4, -0.6))
    axes.set_xlabel("Variants (log scale)")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.xaxis.set_minor_locator(NullLocator())
    keys = [Patch(color=colour, label=name) for name, colour in COLOURS.items() if colour in colours]
    figure.legend(handles=keys, title="Impact", loc="outside right center")
    title = f"The most severe consequence of each of {sum(sizes):,} variants of {rows['dataset'][0]}"
    yield "consequences", style.titled(figure, title)
