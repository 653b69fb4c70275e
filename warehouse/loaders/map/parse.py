"""Reads a genetic map: markers with their linkage group and centimorgans."""

from pathlib import Path

import polars as pl

from warehouse.errors import InputError, count, listing
from warehouse.genetics.chromosomes import match_chromosomes
from warehouse.loaders.map.detect import MAP_FIELDS, is_plink_map
from warehouse.loaders.shared.annotation.headers import Fields
from warehouse.loaders.shared.annotation.table import Table, open_table
from warehouse.loaders.shared.headers import key
from warehouse.loaders.shared.paths import dataset_name
from warehouse.loaders.shared.table.sheet import Sheet
from warehouse.loaders.shared.text import held_lines, top_rows
from warehouse.schema.annotation_options import AnnotationOptions

MAX_CM = 5_000  # of one linkage group; larger positions are bases
MAX_MB = 20_000  # of one chromosome; faba bean's longest has over 3,000
PLINK_COLUMNS = ["chrom", "variant", "cm", "pos"]
NEEDS = "A genetic map needs columns for the marker, its linkage group or chromosome, and its position in cM."


def read_map(path: Path, options: AnnotationOptions) -> tuple[pl.DataFrame, list[str]]:
    """Return the rows of `genetic_maps`, and notes."""
    is_plink = is_plink_map(path, top_rows(path, options.sheet))
    table = _plink(path, options) if is_plink else open_table(path, options, MAP_FIELDS, _is_enough, NEEDS)
    notes = [*table.sheet.notes, *table.unread_note()]
    if "cm" not in table.roles:
        table.roles["cm"] = table.roles.pop("pos")
        notes.append(f"Took {table.roles['cm']} for centimorgans.")
    cm = table.number("cm")
    fix = "A genetic map needs positions in cM; name their column with --column cm=NAME."
    table.refuse(cm.abs() > MAX_CM, f"{table.roles['cm']} is {{}}, which is too many centimorgans", fix, cm)
    pos = table.position("pos") if "pos" in table.roles else _from_megabases(table)
    group = table.text("linkage_group" if "linkage_group" in table.roles else "chrom")
    rows = pl.DataFrame(
        {"line": table.sheet.lines, "linkage_group": group, "cm": cm, "pos": pos}
    ).with_columns(
        map=table.filled("map") if "map" in table.roles else pl.lit(options.label or dataset_name(path)),
        variant=table.filled("variant") if "variant" in table.roles else None,
        chrom=table.text("chrom").fill_null(group),
        pos=pl.when(pl.col("pos") > 0).then("pos"),
    )
    unnamed = pl.col("variant").cast(pl.String).replace(".", None)
    rows = rows.with_columns(variant=unnamed.fill_null(pl.format("{}:{}", "chrom", "pos")))
    placed = rows.drop_nulls(["linkage_group", "cm", "variant"])
    if placed.is_empty() or (placed["cm"] == 0).all():
        raise InputError(f"{path}: no marker has a genetic position.", fix=NEEDS)
    if len(placed) < len(rows):
        notes.append(f"Left out {count(len(rows) - len(placed), 'marker')} without a genetic position.")
    placed = _on_own_chromosome(_once_each(table, placed, notes), notes)
    return placed.drop("line", "chrom"), notes


def _from_megabases(table: Table) -> pl.Series:
    mb, fix = table.number("mb"), "If they are bases, name their column with --column pos=NAME."
    table.refuse(mb.abs() > MAX_MB, "the position {} is too many megabases", fix, mb)
    return (1e6 * mb).round().cast(pl.Int64)


def _is_enough(roles: Fields) -> bool:
    has_cm = "cm" in roles or key(roles.get("pos", "")) in ("pos", "position")
    has_names = "variant" in roles or {"cm", "pos"} <= roles.keys()
    return has_cm and has_names and ("linkage_group" in roles or "chrom" in roles)


def _plink(path: Path, options: AnnotationOptions) -> Table:
    rows = {number: cells for number, line in enumerate(held_lines(path), 1) if (cells := line.split())}
    for number, cells in rows.items():
        if len(cells) != len(PLINK_COLUMNS):
            fix = "PLINK's map has four: chromosome, marker, cM and base pairs."
            raise InputError(f"{path}, line {number}: the row has {count(len(cells), 'cell')}.", fix=fix)
    frame = pl.DataFrame(list(rows.values()), PLINK_COLUMNS, orient="row")
    frame = frame.with_columns(pl.col("chrom").replace("0", None))
    sheet = Sheet(path, 0, "\t", frame, pl.Series("line", list(rows)))
    return Table(sheet, {name: name for name in PLINK_COLUMNS}, options)


def _once_each(table: Table, rows: pl.DataFrame, notes: list[str]) -> pl.DataFrame:
    """A marker with two places is evidence for neither."""
    rows = rows.unique(["map", "variant", "linkage_group", "cm", "pos"], keep="first", maintain_order=True)
    is_twice = rows.select("map", "variant").is_duplicated()
    twice = rows.filter(is_twice)
    if is_twice.all():
        problem = f"{twice['variant'][0]!r}, like every marker, has several positions"
        raise table.sheet.error(twice["line"][0], problem, "Tell the maps apart in a column named map.")
    if len(names := twice["variant"].unique(maintain_order=True)):
        notes.append(
            f"Warning: left out {count(len(names), 'marker')} with several positions: {listing(names)}."
        )
    return rows.filter(~is_twice)


def _on_own_chromosome(rows: pl.DataFrame, notes: list[str]) -> pl.DataFrame:
    """A stored position is read as one on the chromosome that the linkage group is named after."""
    groups = {name: name.casefold().removeprefix("lg") for name in rows["linkage_group"].unique()}
    matched = match_chromosomes(groups.values(), rows["chrom"].unique())
    own = {name: matched.get(bare) for name, bare in groups.items()}
    group, chrom = pl.col("linkage_group"), pl.col("chrom")
    is_own = (group == chrom) | group.replace_strict(own, return_dtype=pl.String).eq_missing(chrom)
    if n_other := len(rows.filter(~is_own & pl.col("pos").is_not_null())):
        notes.append(
            f"Left out the physical position of {count(n_other, 'marker')} whose chromosome is not that of "
            "their linkage group's name."
        )
    return rows.with_columns(pos=pl.when(is_own).then("pos"))
