"""What became of each step of a study."""

from dataclasses import astuple, dataclass

from warehouse.commands.digest import digest, tally
from warehouse.errors import listing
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

    @property
    def title(self) -> str:
        return self.analysis if self.name == "default" else f"{self.analysis} ({self.name})"


def describe(done: list[Outcome]) -> str:
    """Return a digest, with the failures first, and then a table of all steps."""
    lines = [tally((step.outcome for step in done), OUTCOMES)]
    lines += [f"Failed: {step.title}. {step.detail}" for step in done if step.outcome == "failed"]
    if ran := [step.title for step in done if step.outcome == "ran"]:
        lines.append(f"Ran: {listing(ran, 12)}. To see the results: warehouse report")
    lines += [f"Skipped: {step.title}. {step.detail}" for step in done if step.outcome == "skipped"]
    return f"{digest(lines)}\n\n{table(list(Outcome.__annotations__), list(map(astuple, done)))}"
