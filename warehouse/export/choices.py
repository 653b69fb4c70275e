"""Turns the options that choose rows into SQL conditions, and refuses names that match nothing."""

import re

import polars as pl
from duckdb import DuckDBPyRelation as Relation

from warehouse.errors import DataError, UsageError, count, listing, suggestion
from warehouse.export.options import ExportOptions
from warehouse.notes import Note, info
from warehouse.store.catalog import Connection, identifier, literal
from warehouse.store.inputs import frame
from warehouse.text.spelling import match_name

REGION = re.compile(r"(.+):(\d[\d,]*)(-(\d[\d,]*)?)?")


def distinct(relation: Relation, column: str) -> list[str]:
    found = relation.project(f"{identifier(column)}::varchar").distinct().fetchall()
    return sorted(value for (value,) in found if value is not None)


def exact_name(name: str, known: list[str], noun: str) -> str:
    """Return the known name that the user means, or refuse with a suggestion."""
    if (found := match_name(name, known)) is None:
        raise DataError(f"There is no {noun} {name!r} to export.", fix=suggestion(name, known, f"{noun}s"))
    return found


def one_result(
    connection: Connection, kind: str, analysis: str, source: str, name: str | None
) -> pl.DataFrame:
    """Return the rows of the named result, or else of the only or the default one."""
    names = frame(connection, f"select distinct name from {source} order by name")["name"].to_list()
    fix = f"Make one: warehouse run {analysis}"
    if kind == "tree":
        fix += ". For a result of cluster: warehouse export dendrogram"
    if not names:
        raise DataError(f"There is no {kind}.", fix=fix)
    if name is None and len(names) > 1 and "default" not in names:
        raise DataError(f"A file holds one {kind}. Found: {listing(names, 20)}.", fix="Choose with --name.")
    name = exact_name(name or (names[0] if len(names) == 1 else "default"), names, kind)
    return frame(connection, f"from {source} where name = {literal(name)}")


def of_accessions(relation: Relation, names: tuple[str, ...], notes: list[Note]) -> Relation:
    if not names:
        return relation
    known = distinct(relation, "accession")
    absent = sorted(set(names) - set(known))
    if len(absent) == len(names):
        fix = f"Names with data look like: {listing(known, 3)}."
        raise DataError("None of the names in --accessions has any data.", fix=fix)
    if absent:
        text = f"There is no data for {count(len(absent), 'name')} in --accessions: {listing(absent)}."
        notes.append(info("accessions_without_data", text))
    return _with_names(relation, "accession", list(names))


def in_regions(relation: Relation, regions: tuple[str, ...]) -> Relation:
    if not regions:
        return relation
    known, tests = distinct(relation, "chrom"), []
    for region in regions:
        parts = None if region in known else REGION.fullmatch(region)
        test = f"chrom = {literal(exact_name(parts[1] if parts else region, known, 'chromosome'))}"
        if parts:
            start = int(parts[2].replace(",", ""))
            end = (parts[4] if parts[3] else parts[2]) or ""
            if (end := end.replace(",", "")) and int(end) < start:
                raise UsageError(f"The region {region} ends before it starts.", fix="Write CHROM:START-END.")
            test += f" and pos >= {start}" + (f" and pos <= {int(end)}" if end else "")
        tests.append(test)
    return relation.filter(" or ".join(tests))


def apply_options(relation: Relation, options: ExportOptions, notes: list[Note]) -> Relation:
    """Filter a table by each option for which it has a column."""
    for option in ("dataset", "name", "trait"):
        if (given := getattr(options, option)) and option in relation.columns:
            known, names = distinct(relation, option), [given] if isinstance(given, str) else given
            relation = _with_names(relation, option, [exact_name(name, known, option) for name in names])
    if "accession" in relation.columns:
        relation = of_accessions(relation, options.accessions, notes)
    return in_regions(relation, options.region) if {"chrom", "pos"} <= set(relation.columns) else relation


def applicable_options(relations: list[Relation]) -> list[str]:
    """Return the options that apply to at least one of the tables."""
    needs = {"dataset": {"dataset"}, "name": {"name"}, "trait": {"trait"}, "accessions": {"accession"}}
    needs["region"] = {"chrom", "pos"}
    return [option for option, columns in needs.items() if any(columns <= set(r.columns) for r in relations)]


def _with_names(relation: Relation, column: str, names: list[str]) -> Relation:
    return relation.filter(f"{identifier(column)}::varchar in ({', '.join(map(literal, names))})")
