"""The summary and methods of `assay`."""

import polars as pl

from warehouse.analytics.shared.text import TOP_ROWS, Methods, Run, Tables, shown
from warehouse.errors import count, listing


def summary(tables: Tables) -> str:
    markers, fits = tables("assay_markers").sort("variant_id"), tables("assay_predictions")
    columns = ("variant", "ref", "alt", "call_rate", "alt_frequency", "n_compared", "concordance", "problem")
    text = f"{_call_rates(markers)} (view assay_markers):\n{shown(markers.head(2 * TOP_ROWS), *columns)}"
    if fits.is_empty():
        return f"{text}\nTo see how well the markers predict a trait, give --trait."
    best = fits.sort("predicted_r2", descending=True, nulls_last=True).head(2 * TOP_ROWS)
    best = best.with_columns(pl.col("variant").fill_null("all together"))
    columns = ("trait", "variant", "n_accessions", "effect", "p_value", "r2", "predicted_r2", "problem")
    return f"{text}\n\nThe best predictors (view assay_predictions):\n{shown(best, *columns)}"


def _call_rates(markers: pl.DataFrame) -> str:
    rates = markers["call_rate"].to_numpy()
    return (
        f"{count(len(markers), 'marker')} in {count(markers['n_accessions'][0], 'accession')} had a mean "
        f"call rate of {rates.mean():.1%}, from {rates.min():.1%} to {rates.max():.1%}"
    )


def methods(run: Run, tables: Tables) -> Methods:
    markers, traits = tables("assay_markers"), sorted(set(tables("assay_predictions")["trait"]))
    sentences = [f"The {_call_rates(markers)}."]
    if markers["concordance"].count():
        sentences.append(
            f"Concordance was the share of genotypes equal to those of {markers['compared_dataset'][0]}, "
            "after aligning alleles, among the accessions called in both."
        )
    if traits:
        apart = ", without the accessions of the discovery scan, if any" if run.options["hold_out"] else ""
        sentences.append(
            f"The values of {listing(traits)} were regressed on each marker's dosage and on all together"
            f"{apart}. Prediction was measured by leave-one-out cross-validation."
        )
    return " ".join(sentences), []
