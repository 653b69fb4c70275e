"""The main tables, as the sheets of the workbook that goes with the report."""

import polars as pl

from warehouse.analytics.results import MADE_BY
from warehouse.report.html.contents import Contents
from warehouse.report.html.rankings import VALUES
from warehouse.report.html.result_tables import GUIDES, marking_checks, title_of_view
from warehouse.report.html.results import of_analysis, rows_of
from warehouse.report.html.tables import Table, export_command, tidy
from warehouse.store.catalog import Connection
from warehouse.store.inputs import frame

ABOUT_SHEET = "About this report"
MAX_ROWS = 50_000
MAX_TRIAL_GROUPS = 20
FURTHER_GROUPS = f"Only the {MAX_TRIAL_GROUPS} largest trial groups. For all: {export_command('blups')}"


def sheets_of(connection: Connection, contents: Contents) -> dict[str, pl.DataFrame]:
    leading = [decisions.sheet for decisions in contents.decisions]
    tables = [
        *leading,
        _best(contents),
        contents.loci.table,
        contents.trials.failed,
        contents.problems,
        *_wide(contents),
    ]
    for view in (view for guide in GUIDES.values() for view in guide.sheets):
        rows = tidy(rows_of(connection, view, of_analysis(contents.results, MADE_BY[view])))
        tables.append(Table(title_of_view(view), rows, source=export_command(view)))
    passports = tidy(frame(connection, "from passports order by accession"))
    tables += [Table("Passports", passports, source=export_command("passports")), contents.listing]
    tables = [table.head(MAX_ROWS) for table in tables if len(table.rows)]
    about = [(ABOUT_SHEET, None, f"{contents.name}, {contents.made_at}")]
    listed = [(table.title, len(table.rows), _note(table)) for table in tables]
    index = pl.DataFrame([*about, *listed], {"sheet": str, "n_rows": int, "note": str}, orient="row")
    sheets = [(table.title, table.rows) for table in tables]
    return dict([*sheets[: len(leading)], (ABOUT_SHEET, index), *sheets[len(leading) :]])


def _note(table: Table) -> str:
    cut = table.is_cut and f"Only {len(table.rows):,} of {table.total:,} rows. For all: {table.source}"
    stale = table.is_stale and "Rows marked stale were computed before the data or settings changed."
    return " ".join(text for text in (table.about, stale, cut) if isinstance(text, str) and text)


def _best(contents: Contents) -> Table:
    columns = ["measure", "value", "reliability", "stale", "adjusted_mean"]
    if any(ranking.n_unconnected for ranking in contents.rankings):
        columns.append("trial_group")
    if contents.checks:
        columns.append("is_check")
    rows = [
        {"result": row["result"], "better": ranking.result.better or "not declared", "end": end.lower()}
        | {name: row[name] for name in ("rank", "accession", *columns)}
        for ranking in contents.rankings
        for end, best in ranking.ends.items()
        for row in best
    ]
    return Table("Best accessions", pl.DataFrame(rows, infer_schema_length=None))


def _wide(contents: Contents) -> list[Table]:
    """Return a row per accession and a column per result, whose heading says if it is stale.

    A result with several groups of trials has a column for each, so that sorting one never mixes them.
    """
    stale = pl.when("stale").then(pl.lit(" (stale)")).otherwise(pl.lit(""))
    group = pl.format(", trial group {}", "trial_group").fill_null("")
    is_shown = pl.col("trial_group").fill_null(1) <= MAX_TRIAL_GROUPS
    tables = []
    for view, _, measure in VALUES.values():
        values = contents.values.filter(measure=measure).sort("trial_group", maintain_order=True)
        about = "" if values.filter(~is_shown).is_empty() else FURTHER_GROUPS
        for column, title, lead in (
            ("value", f"{measure}s", measure),
            ("adjusted_mean", f"{measure} adjusted means", "Adjusted mean"),
            ("reliability", f"{measure} reliabilities", "Reliability"),
        ):
            rows = values.filter(is_shown).drop_nulls(column)
            if len(rows):
                rows = rows.with_columns(heading=f"{lead} " + pl.col("result") + group + stale)
                wide = rows.pivot("heading", index="accession", values=column).sort("accession")
                wide = marking_checks(wide, contents.checks)
                tables.append(Table(title, wide, about, source=export_command(view)))
    return tables
