"""The kinds of suspect value, and the options of `accept`."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, Literal

# How a count of each kind is worded, as in "3 outside the trait's range".
KINDS = {
    "range": "outside the trait's range",
    "code": "with a code for missing",
    "outlier": "far from all the rest",
    "units": "in a trial in other units",
    "sorted": "in a trial sorted apart from its plots",
}
WHOLE_TRIAL_KINDS = ("units", "sorted")


@dataclass(frozen=True, kw_only=True)
class SuspectScope:
    """What to accept: the suspect values that match all that is given."""

    trait: Annotated[str | None, "The suspect values of this trait."] = None
    trial: Annotated[str | None, "The suspect values of this trial."] = None
    plot: Annotated[str | None, "The suspect values of the plot with this id."] = None
    accession: Annotated[str | None, "The suspect values of this accession."] = None
    kind: Annotated[
        Literal["range", "code", "outlier", "units", "sorted"] | None, "The suspect values of this kind."
    ] = None
    all: Annotated[bool, "Every value that is suspect now."] = False


def count_kinds(kinds: Iterable[str]) -> str:
    """Return in words how many values there are of each kind."""
    counts = Counter(kinds)
    return ", ".join(f"{counts[kind]:,} {words}" for kind, words in KINDS.items() if kind in counts)
