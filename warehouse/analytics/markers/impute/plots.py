"""The accuracy of imputation on hidden calls, by minor allele frequency."""

import polars as pl

from warehouse.analytics.shared.plots import style
from warehouse.analytics.shared.text import Run, Tables

KINDS = {"calls": ("Single calls", style.BLUE), "variants": ("Whole variants", style.VERMILION)}


def figures(run: Run, tables: Tables) -> style.Figures:
    about, rows = tables("imputations").row(0, named=True), tables("imputation_accuracy")
    if rows.is_empty():
        return
    figure, (genotypes, dosages) = style.page_grid(3.2, 1, 2)
    for overall in rows.filter(maf_class="all").sort("hidden").to_dicts():
        bins = rows.filter(pl.col("maf_class") != "all", hidden=overall["hidden"]).sort("mean_maf")
        (label, colour), maf = KINDS[overall["hidden"]], bins["mean_maf"]
        title = f"{label}: {overall['concordance']:.1%} of {overall['n_hidden']:,} right"
        genotypes.plot(maf, bins["concordance"], "o-", color=colour, ms=3, label=title, clip_on=False)
        title = f"By the commonest genotype: {overall['baseline_concordance']:.1%}"
        genotypes.plot(maf, bins["baseline_concordance"], ":", color=colour, label=title)
        dosages.plot(maf, bins["dosage_r2"].to_numpy(), "o-", color=colour, ms=3, clip_on=False)
    genotypes.set(title="Genotypes", ylabel="Concordance")
    dosages.set(title="Dosages", ylabel="r² with the truth")
    for axes in (genotypes, dosages):
        axes.set(xlabel="Minor allele frequency", xlim=(0, 0.5), ylim=(0, 1))
    figure.legend(*genotypes.get_legend_handles_labels(), loc="outside lower center", ncols=2)
    title = f"How well {about['program']} recovers hidden calls of {about['raw_dataset']}"
    yield "accuracy", style.titled(figure, title)
