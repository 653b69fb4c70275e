"""Parses the formulas of derived traits, and puts them in the order in which they can be computed."""

import graphlib
from collections.abc import Mapping
from dataclasses import dataclass

from warehouse.errors import UsageError
from warehouse.store.expressions import Expression, Node, column, is_aggregate, parse_expression

OVER_DATES = ("first", "last", "min", "max", "audpc")
ONE_PLOT = (
    f"A formula sees one plot. Over its dates there are {', '.join(OVER_DATES)}, each of one trait. "
    "Between traits, use greatest, least or arithmetic."
)


@dataclass(frozen=True)
class Formula:
    expression: Expression  # in which each function over dates is a column
    over_dates: dict[str, tuple[str, str]]  # each such column's function and trait

    @property
    def plain_names(self) -> list[str]:
        return [name for name in self.expression.columns if name not in self.over_dates]

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys([*self.plain_names, *(name for _, name in self.over_dates.values())]))


class CircularError(Exception):
    def __init__(self, traits: list[str]) -> None:
        super().__init__(f"is circular: {' needs '.join(traits)}.")
        self.traits = traits


def parse_formula(text: str) -> Formula:
    """An error's message completes "The formula ..."."""
    over_dates = {}

    def with_date_columns(node: Node) -> Node:
        if node.get("class") in ("WINDOW", "STAR", "POSITIONAL_REFERENCE"):
            raise UsageError("reads other plots, or columns that it does not name.", fix=ONE_PLOT)
        function = node["function_name"].lower() if node.get("class") == "FUNCTION" else ""
        if function not in OVER_DATES and not is_aggregate(function):
            return node
        arguments = [argument["expression"] for argument in node["arguments"]]
        is_plain = not (node["filter"] or node["distinct"] or node["order_bys"]["orders"])
        if function not in OVER_DATES or [a["class"] for a in arguments] != ["COLUMN_REF"] or not is_plain:
            raise UsageError(f"cannot use {function} in this way.", fix=ONE_PLOT)
        trait = arguments[0]["column_names"][-1]
        over_dates[name := f"{function}({trait.lower()})"] = function, trait
        return column(name)

    formula = Formula(parse_expression(text.removeprefix("=")).rewritten(with_date_columns), over_dates)
    if not formula.names:
        raise UsageError("names no trait.", fix="Write a name that has spaces in double quotes.")
    return formula


def in_steps(formulas: Mapping[str, Formula]) -> list[list[str]]:
    """Group the traits so that each needs only those of earlier groups."""
    traits = {trait.casefold(): trait for trait in formulas}
    sorter = graphlib.TopologicalSorter(
        {
            trait: [traits[name.casefold()] for name in formula.names if name.casefold() in traits]
            for trait, formula in formulas.items()
        }
    )
    try:
        sorter.prepare()
    except graphlib.CycleError as error:
        raise CircularError(error.args[1][::-1]) from None
    steps = []
    while sorter.is_active():
        steps.append(sorted(sorter.get_ready()))
        sorter.done(*steps[-1])
    return steps
