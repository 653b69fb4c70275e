"""Checks a user's SQL expression with DuckDB's parser: it must only compute, and read no file."""

import functools
import json
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

import duckdb

from warehouse.errors import UsageError, suggestion

Node = dict[str, Any]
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
        return list(dict.fromkeys(names))


def parse_expression(text: str, views: Collection[str] = ()) -> Expression:
    """Return one expression whose subqueries read only `views`. The error's message completes "It ..."."""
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
    if node.get("class") == "COLUMN_REF" and node["column_names"][-1].lower() in CLOCKS:
        name = node["column_names"][-1].lower()
    if name in CLOCKS or (name and _is_unstable(name)):
        raise UsageError(f"uses {name}, whose value does not depend on the data alone.")


@functools.cache
def _parser() -> duckdb.DuckDBPyConnection:
    return duckdb.connect(config={"enable_external_access": False, "threads": 1})


@functools.cache
def _unstable_functions() -> frozenset[str]:
    query = (
        "select function_name from duckdb_functions() group by 1 having bool_and(stability != 'CONSISTENT')"
    )
    return frozenset(name for (name,) in _parser().cursor().execute(query).fetchall())


def _is_unstable(name: str) -> bool:
    return name.isidentifier() and (name.startswith(SESSION_FUNCTIONS) or name in _unstable_functions())


def _call(function: str, text: str) -> str:
    return str(_parser().cursor().execute(f"select {function}(?::varchar)", [text]).fetchall()[0][0])


def _parsed(query: str) -> Node:
    parsed: Node = json.loads(_call("json_serialize_sql", query))
    return parsed
