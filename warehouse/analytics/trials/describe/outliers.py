"""Looks for outliers in each trial, with the model that its design gives."""

import dataclasses
from collections import defaultdict
from contextlib import suppress

import numpy as np
import polars as pl

from warehouse.analytics.shared.trials.field import design_model
from warehouse.analytics.shared.trials.layout import find_layout
from warehouse.analytics.shared.trials.plot_data import VALUE
from warehouse.errors import DataError, count, listing
from warehouse.notes import Note, info, warning
from warehouse.stats.trials.outliers import Flag, find_outliers

MIN_PLOTS = 8
MIN_DISTINCT_VALUES = 20  # with fewer, equal values occur by chance
COPIED = "Most repeated plots have exactly the value of another of their accession, as if copied."
FLAG = {"plot_id": pl.Int64, "expected": pl.Float64, "score": pl.Float64, "verdict": pl.String}
TESTED = {"trial": pl.String, "n_flagged": pl.Int64, "reason": pl.String}


class CopiedValuesError(DataError):
    """The replicates of a trial look like copies of each other."""


def flag_outliers(
    plots: pl.DataFrame, treatments: list[str], alpha: float, notes: list[Note]
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the flagged plots, and a table of the number flagged (or why none was tested) per trial."""
    flags, untested, copied = [], defaultdict(list), set()
    tested: list[tuple[str | None, int | None, str | None]] = []
    step, y = _step(plots[VALUE]), plots[VALUE].to_numpy()
    span = float(np.quantile(y, 0.99, method="lower") - np.quantile(y, 0.01, method="higher"))
    for (trial,), trial_plots in plots.group_by("trial", maintain_order=True):
        try:
            found = _flags(trial_plots, treatments, alpha, step, span)
        except DataError as error:
            if isinstance(error, CopiedValuesError):
                copied.add(trial)
            tested.append((trial, None, error.message))
            untested[error.message].append(trial)
            continue
        flags += [(trial_plots["plot_id"][flag.plot], *flag[1:]) for flag in found]
        tested.append((trial, len(found), None))
    for reason, trials in untested.items():
        make_note = warning if trials[0] in copied else info
        where = f" ({count(len(trials), 'trial')}: {listing(trials, 3)})" if trials[0] else ""
        notes.append(make_note("outliers_not_tested", f"No test for outliers. {reason}{where}"))
    if plots["trial"].count():
        is_tested = any(reason is None for _, _, reason in tested)
        tested.append((None, len(flags), None) if is_tested else (None, None, "No trial could be tested."))
    flagged = plots.select("trial", "plot", "plot_id", "accession", value=VALUE)
    flagged = flagged.join(pl.DataFrame(flags, FLAG, orient="row"), "plot_id", maintain_order="left")
    return flagged, pl.DataFrame(tested, TESTED, orient="row")


def _flags(plots: pl.DataFrame, treatments: list[str], alpha: float, step: float, span: float) -> list[Flag]:
    if len(plots) < MIN_PLOTS:
        raise DataError(f"It has fewer than {MIN_PLOTS} values.")
    if np.unique_counts(plots[VALUE].to_numpy()).counts.max() > len(plots) / 2:
        # With most values equal, the trial's own spread would make all the others extreme.
        model = dataclasses.replace(design_model(plots, treatments, None)[0], terms=[])
        return find_outliers(model, alpha, floor=max(step, span / 2))
    if _is_copied(plots):
        raise CopiedValuesError(COPIED)
    layout = None
    with suppress(DataError):
        layout = find_layout(plots)
    # Scores change in whole steps, and a difference of one step must not count as an outlier.
    return find_outliers(design_model(plots, treatments, layout)[0], alpha, floor=step / 2)


def _is_copied(plots: pl.DataFrame) -> bool:
    _, value, counts = np.unique(plots[VALUE].to_numpy(), return_inverse=True, return_counts=True)
    rare = plots.filter(counts[value] <= len(plots) / 10)  # common values agree by chance
    repeats, equal = (len(rare) - rare.n_unique(key) for key in (["accession"], ["accession", VALUE]))
    return len(counts) > MIN_DISTINCT_VALUES and equal > max(2, repeats / 2)


def _step(values: pl.Series) -> float:
    """Return the usual distance between neighbouring values, among those that make up most plots."""
    distinct, counts = np.unique_counts(values.to_numpy())
    order = np.argsort(-counts, kind="stable")
    usual = order[: max(2, int(np.searchsorted(np.cumsum(counts[order]), 0.8 * len(values))) + 1)]
    return float(np.median(np.diff(np.sort(distinct[usual])))) if len(distinct) > 1 else 0.0
