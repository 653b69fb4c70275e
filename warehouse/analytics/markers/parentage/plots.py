"""Error rates of recorded parents against those of unrelated pairs, and the two parents of each trio."""

from collections.abc import Iterator

import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from warehouse.analytics.shared.plots import style
from warehouse.analytics.shared.text import Run, Tables

COLOURS = {
    "consistent": style.BLUE,
    "untested": style.GREY,
    "doubtful": style.ORANGE,
    "rejected": style.VERMILION,
}
MARKERS = dict(zip(COLOURS, "os^X", strict=True))


def figures(run: Run, tables: Tables) -> Iterator[tuple[str, Figure]]:
    rows = tables("parentage").drop_nulls("error_rate").with_columns(pl.col("error_rate", "trio_rate") * 100)
    bins, limit = tables("parentage_histogram").sort("low"), 100 * tables("parentage")["max_error"][0]
    has_trios = rows["trio_rate"].count() > 0
    figure = Figure(figsize=(style.PAGE_INCHES, 3.6), layout="constrained")
    grid = figure.add_gridspec(2, 1 + has_trios)
    recorded, unrelated = figure.add_subplot(grid[0, 0]), figure.add_subplot(grid[1, 0])
    recorded.sharex(unrelated)
    rates = {v: part["error_rate"].to_numpy() for v in COLOURS if len(part := rows.filter(verdict=v))}
    if rates:
        span = (0, max(limit, 0.1, rows["error_rate"].to_numpy().max()))
        colours, labels = [COLOURS[v] for v in rates], [v.capitalize() for v in rates]
        recorded.hist(list(rates.values()), 40, range=span, stacked=True, color=colours, label=labels)
    recorded.set(title="Offspring and recorded parent", ylabel="Pairs")
    unrelated.stairs(bins["n_pairs"], [0, *bins["high"] * 100], fill=True, color=style.PALE)
    unrelated.set(title="Random pairs, not recorded as kin", xlabel="Opposite homozygotes, % of SNPs")
    unrelated.set(ylabel="Pairs", xlim=(0, None))
    for axes in (recorded, unrelated):
        axes.axvline(limit, color="black", linewidth=0.8, linestyle="--", label=f"Limit, {limit:.2g}%")
        axes.locator_params("y", integer=True, nbins=4)
    if has_trios:
        _trios(figure.add_subplot(grid[:, 1]), rows.drop_nulls("trio_rate"), limit)
    figure.legend(*recorded.get_legend_handles_labels(), loc="outside lower center", ncols=5)
    title = f"Mendelian errors of {len(rows):,} recorded parents"
    figure.suptitle(title, x=0.01, ha="left", size=9, weight="bold")
    yield "errors", figure


def _trios(axes: Axes, rows: pl.DataFrame, limit: float) -> None:
    for verdict, colour in COLOURS.items():
        dots, area = rows.filter(verdict=verdict), min(18, 200 / len(rows) ** 0.5)
        axes.scatter(dots["error_rate"], dots["trio_rate"], area, colour, marker=MARKERS[verdict], lw=0)
    axes.plot([0, limit, limit], [3 * limit, 3 * limit, 0], color="black", linewidth=0.8, linestyle="--")
    axes.set(title="Each parent of a trio", xlabel="Its opposite homozygotes, % of SNPs")
    axes.set_ylabel("Errors with both parents, % of SNPs")
