"""What became of each step of a study."""

from collections import Counter
from dataclasses import dataclass

from warehouse.text.table import table

OUTCOMES = ("ran", "fresh", "skipped", "failed")


@dataclass(frozen=True)
class Outcome:
    analysis: str
    name: str
    outcome: str  # one of OUTCOMES
    detail: str

    @property
    def key(self) -> tuple[str, str]:
        return self.analysis, self.name


def describe(done: list[Outcome]) -> str:
    counts = Counter(step.outcome for step in done)
    tally = ", ".join(f"{counts[outcome]} {outcome}" for outcome in OUTCOMES if counts[outcome])
    return f"{table(list(Outcome.__annotations__), [list(vars(step).values()) for step in done])}\n\n{tally}."
