"""Shortens and orders the labels of plots."""

from collections.abc import Iterable

from warehouse.analytics.shared.plots import biplot
from warehouse.genetics.chromosomes import natural_key


def short_name(name: str) -> str:
    return biplot.cut(name, 32)


def in_natural_order(names: Iterable[str]) -> list[str]:
    return sorted(names, key=lambda name: (natural_key(name), name))
