"""Runs the checks."""

import dataclasses
import importlib
from collections.abc import Iterable
from pathlib import Path

from warehouse.checks import CATALOGUE, Finding
from warehouse.errors import UsageError, suggestion
from warehouse.execution.progress import Listener
from warehouse.store.project import read_project
from warehouse.store.session import reading


def check(root: Path, listener: Listener, only: Iterable[str] = ()) -> list[Finding]:
    """Return the findings of the named checks, or of all, the most serious first within each check."""
    chosen = set(only) or set(CATALOGUE)
    if unknown := sorted(chosen - CATALOGUE.keys()):
        fix = suggestion(unknown[0], CATALOGUE, "checks")
        raise UsageError(f"There is no check {unknown[0]!r}.", fix=fix)
    findings: list[Finding] = []
    with reading(read_project(root), listener) as connection:
        for done, name in enumerate(sorted(chosen, key=list(CATALOGUE).index), 1):
            find = getattr(importlib.import_module(f"warehouse.checks.{CATALOGUE[name][0]}"), name)
            findings += (dataclasses.replace(finding, check=name) for finding in find(connection))
            listener.progress("Checking", done / len(chosen))
    return findings
