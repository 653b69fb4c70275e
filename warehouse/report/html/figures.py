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

MAX_FIGURES = 160
MAX_BYTES = 3_800_000
SCANS_PER_ROUND = 8
FIRST_RESULT_FIGURES, MAX_FIGURES_PER_RESULT = 4, 12
SHOWN_DPI = 112
MAX_POINTS, MAX_TOTAL_POINTS = 20_000, 60_000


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
    root: Path, connection: Connection, results: list[Result], listener: Listener
) -> dict[int, Gallery]:
    """Draw the first result of each analysis, then alternate among analyses, favouring scans."""
    drawable = [result for result in results if plots.has_plots(result.analysis)]
    seen: Counter[str] = Counter()
    priority = {}  # 0 for the first result of an analysis
    for result in drawable:
        is_scan = declaration_of(result.analysis).guide.scan_table
        priority[result.run_id] = seen[result.analysis] / (SCANS_PER_ROUND if is_scan else 1)
        seen[result.analysis] += 1
    n_scans = sum(n for analysis, n in seen.items() if declaration_of(analysis).guide.scan_table)
    n_points = int(np.clip(MAX_TOTAL_POINTS / max(n_scans, 1), 1000, MAX_POINTS))
    stored = StoredTables(connection)
    records = {row["run_id"]: row for row in frame(connection, "from stored.runs").to_dicts()}
    galleries, figures_left, bytes_left = {}, MAX_FIGURES, MAX_BYTES
    for done, result in enumerate(sorted(drawable, key=lambda result: priority[result.run_id])):
        limit = int(np.clip(2 * figures_left // (len(drawable) - done), 2, MAX_FIGURES_PER_RESULT))
        limit = min(limit if priority[result.run_id] else max(limit, FIRST_RESULT_FIGURES), figures_left)
        gallery = Gallery(is_cut=True)
        if limit and bytes_left > 0:
            gallery = _draw(root, stored, records[result.run_id], limit, n_points)
        figures_left -= len(gallery.pictures)
        bytes_left -= sum(len(p.png) + len(p.points.packed if p.points else "") for p in gallery.pictures)
        galleries[result.run_id] = gallery
        listener.progress("Drawing", (done + 1) / len(drawable))
    return galleries


def _draw(root: Path, stored: StoredTables, record: Record, max_figures: int, n_points: int) -> Gallery:
    scan_table = declaration_of(record["analysis"]).guide.scan_table
    tables, gallery = stored.of([record["run_id"]]), Gallery()
    if (previews := kept_previews(root, record, tables)) is None:
        figures = plots.figures_of(record, tables)
        previews = list(starmap(preview_of, islice(figures, max_figures)))
        gallery.is_cut = next(figures, None) is not None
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
