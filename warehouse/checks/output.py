"""Lays out findings as text, and suggested synonyms as a table to review and load."""

import itertools

import duckdb

from warehouse.checks import CATALOGUE, Finding
from warehouse.errors import count
from warehouse.loaders.synonyms.parse import as_cell
from warehouse.text.table import printable

MOST_SHOWN = 10


def as_text(findings: list[Finding], *, show_all: bool) -> str:
    lines = []
    for name, group in itertools.groupby(findings, lambda finding: finding.check):
        own = list(group)
        shown = own if show_all else own[:MOST_SHOWN]
        lines.append(f"{CATALOGUE[name][1]}: {len(own):,}")
        for file in dict.fromkeys(finding.file for finding in shown):
            lines += [f"  In {file}:"] if file else []
            lines += [f"    {_line(f)}{f.problem}." for f in shown if f.file == file]
        if len(own) > len(shown):
            lines.append(f"  And {len(own) - len(shown):,} more: warehouse check --only {name} --all")
        lines += [*dict.fromkeys(f"  To do: {finding.fix}" for finding in shown), ""]
    warnings = sum(finding.level == "warning" for finding in findings)
    total = f"{count(warnings, 'warning')} and {count(len(findings) - warnings, 'note')}."
    return "\n".join(map(printable, [*lines, total if findings else "Nothing needs a look."]))


def _line(finding: Finding) -> str:
    return f"line {finding.line}: " if finding.line else ""


def synonym_table(findings: list[Finding]) -> duckdb.DuckDBPyRelation:
    rows = [
        {"synonym": as_cell(own.subject), "accession": as_cell(own.synonym_of), "reason": own.problem}
        for own in findings
        if own.synonym_of
    ]
    return duckdb.connect().sql("select unnest(?, recursive := true)", params=[rows])
