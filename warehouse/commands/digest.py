"""The first lines that `refresh` and `run all` print."""

import textwrap
from collections import Counter
from collections.abc import Iterable

MAX_LINES, MAX_WIDTH = 10, 160


def tally(outcomes: Iterable[str], order: Iterable[str]) -> str:
    counts = Counter(outcomes)
    return ", ".join(f"{counts[outcome]:,} {outcome}" for outcome in order if counts[outcome]) + "."


def digest(lines: list[str]) -> str:
    """Keep the first lines, and shorten each, since the details follow."""
    if len(lines) > MAX_LINES:
        lines = [*lines[: MAX_LINES - 1], f"... and {len(lines) - MAX_LINES + 1:,} more below."]
    return "\n".join(textwrap.shorten(line, MAX_WIDTH, placeholder=" ...") for line in lines)
