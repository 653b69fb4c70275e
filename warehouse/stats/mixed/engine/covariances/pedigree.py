"""Additive relationships A from a pedigree, for any even ploidy, with selfing and inbreeding.

A = TDT', where T follows the genes down the generations and D has the variances of Mendelian sampling. So A⁻¹
comes straight from the pedigree (Henderson 1976; Kerr et al. 2012 for autopolyploids), and a product with A
takes two passes over it (Colleau 2002).
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from graphlib import CycleError, TopologicalSorter

import numpy as np

from warehouse.errors import DataError, listing
from warehouse.genetics.arrays import Flags, Floats, Indices
from warehouse.stats.linalg.entries import Entries, chunks
from warehouse.stats.mixed.engine.covariances.relationships import Precision, Relationship

_CELLS_AT_ONCE = 2**22
# After some 30 generations of selfing no Mendelian variance is left, but A⁻¹ needs a little.
_MIN_SAMPLING_VARIANCE = 1e-9


class Pedigree(Relationship):
    """The levels are `names`: the given accessions in their order, and then their other ancestors."""

    def __init__(
        self,
        accessions: Iterable[str],
        parents: Mapping[str, Sequence[str]],
        ploidy: int = 2,
        double_reduction: float = 0.0,
    ) -> None:
        """`parents` has up to two known parents of each accession. A selfed one's parent is there twice."""
        if ploidy < 2 or ploidy % 2:
            raise DataError(
                f"Relationships from a pedigree need an even ploidy, not {ploidy}.",
                fix="Use markers instead.",
            )
        self.ploidy = ploidy
        self.names = list(dict.fromkeys(accessions))
        self.places = {name: place for place, name in enumerate(self.names)}
        for name in self.names:  # the list grows as ancestors are found
            for parent in parents.get(name, ()):
                if self.places.setdefault(parent, len(self.names)) == len(self.names):
                    self.names.append(parent)
        self.size = len(self.names)
        self._parents = np.full((2, self.size), self.size)  # an unknown parent is a last level of zeros
        for place, name in enumerate(self.names):
            known = [self.places[parent] for parent in parents.get(name, ())]
            self._parents[: len(known), place] = known
        self._generations = self._sorted_generations(parents)
        self.inbreeding = np.zeros(self.size)
        self._sampling = np.zeros(self.size + 1)
        self._follow_generations(double_reduction)

    def _sorted_generations(self, parents: Mapping[str, Sequence[str]]) -> list[Indices]:
        is_placed = np.append(np.zeros(self.size, np.bool_), True)
        generations, left = [], np.arange(self.size)
        while len(left):
            is_ready = is_placed[self._parents[:, left]].all(axis=0)
            if not is_ready.any():
                raise _cycle({self.names[place]: parents.get(self.names[place], ()) for place in left})
            generations.append(left[is_ready])
            is_placed[left[is_ready]] = True
            left = left[~is_ready]
        return generations

    def _follow_generations(self, double_reduction: float) -> None:
        """Find the inbreeding, which is the chance that two alleles of a locus are identical by descent."""
        ploidy, gamete = self.ploidy, self.ploidy // 2
        inbreeding, diagonal = np.zeros((2, self.size + 1))
        for index, members in enumerate(self._generations):
            pair = self._parents[:, members]
            between = self._between(pair, index)
            rates = double_reduction * (index > 0)  # founders are not inbred
            within_gametes = (rates + (1 - rates) * inbreeding[pair]).sum(axis=0)
            identical = gamete * (gamete - 1) * within_gametes + 2 * gamete**2 * between / ploidy
            inbreeding[members] = identical / (ploidy * (ploidy - 1))
            diagonal[members] = 1 + (ploidy - 1) * inbreeding[members]
            inherited = diagonal[pair].sum(axis=0) / 4 + between / 2
            self._sampling[members] = (diagonal[members] - inherited).clip(min=_MIN_SAMPLING_VARIANCE)
        self.inbreeding = inbreeding[:-1]

    def _between(self, pair: Indices, n_generations: int) -> Floats:
        """Return the relationship of each pair of parents, who belong to the first generations."""
        between, is_known = np.zeros(pair.shape[1]), (pair < self.size).all(axis=0)
        first, second = sorted(pair[:, is_known], key=lambda side: len(np.unique(side)))
        sources, source = np.unique(first, return_inverse=True)
        # Only the ancestors of these parents carry genes between them.
        is_needed = np.zeros(self.size + 1, np.bool_)
        is_needed[first] = is_needed[second] = True
        generations: list[Indices] = []
        for members in self._generations[:n_generations][::-1]:
            generations.insert(0, members[is_needed[members]])
            is_needed[self._parents[:, generations[0]]] = True
        is_needed[-1] = True
        places = np.cumsum(is_needed) - 1
        parents, sampling = places[self._parents[:, is_needed[:-1]]], self._sampling[is_needed]
        found = np.zeros(len(first))
        for span in chunks(len(sources), _CELLS_AT_ONCE // len(sampling)):
            columns = np.zeros((len(sampling), span.stop - span.start))
            columns[places[sources[span]], np.arange(span.stop - span.start)] = 1
            _multiply(columns, [places[members] for members in generations], parents, sampling)
            is_in = (source >= span.start) & (source < span.stop)
            found[is_in] = columns[places[second[is_in]], source[is_in] - span.start]
        between[is_known] = found
        return between

    def times(self, vectors: Floats) -> Floats:
        columns = np.zeros((self.size + 1, len(vectors)))
        columns[:-1] = vectors.T
        _multiply(columns, self._generations, self._parents, self._sampling)
        return np.ascontiguousarray(columns[:-1].T)

    def selection_inherited(self, is_unseen: Flags) -> Floats:
        """Return the gain of every level, if those that were chosen among unseen sibs beat them by 1.

        An unseen parent counts as chosen, and a level that was seen counts by the share of its family that
        was not. The gain is less where sibs vary less than those of parents that are not inbred.
        """
        is_parent = np.isin(np.arange(self.size), self._parents)
        pairs = self._parents.min(axis=0) * (self.size + 1) + self._parents.max(axis=0)
        family = np.unique(pairs, return_inverse=True)[1]
        chosen = np.where(
            is_unseen, is_parent, (np.bincount(family, is_unseen) / np.bincount(family))[family]
        )
        gains = np.zeros(self.size + 1)
        for members in self._generations[1:]:
            own = chosen[members] * np.sqrt(2 * self._sampling[members])
            gains[members] = own + gains[self._parents[:, members]].mean(axis=0)
        return gains[:-1]

    def among(self, levels: Indices) -> Floats:
        """Return the part of A that belongs to these levels."""
        matrix = np.empty((len(levels), len(levels)))
        for span in chunks(len(levels), _CELLS_AT_ONCE // self.size):
            matrix[span] = self.rows(levels[span])[:, levels]
        return matrix

    @property
    def diagonal(self) -> Floats:
        return 1 + (self.ploidy - 1) * self.inbreeding

    @cached_property
    def precision(self) -> Precision:
        """A⁻¹ sums (eᵢ − e_mother/2 − e_father/2)(…)' / dᵢ over the accessions."""
        family = [(np.arange(self.size), 1.0), (self._parents[0], -0.5), (self._parents[1], -0.5)]
        sampling = self._sampling[:-1]
        entries = Entries.joined(
            Entries(rows, columns, left * right / sampling)
            for rows, left in family
            for columns, right in family
        )
        entries = entries.where((entries.rows <= entries.columns) & (entries.columns < self.size))
        return Precision(entries.summed(self.size, self.size), -float(np.log(sampling).sum()))


def _multiply(columns: Floats, generations: list[Indices], parents: Indices, sampling: Floats) -> None:
    """Replace each column v by TDT'v. The last row stands for unknown parents."""
    for members in generations[:0:-1]:
        for side in parents[:, members]:
            order = np.argsort(side, kind="stable")
            receivers, starts = np.unique(side[order], return_index=True)
            if len(receivers):
                columns[receivers] += np.add.reduceat(columns[members[order]], starts) / 2
    columns *= sampling[:, None]
    for members in generations[1:]:
        columns[members] += (columns[parents[0, members]] + columns[parents[1, members]]) / 2


def _cycle(parents: Mapping[str, Sequence[str]]) -> DataError:
    names = list(parents)
    try:
        TopologicalSorter(parents).prepare()
    except CycleError as error:
        names = error.args[1]
    return DataError(
        "The pedigree makes an accession its own ancestor. "
        f"Each is a parent of the next: {listing(names, 20)}.",
        fix="Correct the parents of one of them, and load the pedigree again.",
    )
