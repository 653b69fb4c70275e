"""Puts accessions' values in trait units, for the analyses that show their means."""

from dataclasses import replace

import polars as pl

from warehouse.analytics.shared.values import Values
from warehouse.notes import Note, info


def in_trait_units(values: Values, notes: list[Note]) -> Values:
    """Put BLUPs on the scale of the model's adjusted means.

    The levels of trial groups that share no accession differ by their environments, and would pass for
    genetic differences. Their BLUPs therefore stay deviations from their own group's mean.
    """
    if group_notes := trial_group_notes(values):
        notes += [note for note in group_notes if note not in notes]
        return values
    return replace(
        values, rows=values.rows.with_columns(value=pl.col("value") + pl.col("offset"), offset=0.0)
    )


def trial_group_notes(values: Values) -> list[Note]:
    if values.rows["trial_group"].n_unique() < 2:
        return []
    text = (
        "Some groups of trials share no accession, so their BLUPs are deviations from each group's own mean. "
        "Genetic differences between these groups cannot be measured, and are not shown."
    )
    return [info("unconnected_trial_groups", text)]
