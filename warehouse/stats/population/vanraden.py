"""The genomic relationship matrix of VanRaden (2008) for any ploidy, from SNPs read a block at a time.

K = W'W / Σ kp(1 − p), where W holds the dosages minus their means kp, and k is the SNP's ploidy.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from warehouse.errors import DataError
from warehouse.execution.parallel import cores, ordered_map
from warehouse.execution.progress import tracked
from warehouse.execution.resources import spare
from warehouse.genetics.arrays import Bytes, Floats, Indices, Matrix
from warehouse.stats.linalg import marker_space
from warehouse.stats.population.kinship import KinshipSum, centre, dosage_variances

Dosages = Callable[[Indices, Any], tuple[Matrix, Bytes]]  # (SNPs, dtype) to dosages and ploidies
R = TypeVar("R")

BLOCK_CELLS, MIN_BLOCK_SNPS = 2**22, 1000
WORKER_BYTES = 1e9


@dataclass(frozen=True)
class Relationships:
    """The first columns of K, which belong to the accessions with records. The others are not computed.

    If `of_markers` is true, `columns` is instead the scaled marker matrix Z, with K = ZZ'.
    """

    columns: Matrix  # (all, first), or (all, SNPs)
    diagonal: Floats
    means: Floats  # each SNP's mean dosage
    divisor: float
    of_markers: bool = False


def relationships(dosages: Dosages, n_snps: int, n_all: int, n_first: int) -> Relationships:
    def process_block(rows: Indices) -> tuple[Matrix, Matrix, Matrix, float]:
        values, ploidy = dosages(rows, np.float32)
        means = centre(values)
        first, products = values[:, :n_first], np.empty((n_all, n_first), np.float32)
        np.matmul(first.T, first, out=products[:n_first])
        np.matmul(values[:, n_first:].T, first, out=products[n_first:])
        variance = _variance_sum(means, ploidy)
        others = values[:, n_first:]
        return products, np.concatenate([products.diagonal(), np.square(others).sum(axis=0)]), means, variance

    total, diagonal, divisor, means = KinshipSum(), np.zeros(n_all), 0.0, []
    for products, squares, block_means, variance in _each_block(
        process_block, n_snps, n_all, 8 * n_all * n_first
    ):
        total.add_products([products], copy=False)
        diagonal += squares
        divisor += variance
        means.append(block_means)
    columns = total.matrix()
    _require_variation(diagonal)
    columns /= divisor
    return Relationships(columns, diagonal / divisor, np.concatenate(means, dtype=np.float64), float(divisor))


def marker_columns(dosages: Dosages, n_snps: int, n_all: int) -> Relationships:
    means, variances, diagonal = np.zeros(n_snps), [], np.zeros(n_all)

    def read(rows: Indices) -> Matrix:
        values, ploidy = dosages(rows, np.float32)
        means[rows] = centre(values)
        variances.append(_variance_sum(means[rows], ploidy))
        return values

    columns, divisor = marker_space.held(read, n_all, n_snps), sum(variances)
    _require_variation(columns)
    columns /= divisor**0.5
    np.einsum("ij,ij->i", columns, columns, dtype=np.float64, out=diagonal)
    return Relationships(columns, diagonal, means, divisor, of_markers=True)


def _variance_sum(means: Matrix, ploidy: Bytes) -> float:
    return float(dosage_variances(means, ploidy).sum(dtype=np.float64))


def _require_variation(deviations: Matrix) -> None:
    if not deviations.any():
        raise DataError("All the accessions have the same genotypes.", fix="Load more accessions or SNPs.")


def marker_effects(dosages: Dosages, kinship: Relationships, coefficients: Floats) -> Floats:
    """Return the (SNPs, traits) effects a for which W'a = Kc.

    `dosages` reads only the accessions of the first columns. The coefficients c are (columns, traits).
    """
    if kinship.of_markers:
        return coefficients / float(np.sqrt(kinship.divisor))

    def process_block(rows: Indices) -> Floats:
        values = dosages(rows, np.float32)[0]
        values -= kinship.means[rows, None].astype(np.float32)
        if np.isnan(values.max()):
            np.putmask(values, np.isnan(values), 0)
        return (values @ coefficients.astype(np.float32)).astype(np.float64)

    return (
        np.vstack([*_each_block(process_block, len(kinship.means), len(coefficients), 0)]) / kinship.divisor
    )


def _each_block(work: Callable[[Indices], R], n_snps: int, n_accessions: int, held_bytes: int) -> Iterator[R]:
    size = max(MIN_BLOCK_SNPS, BLOCK_CELLS // n_accessions)
    blocks = np.array_split(np.arange(n_snps), -(-n_snps // size))
    room = min(WORKER_BYTES, spare(held_bytes))
    workers = max(1, min(cores(), len(blocks), int(room // (held_bytes + 12 * size * n_accessions))))
    with threadpool_limits(cores() // workers):
        yield from tracked(ordered_map(work, blocks, workers), "Reading SNPs", len(blocks))
