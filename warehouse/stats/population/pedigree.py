"""Additive relationships from a pedigree, by the tabular method (Emik and Terrill 1949)."""

from collections.abc import Mapping, Sequence
from graphlib import CycleError, TopologicalSorter

import numpy as np

from warehouse.errors import DataError, listing
from warehouse.execution.resources import check_memory
from warehouse.genetics.arrays import Floats

MAX_ANCESTORS = 20_000


def additive_relationships(names: Sequence[str], parents: Mapping[str, Sequence[str]]) -> Floats:
    """Return A among `names`. `parents` has each accession's known parents; a selfed one's is there twice."""
    lineage: dict[str, Sequence[str]] = {}
    pending = list(names)
    while pending:
        if (name := pending.pop()) not in lineage:
            lineage[name] = parents.get(name, ())
            pending += lineage[name]
    if len(lineage) > MAX_ANCESTORS:
        problem = f"The pedigrees have {len(lineage):,} accessions, past the limit of {MAX_ANCESTORS:,}."
        raise DataError(problem, fix="Lower --parents.")
    try:
        place = {name: i for i, name in enumerate(TopologicalSorter(lineage).static_order())}
    except CycleError as error:
        problem = f"The pedigrees make an accession its own ancestor: {listing(error.args[1])}."
        raise DataError(problem, fix="Correct its parents, and load the passports again.") from None
    check_memory(4 * len(place) ** 2, f"A pedigree of {len(place):,} accessions", "Lower --parents")
    a = np.zeros((len(place), len(place)), np.float32)
    for name, i in place.items():
        known = [place[parent] for parent in lineage[name]]
        a[i, :i] = a[:i, i] = a[known, :i].sum(axis=0) / 2
        a[i, i] = 1 + (a[known[0], known[1]] / 2 if len(known) == 2 else 0)
    rows = [place[name] for name in names]
    return a[np.ix_(rows, rows)].astype(np.float64)
