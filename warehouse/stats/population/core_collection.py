"""Chooses a core collection by swapping entries, and measures it (criteria of Odong et al. 2013)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse.linalg import eigsh

from warehouse.genetics.arrays import Bytes, Flags, Floats, Integers, Singles

MAX_CANDIDATES = 400  # tried as the replacement of one entry
MAX_SWEEPS, MAX_STARTS, ENTRIES_OF_ALL_STARTS = 30, 10, 200
MIN_GAIN = 1e-4


@dataclass(frozen=True)
class Collection:
    distances: Floats
    alleles: Flags  # (accessions, alleles): True for carriers; no columns if there are no genotypes

    @cached_property
    def mean_distance(self) -> float:
        n = len(self.distances)
        return float(self.distances.sum() / (n * (n - 1)))

    @cached_property
    def apart(self) -> Singles:
        """Distances in units of their mean, and infinite from an accession to itself."""
        scaled = (self.distances / self.mean_distance).astype(np.float32)
        np.fill_diagonal(scaled, np.inf)
        return scaled

    @cached_property
    def _packed(self) -> Bytes:
        return np.packbits(self.alleles, axis=1)

    def measures(self, entries: Integers) -> dict[str, float]:
        rows, k = self.distances[entries], len(entries)
        among = rows[:, entries]
        found = {
            "entry_to_nearest_entry": (among + np.diag(np.full(k, np.inf))).min(axis=1).mean(),
            "entry_to_entry": among.sum() / (k * (k - 1)),
            "accession_to_nearest_entry": rows.min(axis=0).mean(),
        }
        if self.alleles.size:
            held = np.unpackbits(np.bitwise_or.reduce(self._packed[entries]))
            found["allele_coverage"] = np.count_nonzero(held) / self.alleles.shape[1]
        return {name: float(value) for name, value in found.items()}


def random_entries(n: int, size: int, required: Integers, rng: np.random.Generator) -> Integers:
    """Draw a set that starts with the required entries."""
    others = np.delete(np.arange(n), required)
    return np.concatenate([required, rng.choice(others, size - len(required), replace=False)])


def choose_core(
    collection: Collection,
    size: int,
    required: Integers,
    rng: np.random.Generator,
    *,
    is_representative: bool,
    allele_weight: float,
) -> Integers:
    """Maximize (1 - w) d + w c from random starts, by replacing each entry in turn by the best candidate.

    c is the share of alleles held. d is the mean distance from an entry to its nearest entry. For a
    representative core, d is minus the mean distance from any accession to its nearest entry. Distances
    are divided by their overall mean.
    """
    n = len(collection.distances)
    searches = [
        _Search(collection, random_entries(n, size, required, rng), is_representative, allele_weight)
        for _ in range(np.clip(ENTRIES_OF_ALL_STARTS // size, 1, MAX_STARTS))
    ]
    for search in searches:
        for _ in range(MAX_SWEEPS):
            before = search.score
            for place in rng.permutation(np.arange(len(required), size)):
                search.refill(place, rng)
            if not search.score > before + MIN_GAIN:
                break
    return np.sort(max(searches, key=lambda search: search.score).entries)


class _Search:
    def __init__(self, of: Collection, entries: Integers, is_representative: bool, weight: float) -> None:
        self.entries, self.score = entries, -np.inf
        self._apart, self._alleles = of.apart, of.alleles
        self._is_representative, self._weight = is_representative, weight
        self._nearest = self._apart[entries].min(axis=0)  # from each accession to an entry other than itself
        self._carriers = self._alleles[entries].sum(axis=0)

    def refill(self, place: int, rng: np.random.Generator) -> None:
        old, rest = self.entries[place], np.delete(self.entries, place)
        affected = np.flatnonzero(self._nearest == self._apart[old])
        self._nearest[affected] = self._apart[np.ix_(affected, rest)].min(axis=1)
        self._carriers -= self._alleles[old]
        others = rng.permutation(np.delete(np.arange(len(self._apart)), self.entries))
        candidates = np.append(old, others[:MAX_CANDIDATES])
        scores = self._scores(rest, candidates)
        self.entries[place] = new = candidates[scores.argmax()]
        self.score = scores.max()
        np.minimum(self._nearest, self._apart[new], out=self._nearest)
        self._carriers += self._alleles[new]

    def _scores(self, rest: Integers, candidates: Integers) -> Floats:
        to_entry = self._nearest[candidates]
        if self._is_representative:
            nearest = self._nearest.copy()
            nearest[rest] = 0
            sums = np.minimum(self._apart[candidates], nearest).sum(axis=1, dtype=np.float64)
            spread = (to_entry - sums) / len(nearest)
        else:
            nearer = np.minimum(self._apart[np.ix_(candidates, rest)], self._nearest[rest])
            spread = (to_entry + nearer.sum(axis=1, dtype=np.float64)) / len(self.entries)
        lacking = np.flatnonzero(self._carriers == 0)
        lost = len(lacking) - self._alleles[np.ix_(candidates, lacking)].sum(axis=1)
        return np.asarray((1 - self._weight) * spread - self._weight * lost / max(len(self._carriers), 1))


def principal_coordinates(distances: Floats) -> Floats:
    """Return the first two axes of classical scaling, each with its farthest accession on the plus side."""
    centred = distances**2 / -2
    centred -= centred.mean(axis=0)
    centred -= centred.mean(axis=1)[:, None]
    values, vectors = eigsh(centred, 2, which="LA", v0=np.cos(np.arange(len(centred))))
    axes = (vectors * np.sqrt(values.clip(min=0)))[:, np.argsort(-values)]
    return np.asarray(axes * np.sign(axes[np.abs(axes).argmax(axis=0), [0, 1]]))
