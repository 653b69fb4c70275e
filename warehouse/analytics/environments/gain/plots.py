"""The genetic and the non-genetic trend, side by side on one scale."""

from matplotlib.ticker import MaxNLocator

from warehouse.analytics.shared.plots import biplot, style
from warehouse.analytics.shared.text import Run, Tables


def figures(run: Run, tables: Tables) -> style.Figures:
    figure, grid = style.page_grid(3.3, 1, 2, sharey=True)
    origin = f"Year of origin ({tables('gains')['origin'][0] or run.options['origin'] or 'first trial'})"
    panels = (
        ("genetic", origin, "accessions", style.BLUE),
        ("non-genetic", "Year of trial", "trials", style.GREEN),
    )
    trait = biplot.cut(run.trait, 40)
    for axes, (trend, label, units, colour) in zip(grid, panels, strict=True):
        years = tables("gain_years").filter(trend=trend).sort("year")
        row = tables("gains").filter(trend=trend).row(0, named=True)
        sizes = years["n_means"].to_numpy()
        axes.plot(years["year"], years["fitted"], color=colour, linewidth=1)
        axes.scatter(years["year"], years["mean_value"], 4 + 50 * sizes / sizes.max(), colour, linewidths=0)
        percent = "" if row["percent"] is None else f" ({row['percent']:+.2f}%)"
        slope = f"{trend.capitalize()}: {row['slope']:+.3g}{percent} a year"
        axes.set_title(f"{slope}\n95% limits {row['low']:.3g} to {row['high']:.3g}", size=8)
        axes.set_xlabel(f"{label}\nDots: means of up to {sizes.max():,} {units}, sized by count")
        axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10], integer=True))
        axes.ticklabel_format(useOffset=False)
    figure.axes[0].set_ylabel(f"{trait}, adjusted")
    name = "" if run.name == "default" else f" ({run.name[:30]})"
    yield "trends", style.titled(figure, f"Trends of {trait}{name}")
