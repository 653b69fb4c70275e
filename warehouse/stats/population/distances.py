"""Distances between accessions on markers, summed over blocks of SNPs by matrix products.

A block holds allele frequencies, dosage / ploidy, as (SNPs, accessions) with NaN where a call is missing.
Each pair is compared on the SNPs called in both, and is NaN if there are none.
"""

import functools
from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from warehouse.execution.parallel import cores, ordered_map
from warehouse.genetics.arrays import Block, Floats
from warehouse.genetics.genotypes import MISSING, Calls

MARKER_METRICS = ("ibs", "nei", "jaccard", "rogers")


def marker_distances(blocks: Iterable[Block], metrics: Collection[str]) -> dict[str, Floats]:
    """Return each metric's square matrix, and under `shared` each pair's number of SNPs.

    With p and q the two accessions' frequencies at m SNPs:
    ibs = Σ|p - q| / m; rogers = √(Σ(p - q)² / m); jaccard = 1 - Σpq / (Σp² + Σq² - Σpq), for the allele
    that the blocks count; nei = -ln(J₁₂ / √(J₁J₂)), with J₁₂ = Σ(pq + (1 - p)(1 - q)).
    Sums are exact in float32 for ploidies that are powers of two; give others in float64.
    """
    sums: dict[str, Any] = defaultdict(float)
    for block in blocks:
        for name, part in _block_sums(block, metrics).items():
            sums[name] = np.add(sums[name], part, dtype=np.float64)
    n = block.shape[1]
    shared = np.broadcast_to(sums["shared"], (n, n))
    with np.errstate(divide="ignore", invalid="ignore"):
        found = {metric: _distance(metric, sums, shared) for metric in metrics}
    for values in found.values():
        values[~np.isfinite(values) | (shared == 0)] = np.nan
        np.fill_diagonal(values, 0)
    return found | {"shared": shared}


class PolyploidError(Exception):
    """A call has more than two alleles, so `marker_distances` must be used."""


def diploid_ibs(blocks: Iterable[Calls], n: int) -> dict[str, Floats]:
    """Return the same as `marker_distances` for ibs, many times faster."""
    from warehouse.stats.linalg.bit_counts import BAND, add_band, bit_planes

    def prepare(calls: Calls) -> tuple[NDArray[np.uint64], int]:
        if calls.ploidy.max() > 2:
            raise PolyploidError
        x = calls.dosage
        if calls.call_ploidy.min() < 2:
            x = np.where((calls.call_ploidy == 1) & (x == 1), np.uint8(2), x)
        return bit_planes(np.ascontiguousarray(x)), 0 if x.max() == MISSING else len(x)

    counts, n_whole = np.zeros((n, n, 2), np.int32), 0
    for planes, without_gaps in ordered_map(prepare, blocks, 1):
        add = functools.partial(add_band, planes, has_gaps=not without_gaps, counts=counts)
        list(ordered_map(add, range(0, n, BAND)[::-1], cores()))
        n_whole += without_gaps
    differing, shared = (np.maximum(half, half.T) for half in counts.transpose(2, 0, 1))
    shared += n_whole
    with np.errstate(invalid="ignore"):
        ibs = differing / (2.0 * shared)
    np.fill_diagonal(ibs, 0)
    return {"ibs": ibs, "shared": shared}


def _block_sums(block: Block, metrics: Collection[str]) -> dict[str, Any]:
    missing = np.isnan(block)
    called = (~missing).astype(block.dtype) if missing.any() else None
    p = block if called is None else np.where(missing, 0, block)

    def where_shared(values: Block) -> Any:
        """Sum each accession's values over the SNPs that the other has too."""
        return values.sum(axis=0)[:, None] if called is None else values.T @ called

    sums: dict[str, Any] = {"shared": len(p) if called is None else called.T @ called}
    if {"ibs", "nei"} & set(metrics):
        sums["p"] = where_shared(p)
    if set(metrics) - {"ibs"}:
        sums |= {"pp": where_shared(p * p), "pq": p.T @ p}
    if "ibs" in metrics:
        levels, minima = np.unique(p[p > 0]), np.zeros((p.shape[1],) * 2)
        for level, step in zip(levels, np.diff(levels, prepend=0), strict=True):
            reached = (p >= level).astype(np.float32)
            minima += step * (reached.T @ reached)
        sums["minima"] = minima
    return sums


def _distance(metric: str, sums: dict[str, Any], shared: Floats) -> Floats:
    p, pp, pq = (np.broadcast_to(sums[name], shared.shape) for name in ("p", "pp", "pq"))
    if metric == "ibs":
        values = (p + p.T - 2 * sums["minima"]) / shared
    elif metric == "nei":
        identity = shared - 2 * p + 2 * pp
        values = np.log(np.sqrt(identity * identity.T) / (shared - (p + p.T) + 2 * pq))
    elif metric == "rogers":
        values = np.sqrt((pp + pp.T - 2 * pq).clip(min=0) / shared)
    else:
        union = pp + pp.T - pq
        values = np.where(union > 0, 1 - pq / union, 0)  # 0 if neither has any counted allele
    return np.asarray(values.clip(min=0))
