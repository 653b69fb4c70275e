"""Draws the plots of results as small images, as many as fit, and places the SNPs of Manhattan plots."""

import base64
import io
from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import polars as pl
from matplotlib.figure import Figure
from PIL import Image

from warehouse.analytics import declaration_of, import_part
from warehouse.analytics.shared.plots.genome import along_genome
from warehouse.analytics.shared.plots.style import styled
from warehouse.execution.progress import Listener
from warehouse.report import plots
from warehouse.report.html.results import Result
from warehouse.report.html.tables import Table
from warehouse.report.texts import tables_of
from warehouse.store.catalog import Connection

MOST_FIGURES = 160
MOST_BYTES = 3_800_000
FIRST_FIGURES, MOST_OF_RESULT = 4, 12
DPI, MOST_PIXELS, SHOWN_DPI = 160, 1800, 112
MOST_POINTS, MOST_POINTS_IN_ALL = 20_000, 60_000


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


def draw_all(connection: Connection, results: list[Result], listener: Listener) -> dict[int, Gallery]:
    """Every analysis's first result comes first, then the scans, then each analysis's next result in turn."""
    seen: Counter[str] = Counter()
    turns = {}
    for result in results:
        if plots.has_plots(result.analysis):
            turns[result.run_id] = seen[result.analysis]
            seen[result.analysis] += 1
    scans = {analysis for analysis in seen if declaration_of(analysis).guide.scan_table}
    queue = sorted(
        (result for result in results if result.run_id in turns),
        key=lambda r: (turns[r.run_id] > 0, turns[r.run_id] / (8 if r.analysis in scans else 1)),
    )
    n_points = int(np.clip(MOST_POINTS_IN_ALL / max(sum(seen[own] for own in scans), 1), 1000, MOST_POINTS))
    galleries, n_figures, n_bytes = {}, MOST_FIGURES, MOST_BYTES
    for done, result in enumerate(queue):
        most = int(np.clip(2 * n_figures // (len(queue) - done), 2, MOST_OF_RESULT))
        most = min(most if turns[result.run_id] else max(most, FIRST_FIGURES), n_figures)
        gallery = _draw(connection, result, most, n_points) if most and n_bytes > 0 else Gallery(is_cut=True)
        n_figures -= len(gallery.pictures)
        n_bytes -= sum(
            len(own.png) + len(own.points.packed if own.points else "") for own in gallery.pictures
        )
        galleries[result.run_id] = gallery
        listener.progress("Drawing", (done + 1) / len(queue))
    return galleries


def _draw(connection: Connection, result: Result, most: int, n_points: int) -> Gallery:
    module = import_part(result.analysis, "plots")
    scan_table = declaration_of(result.analysis).guide.scan_table
    tables, gallery = tables_of(connection, [result.run_id]), Gallery()
    with styled():
        for kind, figure in module.figures(result.run, tables):
            if len(gallery.pictures) == most:
                gallery.is_cut = True
                break
            png, points = _png(figure), None
            if kind == "manhattan" and scan_table:
                points = _points(figure, tables(scan_table), n_points)
            width, height = (round(inches * SHOWN_DPI) for inches in figure.get_size_inches())
            gallery.pictures.append(Picture(kind, png, width, height, points))
    return gallery


def _png(figure: Figure) -> str:
    drawn, small = io.BytesIO(), io.BytesIO()
    dpi = min(DPI, MOST_PIXELS / max(figure.get_size_inches()))
    figure.savefig(drawn, format="png", dpi=dpi, pil_kwargs={"compress_level": 0})
    Image.open(drawn).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE).save(small, "png")
    return base64.b64encode(small.getvalue()).decode()


def _points(figure: Figure, scan: pl.DataFrame, most: int) -> Table:
    """Return the best SNP of each spot, with its place in ten-thousandths of the image from the top left."""
    columns = ["variant", "chrom", "pos", "neg_log10_p"]
    snps = along_genome(Figure().add_subplot(), scan.select(columns).drop_nulls("neg_log10_p"))
    to_image = figure.axes[0].transData + figure.transFigure.inverted()
    places = to_image.transform(snps.select("x", "neg_log10_p").to_numpy())
    snps = snps.with_columns(x=1e4 * places[:, 0], y=1e4 * (1 - places[:, 1])).cast({"x": int, "y": int})
    snps = snps.sort("neg_log10_p", descending=True, maintain_order=True)
    best, rest, spot = snps.head(most // 4), snps.slice(most // 4), 10
    while len(best) + len(rest) > most:
        rest = rest.filter((pl.col("x") // spot * 10**4 + pl.col("y") // (2 * spot)).is_first_distinct())
        spot = spot * 3 // 2
    rows = pl.concat([best, rest]).select(*columns, "x", "y").sort("x", maintain_order=True)
    return Table("SNPs", rows, total=len(snps), digits=4)
