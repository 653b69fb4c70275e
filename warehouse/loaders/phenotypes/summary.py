"""Describes what was read from a table, so that every row and column is accounted for."""

from collections.abc import Collection, Iterable, Mapping

import polars as pl

from warehouse.errors import count, listing
from warehouse.loaders.shared.headers import key
from warehouse.notes import Note, info, warning

MAX_NAMES_LISTED = 8
MAGIC_CODES = [-9.0, -99.0, -999.0, -9999.0]


def count_repeats(observations: pl.DataFrame) -> int:
    return len(observations) - observations.select("trait", "plot_id", "unit").n_unique()


def account_for_rows(
    n_rows: int, design: pl.DataFrame, observations: pl.DataFrame, n_repeats: int
) -> list[Note]:
    """Report what the file's rows represent, unless each row is one plot with a value."""
    lines = [part.unique() for part in observations["line"].to_frame().iter_slices(2**20)]
    measured = pl.concat([observations.select("line").clear(), *lines])["line"]
    kinds = (
        design.group_by("level")
        .agg(pl.len(), empty=(~pl.col("line").is_in(measured.implode())).sum())
        .sort("len", "level", descending=True)
    )
    parts = [
        f"{n:,} of {level}s" + (f" ({empty:,} without a value)" if empty else "")
        for level, n, empty in kinds.rows()
    ]
    if skipped := n_rows - len(design):
        parts.append(f"{skipped:,} skipped for having no accession and no number")
    notes = []
    if len(parts) > 1 or kinds["empty"].sum() or n_rows != design["plot_id"].n_unique():
        notes.append(info("rows", f"{count(n_rows, 'row')}: {', '.join(parts)}."))
    if n_repeats:
        text = f"{count(n_repeats, 'repeated measure')}: all are kept, and a plot's value is their mean."
        notes.append(info("repeated_measures", text))
    return notes


def describe_columns(
    roles: Mapping[str, str], traits: Iterable[str], attributes: Collection[str], empty: Collection[str]
) -> list[Note]:
    """Summarise the columns in a few lines. `load --dry-run` describes each of them."""
    design = [name if key(name) == role else f"{role} = {name}" for role, name in roles.items()]
    notes = [
        info("columns", f"Columns: {', '.join(design)}."),
        info("traits", f"Traits: {listing(traits, 2 * MAX_NAMES_LISTED) or 'none'}."),
    ]
    if attributes:
        notes.append(info("attributes", f"Attributes: {listing(attributes, MAX_NAMES_LISTED)}."))
    if empty:
        notes.append(info("empty_columns", f"Empty columns: {listing(empty, 3)}."))
    return notes


def magic_code_warnings(observations: pl.DataFrame) -> list[Note]:
    """Flag codes such as -9 among values that are otherwise never negative."""
    value = pl.col("value")
    if not observations["value"].is_in(MAGIC_CODES).any():
        return []
    suspects = (
        observations.select("trait", "value", "line")
        .filter(value < 0)
        .filter(value.is_in(MAGIC_CODES).all().over("trait"))
    )
    groups = suspects.group_by("trait", "value", maintain_order=True).agg(pl.len(), pl.min("line"))
    return [
        warning(
            "missing_code",
            f"{trait} is {code:g} in {count(n, 'cell')} (first on line {line}) and is otherwise never "
            f"negative. If that means missing, load the file again with --missing={code:g}.",
        )
        for trait, code, n, line in groups.rows()
    ]
