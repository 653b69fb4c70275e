"""Shows as many plots as fit the page, and records where the SNPs of Manhattan plots lie in the image."""

import base64
from collections import Counter
from dataclasses import dataclass, field
from itertools import islice, starmap
from pathlib import Path

import numpy as np
import polars as pl

from warehouse.analytics import declaration_of
from warehouse.analytics.shared.plots.genome_layout import lay_out
from warehouse.execution.progress import Listener
from warehouse.genetics.arrays import Floats
from warehouse.report import plots
from warehouse.report.html.results import Result
from warehouse.report.html.tables import Table
from warehouse.report.previews import Record, kept_previews, preview_of
from warehouse.report.texts import StoredTables
from warehouse.store.catalog import Connection
from warehouse.store.inputs import frame

MAX_FIGURES, MAX_FIGURES_PER_RESULT = 300, 12
FIRST_RESULT_FIGURES = 4
TYPICAL_BYTES = 45_000  # of a plot
# The beginnings of the kinds of plot that the page draws from data, in assets/scripts/sections.js.
DRAWN_IN_PAGE = {"blup": ("ranking",), "blue": ("means",), "spatial": ("field-",), "locus": ("region-",)}
SHOWN_DPI = 112
MAX_POINTS, MAX_TOTAL_POINTS = 20_000, 60_000
POINT_BYTES = 60  # of the room for plots, for each SNP that a Manhattan plot names; it takes a fifth of that


@dataclass(frozen=True)
class Picture:
    kind: str
    png: str  # in base64
    width: int
    height: int
    points: Table | None


@dataclass
class Gallery:
    pictures: list[Picture] = field(default_factory=list)
    is_cut: bool = False


def draw_all(
    root: Path, connection: Connection, results: list[Result], max_bytes: int, listener: Listener
) -> dict[int, Gallery]:
    """`results` has the most important first. The analyses take turns, each with its next result.

    Where room is short, a result leaves one plot for each that follows, and takes at least one itself.
    """
    drawable = [result for result in results if plots.has_plots(result.analysis)]
    seen: Counter[str] = Counter()
    turns = {}
    for result in drawable:
        turns[result.run_id] = seen[result.analysis]
        seen[result.analysis] += 1
    n_scans = sum(n for analysis, n in seen.items() if declaration_of(analysis).guide.scan_table)
    n_points = int(
        np.clip(min(MAX_TOTAL_POINTS, max_bytes / POINT_BYTES) / max(n_scans, 1), 1000, MAX_POINTS)
    )
    stored = StoredTables(connection)
    records = {row["run_id"]: row for row in frame(connection, "from stored.runs").to_dicts()}
    galleries, figures_left, bytes_left = {}, MAX_FIGURES, max_bytes
    for done, result in enumerate(sorted(drawable, key=lambda result: turns[result.run_id])):
        room = min(figures_left, bytes_left // TYPICAL_BYTES)
        spare = room - (len(drawable) - done - 1)
        limit = min(max(spare, 1 if turns[result.run_id] else FIRST_RESULT_FIGURES), MAX_FIGURES_PER_RESULT)
        gallery = Gallery(is_cut=True)
        if room > 0:
            gallery = _draw(root, stored, records[result.run_id], min(limit, room), n_points)
        figures_left -= len(gallery.pictures)
        bytes_left -= sum(len(p.png) + len(p.points.packed if p.points else "") for p in gallery.pictures)
        galleries[result.run_id] = gallery
        listener.progress("Drawing", (done + 1) / len(drawable))
    return galleries


def _draw(root: Path, stored: StoredTables, record: Record, max_figures: int, n_points: int) -> Gallery:
    scan_table = declaration_of(record["analysis"]).guide.scan_table
    tables, gallery = stored.of([record["run_id"]]), Gallery()
    in_page = DRAWN_IN_PAGE.get(record["analysis"], ())
    if (previews := kept_previews(root, record, tables)) is None:
        figures = (found for found in plots.figures_of(record, tables) if not found[0].startswith(in_page))
        previews = list(starmap(preview_of, islice(figures, max_figures)))
        gallery.is_cut = next(figures, None) is not None
    previews = [preview for preview in previews if not preview.kind.startswith(in_page)]
    gallery.is_cut |= len(previews) > max_figures
    for preview in previews[:max_figures]:
        png, points = base64.b64encode(preview.png).decode(), None
        if preview.kind == "manhattan" and scan_table:
            points = _points(np.array(preview.to_image), tables(scan_table), n_points)
        width, height = (round(inches * SHOWN_DPI) for inches in preview.inches)
        gallery.pictures.append(Picture(preview.kind, png, width, height, points))
    return gallery


def _points(to_image: Floats, scan: pl.DataFrame, max_points: int) -> Table:
    """Keep the best SNP of each grid cell. x and y are ten-thousandths of the image, from the top left."""
    columns = ["variant", "chrom", "pos", "neg_log10_p"]
    snps, _ = lay_out(scan.select(columns).drop_nulls("neg_log10_p"))
    places = snps.select("x", "neg_log10_p").to_numpy() * to_image.diagonal()[:2] + to_image[:2, 2]
    snps = snps.with_columns(x=1e4 * places[:, 0], y=1e4 * (1 - places[:, 1])).cast({"x": int, "y": int})
    snps = snps.sort("neg_log10_p", descending=True, maintain_order=True)
    best, rest, cell = snps.head(max_points // 4), snps.slice(max_points // 4), 10
    while len(best) + len(rest) > max_points:
        rest = rest.filter((pl.col("x") // cell * 10**4 + pl.col("y") // (2 * cell)).is_first_distinct())
        cell = cell * 3 // 2
    rows = pl.concat([best, rest]).select(*columns, "x", "y").sort("x", maintain_order=True)
    return Table("SNPs", rows, total=len(snps), digits=4)
