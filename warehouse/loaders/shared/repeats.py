"""Makes repeated names distinct."""

from collections import Counter
from collections.abc import Iterable


def make_distinct(names: Iterable[str]) -> list[str]:
    """Return the names, with #2, #3... after repeats."""
    given = list(names)
    taken, times, distinct = set(given), Counter[str](), []
    for name in given:
        times[name] += 1
        while times[name] > 1 and f"{name}#{times[name]}" in taken:
            times[name] += 1
        distinct.append(f"{name}#{times[name]}" if times[name] > 1 else name)
    return distinct
