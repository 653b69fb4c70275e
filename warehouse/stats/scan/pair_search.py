"""Searches all pairs of SNPs, a tile at a time, for those whose interaction passes a threshold."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from warehouse.execution.parallel import cluster_size, cores, spread
from warehouse.execution.progress import tracked
from warehouse.execution.resources import spare
from warehouse.genetics.arrays import Flags, Floats, Indices, Matrix
from warehouse.stats.population.kinship import centre
from warehouse.stats.scan.pair_screen import Screen, screen_of
from warehouse.stats.scan.pair_tests import Model, fit_pairs, unit_rows

Scope = Literal["all", "within", "between"]
Dosages = Callable[[Indices], Matrix]  # new (SNPs, accessions) dosages, NaN where missing

TILE_CELLS, MAX_TILE_SNPS = 2**22, 3072  # of the dosages along one side of a tile
STEP = 384  # SNPs along a side of one matrix product
SAMPLED_SNPS, SAMPLED_PAIRS = 2000, 20_000
MIN_SAMPLE = 1000  # pairs; with fewer there is no bound, and so no screen
CELL_BYTES, PAIR_BYTES = 60, 60  # bytes per dosage in a tile, and per stored pair
ROUNDING = 0.98  # a pair this near the threshold in float32 is tested again in float64


@dataclass(frozen=True)
class Pairs:
    """Pairs each of the first `n_first` SNPs with every later SNP. `chrom` numbers their chromosomes."""

    chrom: Indices
    n_first: int
    scope: Scope = "all"

    def __len__(self) -> int:
        every = np.bincount(self.chrom)
        first = np.bincount(self.chrom[: self.n_first], minlength=len(every))
        within = int((first * every - first * (first + 1) // 2).sum())
        total = self.n_first * len(self.chrom) - self.n_first * (self.n_first + 1) // 2
        return {"all": total, "within": within, "between": total - within}[self.scope]

    def has(self, first: Indices, second: Indices) -> Flags:
        wanted: Flags = (first < second) & (first < self.n_first)
        if self.scope != "all":
            wanted &= (self.chrom[first] == self.chrom[second]) == (self.scope == "within")
        return wanted


class Found(NamedTuple):
    first: Indices
    second: Indices
    share: Floats  # the squared partial correlation, in float64
    n_tested: int
    n_refitted: int


@dataclass(frozen=True)
class Search:
    model: Model
    pairs: Pairs
    min_class_size: int
    share: float  # the lowest squared partial correlation that is kept
    max_kept: int  # pairs
    screen: Screen | None = None


class Tile(NamedTuple):
    snps: Indices
    rows: slice  # `rows` and `columns` index `snps`
    columns: slice


def halves(values: Matrix) -> tuple[Flags, Flags]:
    """Split each SNP's called accessions into low and high dosages, as evenly as whole dosages allow."""
    whole = np.rint(values)
    called = ~np.isnan(whole)
    n_called, cut, best = called.sum(axis=1), np.zeros(len(values)), np.zeros(len(values))
    for dosage in range(int(whole.max(initial=0, where=called))):
        below = (whole <= dosage).sum(axis=1)
        smaller = np.minimum(below, n_called - below)
        cut[smaller > best], best = dosage, np.maximum(best, smaller)
    return whole <= cut[:, None], whole > cut[:, None]


def smallest_class(low: Flags, high: Flags, first: Indices, second: Indices) -> Indices:
    """Return, for each pair, the size of the smallest of its four classes of low and high dosages."""
    bits = [np.packbits(half, axis=1) for half in (low, high)]
    sizes = [np.bitwise_count(a[first] & b[second]).sum(axis=1, dtype=np.int64) for a in bits for b in bits]
    return np.asarray(np.min(sizes, axis=0))


def _smallest_classes(a: Matrix, b: Matrix) -> Matrix:
    """`smallest_class` for all pairs of two (halves, SNPs, accessions) blocks, by matrix products."""
    both = a[1] @ b[1].T
    sizes_a, sizes_b, n = a.sum(axis=2), b.sum(axis=2), a.shape[2]
    if min(sizes_a.sum(axis=0).min(), sizes_b.sum(axis=0).min()) < n:
        others = a[1] @ b[0].T, a[0] @ b[1].T, a[0] @ b[0].T
    else:
        only_a = sizes_a[1, :, None] - both
        others = only_a, sizes_b[1] - both, sizes_b[0] - only_a
    for other in others:
        np.minimum(both, other, out=both)
    return np.asarray(both)


def prepared(model: Model, values: Matrix) -> tuple[Matrix, Matrix]:
    """Return the two arrays that `fit_pairs` takes, in the model's precision."""
    x = values.astype(model.root.dtype)
    centre(x)
    return x, unit_rows(model.whiten_centred(x))


def search_tile(search: Search, dosages: Dosages, tile: Tile) -> Found:
    snps, rows, columns = tile
    values = dosages(snps)
    model = search.model.as_type(np.float32) if search.screen else search.model
    x, units = prepared(model, values)
    terms = search.screen.terms(model, x, units) if search.screen else None
    split, n_tested, survivors = np.array(halves(values), np.float32), 0, [np.empty((0, 2), np.int64)]
    for a in _slices(rows, STEP):
        for b in _slices(columns, 2 * STEP):
            if not (wanted := search.pairs.has(snps[a, None], snps[b])).any():
                continue
            wanted &= _smallest_classes(split[:, a], split[:, b]) >= search.min_class_size
            n_tested += int(np.count_nonzero(wanted))
            if search.screen and terms:
                wanted &= search.screen.may_pass(terms[a], terms[b], ROUNDING * search.share)
            survivors.append(np.argwhere(wanted) + np.array([a.start, b.start]))
    first, second = np.vstack(survivors).T
    share, n_refitted = fit_pairs(model, x, units, first, second).share, len(first)
    if search.screen:
        near = ~(share < ROUNDING * search.share)
        first, second = first[near], second[near]
        used, places = np.unique([first, second], return_inverse=True)
        share = fit_pairs(search.model, *prepared(search.model, values[used]), *places.reshape(2, -1)).share
    n_tested -= int(np.isnan(share).sum())
    kept = share >= search.share
    return Found(snps[first[kept]], snps[second[kept]], np.asarray(share[kept], float), n_tested, n_refitted)


def _slices(span: slice, max_size: int) -> list[slice]:
    size = span.stop - span.start
    step = -(-size // -(-size // max_size))
    return [slice(start, min(start + step, span.stop)) for start in range(span.start, span.stop, step)]


def _min_tile_side(n: int, m: int) -> int:
    return min(TILE_CELLS // n, MAX_TILE_SNPS, max(m // 4, 128))


def _tile_bytes(n: int, side: int) -> int:
    return 4 * n**2 + CELL_BYTES * n * 2 * side


def peak_bytes(n: int, m: int, n_kept: int) -> int:
    """Return the peak memory of a search among m SNPs of n accessions, on one thread."""
    return 8 * n**2 + _tile_bytes(n, _min_tile_side(n, m)) + PAIR_BYTES * n_kept


def _tiles(search: Search, side: int) -> Iterator[Tile]:
    pairs, m = search.pairs, len(search.pairs.chrom)
    side = side if search.screen else min(side, 2 * STEP)
    bands = _slices(slice(0, pairs.n_first), side)
    for a in tracked(bands, "Testing pairs", [2 * m - a.start - a.stop for a in bands]):
        band = np.arange(a.start, a.stop)
        rows = slice(0, len(band))
        yield Tile(band, rows, rows)
        for b in _slices(slice(a.stop, m), side) if a.stop < m else []:
            others = np.arange(b.start, b.stop)
            if pairs.has(band[:, None], others).any():
                yield Tile(np.concatenate([band, others]), rows, slice(len(band), len(band) + len(others)))


def search_pairs(search: Search, dosages: Dosages) -> Found:
    """Return the pairs that pass, sorted from the best, up to `search.max_kept`."""
    parts, n, m = [], len(search.model.y), len(search.pairs.chrom)
    side, room = _min_tile_side(n, m), spare(peak_bytes(n, m, search.max_kept))
    workers = int(min(cores(), 1 + room / _tile_bytes(n, side)))
    # Whitening costs n² per SNP, so a tile's side must grow with n to keep the cost per pair at about n.
    wide = min(n // 2, max(m // 4, 128))
    if not cluster_size() and wide > side and workers * _tile_bytes(n, wide) <= room / 2:
        side = wide
    with threadpool_limits(1):
        for part in spread(partial(search_tile, search, dosages), _tiles(search, side), workers):
            parts.append(part)
            if sum(len(found.share) for found in parts) > 2 * search.max_kept:
                parts = [_best(parts, search.max_kept)]
    return _best(parts, search.max_kept)


def _best(parts: list[Found], max_kept: int) -> Found:
    columns: list[Any] = list(zip(*parts, strict=True))
    first, second, share = map(np.concatenate, columns[:3])
    order = np.lexsort((second, first, -share))[:max_kept]
    return Found(first[order], second[order], share[order], sum(columns[3]), sum(columns[4]))


def with_screen(search: Search, dosages: Dosages, lengths: Floats, seed: int) -> tuple[Search, Floats]:
    """Fit the faster of the two screens. Also return the squared partial correlations of some random pairs.

    The bound is fitted to random pairs, and to the pairs that the diagonal approximates worst: neighbours,
    and SNPs that kinship largely explains, which have low `lengths`.
    """
    rng, pairs, m = np.random.default_rng(seed), search.pairs, len(lengths)
    named = rng.permutation(pairs.n_first)[: SAMPLED_SNPS // 2]
    drawn = np.union1d(named, rng.permutation(m)[: SAMPLED_SNPS // 2])
    runs = (rng.integers(m, size=(SAMPLED_SNPS // 40, 1)) + np.arange(20)).clip(max=m - 1)
    worst = np.argsort(lengths, kind="stable")[: min(SAMPLED_SNPS // 10, m // 5)]
    snps = np.union1d(drawn, np.append(runs, worst))
    model, values = search.model.as_type(np.float32), dosages(snps)
    screen, (x, units), split = screen_of(model), prepared(model, values), halves(values)
    terms, shares = screen.terms(model, x, units), []
    forms: list[tuple[Screen, list[Floats]]] = [(screen, []), (replace(screen, is_rough=True), [])]
    kinds = [(drawn, drawn, 1), (worst, worst, 8), (worst, drawn, 8), (drawn, worst, 8)]
    samples = [_sample_pairs(rng, pairs, a[:, None], b, SAMPLED_PAIRS // part) for a, b, part in kinds]
    samples.append(_sample_pairs(rng, pairs, runs[:, :, None], runs[:, None], SAMPLED_PAIRS // 4))
    for sample in samples:
        first, second = np.searchsorted(snps, sample)
        is_tested = smallest_class(*split, first, second) >= search.min_class_size
        first, second = first[is_tested], second[is_tested]
        fits = fit_pairs(model, x, units, first, second)
        shares.append(fits.share[~np.isnan(fits.share)].astype(np.float64))
        for part in _slices(slice(0, len(first)), 2000) if len(first) else []:
            for form, points in forms:
                points.append(form.bound_points(terms, x, first[part], second[part], fits.information[part]))
    if len(shares[0]) < MIN_SAMPLE:
        return search, shares[0]
    chi2 = search.share * model.freedom
    fitted = (form.fitted(np.vstack(points), len(shares[0]), chi2) for form, points in forms)
    _, cheapest = min(fitted, key=lambda cost_and_screen: cost_and_screen[0])
    return replace(search, screen=cheapest), shares[0]


def _sample_pairs(
    rng: np.random.Generator, pairs: Pairs, first: Indices, second: Indices, size: int
) -> Indices:
    """Sample from the wanted pairs among those that the two arrays broadcast to. Return (2, pairs)."""
    wanted = pairs.has(first, second)
    both = np.array([np.broadcast_to(side, wanted.shape)[wanted] for side in (first, second)])
    return both[:, rng.choice(both.shape[1], min(size, both.shape[1]), replace=False)]
