"""Marks the accessions whose merit rests on a flagged value, or on very little data."""

from collections import defaultdict

import polars as pl

from warehouse.analytics.shared.selection.levels import limits_of, missed_by_own_plots
from warehouse.analytics.shared.selection.values import Trait
from warehouse.errors import listing

LOW_RELIABILITY = 0.3
MIN_INFLUENCE = 0.25  # of a flagged plot on the mean of an accession's plots, in genetic SDs


def with_cautions(rows: pl.DataFrame, traits: list[Trait]) -> pl.DataFrame:
    """Add `caution` to rows from `with_merit`. It is null if there is nothing to say."""
    found: dict[str, list[str]] = defaultdict(list)
    for accession, text in missed_by_own_plots(limits_of(traits)).items():
        found[accession].append(text)
    for trait in traits:
        for accession, trial, value, expected in _influential(trait).rows():
            place = f" in {trial}" if trial else ""
            text = f"{trait.name} {value:.4g}{place} is flagged as outlying ({expected:.3g} was expected)"
            found[accession].append(text)
    weighted = {str(i): trait for i, trait in enumerate(traits) if trait.weight}
    counts = pl.concat(trait.rows.select("accession", "n_plots") for trait in weighted.values())
    single = set(counts.filter(pl.max("n_plots").over("accession") == 1)["accession"])
    for row in rows.iter_rows(named=True):
        texts = found[row["accession"]]
        if row["accession"] in single:
            texts.append("only one plot")
        if row["reliability"] < LOW_RELIABILITY:
            texts.append(f"reliability only {row['reliability']:.2f}")
        if lacking := [trait.name for column, trait in weighted.items() if row[column] is None]:
            texts.append(f"lacks {listing(lacking, 3)}")
    cautions = ["; ".join(found[accession]) or None for accession in rows["accession"]]
    return rows.with_columns(caution=pl.Series(cautions, dtype=pl.String))


def _influential(trait: Trait) -> pl.DataFrame:
    """Return each accession's most extreme flagged plot, if the models use it and it moves the mean."""
    columns = ["accession", "trial", "value", "expected"]
    if trait.outliers is None:
        return pl.DataFrame(schema=columns)
    used = trait.plots.select("plot_id", n_plots=pl.len().over("accession"))
    flagged = trait.outliers.join(used, "plot_id").with_columns(
        gap=(pl.col("value") - pl.col("expected")).abs()
    )
    sd = pl.lit(trait.genetic_sd)
    if trait.values.transform:  # flags are in trait units, so use the slope of the transformation
        level = pl.col("expected").abs()
        sd = sd * (level if trait.values.transform == "log" else 2 * level.sqrt())
    flagged = flagged.filter(pl.col("gap") / pl.col("n_plots") >= MIN_INFLUENCE * sd)
    return flagged.sort("gap", "plot_id").unique("accession", keep="last").select(columns)
