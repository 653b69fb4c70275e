"""Reads a genetic map: markers with their linkage group and centimorgans."""

import dataclasses
from pathlib import Path

import polars as pl

from warehouse.errors import InputError, count, line_error, listing
from warehouse.genetics.chromosomes import match_chromosomes
from warehouse.loaders.map.detect import MAP_FIELDS, MAX_CM, MAX_MB, is_headless_map, is_map, is_plink_map
from warehouse.loaders.shared.annotation.table import Table, open_table
from warehouse.loaders.shared.paths import dataset_name
from warehouse.loaders.shared.table.sheet import Sheet
from warehouse.loaders.shared.text import held_lines, top_rows
from warehouse.notes import Note, info, warning
from warehouse.schema.annotation_options import AnnotationOptions

HEADLESS_COLUMNS = {
    "PLINK": (["chrom", "variant", "cm", "pos"], "four: chromosome, marker, cM and base pairs"),
    "Flapjack": (["variant", "chrom", "cm"], "three: marker, chromosome and cM"),
}
NEEDED = "A genetic map needs columns for the marker, its linkage group or chromosome, and its cM."


def read_map(path: Path, options: AnnotationOptions) -> tuple[pl.DataFrame, list[Note]]:
    """Return the rows of `genetic_maps`, and notes."""
    if is_headless_map(path, top := top_rows(path, options.sheet)):
        table = _headless(path, options, "PLINK" if is_plink_map(path, top) else "Flapjack")
    else:
        table = open_table(path, options, MAP_FIELDS, lambda roles: is_map(roles, is_declared=True), NEEDED)
    notes = [*table.sheet.notes, *table.unread_note()]
    if "cm" not in table.roles:
        table.roles["cm"] = table.roles.pop("pos")
        notes.append(info("position_as_cm", f"The column {table.roles['cm']} is read as centimorgans."))
    table = _without_unit(table)
    cm = table.number("cm")
    fix = "A genetic map needs positions in cM; name their column with --column cm=NAME."
    table.sheet.refuse(
        cm.abs() > MAX_CM, f"{table.roles['cm']} is {{}}, which is too many centimorgans", fix, cm
    )
    pos = table.position("pos") if "pos" in table.roles else _from_megabases(table)
    group = table.text("linkage_group" if "linkage_group" in table.roles else "chrom")
    rows = pl.DataFrame({"line": table.sheet.lines, "linkage_group": group, "cm": cm, "pos": pos})
    rows = rows.with_columns(
        map=table.filled("map") if "map" in table.roles else pl.lit(options.label or dataset_name(path)),
        variant=table.filled("variant") if "variant" in table.roles else None,
        chrom=table.text("chrom").fill_null(group),
        pos=pl.when(pl.col("pos") > 0).then("pos"),
    )
    unnamed = pl.col("variant").cast(pl.String).replace(".", None)
    rows = rows.with_columns(variant=unnamed.fill_null(pl.format("{}:{}", "chrom", "pos")))
    placed = rows.drop_nulls(["linkage_group", "cm", "variant"])
    if placed.is_empty() or (placed["cm"] == 0).all():
        raise InputError(f"{path}: no marker has a genetic position.", fix=NEEDED)
    if len(placed) < len(rows):
        text = f"Left out {count(len(rows) - len(placed), 'marker')} without a genetic position."
        notes.append(info("markers_without_cm", text))
    placed = _drop_foreign_positions(_drop_repeated(table, placed, notes), notes)
    return placed.drop("line", "chrom"), notes


def _without_unit(table: Table) -> Table:
    """Remove the unit from positions such as `12.5 cM`, which the databases of Tripal write."""
    name = table.roles["cm"]
    bare = table.sheet.column(name).str.replace(r"(?i)(\d)\s*cM$", "${1}").alias(name)
    sheet = dataclasses.replace(table.sheet, cells=table.sheet.cells.with_columns(bare))
    return dataclasses.replace(table, sheet=sheet)


def _from_megabases(table: Table) -> pl.Series:
    mb, fix = table.number("mb"), "If they are bases, name their column with --column pos=NAME."
    table.sheet.refuse(mb.abs() > MAX_MB, "the position {} is too many megabases", fix, mb)
    return (1e6 * mb).round().cast(pl.Int64)


def _headless(path: Path, options: AnnotationOptions, program: str) -> Table:
    names, meanings = HEADLESS_COLUMNS[program]
    rows = {}
    for number, line in enumerate(held_lines(path), 1):
        cells = line.strip().split("\t" if program == "Flapjack" and "\t" in line else None)
        # In Flapjack's map, a row of two cells gives the length of a chromosome.
        if not any(cells) or (program == "Flapjack" and (len(cells) == 2 or cells[0].startswith("#"))):
            continue
        if len(cells) != len(names):
            fix = f"{program}'s map has {meanings}."
            raise line_error(path, number, f"the row has {count(len(cells), 'cell')}", fix)
        rows[number] = cells
    frame = pl.DataFrame(list(rows.values()), dict.fromkeys(names, pl.String), orient="row")
    frame = frame.with_columns(pl.col("chrom").replace("0", None))
    sheet = Sheet(path, 0, "\t", frame, pl.Series("line", list(rows)))
    return Table(sheet, {name: name for name in names}, options)


def _drop_repeated(table: Table, rows: pl.DataFrame, notes: list[Note]) -> pl.DataFrame:
    """Remove duplicate rows, and all rows of a marker that has several positions."""
    rows = rows.unique(["map", "variant", "linkage_group", "cm", "pos"], keep="first", maintain_order=True)
    is_twice = rows.select("map", "variant").is_duplicated()
    twice = rows.filter(is_twice)
    if is_twice.all():
        problem = f"{twice['variant'][0]!r}, like every marker, has several positions"
        raise table.sheet.error(twice["line"][0], problem, "Name the map of each row in a column named map.")
    if len(names := twice["variant"].unique(maintain_order=True)):
        text = f"Left out {count(len(names), 'marker')} with several positions: {listing(names)}."
        notes.append(warning("several_positions", text))
    return rows.filter(~is_twice)


def _drop_foreign_positions(rows: pl.DataFrame, notes: list[Note]) -> pl.DataFrame:
    """Drop the physical positions that are not on the chromosome that the linkage group is named after."""
    groups = {name: name.casefold().removeprefix("lg") for name in rows["linkage_group"].unique()}
    matched = match_chromosomes(groups.values(), rows["chrom"].unique())
    chrom_of = {name: matched.get(bare) for name, bare in groups.items()}
    group, chrom = pl.col("linkage_group"), pl.col("chrom")
    agrees = (group == chrom) | group.replace_strict(chrom_of, return_dtype=pl.String).eq_missing(chrom)
    if n_other := len(rows.filter(~agrees & pl.col("pos").is_not_null())):
        text = f"Left out the physical position of {count(n_other, 'marker')} whose chromosome does not "
        notes.append(info("positions_left_out", text + "match the name of their linkage group."))
    return rows.with_columns(pos=pl.when(agrees).then("pos"))
