"""Linear models of the change in folding stability (ΔΔG) that one substitution makes.

Residues are indices into AMINO_ACIDS. Each function of features returns (substitutions, features), and
shipped coefficients follow the order of those columns: a change here needs tools/fit_stability.py again.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from warehouse.genetics.arrays import Floats
from warehouse.stats.genes.alignments import AMINO_ACIDS, blosum62, encode, log_profile

Indices = NDArray[np.int64]

# In the order of AMINO_ACIDS: Kyte and Doolittle's (1982) hydropathy, and Zamyatnin's (1972) volume in Å³.
HYDROPATHY = [
    1.8, 2.5, -3.5, -3.5, 2.8, -0.4, -3.2, 4.5, -3.9, 3.8,
    1.9, -3.5, -1.6, -3.5, -4.5, -0.8, -0.7, 4.2, -0.9, -1.3,
]  # fmt: skip
VOLUME = [
    88.6, 108.5, 111.1, 138.4, 189.9, 60.1, 153.2, 166.7, 168.6, 166.7,
    162.9, 114.1, 112.7, 143.8, 173.4, 89.0, 116.1, 140.0, 227.8, 193.6,
]  # fmt: skip
_RAW = np.column_stack([HYDROPATHY, VOLUME])
PROPERTIES = (_RAW - _RAW.mean(axis=0)) / _RAW.std(axis=0)
ONE_HOT = np.eye(len(AMINO_ACIDS))


class Substitutions(NamedTuple):
    places: Indices  # from 0
    old: Indices
    new: Indices


class Embedding(NamedTuple):
    """A language model's output at the place of each substitution, given the unchanged protein."""

    log_probabilities: Floats  # (substitutions, amino acids)
    states: Floats  # (substitutions, width of the last layer)


def substitutions_of(names: Sequence[str]) -> Substitutions:
    """Read names such as F22Y."""
    rows = [(int(name[1:-1]) - 1, AMINO_ACIDS.index(name[0]), AMINO_ACIDS.index(name[-1])) for name in names]
    return Substitutions(*np.array(rows, np.int64).reshape(-1, 3).T)


def substitution_features(changes: Substitutions) -> Floats:
    """Return 1, the two residues, the changes in hydropathy and volume, their sizes, and BLOSUM62."""
    _, old, new = changes
    shifts = PROPERTIES[new] - PROPERTIES[old]
    similarity = blosum62()[old, new] / 2
    return np.column_stack([np.ones(len(old)), ONE_HOT[old], ONE_HOT[new], shifts, abs(shifts), similarity])


def embedding_features(changes: Substitutions, embedding: Embedding) -> Floats:
    """Return the substitution's features, and the last layer's state alone and times the two changes.

    The factors set how strongly one ridge penalty shrinks each group of features.
    """
    _, old, new = changes
    logs, states = embedding
    rows, shifts = np.arange(len(old)), (PROPERTIES[new] - PROPERTIES[old]) / 2
    certainty = [logs[rows, old], logs[rows, new], (np.exp(logs) * logs).sum(axis=1)]
    by_shift = [states * shift[:, None] for shift in shifts.T]
    return np.column_stack([3 * substitution_features(changes), *certainty, states, *by_shift])


def log2_odds(changes: Substitutions, embedding: Embedding) -> Floats:
    """Return log2 of the new residue's probability over the old one's."""
    logs, rows = embedding.log_probabilities, np.arange(len(changes.old))
    odds: Floats = (logs[rows, changes.new] - logs[rows, changes.old]) / np.log(2)
    return odds


def profile_feature(changes: Substitutions, protein: str, frequencies: Floats) -> Floats:
    """Return what homologues add to the log2 odds of each substitution; NaN where `frequencies` are all 0.

    The odds from the protein alone are subtracted, and then the mean of all possible substitutions. So
    homologues that hardly differ from the protein change nothing, rather than make every residue look vital.
    """
    residues = encode([protein], AMINO_ACIDS)[0]
    is_scored = (frequencies.sum(axis=1) > 0) & (residues >= 0)
    gains = np.full(frequencies.shape, np.nan)
    if is_scored.any():
        own = residues[is_scored]
        logs = log_profile(frequencies[is_scored]) - log_profile(ONE_HOT[own])
        odds = logs - logs[np.arange(len(own)), own, None]
        gains[is_scored] = odds - odds.mean()
    return gains[changes.places, changes.new]


def windows(length: int, size: int) -> Indices:
    """Return the start of each residue's window: of those that overlap by half, the one it is deepest in."""
    last = max(length - size, 0)
    starts = np.linspace(0, last, -(-last // (size // 2)) + 1).round().astype(np.int64)
    borders = (starts[:-1] + starts[1:] + size) / 2
    return starts[np.searchsorted(borders, np.arange(length), side="right")]
