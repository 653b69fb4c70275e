"""Renders the page, and keeps it within the size limit."""

import base64
import functools
import hashlib
import re
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import jinja2
import polars as pl
from markupsafe import Markup, escape

from warehouse import __version__
from warehouse.analytics import CATALOGUE, FIELDS, find_analysis
from warehouse.errors import count, listing
from warehouse.execution.progress import Listener
from warehouse.report.html import opening, scripts
from warehouse.report.html.accessions import accession_parts
from warehouse.report.html.comparison import comparison_parts
from warehouse.report.html.contents import Contents
from warehouse.report.html.figures import draw_all
from warehouse.report.html.regions import region_parts
from warehouse.report.html.result_tables import GUIDES, MAX_ROWS, UNSHOWN, read_tables, side_by_side
from warehouse.report.html.results import Result, of_analysis, results_table
from warehouse.report.html.tables import Table, within_total
from warehouse.report.html.trials import trial_parts
from warehouse.report.methods import Lineage
from warehouse.schema.declaration import Guide
from warehouse.store.catalog import Connection

ASSETS = Path(__file__).parent / "assets"
MAX_BYTES = 9_800_000
MAX_DATA_BYTES = 8_400_000  # for the parts from which the page builds its views, and the results' text
MIN_ROWS = 10
BYTES_PER_RESULT = 6_000  # its headings, notes and methods, and the first rows of its tables
SHARE_OF_PLOTS = 0.75  # of the room that those and the pages' data leave; tables get the rest


@dataclass(frozen=True)
class Chapter:
    """An analysis that has results."""

    analysis: str
    guide: Guide
    results: list[Result]
    leading: tuple[str, ...]  # the views that are shown unfolded
    unshown: list[str]
    overviews: list[Table]


@dataclass(frozen=True)
class Page:
    html: bytes
    left_out: list[str]


def render(root: Path, connection: Connection, contents: Contents, workbook: str, listener: Listener) -> Page:
    """If the page is too large, shorten the longest tables to a common number of rows."""
    results = contents.results
    lead_runs = contents.loci.significant["run_id"]
    ranked, tables = by_importance(contents), read_tables(connection, results, contents.checks)
    parts = {
        "results": results_table(results),
        **accession_parts(connection, contents, tables),
        **comparison_parts(connection, contents),
        **trial_parts(connection, results, contents.trials),
        **region_parts(connection, results, contents.loci),
        **contents.loci.parts,
    }
    parts = within_total(parts, MAX_DATA_BYTES - BYTES_PER_RESULT * len(results), spared="values")
    room = MAX_BYTES - sum(len(part.packed) for part in parts.values()) - BYTES_PER_RESULT * len(results)
    galleries = draw_all(root, connection, ranked, int(room * SHARE_OF_PLOTS), listener)
    script, lineage = scripts.bundle(), Lineage(connection)
    style = (ASSETS / "report.css").read_text("utf-8")
    n_undrawn = sum(gallery.is_cut for gallery in galleries.values())
    omissions = [f"Some or all plots of {count(n_undrawn, 'result')}."] if n_undrawn else []
    omissions += [
        f"On the pages of accessions, trials and loci, part of: {p.title}."
        for p in parts.values()
        if p.left_out
    ]
    if (leads := parts["leads"]).is_cut:
        omissions.append(
            f"Of {leads.total:,} lead SNPs, only the {len(leads.rows):,} strongest have details."
        )
    context = {
        **vars(contents),
        "listing_table": contents.listing,
        "loci_table": replace(
            contents.loci.table, rows=contents.loci.table.rows.with_columns(run_id=lead_runs)
        ),
        "problem_kinds": opening.problem_kinds(contents.problems),
        "chapters": _chapters(ranked, tables),
        "tables": tables,
        "galleries": galleries,
        "methods": {result.run_id: lineage.methods(result.run_id) for result in results},
        "by_run": {result.run_id: result for result in results},
        "parts": parts,
        "workbook": workbook,
        "script": Markup(script),
        "style": Markup(style),
        "policy": f"default-src 'none'; img-src data:; script-src {_digest(script)}; "
        f"style-src {_digest(style)}; base-uri 'none'; form-action 'none'",
    }
    max_rows = MAX_ROWS
    while True:
        page, n_bytes, longest = _fill(context, max_rows, omissions)
        excess = len(page.html) - MAX_BYTES
        if excess <= 0 or max_rows == MIN_ROWS:
            return page
        max_rows = max(MIN_ROWS, int(longest * min(0.8, max(0.1, 1 - 1.5 * excess / n_bytes))))


def by_importance(contents: Contents) -> list[Result]:
    """Order results by their trait: its weight in a decision, its strongest locus, and having a direction."""
    weights = {trait: weight for made in contents.decisions for trait, weight in made.weights.items()}
    strengths = dict(contents.loci.significant.group_by("trait").agg(pl.max("neg_log10_p")).rows())
    return sorted(
        contents.results,
        key=lambda r: (
            r.run.name != "default",
            -abs(weights.get(r.run.trait, 0)),
            -strengths.get(r.run.trait, 0),
            not r.better,
        ),
    )


def _fill(context: dict[str, Any], max_rows: int, omissions: list[str]) -> tuple[Page, int, int]:
    """Render with tables cut to `max_rows`. Also return their total bytes, and the rows of the longest."""
    shown: list[Table] = []

    def fitted(table: Table) -> Table:
        shown.append(table.head(max_rows))
        return shown[-1]

    def left_out() -> list[str]:
        cut = Counter(table.title for table in shown if table.is_cut)
        note = f"Some rows of {count(cut.total(), 'table')}: {listing(cut, 8)}."
        return [note, *omissions] if cut else omissions

    html = _environment().get_template("page.html").render(context, fitted=fitted, left_out=left_out).encode()
    longest = max((len(table.rows) for table in shown), default=0)
    return Page(html, left_out()), sum(len(table.packed) for table in shown), longest


def _chapters(results: list[Result], tables: dict[int, dict[str, Table]]) -> dict[str, list[Chapter]]:
    chapters: dict[str, list[Chapter]] = {field: [] for field in FIELDS}
    for analysis, guide in GUIDES.items():
        if made := of_analysis(results, analysis):
            leading = guide.open_tables or tuple(tables[made[0].run_id])[:1]
            unshown = [view for view in find_analysis(analysis).writes if view in UNSHOWN]
            chapter = Chapter(analysis, guide, made, leading, unshown, side_by_side(made, tables))
            chapters[CATALOGUE[analysis]].append(chapter)
    return chapters


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(ASSETS),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"count": count, "listing": listing, "number": _number, "prose": _prose}
    environment.globals |= {"sections": FIELDS, "version": __version__, "rules": opening}
    return environment


def _number(value: float | None, sign: str = "", digits: int = 3) -> str:
    if value is None:
        return "–"
    is_long = isinstance(value, int) or abs(value) >= 10**digits - 0.5
    return (f"{value:{sign},.0f}" if is_long else f"{value:{sign}#.{digits}g}".rstrip(".")).replace("-", "−")


def _prose(text: str) -> Markup:
    """Escape text, and format what is in backticks as code."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))
