"""Checks and evaluates a user's SQL expression. It must only compute, and read no file."""

import functools
import json
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import Any

import duckdb
import polars as pl

from warehouse.errors import DataError, UsageError, suggestion

Node = dict[str, Any]
MAX_LENGTH = 100_000
DIVISIONS = ("/", "//", "%", "divide", "fdiv", "mod", "fmod")
NOT_ONE = "must be a single expression, not a query or a statement."
# DuckDB parses these as columns, and binds them as functions.
CLOCKS = {"current_date", "current_time", "current_timestamp", "localtime", "localtimestamp"}
# These are declared as consistent or are macros, but depend on the session or the clock.
SESSION_FUNCTIONS = ("current_", "get", "pg_", "ago", "sleep")


@dataclass(frozen=True)
class Expression:
    tree: Node

    @property
    def sql(self) -> str:
        """The expression as DuckDB writes it, without comments. It is safe to put between brackets."""
        query = _parsed("select 1")
        query["statements"][0]["node"]["select_list"] = [self.tree]
        return _call("json_deserialize_sql", json.dumps(query)).removeprefix("SELECT ")

    @property
    def columns(self) -> list[str]:
        names = (node["column_names"][-1] for node in nodes(self.tree) if node.get("class") == "COLUMN_REF")
        return list({name.lower(): name for name in names}.values())

    def rewritten(self, change: Callable[[Node], Node]) -> "Expression":
        """Replace each node by what `change` returns for it, children first."""

        def visit(tree: Any) -> Any:
            if isinstance(tree, dict):
                return change({key: visit(child) for key, child in tree.items()})
            return list(map(visit, tree)) if isinstance(tree, list) else tree

        return Expression(visit(self.tree))


def parse_expression(text: str, views: Collection[str] = ()) -> Expression:
    """Return one expression whose subqueries read only `views`. The error's message completes "It ..."."""
    if len(text) > MAX_LENGTH:
        raise UsageError(f"is longer than the limit of {MAX_LENGTH:,} characters.")
    try:
        return _parse(text, views).rewritten(_with_safe_division)
    except RecursionError:
        raise UsageError("is nested too deeply.") from None


def evaluate(
    expression: Expression, plots: pl.DataFrame, connection: duckdb.DuckDBPyConnection | None = None
) -> pl.DataFrame:
    """Return `plot_id` and `value`. Without a connection, a value that cannot be computed is null."""
    value = f"({expression.sql})" if connection else f"try({expression.sql})"
    connection = connection or _private().cursor()
    try:
        connection.register("plot", plots.to_arrow())
        values = pl.DataFrame(connection.sql(f"select plot_id, {value} as value from plot"))
    except (duckdb.ProgrammingError, duckdb.DataError, duckdb.NotSupportedError) as error:
        raise DataError(f"fails: {str(error).splitlines()[0]}") from None
    finally:
        connection.unregister("plot")
    if values.width != 2 or len(values) != len(plots):
        raise DataError("must give one value for each plot.")
    return values


def column(name: str) -> Node:
    return _template("x") | {"column_names": [name]}


def _template(text: str) -> Node:
    node: Node = _parsed(f"select {text}")["statements"][0]["node"]["select_list"][0]
    return node


def _with_safe_division(node: Node) -> Node:
    """Make a division by zero null. DuckDB gives infinity, which is larger than any limit."""
    if node.get("class") == "FUNCTION" and node["function_name"] in DIVISIONS and node["arguments"]:
        divisor, guarded = node["arguments"][-1], _template("nullif(x, 0)")
        guarded["arguments"][0]["expression"], divisor["expression"] = divisor["expression"], guarded
    return node


def _parse(text: str, views: Collection[str]) -> Expression:
    parsed = _parsed(f"select {text}")
    if parsed["error"] and parsed["error_type"] != "parser":
        raise UsageError(NOT_ONE)
    if parsed["error"]:
        raise UsageError(f"is not a SQL expression: {parsed['error_message']}.")
    query, bare = parsed["statements"][0]["node"], _parsed("select 1")["statements"][0]["node"]
    items = query.get("select_list", [])
    if (
        len(parsed["statements"]) > 1
        or len(items) != 1
        or {**query, "select_list": bare["select_list"]} != bare
    ):
        raise UsageError(NOT_ONE)
    if items[0]["alias"]:
        raise UsageError(f"has no operator before {items[0]['alias']}.")
    for node in nodes(items[0]):
        _check_node(node, views)
    return Expression(items[0])


def nodes(tree: Any) -> Iterator[Node]:
    """Yield every node of a syntax tree, each before its children."""
    if isinstance(tree, dict):
        yield tree
    if isinstance(tree, dict | list):
        for child in tree.values() if isinstance(tree, dict) else tree:
            yield from nodes(child)


def _check_node(node: Node, views: Collection[str]) -> None:
    kind = node.get("type")
    if node.get("class") == "PARAMETER":
        raise UsageError("has a parameter. Write the value itself.")
    if node.get("class") == "SUBQUERY" and not views:
        raise UsageError("has a subquery, which is not allowed.")
    if kind in ("TABLE_FUNCTION", "SHOW_REF") or any(node.get("cte_map", {}).values()) or node.get("sample"):
        raise UsageError("may read only the warehouse's views: no file, table function, WITH or sample.")
    if kind == "BASE_TABLE":
        name = ".".join(filter(None, (node[key] for key in ("catalog_name", "schema_name", "table_name"))))
        if name.lower() not in views:
            problem = f"reads {name}, which is not a view of the loaded data."
            raise UsageError(problem, fix=suggestion(name, views, "views"))
    name = node.get("function_name", "").lower() if kind == "FUNCTION" else ""
    if name == "json_serialize_plan":  # it binds the query in its text, which opens that query's files
        raise UsageError(f"may read no file, so it cannot use {name}.")
    if node.get("class") == "COLUMN_REF" and node["column_names"][-1].lower() in CLOCKS:
        name = node["column_names"][-1].lower()
    if name in CLOCKS or (name and _is_unstable(name)):
        raise UsageError(f"uses {name}, whose value does not depend on the data alone.")


@functools.cache
def _private() -> duckdb.DuckDBPyConnection:
    return duckdb.connect(config={"enable_external_access": False, "threads": 1})


@functools.cache
def _functions() -> dict[str, tuple[bool, bool]]:
    """Return whether each of DuckDB's functions is an aggregate, and whether its value can vary."""
    query = (
        "select function_name, (bool_and(function_type = 'aggregate'), bool_and(stability != 'CONSISTENT')) "
        "from duckdb_functions() group by function_name"
    )
    return dict(_private().cursor().execute(query).fetchall())


def is_aggregate(function: str) -> bool:
    return function.isidentifier() and _functions().get(function, (False, False))[0]


def _is_unstable(function: str) -> bool:
    if not function.isidentifier():  # an operator; listing the functions takes longer than most formulas
        return False
    return function.startswith(SESSION_FUNCTIONS) or _functions().get(function, (False, False))[1]


def _call(function: str, text: str) -> str:
    return str(_private().cursor().execute(f"select {function}(?::varchar)", [text]).fetchall()[0][0])


def _parsed(query: str) -> Node:
    parsed: Node = json.loads(_call("json_serialize_sql", query))
    return parsed
