"""Compares adjusted means with the checks and with the culling levels, allowing for their shared errors."""

import numpy as np
import polars as pl
from scipy.special import ndtr

from warehouse.analytics.shared.selection.levels import Limit, check_mean, in_units, why_no_share
from warehouse.analytics.shared.selection.values import Trait
from warehouse.errors import listing
from warehouse.genetics.arrays import Floats
from warehouse.notes import Note, info, warning


def covariances_by_accession(trait: Trait, stored: pl.DataFrame) -> pl.DataFrame:
    """Return `accession`, `check` and `covariance` for the trait's checks, before `comparable` cuts rows."""
    stored = stored.filter(pl.col("accession").is_in(trait.checks))
    names = np.tile(trait.rows["accession"].to_numpy(), len(stored))
    pairs = stored.select(check="accession", covariance="covariances").explode("covariance")
    return pairs.with_columns(accession=pl.Series(names, dtype=pl.String))


def compare(
    trait: Trait, names: pl.DataFrame, pairs: pl.DataFrame, limits: list[Limit], notes: list[Note]
) -> pl.DataFrame:
    """Return the rows of `check_comparisons` for those in `names` that have a value."""
    rows = trait.rows.join(names, "accession", "semi", maintain_order="left")
    is_check = rows["accession"].is_in(trait.checks).to_numpy()
    means, variances = trait.mean + rows["value"].to_numpy(), rows["se"].to_numpy() ** 2
    if absent := sorted(set(trait.checks) - set(rows["accession"])):
        text = f"These checks have no value of {trait.name} that can be compared: {listing(absent)}."
        notes.append((info if is_check.any() else warning)("checks_without_values", text))
    with_checks = _covariances_with_check_mean(rows, pairs)
    of_checks = with_checks[is_check].mean() if is_check.any() else 0.0

    def se_from(slope: float) -> Floats:
        """The standard error of an adjusted mean minus `slope` times the mean of the checks."""
        se: Floats = np.sqrt((variances - 2 * slope * with_checks + slope**2 * of_checks).clip(min=0))
        return se

    reference, unknown = check_mean(trait), np.full(len(rows), np.nan)
    se, p_better, percent = unknown, unknown, unknown
    if reference is not None:
        se = np.where(is_check & (is_check.sum() == 1), 0, se_from(1))
        if trait.goal.direction:
            p_better = np.where(se > 0, chance(trait.goal.direction * (means - reference), se), np.nan)
        if not why_no_share(trait):
            percent = 100 * in_units(means, trait) / in_units(np.array(reference), trait)
    # On each side the strictest level decides, and the two ways to miss exclude each other.
    misses = {1.0: 0 * means, -1.0: 0 * means}
    for limit in limits:
        miss = 1 - chance(limit.margins(means), se_from(limit.slope))
        misses[limit.level.sign] = np.maximum(misses[limit.level.sign], miss)
    numbers = {
        "adjusted_mean": means,
        "check_mean": unknown if reference is None else np.full(len(rows), reference),
        "percent_of_checks": percent,
        "se_difference": se,
        "p_better": p_better,
        "p_level": (1 - misses[1] - misses[-1]).clip(min=0) if limits else unknown,
    }
    found = rows.select("accession", "n_plots", trait=pl.lit(trait.name), is_check=is_check)
    return found.hstack(pl.DataFrame(numbers, nan_to_null=True))


def chance(margins: Floats, se: Floats) -> Floats:
    """Return the probability that a true margin is not negative."""
    return np.where(se > 0, ndtr(margins / np.where(se > 0, se, 1)), margins >= 0)


def _covariances_with_check_mean(rows: pl.DataFrame, pairs: pl.DataFrame) -> Floats:
    """`rows` has the checks that can be compared, besides the candidates."""
    pairs = pairs.filter(pl.col("check").is_in(rows["accession"].implode()))
    means = pairs.group_by("accession", maintain_order=True).agg(pl.mean("covariance"))
    return rows.join(means, "accession", "left", maintain_order="left")["covariance"].fill_null(0).to_numpy()
