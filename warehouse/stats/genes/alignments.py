"""Identity and conservation in an alignment, held as (sequences, columns) codes."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from warehouse.genetics.arrays import Floats, Letters

BASES, AMINO_ACIDS = "ACGT", "ACDEFGHIKLMNPQRSTVWY"
UNKNOWN = -1  # a gap, or a letter that stands for several
PSEUDOCOUNTS = 5


def encode(aligned: Sequence[str], alphabet: str) -> Letters:
    table = np.full(256, UNKNOWN, np.int8)
    table[list(alphabet.encode())] = range(len(alphabet))
    return table[np.frombuffer("".join(aligned).encode(), np.uint8)].reshape(len(aligned), -1)


def pair_counts(codes: Letters, weights: NDArray[np.int64] | None = None) -> tuple[Floats, Floats]:
    """Count each pair's identical columns, and the columns where both letters are known."""
    weights = np.ones(codes.shape[1], np.int64) if weights is None else weights
    is_constant = (codes == codes[0]).all(axis=0)
    shared = float(weights[is_constant & (codes[0] != UNKNOWN)].sum())
    varying = ~is_constant & (weights > 0)
    codes, times = codes[:, varying], weights[varying].astype(np.float32)

    def count_shared(mask: NDArray[np.bool_]) -> Floats:
        return np.asarray((mask * times) @ mask.T.astype(np.float32), np.float64)

    compared = count_shared(codes != UNKNOWN) + shared
    letters = range(codes.max(initial=UNKNOWN) + 1)
    return sum(
        (count_shared(codes == letter) for letter in letters), np.full_like(compared, shared)
    ), compared


def sequence_weights(codes: Letters) -> Floats:
    """Henikoff and Henikoff's (1994) weights, so that close relatives count as about one. They sum to 1.

    In each column, a sequence gets 1 / (kinds of letter × sequences with its letter).
    """
    counts = np.stack([(codes == letter).sum(axis=0) for letter in range(len(AMINO_ACIDS))])
    divisors = np.take_along_axis(counts, codes.clip(min=0), axis=0) * (counts > 0).sum(axis=0)
    weights: Floats = ((codes != UNKNOWN) / divisors.clip(min=1)).sum(axis=1)
    return weights / float(weights.sum())


def column_frequencies(codes: Letters) -> Floats:
    """Return the (columns, amino acids) weighted frequencies. Gaps make a column's sum less than 1."""
    weights = sequence_weights(codes)
    return np.stack([weights @ (codes == letter) for letter in range(len(AMINO_ACIDS))], axis=1)


def conservation(frequencies: Floats) -> Floats:
    """Return (1 − entropy / log 20) × the share without a gap: 1 where all have the same residue."""
    filled = frequencies.sum(axis=1)
    shares = frequencies / filled.clip(min=1e-300)[:, None]
    entropy = -(shares * np.log(shares.clip(min=1e-300))).sum(axis=1)
    scores: Floats = ((1 - entropy / np.log(len(AMINO_ACIDS))) * filled).clip(0, 1)
    return scores


def blosum62() -> Floats:
    """Return the substitution matrix, in half bits."""
    from Bio.Align import substitution_matrices

    matrix = substitution_matrices.load("BLOSUM62")
    return np.array([[matrix[a][b] for b in AMINO_ACIDS] for a in AMINO_ACIDS])


def log_profile(frequencies: Floats) -> Floats:
    """Return log2 of each amino acid's probability in each column, with pseudocounts as in PSI-BLAST.

    Observed frequencies have a weight equal to the mean number of distinct residues per column. Those
    expected from BLOSUM62 (with a uniform background) have PSEUDOCOUNTS.
    """
    odds = 2 ** (blosum62() / 2)
    shares = frequencies / frequencies.sum(axis=1, keepdims=True).clip(min=1e-300)
    expected = shares @ (odds / odds.sum(axis=1, keepdims=True))
    observed = (frequencies > 0).sum(axis=1).mean()
    mixed = (observed * shares + PSEUDOCOUNTS * expected) / (observed + PSEUDOCOUNTS)
    logs: Floats = np.log2(mixed.clip(min=1e-300))
    return logs
