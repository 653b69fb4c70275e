"""Applies culling levels on the scale of the estimates, and finds the level to relax if too few meet them."""

import math
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from warehouse.analytics.shared.selection.profile import Level
from warehouse.analytics.shared.selection.values import Trait
from warehouse.errors import DataError, count, listing
from warehouse.genetics.arrays import Floats

MAX_SHARE_NEGATIVE = 0.05  # of the plots of a trait with a true zero, where errors may give a few
Z_ONE_SIDED_95 = 1.645
TOLERANCE = 1e-9  # relative; a value that equals its limit but for rounding meets it


@dataclass(frozen=True)
class Limit:
    """A level as the estimates see it: slope * (mean of the checks) + offset."""

    level: Level
    trait: Trait
    slope: float
    value: float

    def margins(self, values: Floats) -> Floats:
        """Return how far each adjusted mean lies on the wanted side. It is NaN for a value that is NaN."""
        return self.level.sign * (values - self.value) + TOLERANCE * abs(self.value)

    def relaxed_to(self, value: float) -> Level:
        """Return the strictest level of three digits that this adjusted mean meets."""
        number = float(in_units(np.array(value), self.trait))
        if self.level.is_share:
            number *= self.level.number / float(in_units(np.array(self.value), self.trait))
        step = 10.0 ** (math.floor(math.log10(abs(number) or 1)) - 2)
        return replace(
            self.level, number=self.level.sign * math.floor(self.level.sign * number / step) * step
        )


def in_units(values: Floats, trait: Trait) -> Floats:
    """Undo the transformation of the trait's model."""
    transform = trait.values.transform
    return (
        np.exp(values) if transform == "log" else values.clip(min=0) ** 2 if transform == "sqrt" else values
    )


def check_mean(trait: Trait) -> float | None:
    values = trait.rows.filter(pl.col("accession").is_in(trait.checks))["value"]
    return trait.mean + float(values.to_numpy().mean()) if len(values) else None


def why_no_share(trait: Trait) -> str | None:
    """A share means something only if zero is the absence of the trait."""
    if trait.is_ordinal:
        return "it is a score"
    if trait.plots["value"].lt(0).sum() > MAX_SHARE_NEGATIVE * len(trait.plots):
        return "it has negative values"
    if (mean := check_mean(trait)) is not None and in_units(np.array(mean), trait) <= 0:
        return "the mean of its checks is not above zero"
    return None


def limits_of(traits: list[Trait]) -> list[Limit]:
    return [_limit(level, trait) for trait in traits for level in trait.goal.levels]


def _limit(level: Level, trait: Trait) -> Limit:
    transform, number = trait.values.transform, level.number / 100 if level.is_share else level.number
    if transform and (number < 0 or (number == 0 and transform == "log")):
        raise DataError(
            f"{level} has no value on the {transform} scale of its model.", fix="Raise the level."
        )
    scaled = math.log(number) if transform == "log" else math.sqrt(number) if transform == "sqrt" else number
    if not level.is_share:
        return Limit(level, trait, 0.0, scaled)
    in_own_units = replace(level, is_share=False, names_checks=False)
    if (mean := check_mean(trait)) is None:
        raise DataError(
            f"{level} is a share of the checks, but no check has a value of {trait.name} that can be "
            "compared with the candidates'.",
            fix=f"Name checks with --check, or give the level in trait units, as in '{in_own_units}'.",
        )
    if level.number != 100 and (reason := why_no_share(trait)):
        as_checks = replace(level, number=100)
        fix = f"Give the level in trait units, or write '{as_checks}' for the mean of the checks."
        raise DataError(f"{level} is a share of the checks, which means nothing here: {reason}.", fix=fix)
    limit = Limit(level, trait, *((1.0, mean + scaled) if transform == "log" else (scaled, scaled * mean)))
    if _may_mean_units(limit):
        raise DataError(
            f"{level} could be a value of {trait.name} or a share of the checks.",
            fix=f"Write '{in_own_units}' for the value, "
            f"or '{replace(level, names_checks=True)}' for the share.",
        )
    return limit


def _may_mean_units(limit: Limit) -> bool:
    """Whether the % of a level such as dm>=28% may be the trait's own unit."""
    level, trait, plots = limit.level, limit.trait, limit.trait.plots["value"].to_numpy()
    if level.names_checks or level.number >= 100 or level.number > 1.5 * plots.max():
        return False
    label = f"{trait.name} {trait.unit}".casefold()
    if "%" in label or "percent" in label:
        return True
    means = trait.mean + trait.rows["value"].to_numpy()
    return bool(limit.value < means.min() and plots.min() <= level.number <= plots.max())


def missed_by_own_plots(limits: list[Limit]) -> dict[str, str]:
    """Describe each accession whose own plots clearly miss a level that its adjusted mean meets.

    A model takes genetic values as normal. If most accessions are healthy, it shrinks even a clone with the
    worst score in every plot to a value near theirs.
    """
    found = {}
    for limit in limits:
        if "unshrunk_mean" not in (rows := limit.trait.rows).columns:
            continue
        own, se = rows["unshrunk_mean"].to_numpy(), rows["unshrunk_se"].to_numpy()
        is_met = limit.margins(limit.trait.mean + rows["value"].to_numpy()) >= 0
        is_disputed = is_met & (limit.margins(own) < -Z_ONE_SIDED_95 * se)
        means = in_units(own[is_disputed], limit.trait)
        for accession, mean in zip(rows["accession"].filter(is_disputed), means, strict=True):
            found[accession] = f"its own plots give {mean:.3g}, which clearly misses {limit.level}"
    return found


def level_to_relax(limits: list[Limit], values: Floats, wanted: int) -> str:
    """Say how to let `wanted` rows of the (accessions, limits) adjusted means meet every level.

    Of the levels that would be enough to relax, it names the one that must move the fewest genetic SDs.
    """
    is_met = np.column_stack(
        [limit.margins(column) >= 0 for limit, column in zip(limits, values.T, strict=True)]
    )
    moves = []
    for i, limit in enumerate(limits):
        others = values[np.delete(is_met, i, axis=1).all(axis=1) & ~np.isnan(values[:, i]), i]
        if len(others) >= wanted:
            last = float(limit.level.sign * np.sort(limit.level.sign * others)[-wanted])
            moves.append((abs(last - limit.value) / (limit.trait.genetic_sd or TOLERANCE), i, last))
    n_lacking = int(np.isnan(values).any(axis=1).sum())
    lacking = f" A required trait is missing for {count(n_lacking, 'accession')}." if n_lacking else ""
    if moves:
        _, i, last = min(moves)
        return f"To get {wanted:,}, relax {limits[i].level} to {limits[i].relaxed_to(last)}.{lacking}"
    order = np.argsort(is_met.sum(axis=0), kind="stable")
    counts = listing((f"{limits[i].level} by {is_met[:, i].sum():,}" for i in order), 10)
    advice = f"No single change gives {wanted:,}. Relax {limits[order[0]].level} first."
    return f"{advice} The levels are met as follows: {counts}.{lacking}"
