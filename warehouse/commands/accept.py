"""Lets suspect values into the analyses with a reason, and takes that back."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import polars as pl

from warehouse.errors import DataError, UsageError, count, listing, suggestion
from warehouse.execution.progress import Listener
from warehouse.schema.options import build
from warehouse.schema.suspects import SuspectScope, count_kinds
from warehouse.store import provenance
from warehouse.store.catalog import Connection, literal
from warehouse.store.inputs import frame
from warehouse.store.project import read_project
from warehouse.store.session import writing
from warehouse.text.spelling import match_name

LOOK = 'To list them: warehouse sql "from suspect_values"'


def accept(root: Path, flags: Mapping[str, Any], reason: str, listener: Listener) -> int:
    """Return the number of the new acceptance."""
    scope = build(SuspectScope, flags, "accept")
    given = {name: value for name, value in vars(scope).items() if value not in (None, False)}
    if not given:
        raise UsageError("Nothing is named to accept.", fix="Give --trait, --trial, --plot or --all.")
    if not reason.strip():
        fix = 'Give one, such as --reason "checked against the field book".'
        raise UsageError("An acceptance needs a reason.", fix=fix)
    words = ", ".join(name if value is True else f"{name} {value}" for name, value in given.items())
    with writing(read_project(root), listener) as draft:
        chosen = _chosen(draft.connection, scope)
        rows = chosen.select("plot_id", "trait", "unit", "date", "value").unique(maintain_order=True)
        rows = rows.with_columns(scope=pl.lit(words), reason=pl.lit(reason), decided_at=provenance.now())
        number = draft.next_number("acceptances", "acceptance_id")
        draft.append("acceptances", rows, acceptance_id=number)
    listener.say(
        f"Acceptance {number} lets in {count(len(chosen), 'value')} of "
        f"{listing(chosen['trait'].unique().sort())}: {count_kinds(chosen['kind'])}. "
        f"To take it back: warehouse accept --revoke {number}"
    )
    return number


def revoke(root: Path, number: int, listener: Listener) -> None:
    with writing(read_project(root), listener) as draft:
        states = dict(
            draft.connection.execute("select acceptance_id, is_current from acceptances").fetchall()
        )
        if not states.get(number):
            problem = "has been revoked already" if number in states else "does not exist"
            raise DataError(f"Acceptance {number} {problem}.", fix="`warehouse accept` alone lists them.")
        draft.append_row("revocations", {"acceptance_id": number, "revoked_at": provenance.now()})
    listener.say(f"Revoked acceptance {number}. Its values are left out again while they are suspect.")


def _chosen(connection: Connection, scope: SuspectScope) -> pl.DataFrame:
    condition = "true"
    if scope.trait:
        traits = frame(connection, "from traits order by trait")["trait"].to_list()
        if (trait := match_name(scope.trait, traits)) is None:
            fix = suggestion(scope.trait, traits, "traits")
            raise DataError(f"There is no trait {scope.trait!r}.", fix=fix)
        condition = f"trait = {literal(trait)}"
    rows = frame(connection, f"from suspect_values where {condition} order by all")
    if rows.is_empty():
        raise DataError(f"No value{f' of {scope.trait}' if scope.trait else ''} is suspect.", fix=LOOK)
    main_names = dict(connection.execute("select synonym, accession from synonyms").fetchall())
    accession = main_names.get(scope.accession, scope.accession)
    wanted = {"trial": scope.trial, "accession": accession, "plot": scope.plot, "kind": scope.kind}
    for column, name in wanted.items():
        if name is not None:
            known = rows[column].drop_nulls().unique().sort().to_list()
            if (found := match_name(name, known)) is None:
                fix = f"Those with suspect values are: {listing(known, 20)}." if known else LOOK
                raise DataError(f"No suspect value matches the {column} {name!r}.", fix=fix)
            rows = rows.filter(pl.col(column) == found)
    if scope.plot and rows["plot_id"].n_unique() > 1:
        trials = listing(rows["trial"].unique().sort())
        problem = f"Several plots with suspect values are called {scope.plot!r}, in {trials}."
        raise DataError(problem, fix="Add --trial or --accession.")
    return rows
