"""Lays out findings as text, and suggested synonyms as a table to review and load."""

import itertools

import duckdb

from warehouse.checks import CATALOGUE, Finding
from warehouse.errors import count
from warehouse.loaders.synonyms.parse import as_cell
from warehouse.text.table import printable

MAX_SHOWN = 10


def as_text(findings: list[Finding], *, show_all: bool) -> str:
    lines = []
    for name, group in itertools.groupby(findings, lambda finding: finding.check):
        of_check = list(group)
        shown = of_check if show_all else of_check[:MAX_SHOWN]
        lines.append(f"{CATALOGUE[name][1]}: {len(of_check):,}")
        for file in dict.fromkeys(finding.file for finding in shown):
            lines += [f"  In {file}:"] if file else []
            lines += [f"    {_line(f)}{f.problem}." for f in shown if f.file == file]
        if len(of_check) > len(shown):
            lines.append(f"  And {len(of_check) - len(shown):,} more: warehouse check --only {name} --all")
        lines += [*dict.fromkeys(f"  To do: {finding.fix}" for finding in shown), ""]
    warnings = sum(finding.level == "warning" for finding in findings)
    total = f"{count(warnings, 'warning')} and {count(len(findings) - warnings, 'note')}."
    return "\n".join(map(printable, [*lines, total if findings else "No problems were found."]))


def _line(finding: Finding) -> str:
    return f"line {finding.line}: " if finding.line else ""


def synonym_table(findings: list[Finding]) -> duckdb.DuckDBPyRelation:
    rows = [
        {"synonym": as_cell(found.subject), "accession": as_cell(found.synonym_of), "reason": found.problem}
        for found in findings
        if found.synonym_of
    ]
    return duckdb.connect().sql("select unnest(?, recursive := true)", params=[rows])
