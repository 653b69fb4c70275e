"""Describes what was read from a table, so that every row and column is accounted for."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

import polars as pl

from warehouse.errors import count, listing
from warehouse.notes import Note, info, warning

MAGIC_CODES = [-9.0, -99.0, -999.0, -9999.0]


def account_for_rows(n_rows: int, design: pl.DataFrame, observations: pl.DataFrame) -> list[Note]:
    """Report what the file's rows represent, unless each row is one plot with a value."""
    kinds = (
        design.group_by("level")
        .agg(pl.len(), empty=(~pl.col("line").is_in(observations["line"].unique().implode())).sum())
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
    if repeats := len(observations) - observations.select("trait", "plot_id", "unit").n_unique():
        text = f"{count(repeats, 'repeated measure')}: all are kept, and a plot's value is their mean."
        notes.append(info("repeated_measures", text))
    return notes


def describe_columns(
    roles: Mapping[str, str], traits: Iterable[str], attributes: Mapping[str, str]
) -> list[Note]:
    by_reason = defaultdict(list)
    for name, why in attributes.items():
        by_reason[why].append(name)
    return [
        info("columns", "Columns: " + ", ".join(f"{role} = {name}" for role, name in roles.items()) + "."),
        info("traits", f"Traits: {listing(traits, 40) or 'none'}."),
        *(
            info("attributes", f"Attributes ({why}): {listing(names, 40)}.")
            for why, names in by_reason.items()
        ),
    ]


def magic_code_warnings(observations: pl.DataFrame) -> list[Note]:
    """Flag codes such as -9 among values that are otherwise never negative."""
    value = pl.col("value")
    suspects = observations.filter(value < 0).filter(value.is_in(MAGIC_CODES).all().over("trait"))
    groups = suspects.group_by("trait", "value", maintain_order=True).agg(pl.len(), pl.min("line"))
    return [
        warning(
            "missing_code",
            f"{trait} is {code:g} in {count(n, 'cell')} (first on line {line}) and is otherwise never "
            f"negative. If that means missing, load the file again with --missing={code:g}.",
        )
        for trait, code, n, line in groups.rows()
    ]
