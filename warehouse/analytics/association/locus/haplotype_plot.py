"""The alleles of a locus's haplotypes, beside their effects."""

import numpy as np
import polars as pl
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from warehouse.analytics.shared.plots import style
from warehouse.analytics.shared.plots.genome import short
from warehouse.analytics.shared.text import Run

Z_95 = 1.96


def haplotype_plot(run: Run, lead: str, haplotypes: pl.DataFrame, snps: pl.DataFrame) -> Figure:
    haplotypes, snps = haplotypes.sort("haplotype"), snps.sort("pos", "variant")
    figure = Figure(figsize=(style.PAGE_INCHES, 1.7 + 0.24 * len(haplotypes)), layout="constrained")
    grid, effects = figure.subplots(1, 2, sharey=True)
    alleles = np.array([text.split(" ") for text in haplotypes["alleles"].drop_nulls()])
    grid.pcolormesh(
        np.arange(alleles.shape[1] + 1) - 0.5,
        np.arange(len(alleles) + 1) - 0.5,
        alleles != alleles[0],
        cmap=ListedColormap(["0.93", style.SKY]),
        edgecolors="white",
    )
    for (row, column), allele in np.ndenumerate(alleles):
        grid.text(column, row, short(str(allele), 4), size=7, ha="center", va="center")
    grid.set_xticks(range(len(snps)), [short(name, 18) for name in snps["variant"]], rotation=90, size=6)
    for label, name, number in zip(
        grid.get_xticklabels(), snps["variant"], snps["credible_set"], strict=True
    ):
        label.set(
            weight="normal" if number is None else "bold", color=style.PURPLE if name == lead else "black"
        )
    described = haplotypes.select("haplotype", "frequency", "n_carriers").rows()
    grid.set_yticks(range(len(described)), [f"{name}: {share:.0%}, in {n:,}" for name, share, n in described])
    grid.set(ylim=(len(haplotypes) - 0.5, -0.5), ylabel="Frequency, and carriers")
    grid.spines[:].set_visible(False)
    grid.tick_params(length=0)
    grid.set_title("Blue differs from H1. Bold SNPs are in a credible set.", size=7, color=style.GREY)
    known = haplotypes.with_row_index().drop_nulls("effect")
    widths = Z_95 * known["effect_se"].fill_null(0)
    effects.axvline(0, color=style.GREY, linewidth=0.6)
    effects.errorbar(known["effect"], known["index"], xerr=widths, fmt="o", color=style.BLUE, ms=3.5, lw=1)
    effects.set_xlabel("Effect of a copy in the place of H1, with its 95% interval")
    return style.titled(figure, f"{short(run.trait, 50)}: haplotypes around {short(lead, 40)}")
