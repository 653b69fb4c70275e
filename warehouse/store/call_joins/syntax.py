"""Reads and writes DuckDB's syntax trees, as `json_serialize_sql` gives them."""

import json
from collections.abc import Callable, Iterator
from typing import Any

from warehouse.store.catalog import Connection, literal

Node = dict[str, Any]
WITHOUT_MEANING = ("query_location", "query_location_length", "named_param_map")


def parse(connection: Connection, sql: str) -> Node | None:
    """Return the tree of a SELECT, or None for any other text."""
    ((text,),) = connection.execute(f"select json_serialize_sql({literal(sql)})").fetchall()
    statements = json.loads(text).get("statements")
    return statements[0]["node"] if statements else None


def to_sql(connection: Connection, query: Node) -> str:
    tree = json.dumps({"error": False, "statements": [{"node": query, "named_param_map": []}]})
    sql: str = connection.execute(f"select json_deserialize_sql({literal(tree)})").fetchall()[0][0]
    return sql


def survives_printing(connection: Connection, query: Node) -> bool:
    """Return whether DuckDB reads its own text of a query as the same query."""

    def meaning(tree: Any) -> Any:
        if isinstance(tree, dict):
            return {key: meaning(value) for key, value in tree.items() if key not in WITHOUT_MEANING}
        return list(map(meaning, tree)) if isinstance(tree, list) else tree

    return bool(meaning(parse(connection, to_sql(connection, query))) == meaning(query))


def template(connection: Connection, sql: str) -> Node:
    query = parse(connection, sql)
    assert query
    return query


def descendants(tree: Any, skipping: str = "") -> Iterator[Node]:
    """Yield a tree's nodes, parents first, except those under the key `skipping`."""
    if isinstance(tree, dict):
        yield tree
        tree = [value for key, value in tree.items() if key != skipping]
    if isinstance(tree, list):
        for child in tree:
            yield from descendants(child, skipping)


def substituted(tree: Any, replacement: Callable[[Node], Node | None]) -> Any:
    """Return a copy of a tree, in which each node that has a replacement is replaced."""
    if isinstance(tree, dict):
        return replacement(tree) or {key: substituted(value, replacement) for key, value in tree.items()}
    return [substituted(child, replacement) for child in tree] if isinstance(tree, list) else tree


def conjuncts(condition: Node | None) -> list[Node]:
    if condition and condition["type"] == "CONJUNCTION_AND":
        return [part for child in condition["children"] for part in conjuncts(child)]
    return [condition] if condition else []


def conjunction(conditions: list[Node]) -> Node | None:
    if len(conditions) > 1:
        return {"class": "CONJUNCTION", "type": "CONJUNCTION_AND", "children": conditions}
    return conditions[0] if conditions else None


def column(table: str, name: str) -> Node:
    return {"class": "COLUMN_REF", "type": "COLUMN_REF", "column_names": [table, name]}


def equality(left: Node, right: Node) -> Node:
    return {"class": "COMPARISON", "type": "COMPARE_EQUAL", "left": left, "right": right}
