"""Chooses the plan within the limits, and names the limit to relax if they cannot all be met."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from warehouse.analytics.selection.select.options import MAX_CROSSES, Options
from warehouse.errors import DataError, count
from warehouse.genetics.arrays import Floats
from warehouse.notes import Note, warning
from warehouse.stats.crosses.plans import (
    Candidates,
    Plan,
    default_rate,
    excess,
    frontier,
    lowest_rate,
    optimal_plan,
    usual_rate,
)


@dataclass(frozen=True)
class Planned:
    plan: Plan
    max_rate: float | None = None  # None if no limit applied
    alternatives: list[Plan] = field(default_factory=list)


def choose_plan(
    options: Options, candidates: Candidates, coancestry: Floats | None, notes: list[Note]
) -> Planned:
    if coancestry is None:
        if options.max_inbreeding_rate not in (None, 1):
            fix = "Load genotypes, or `female` and `male` columns, or leave out --max-inbreeding-rate."
            raise DataError("The rate of inbreeding is unknown, as nothing relates the candidates.", fix=fix)
        return Planned(candidates.with_equal_seeds(candidates.best_pairs))
    alternatives, rate = frontier(candidates, coancestry), options.max_inbreeding_rate
    if rate == 1:
        return Planned(alternatives[0], None, alternatives)
    base, n_crosses = float(coancestry.mean()), len(candidates.best_pairs)
    lowest = lowest_rate(coancestry, alternatives)
    if rate is None:
        rate, usual = default_rate(coancestry, alternatives), usual_rate(coancestry, n_crosses)
        if lowest > usual:
            text = (
                f"These parents allow no rate of inbreeding under {lowest:.2%}, so the limit is {rate:.2%} "
                f"instead of {usual:.2%}. For a lower rate, allow more parents, or less related ones."
            )
            notes.append(warning("inbreeding_above_default", text))
    limit = base + rate * (1 - base)
    plan = optimal_plan(candidates, coancestry, limit, alternatives)
    if not excess(plan, coancestry, limit):
        return Planned(plan, rate, alternatives)

    def is_enough(relaxed: Candidates) -> bool:
        return any(not excess(other, coancestry, limit) for other in frontier(relaxed, coancestry))

    more = min(MAX_CROSSES, 2 * options.crosses)
    larger = replace(candidates, n_crosses=more, seeds=None)
    fixes = [
        f"raise --max-inbreeding-rate to {math.ceil(lowest * 1e4) / 1e4:g}",
        *_remedies(options, candidates, is_enough),
    ]
    if more > options.crosses and is_enough(larger):
        fixes.append(f"raise --crosses to {more}")
    problem = f"No plan of {n_crosses:,} crosses was found with a rate of inbreeding of {rate:.2%} or less."
    raise DataError(problem, fix=_sentence(fixes))


def check_enough_crosses(options: Options, candidates: Candidates, notes: list[Note]) -> None:
    n_found, n_parents = len(candidates.best_pairs), int((candidates.is_female | candidates.is_male).sum())
    if n_found == options.crosses:
        return
    wanted = options.crosses if n_found else 1
    fixes = list(_remedies(options, candidates, lambda relaxed: len(relaxed.best_pairs) >= wanted))
    if not fixes:
        fixes = list(_remedies(options, candidates, lambda relaxed: len(relaxed.best_pairs) > n_found))
    if n_parents == options.parents < len(candidates.values):
        fixes.append("raise --parents")
    if not n_found:
        fix = _sentence(fixes or ["allow more candidates"])
        raise DataError(
            f"No two of the {n_parents:,} best accessions can be crossed within the limits.", fix=fix
        )
    text = f"{count(n_parents, 'candidate')} allow only {n_found:,} of the {options.crosses:,} crosses"
    fix = _sentence(fixes or ["lower --crosses", "allow more candidates"])
    notes.append(warning("too_few_crosses", f"{text} within the limits. {fix}"))


def _remedies(options: Options, candidates: Candidates, helps: Callable[[Candidates], bool]) -> Iterator[str]:
    """Lift each limit alone, and yield what to do about those for which that helps."""
    everyone = np.ones(len(candidates.values), bool)
    lifted = {
        "raise --max-relatedness": replace(candidates, mates=np.ones_like(candidates.mates)),
        "raise --max-crosses-per-parent": replace(candidates, max_per_parent=options.crosses),
    }
    if options.females:
        lifted["add names to --females"] = replace(candidates, is_female=everyone)
    if options.males:
        lifted["add names to --males"] = replace(candidates, is_male=everyone)
    return (remedy for remedy, relaxed in lifted.items() if helps(relaxed))


def _sentence(fixes: list[str]) -> str:
    text = ", or ".join(fixes)
    return f"{text[0].upper()}{text[1:]}."
