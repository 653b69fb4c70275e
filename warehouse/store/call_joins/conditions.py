"""Finds the conditions that a row of one table must meet to affect the result of a SELECT."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from warehouse.store.call_joins import syntax
from warehouse.store.call_joins.syntax import Node

NULL_SAFE_COMPARISONS = ("COMPARE_DISTINCT_FROM", "COMPARE_NOT_DISTINCT_FROM")


class UnsupportedJoinError(Exception):
    """The SELECT has a full, positional or other unusual join."""


@dataclass(eq=False)
class Table:
    """An item of a FROM clause."""

    node: Node
    alias: str  # its name in the query, in lower case
    unique_alias: str  # its name in a `Condition`
    columns: set[str]  # in lower case


class Condition(NamedTuple):
    node: Node  # in which every column has the unique alias of its table
    columns: frozenset[tuple[Table, str]]

    @property
    def tables(self) -> set[Table]:
        return {table for table, _ in self.columns}


@dataclass
class Joined:
    """A part of a FROM clause. Its conditions hold for each row of the target that affects the result."""

    tables: list[Table]  # those that the rest of the query can name
    conditions: list[Condition] = field(default_factory=list)
    nullable: set[Table] = field(default_factory=set)  # by an outer join; no condition names them
    has_target: bool = False
    # Dropping a row of the target may add a row to the result, so conditions further out say nothing.
    is_final: bool = False

    def holder(self, name: str) -> Table | None:
        """Return the table that an unqualified name means. Of those that USING merges, it is the first."""
        holders = [table for table in self.tables if name in table.columns]
        return min(holders, key=lambda table: table in self.nullable, default=None)

    def resolve(self, reference: Node) -> tuple[Table, str] | None:
        *qualifiers, name = (part.lower() for part in reference["column_names"])
        named = (table for table in self.tables if [table.alias] == qualifiers and name in table.columns)
        table = next(named, None) if qualifiers else self.holder(name)
        return (table, name) if table else None

    def add(self, expression: Node) -> None:
        """Add a condition, unless it could give another answer when it is evaluated a second time."""
        nodes = list(syntax.descendants(expression))
        columns = {id(node): self.resolve(node) for node in nodes if node.get("class") == "COLUMN_REF"}
        resolved = {key: found for key, found in columns.items() if found and found[0] not in self.nullable}
        if len(resolved) < len(columns) or has_subquery(expression) or not is_portable(expression):
            return

        def qualified(node: Node) -> Node | None:
            found = resolved.get(id(node))
            return syntax.column(found[0].unique_alias, found[1]) if found else None

        self.conditions.append(
            Condition(syntax.substituted(expression, qualified), frozenset(resolved.values()))
        )


def has_subquery(expression: Node | None) -> bool:
    return any(node.get("class") == "SUBQUERY" for node in syntax.descendants(expression))


def is_portable(expression: Node) -> bool:
    """Return whether an expression names its columns, and so means the same in another FROM clause."""
    return not any(
        node.get("class") in ("STAR", "LAMBDA", "POSITIONAL_REFERENCE")
        for node in syntax.descendants(expression, skipping="subquery")
    )


def from_items(node: Node) -> list[Node]:
    return from_items(node["left"]) + from_items(node["right"]) if node["type"] == "JOIN" else [node]


def conditions_on(target: Table, select: Node, tables: list[Table]) -> Joined:
    """`tables` has the items of the SELECT's FROM clause, one of which is `target`."""
    filters = syntax.conjuncts(select["where_clause"])
    everything = Joined(tables)
    staying = [node for node in filters if not has_subquery(node)]  # the others may be moved out of WHERE
    compared = [everything.resolve(operand) for node in staying for operand in _compared_columns(node)]
    # A comparison rejects nulls, so an outer join to its table is an inner join. USING may merge a name.
    never_null = {t for t, name in filter(None, compared) if sum(name in o.columns for o in tables) == 1}

    def visit(node: Node) -> Joined:
        if node["type"] == "JOIN":
            return _join(node, visit, never_null)
        table = next(table for table in tables if table.node is node)
        return Joined([table], has_target=table is target)

    joined = visit(select["from_table"])
    if not joined.is_final:
        for node in filters:
            joined.add(node)
    return joined


def _compared_columns(condition: Node) -> list[Node]:
    operands = []
    if condition["class"] == "COMPARISON" and condition["type"] not in NULL_SAFE_COMPARISONS:
        operands = [condition["left"], condition["right"]]
    elif condition["type"] == "COMPARE_IN":
        operands = condition["children"][:1]
    return [operand for operand in operands if operand["class"] == "COLUMN_REF"]


def _join(node: Node, visit: Callable[[Node], Joined], never_null: set[Table]) -> Joined:
    kind, left, right = node["join_type"], visit(node["left"]), visit(node["right"])
    if node["ref_type"] not in ("REGULAR", "CROSS", "NATURAL") or node["alias"] or node["sample"]:
        raise UnsupportedJoinError
    if kind not in ("INNER", "LEFT", "RIGHT", "SEMI", "ANTI"):
        raise UnsupportedJoinError
    if left.is_final or right.is_final:
        return left if left.is_final else right
    kept, other = (right, left) if kind == "RIGHT" else (left, right)
    if kind in ("LEFT", "RIGHT") and never_null.intersection(other.tables):
        kind = "INNER"
    joined = Joined(
        kept.tables + other.tables,
        kept.conditions,
        left.nullable | right.nullable,
        has_target=left.has_target or right.has_target,
        is_final=other.has_target and kind != "INNER",
    )
    if kind in ("INNER", "SEMI") or other.has_target:
        joined.conditions += other.conditions + _using(node, left, right)
        for condition in syntax.conjuncts(node["condition"]):
            joined.add(condition)
    else:
        joined.nullable.update(other.tables)
    if kind in ("SEMI", "ANTI"):
        joined.tables = kept.tables
    return joined


def _using(node: Node, left: Joined, right: Joined) -> list[Condition]:
    names = {name.lower() for name in node["using_columns"]}
    if node["ref_type"] == "NATURAL":
        names = {name for table in left.tables for name in table.columns}
    conditions = []
    for name in sorted(names):
        first, second = left.holder(name), right.holder(name)
        if first and second and first not in left.nullable and second not in right.nullable:
            equality = syntax.equality(
                *(syntax.column(table.unique_alias, name) for table in (first, second))
            )
            conditions.append(Condition(equality, frozenset([(first, name), (second, name)])))
    return conditions
