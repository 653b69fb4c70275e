"""Replaces `genotype_calls` in a query by the calls of only those variants and samples that can matter.

The joins stay in the query, so the choice needs only to include every row that they keep. A table that helps
to choose becomes a materialized CTE, and a condition with a subquery is moved rather than copied. Each is
thus evaluated once, which matters for a LIMIT among ties.
"""

import itertools
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import duckdb

from warehouse.store.call_joins import syntax
from warehouse.store.call_joins.conditions import (
    Condition,
    Joined,
    Table,
    UnsupportedJoinError,
    conditions_on,
    from_items,
    has_subquery,
    is_portable,
)
from warehouse.store.call_joins.determinism import is_deterministic
from warehouse.store.call_joins.syntax import Node
from warehouse.store.catalog import Connection, identifier

VIEW = "genotype_calls"
OWN_NAMES = re.compile(r"\b(_variants|_samples|_joined_\d+)\b", re.IGNORECASE)  # those that a rewrite adds


class Axis(NamedTuple):
    """The variants or the samples, of which the calls are all pairs within a dataset."""

    rows: str  # what `stored.unpack_calls` takes
    key: str  # identifies a row; {0} stands for its table
    columns: set[str]  # those of the view that belong to this axis alone
    described: str  # a query with these columns and `dataset`


VARIANTS = Axis(
    "stored.variants",
    "{0}.variant_id",
    {"variant_id", "variant", "chrom", "pos"},
    "select dataset, variant_id, variant, chrom, pos "
    "from stored.variants join stored.datasets using (load_id)",
)
SAMPLES = Axis(
    "stored.named_samples",
    "[{0}.dataset, {0}.sample]",  # In another dataset, a sample of this name may be another accession.
    {"sample", "accession"},
    "select dataset, sample, accession from stored.named_samples",
)


def rewritten(connection: Connection, sql: str) -> str | None:
    """Return a quicker form of a SELECT, or None if there is none. The caller must check that it binds."""
    query = None if OWN_NAMES.search(sql) else syntax.parse(connection, sql)
    if not query or any(str(node.get("key")).lower() == VIEW for node in syntax.descendants(query)):
        return None  # The name may be that of a CTE.
    selects = [(node, scopes) for node, scopes in _selects(query, []) if _may_gain(node)]
    if (
        not selects
        or not is_deterministic(connection, query)
        or not syntax.survives_printing(connection, query)
    ):
        return None
    rewriter = _Rewriter(connection, query)
    for select, scopes in selects:
        with suppress(UnsupportedJoinError, duckdb.ProgrammingError):  # a lateral item does not bind alone
            rewriter.rewrite(select, scopes)
    return syntax.to_sql(connection, query) if rewriter.has_changed else None


def _selects(tree: Any, scopes: list[list[Node]]) -> list[tuple[Node, list[list[Node]]]]:
    """Return each SELECT, inner ones first, with the CTEs of each WITH around it, outer ones first."""
    if not isinstance(tree, dict):
        return (
            [found for child in tree for found in _selects(child, scopes)] if isinstance(tree, list) else []
        )
    ctes = tree.get("cte_map", {}).get("map", [])
    found = [pair for index, cte in enumerate(ctes) for pair in _selects(cte, [*scopes, ctes[:index]])]
    scopes = [*scopes, ctes[:]] if ctes else scopes
    # A subquery in the select list gives its column its text as a name, so it must stay as it is.
    found += _selects([value for key, value in tree.items() if key not in ("cte_map", "select_list")], scopes)
    return [*found, (tree, scopes)] if tree.get("type") == "SELECT_NODE" else found


def _is_view(item: Node) -> bool:
    path = [part.lower() for part in item.get("qualified_name", {}).get("path", [])]
    return path in ([VIEW], ["main", VIEW]) and not item["sample"] and not item["column_name_alias"]


def _may_gain(select: Node) -> bool:
    items = from_items(select["from_table"])
    n_views = sum(map(_is_view, items))
    if not n_views or select["sample"]:
        return False
    if n_views == 1 and any(map(_names_one_variant, syntax.conjuncts(select["where_clause"]))):
        return False
    return len(items) > 1 or has_subquery(select["where_clause"])


def _names_one_variant(condition: Node) -> bool:
    if condition["type"] != "COMPARE_EQUAL" or condition["right"]["class"] not in ("CONSTANT", "PARAMETER"):
        return False
    return condition["left"].get("column_names") in (["variant"], ["variant_id"])


@dataclass
class _Choice:
    """What narrows one axis of one use of the view."""

    tables: list[Table]
    copied: list[Condition]
    moved: list[Node]


def _choose(calls: Table, axis: Axis, joined: Joined, filters: list[Node]) -> _Choice:
    def on_axis(columns: frozenset[tuple[Table, str]]) -> bool:
        return all(name in axis.columns or name == "dataset" for table, name in columns if table is calls)

    def neighbours(of: Axis) -> set[Table]:
        keys = {(calls, name) for name in of.columns}
        return {table for c in joined.conditions if keys & c.columns for table in c.tables}

    usable = [
        c
        for c in joined.conditions
        if on_axis(c.columns) and not any(_is_view(t.node) for t in c.tables - {calls})
    ]
    keys = {(calls, name) for name in axis.columns}
    reached = {table for c in usable if keys & c.columns for table in c.tables} - {calls}
    # A table of the other axis would multiply the rows, if it were reached through a column such as `trait`.
    barred = {calls} | neighbours(SAMPLES if axis is VARIANTS else VARIANTS)
    while further := {table for c in usable if c.tables & reached for table in c.tables} - barred - reached:
        reached |= further
    copied = [c for c in usable if c.tables <= reached | {calls}]
    moved = [] if joined.is_final else [node for node in filters if _can_move(node, calls, axis, joined)]
    return _Choice(sorted(reached, key=lambda table: table.unique_alias), copied, moved)


def _can_move(condition: Node, calls: Table, axis: Axis, joined: Joined) -> bool:
    """Return whether a condition has a subquery, and otherwise reads only one axis of the calls."""
    outside = list(syntax.descendants(condition, skipping="subquery"))
    aliases = {table.alias for table in joined.tables}
    inside = [
        node
        for node in syntax.descendants(condition)
        if len(names := node.get("column_names", ())) == 2 and names[0].lower() in aliases
    ]
    used = {joined.resolve(node) for node in outside + inside if node.get("class") == "COLUMN_REF"}
    is_on_axis = bool(used) and used <= {(calls, name) for name in axis.columns}
    return is_on_axis and has_subquery(condition) and is_portable(condition)


class _Rewriter:
    def __init__(self, connection: Connection, query: Node) -> None:
        self.has_changed = False
        self._connection, self._query = connection, query
        self._numbers = itertools.count(1)

    def rewrite(self, select: Node, scopes: list[list[Node]]) -> None:
        """Change a SELECT in place, or raise an error before any change."""
        tables = [self._table(item, scopes) for item in from_items(select["from_table"])]
        filters = syntax.conjuncts(select["where_clause"])
        replacements: dict[Table, Node] = {}
        helpers: list[Table] = []
        moved: list[Node] = []
        for calls in (table for table in tables if _is_view(table.node)):
            joined = conditions_on(calls, select, tables)
            choices = [_choose(calls, axis, joined, filters) for axis in (VARIANTS, SAMPLES)]
            if any(choice.tables or choice.moved for choice in choices):
                replacements[calls] = self._chosen_calls(calls, *choices)
                helpers += [table for choice in choices for table in choice.tables]
                moved += [node for choice in choices for node in choice.moved]
        ctes = []
        for table in dict.fromkeys(helpers):
            alias = f" as {identifier(table.alias)}" if table.alias else ""
            query = self._parse(
                f"with {table.unique_alias} as materialized (from t) from {table.unique_alias}{alias}"
            )
            (cte,) = query["cte_map"]["map"]
            cte["value"]["query_node"]["from_table"] = dict(table.node)
            ctes.append(cte)
            replacements[table] = query["from_table"]
        if moved and select is not self._query:
            # In its new place, a name in a moved subquery must not come to mean a column of an outer query.
            for table in filter(lambda table: _is_view(table.node), replacements):
                self._columns(replacements[table], [*scopes, ctes])
        for table, node in replacements.items():
            table.node.clear()
            table.node.update(node)
            self.has_changed = True
        select["cte_map"]["map"] += ctes
        select["where_clause"] = syntax.conjunction([node for node in filters if node not in moved])

    def _chosen_calls(self, calls: Table, variants: _Choice, samples: _Choice) -> Node:
        """Return an item of FROM that stands for the view."""
        conditions: list[Node | None] = []

        def rows(axis: Axis, choice: _Choice) -> str:
            def keys(alias: str, others: list[Table], condition: list[Node]) -> str:
                conditions.append(syntax.conjunction(condition))
                items = ", ".join([f"({axis.described}) as {alias}", *(t.unique_alias for t in others)])
                chosen = f"select {axis.key.format(alias)} from {items} where ${len(conditions)}"
                return f"{axis.key.format(axis.rows.removeprefix('stored.'))} in ({chosen})"

            tests = ["true"]
            if choice.tables:
                tests.append(keys(calls.unique_alias, choice.tables, [c.node for c in choice.copied]))
            if choice.moved:
                tests.append(keys(identifier(calls.alias), [], choice.moved))
            return f"from {axis.rows} where {' and '.join(tests)}"

        query = self._parse(
            f"from (with _variants as ({rows(VARIANTS, variants)}), _samples as ({rows(SAMPLES, samples)}) "
            f"from stored.unpack_calls('_variants', '_samples')) as {identifier(calls.alias)}"
        )
        item: Node = syntax.substituted(
            query["from_table"],
            lambda node: (
                conditions[int(node["identifier"]) - 1] if node.get("class") == "PARAMETER" else None
            ),
        )
        return item

    def _table(self, item: Node, scopes: list[list[Node]]) -> Table:
        alias = item["alias"] or item.get("table_name") or item.get("function", {}).get("function_name", "")
        return Table(item, alias.lower(), f"_joined_{next(self._numbers)}", self._columns(item, scopes))

    def _columns(self, item: Node, scopes: list[list[Node]]) -> set[str]:
        query = self._parse("from t") | {"from_table": item}
        for ctes in reversed(scopes):
            outer = self._parse("from (from t)")
            outer["from_table"]["subquery"]["node"] = query
            query = outer | {"cte_map": {"map": ctes}}
        (null,) = self._parse("select null")["select_list"]
        query = syntax.substituted(query, lambda node: null if node.get("class") == "PARAMETER" else None)
        return {name.lower() for name in self._connection.sql(syntax.to_sql(self._connection, query)).columns}

    def _parse(self, sql: str) -> Node:
        return syntax.template(self._connection, sql)
