"""The coancestries of the candidates, from which the rate of inbreeding follows."""

from dataclasses import dataclass

import numpy as np

from warehouse.analytics.selection.select.material import Material
from warehouse.analytics.selection.select.relatedness import MIN_SNPS
from warehouse.analytics.shared.relationships import KINDS, Sources, build_relationship
from warehouse.errors import count, listing
from warehouse.genetics.arrays import Floats
from warehouse.notes import Note, warning

KEPT_NOTES = ("unrelated_accessions", "pedigrees_not_read", "pedigree_ploidy")


@dataclass(frozen=True)
class Coancestry:
    matrix: Floats  # the chance that an allele of one candidate is identical by descent to one of another
    source: str  # as in --relationship


def coancestry_of(
    names: list[str], sources: Sources, n_snps: int, material: Material, notes: list[Note]
) -> Coancestry | None:
    """Return None if nothing relates the candidates. Markers count only if `n_snps` are enough."""
    genotyped = set(sources.genotyped if n_snps >= MIN_SNPS else ())
    known = [i for i, name in enumerate(names) if name in genotyped]
    has_pedigree = not set(sources.accessions("A")).isdisjoint(names)
    # Pedigrees seldom record selfing, so they would halve the coancestries of inbred lines.
    has_pedigree &= not (material.is_inbred and len(known) == len(names))
    if not known and not has_pedigree:
        return None
    source = "markers" if not has_pedigree else "both" if known else "pedigree"
    related = names if has_pedigree else [names[i] for i in known]
    found: list[Note] = []
    matrix = build_relationship(KINDS[source], sources, related, found).among_first(len(related))
    matrix /= sources.ploidy if has_pedigree else material.ploidy
    notes += [note for note in found if note.code in KEPT_NOTES]
    if others := sorted(set(names).difference(related)):
        text = f"Treated {count(len(others), 'candidate')} without genotypes as unrelated: {listing(others)}."
        notes.append(warning("unrelated_accessions", text))
        among_known, matrix = matrix, matrix.diagonal().mean() * np.eye(len(names))
        matrix[np.ix_(known, known)] = among_known
    return Coancestry((matrix + matrix.T) / 2, source)
