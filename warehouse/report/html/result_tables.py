"""Reads the tables of results, with the rows that matter most first."""

from collections import defaultdict
from dataclasses import replace

import polars as pl

from warehouse.analytics import CATALOGUE, FIELDS, analyses_of, declaration_of
from warehouse.analytics.results import MADE_BY, RESULTS
from warehouse.report.html.results import Result, of_analysis, rows_of
from warehouse.report.html.tables import Table, export_command, tidy
from warehouse.schema.columns import columns_of, comment_of
from warehouse.schema.declaration import Order
from warehouse.store.catalog import Connection
from warehouse.store.inputs import frame

MAX_ROWS = 20_000
MAX_SNP_ROWS = 1_000
MAX_TOTAL_ROWS = 400_000
N_RELATIVES = 5
FIELDS_OF_RANKINGS = ("trials", "environments", "selection")
STRONGEST = Order("neg_log10_p", True, "the most significant")
ACRONYMS = "AMMI AMOVA ANOVA BLUE BLUEs BLUP BLUPs FarmCPU GGE GWAS KASP LD PCA SNP SNPs"
CAPITALS = {word.lower(): word for word in ACRONYMS.split()}

# The analyses in the order of the report, and what their guides say about each table.
GUIDES = {
    name: declaration_of(name).guide
    for field in FIELDS
    for name in sorted(analyses_of(field), key=lambda name: not declaration_of(name).guide.comes_first)
}
ORDERS = {view: order for guide in GUIDES.values() for view, order in guide.orders.items()}
TITLES = {view: title for guide in GUIDES.values() for view, title in guide.titles.items()}
PAIRS = {view: pair for guide in GUIDES.values() for view, pair in guide.pairs.items()}
UNSHOWN = {view for guide in GUIDES.values() for view in guide.hidden_tables}


def read_tables(
    connection: Connection, results: list[Result], checks: set[str]
) -> dict[int, dict[str, Table]]:
    """Return each run's tables that have rows, by view."""
    sizes = {
        view: dict(connection.execute(f"select run_id, count(*) from stored.{view} group by all").fetchall())
        for view, analysis in MADE_BY.items()
        if view not in UNSHOWN and view not in PAIRS and of_analysis(results, analysis)
    }
    wanted = [min(n.get(r.run_id, 0), _max_rows(view)) for view, n in sizes.items() for r in results]
    max_rows = MAX_ROWS
    while max_rows > 100 and sum(min(size, max_rows) for size in wanted) > MAX_TOTAL_ROWS:
        max_rows = max_rows * 3 // 4
    tables: dict[int, dict[str, Table]] = defaultdict(dict)
    for view, size in sizes.items():
        with_rows = [result for result in of_analysis(results, MADE_BY[view]) if result.run_id in size]
        limit = min(max_rows, _max_rows(view))
        whole = rows_of(connection, view, [result for result in with_rows if size[result.run_id] <= limit])
        for result in with_rows:
            rows = whole.filter(run_id=result.run_id).drop("result", "stale")
            if size[result.run_id] > limit:
                query = f"from stored.{view} where run_id = {result.run_id} {_order_by(view)} limit {limit}"
                rows = frame(connection, query)
            if CATALOGUE[result.analysis] in FIELDS_OF_RANKINGS:
                rows = marking_checks(rows, checks)
            tables[result.run_id][view] = _table(view, result, rows, size[result.run_id])
    _add_predictive_abilities(connection, of_analysis(results, "predict"), tables)
    for view in PAIRS:
        for result in of_analysis(results, MADE_BY[view]):
            tables[result.run_id][view] = _closest(connection, view, result)
    return tables


def _add_predictive_abilities(
    connection: Connection, results: list[Result], tables: dict[int, dict[str, Table]]
) -> None:
    """Start the summary of each prediction with how well it predicts, by each scheme of validation."""
    scores = rows_of(connection, "prediction_accuracy", results).filter(
        pl.col("fold").is_null(), tested="all"
    )
    for run_id, scheme, ability in scores.select("run_id", "scheme", "predictive_ability").reverse().rows():
        table = tables[run_id]["prediction_summary"]
        name = "predictive_ability" if scheme == "accessions" else f"predictive_ability_across_{scheme}"
        meaning = f"Correlation of predicted and observed values, for {scheme} left out of training."
        tables[run_id]["prediction_summary"] = replace(
            table,
            rows=table.rows.select(pl.lit(ability, pl.Float64).alias(name), pl.all()),
            meanings={**table.meanings, name: meaning},
        )


def marking_checks(rows: pl.DataFrame, checks: set[str]) -> pl.DataFrame:
    """Add `is_check` to a table of accessions that lacks it, if it has any check."""
    if "accession" not in rows.columns or "is_check" in rows.columns or checks.isdisjoint(rows["accession"]):
        return rows
    return rows.with_columns(is_check=pl.col("accession").is_in(checks))


def meanings_of(view: str) -> dict[str, str]:
    return {column.name: column.comment for column in columns_of(RESULTS[view])}


def title_of_view(view: str) -> str:
    words = " ".join(CAPITALS.get(word, word) for word in view.split("_"))
    return TITLES.get(view, words[0].upper() + words[1:])


def _max_rows(view: str) -> int:
    names = meanings_of(view).keys()
    return MAX_SNP_ROWS if {"variant", "variant_1"} & names and "accession" not in names else MAX_ROWS


def _order(view: str) -> Order | None:
    return ORDERS.get(view, STRONGEST if STRONGEST.column in meanings_of(view) else None)


def _order_by(view: str) -> str:
    if not (order := _order(view)):
        return ""
    key = f"abs({order.column})" if order.by_size else order.column
    return f"order by {key} {'desc nulls last' if order.descending else 'nulls first'}"


def _table(view: str, result: Result, rows: pl.DataFrame, total: int) -> Table:
    display_order = {}
    if order := _order(view):
        key = pl.col(order.column).abs() if order.by_size else pl.col(order.column)
        rows = rows.sort(key, descending=order.descending, nulls_last=order.descending, maintain_order=True)
        if order.by_size:
            is_upward = result.better == "lower" and order.column in ("blup", "gebv")
            display_order = {order.column: not is_upward}
    if view == "blups" and rows["trial_group"].n_unique() > 1:
        display_order = {"trial_group": False, "rank": False}
    return Table(
        title_of_view(view),
        tidy(rows).with_columns(stale=result.is_stale),
        comment_of(RESULTS[view]),
        meanings_of(view),
        total,
        order.kept if order else "the first",
        export_command(view),
        sort=display_order,
    )


def _closest(connection: Connection, view: str, result: Result) -> Table:
    value, pick = PAIRS[view]
    rows = frame(
        connection,
        f"select accession, unnest(closest, recursive := true), metric from ("
        f"select accession_1 as accession, any_value(metric) as metric, "
        f"{pick}({{'relative': accession_2, '{value}': {value}}}, {value}, {N_RELATIVES}) as closest "
        f"from stored.{view} where run_id = {result.run_id} and accession_1 != accession_2 "
        f"and {value} is not null group by accession_1)",
    )
    rows = rows.sort(value, "accession", "relative", descending=[pick == "max_by", False, False])
    return Table(
        "Closest accessions",
        rows.with_columns(stale=result.is_stale),
        f"The {N_RELATIVES} closest to each accession. All pairs are in the view `{view}`.",
        meanings_of(view),
        kept="the closest",
        source=export_command(view),
    )


def side_by_side(results: list[Result], tables: dict[int, dict[str, Table]]) -> list[Table]:
    """Return one table for each view in which several results have one row each."""
    found = []
    for view in tables[results[0].run_id] if len(results) > 1 else ():
        parts = [(result, table) for result in results if (table := tables[result.run_id].get(view))]
        if view.endswith("_summary") and sum(len(table.rows) == 1 for _, table in parts) == len(results):
            rows = [
                table.rows.select(pl.lit(r.label or "default").alias("result"), pl.all(), run_id=r.run_id)
                for r, table in parts
            ]
            meanings = {name: text for _, table in parts for name, text in table.meanings.items()}
            found.append(Table("All results", pl.concat(rows, how="diagonal_relaxed"), "", meanings))
    return found
