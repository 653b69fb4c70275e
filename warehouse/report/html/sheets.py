"""The main tables, as the sheets of the workbook that goes with the report."""

import polars as pl

from warehouse.report.html.contents import Contents
from warehouse.report.html.opening import VALUES
from warehouse.report.html.result_tables import title_of_view
from warehouse.report.html.results import of_analysis, rows_of
from warehouse.report.html.tables import Table, export_command, tidy
from warehouse.schema.results import MADE_BY
from warehouse.store.catalog import Connection
from warehouse.store.inputs import frame

FIRST_SHEET = "About this report"
MOST_ROWS = 50_000
VIEWS = ("parents", "crosses", "blup_summary", "anova_trials", "outliers", "candidate_genes", "clusters")


def sheets_of(connection: Connection, contents: Contents) -> dict[str, pl.DataFrame]:
    tables = [
        _best(contents),
        contents.loci.table,
        contents.trials.failed,
        contents.problems,
        *_wide(contents),
    ]
    for view in VIEWS:
        rows = tidy(rows_of(connection, view, of_analysis(contents.results, MADE_BY[view])))
        tables.append(Table(title_of_view(view), rows, source=export_command(view)))
    passports = tidy(frame(connection, "from passports order by accession"))
    tables += [Table("Passports", passports, source=export_command("passports")), contents.listing]
    tables = [table.head(MOST_ROWS) for table in tables if len(table.rows)]
    about = [(FIRST_SHEET, None, f"{contents.name}, {contents.made_at}")]
    listed = [(table.title, len(table.rows), _note(table)) for table in tables]
    first = pl.DataFrame([*about, *listed], {"sheet": str, "n_rows": int, "note": str}, orient="row")
    return {FIRST_SHEET: first} | {table.title: table.rows for table in tables}


def _note(table: Table) -> str:
    cut = f"Only {len(table.rows):,} of {table.total:,} rows. For all: {table.source}"
    stale = "Rows marked stale no longer follow from the data."
    return " ".join(filter(None, [table.about, stale * table.is_stale, cut * table.is_cut]))


def _best(contents: Contents) -> Table:
    rows = [
        {"result": row["result"], "better": own.result.better or "not declared", "end": end.lower()}
        | {"rank": rank, "accession": row["accession"]}
        | {name: row[name] for name in ("measure", "value", "reliability", "stale")}
        for own in contents.rankings
        for end, best in own.ends.items()
        for rank, row in enumerate(best, 1)
    ]
    return Table("Best accessions", pl.DataFrame(rows, infer_schema_length=None))


def _wide(contents: Contents) -> list[Table]:
    """Return a row per accession and a column per result, whose heading says if it is stale."""
    stale = pl.when("stale").then(pl.lit(" (stale)")).otherwise(pl.lit(""))
    tables = []
    for view, _, measure in VALUES.values():
        rows = contents.values.filter(measure=measure)
        for column, title, lead in (
            ("value", f"{measure}s", measure),
            ("reliability", f"{measure} reliabilities", "Reliability"),
        ):
            own = rows.drop_nulls(column).with_columns(heading=f"{lead} " + pl.col("result") + stale)
            if len(own):
                wide = own.pivot("heading", index="accession", values=column).sort("accession")
                tables.append(Table(title, wide, source=export_command(view)))
    return tables
