"""Shortens and orders the labels of plots."""

from collections.abc import Iterable

import polars as pl

from warehouse.analytics.shared.plots import biplot
from warehouse.genetics.chromosomes import natural_key


def short_name(name: str) -> str:
    return biplot.cut(name, 32)


def in_natural_order(names: Iterable[str]) -> list[str]:
    return sorted(names, key=lambda name: (natural_key(name), name))


def largest_groups(groups: pl.Series, max_groups: int) -> list[str]:
    """Return the names of the largest groups, in natural order."""
    sizes = groups.drop_nulls().value_counts().sort("count", groups.name, descending=[True, False])
    return in_natural_order(sizes[groups.name].head(max_groups))
