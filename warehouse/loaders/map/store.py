"""Stores a genetic map."""

from pathlib import Path

import polars as pl

from warehouse.errors import count
from warehouse.loaders import Request
from warehouse.loaders.map.parse import read_map
from warehouse.loaders.shared.annotation.checks import check_labels
from warehouse.notes import Note, info, warning
from warehouse.schema.annotation_options import AnnotationOptions
from warehouse.store.draft import Draft


def store_file(draft: Draft, load_id: int, path: Path, options: AnnotationOptions, _: Request) -> list[Note]:
    rows, notes = read_map(path, options)
    check_labels(draft, path, "genetic_maps", "map", set(rows["map"]))
    draft.append("genetic_maps", rows, load_id=load_id)
    groups = rows.group_by("map", "linkage_group").agg(pl.len(), cm=pl.max("cm") - pl.min("cm"))
    maps = groups.group_by("map").agg(pl.sum("len"), pl.sum("cm"), n_groups=pl.len()).sort("map")
    summary = []
    for name, n, cm, n_groups in maps.rows():
        size = f"{count(n, 'marker')} in {count(n_groups, 'linkage group')}, {cm:,.1f} cM"
        summary.append(info("genetic_map", f"Genetic map {name}: {size}."))
    n_placed = rows["pos"].count()
    if draft.manifest.tables.get("variants"):
        query = "select count(*) from genetic_maps semi join variants using (variant) where load_id = ?"
        n_known = draft.connection.execute(query, [load_id]).fetchall()[0][0]
        text = f"{n_known:,} of the markers are genotyped under the same name."
        summary.append((info if n_known or n_placed else warning)("markers_genotyped", text))
    if n_placed:
        summary.append(info("physical_positions", f"{n_placed:,} have a physical position."))
    return summary + notes
