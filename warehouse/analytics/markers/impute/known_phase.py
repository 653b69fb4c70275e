"""Restores the phase that a dataset had, which Beagle discards if any call is missing or unphased."""

import numpy as np

from warehouse.genetics.arrays import Bytes, Flags
from warehouse.genetics.genotypes import PhaseSets
from warehouse.genetics.phase import NO_PHASE


def exchanged(phase: Bytes, where: Flags) -> Bytes:
    """Exchange the two haplotypes of these diploid calls."""
    return np.where(where & (phase > 0), phase ^ 3, phase)


class KnownPhase:
    """Corrects Beagle's phase along one chromosome, so that it agrees with every known phase set.

    A set's first call ties the set to Beagle's haplotypes. Where a later call of the set disagrees, Beagle
    has made a switch error, so its haplotypes are exchanged from there on.
    """

    def __init__(self, n_samples: int) -> None:
        self._is_switched = np.zeros(n_samples, bool)
        self._last_set = np.full(n_samples, NO_PHASE)
        self._is_reversed = np.zeros(n_samples, bool)  # whether haplotype 1 of that set is the result's 2
        self._was_reversed: dict[tuple[int, int], bool] = {}  # by sample and set, since sets may interleave

    def corrected(self, estimated: Bytes, known: Bytes, sets: PhaseSets) -> Bytes:
        """Take the next variant's phase from Beagle, and its known phase and phase sets."""
        is_known, differs = (known > 0) & (estimated > 0), estimated != known
        for sample in np.flatnonzero(is_known & (sets != self._last_set)).tolist():
            self._last_set[sample] = number = int(sets[sample])
            is_reversed = bool(differs[sample] ^ self._is_switched[sample])
            self._is_reversed[sample] = self._was_reversed.setdefault((sample, number), is_reversed)
        self._is_switched = np.where(is_known, differs ^ self._is_reversed, self._is_switched)
        return exchanged(estimated, self._is_switched)
