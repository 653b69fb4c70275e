"""Each part's share of the variance."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from warehouse.analytics.shared.plots import style
from warehouse.analytics.shared.plots.genome import short
from warehouse.analytics.shared.text import Run, Tables


def figures(run: Run, tables: Tables) -> style.Figures:
    about = tables("partition_summary").row(0, named=True)
    parts = tables("partition_components").drop_nulls("n_snps").sort("position")
    figure = Figure(figsize=(style.PAGE_INCHES, 1.4 + 0.2 * max(len(parts), 4)), layout="constrained")
    axes, rows = figure.subplots(), np.arange(len(parts))
    shares, errors = parts["share"].to_numpy(), parts["share_se"].to_numpy()
    axes.barh(rows, shares, 0.7, color=style.SKY, label="Estimate ± SE")
    axes.errorbar(shares, rows, xerr=[np.minimum(errors, shares), errors], fmt="none", color="black", lw=0.7)
    expected = parts["snp_share"] * about["parts_h2"]
    axes.plot(expected, rows, "D", color=style.VERMILION, ms=3, clip_on=False, label="If all SNPs were alike")
    axes.set_yticks(rows, [short(name, 32) for name in parts["part"]])
    axes.set(ylim=(len(parts) - 0.4, -0.6), xlabel="Share of the phenotype's variance")
    axes.set_xlim(0, min(max(axes.get_xlim()[1], 0.01), 1))
    axes.xaxis.set_major_formatter(PercentFormatter(1, 0 if axes.get_xlim()[1] > 0.2 else 1))
    beside = axes.secondary_yaxis("right")
    texts = [
        f"{share or 0:.0%} of genetic, " + ("p < 1e-300" if p < 1e-300 else f"p = {p:.2g}")
        for share, p in parts.select("genetic_share", "p_value").rows()
    ]
    beside.set_yticks(rows, texts, size=7)
    beside.tick_params(length=0)
    beside.spines["right"].set_visible(False)
    figure.legend(loc="outside lower center", ncols=2)
    title = f"Variance of {short(run.trait, 30)} by part of the genome: {about['parts_h2']:.0%} in all"
    axes.set_title(title, weight="bold")
    yield "shares", figure
