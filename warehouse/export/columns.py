"""The types and names of exported columns."""

import itertools
import re

NUMBER_TYPE = re.compile(r"double|float|decimal|u?(integer|(tiny|small|big|huge)int)")


def distinct_names(names: list[str], first_suffix: int, max_stem: int | None = None) -> list[str]:
    """Add _N to names that repeat an earlier one in any letter case, after `max_stem` characters at most."""
    taken: dict[str, str] = {}
    for name in names:
        numbered = (f"{name[:max_stem]}_{number}" for number in itertools.count(first_suffix))
        free = next(option for option in itertools.chain([name], numbered) if option.lower() not in taken)
        taken[free.lower()] = free
    return list(taken.values())
