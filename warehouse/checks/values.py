"""Reports the view `suspect_values`, with a check for each of its kinds."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple
from weakref import WeakKeyDictionary

from warehouse.checks import Finding
from warehouse.errors import count
from warehouse.schema.suspects import WHOLE_TRIAL_KINDS
from warehouse.store.catalog import Connection

ACCEPT = "They are left out of every analysis. If they are right, use `warehouse accept`."
SORTED_FIX = (
    "Load the values again from the field book. Other traits in the same rows may have moved too, and still "
    "count. If so, exclude the trial."
)


class Group(NamedTuple):
    """The suspect values of one finding: a cell, a code in a file, or a trait in a trial."""

    kind: str
    trait: str
    trial: str | None
    accession: str
    value: float
    reason: str
    n_values: int
    source: str
    line: int

    @property
    def cell(self) -> str:
        where = f"{self.accession!r} in {self.trial}" if self.trial else repr(self.accession)
        return f"{self.trait} of {where} is {self.value:.10g}, {self.reason}"

    @property
    def whole_trial(self) -> str:
        return f"{self.trait} in {self.trial} ({count(self.n_values, 'value')}) is from {self.reason}"


_GROUPS: WeakKeyDictionary[Connection, list[Group]] = WeakKeyDictionary()


def _groups(connection: Connection, kind: str) -> list[Group]:
    """Screening all traits is slow, so the checks of one connection share a query."""
    if connection not in _GROUPS:
        rows = connection.execute(
            """
            select kind, trait, min(trial), min(accession), min(value), min(reason), count(*),
                arg_min(source, [load_id, line]) as file, min([load_id, line])[2] as first_line
            from (from suspect_values inner join (select load_id, source from stored.loads) using (load_id))
            group by kind, trait, case
                when kind = 'code' then [source, value::varchar]
                when kind in ('units', 'sorted') then [trial]
                else [plot_id::varchar, unit, date::varchar, value::varchar]
            end
            order by file, first_line, trait, min(value)
            """
        ).fetchall()
        _GROUPS[connection] = [Group(*row) for row in rows]
    return [group for group in _GROUPS[connection] if group.kind == kind]


def _findings(kind: str, fix: str, connection: Connection) -> Iterator[Finding]:
    for group in _groups(connection, kind):
        problem = group.whole_trial if kind in WHOLE_TRIAL_KINDS else group.cell
        yield Finding(group.trait, problem, group.source, group.line, f"{fix} {ACCEPT}")


def codes(connection: Connection) -> Iterator[Finding]:
    for group in _groups(connection, "code"):
        problem = f"{group.trait} is {group.value:g} in {count(group.n_values, 'cell')}"
        fix = f"If that means missing, load the file with --missing={group.value:g}. {ACCEPT}"
        yield Finding(group.trait, problem, group.source, group.line, fix)


ranges = partial(_findings, "range", "Correct the cells and load the file again, or widen the range.")
gross_outliers = partial(_findings, "outlier", "Correct the cells and load the file again.")
scales = partial(_findings, "units", "Convert the values and load the file again.")
sorted_trials = partial(_findings, "sorted", SORTED_FIX)
