"""Distance matrices for other analyses: a stored one by its name, or any metric's from the data."""

import contextlib
import functools
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import polars as pl

from warehouse.analytics import common
from warehouse.analytics.diversity.trait_table import (
    TraitTable,
    TraitTableOptions,
    describe_table,
    read_trait_table,
)
from warehouse.analytics.panel import CallOptions, Panel, build_panel, read_genotypes
from warehouse.errors import DataError, UsageError, count, listing
from warehouse.genotypes import MISSING, Calls, Genotypes
from warehouse.resources import check_memory
from warehouse.schema.analysis import Between, Read, Reader
from warehouse.stats import trait_distances
from warehouse.stats.distances import (
    MARKER_METRICS,
    Block,
    PolyploidError,
    Square,
    diploid_ibs,
    marker_distances,
)

TRAIT_METRICS = ("gower", "euclidean", "manhattan", "mahalanobis")
METRICS = (*TRAIT_METRICS, *MARKER_METRICS, "joint", "geographic")
MOST_ACCESSIONS = 10_000
BLOCK_SNPS = 2048
IBS_SNPS = 8192
FEW_SNPS = 50
PRESENT = "<PRESENT>"  # the ALT of a dominant marker


@dataclass(frozen=True, kw_only=True)
class MatrixOptions(TraitTableOptions, CallOptions, common.ResultOptions):
    standardize: Annotated[bool, "Scale traits to unit variance, for euclidean and manhattan."] = True
    trait_weight: Annotated[float, "Weight of Gower in joint; IBS has the rest.", Between(0, 1)] = 0.5
    discriminant: Annotated[
        bool, "Use the traits that `pca --of traits` finds discriminant, and the categorical ones."
    ] = False


@dataclass(frozen=True)
class Distances:
    accessions: list[str]  # sorted
    metric: str
    values: Square  # symmetric; NaN for a pair that cannot be compared

    def of_accessions(self, names: Collection[str]) -> "Distances":
        """Keep those of the accessions that are among `names`, in the matrix's order."""
        wanted = set(names)
        rows = [i for i, name in enumerate(self.accessions) if name in wanted]
        if len(rows) == len(self.accessions):
            return self
        return Distances([self.accessions[i] for i in rows], self.metric, self.values[np.ix_(rows, rows)])

    def complete(self, notes: list[str]) -> "Distances":
        """Leave out the accession with the most unknown distances, until all are known."""
        unknown = np.isnan(self.values)
        gaps, lost = unknown.sum(axis=1), []
        while gaps.max(initial=0) > 0:
            worst = int(gaps.argmax())
            gaps -= unknown[worst]
            gaps[worst] = 0
            lost.append(self.accessions[worst])
        if lost:
            notes.append(
                f"Warning: left out {count(len(lost), 'accession')} with no {self.metric} distance to some "
                f"others: {listing(sorted(lost))}."
            )
        return self.of_accessions(set(self.accessions) - set(lost))


@dataclass(frozen=True)
class StoredMatrix:
    """A result of `distance`. Its square is built on first use, so that `gather` stays cheap."""

    rows: pl.DataFrame  # of `distance_matrices`, by accession

    @property
    def accessions(self) -> list[str]:
        return self.rows["accession"].to_list()

    @property
    def metric(self) -> str:
        return str(self.rows["metric"][0])

    @functools.cached_property
    def distances(self) -> Distances:
        n = len(self.rows)
        upper = np.zeros((n, n))
        upper[~np.tri(n, dtype=bool)] = self.rows["distances"].head(-1).explode().to_numpy()
        return Distances(self.accessions, self.metric, upper + upper.T)


def read_matrix(name: str, read: Reader) -> StoredMatrix:
    """Read the result of `distance` of this name. A metric's name makes that result, if there is none."""
    return StoredMatrix(read(Read("distance_matrices", name=name)))


def triangle_rows(
    names: list[str], metric: str, square: Square, column: str, *, with_diagonal: bool = False
) -> pl.DataFrame:
    """Return a symmetric matrix as it is stored: a row per accession, with its part of the upper triangle."""
    parts = pl.Series(column, [pl.Series(row[i + (not with_diagonal) :]) for i, row in enumerate(square)])
    rows = pl.DataFrame({"metric": metric, "accession": names, "position": np.arange(1, len(names) + 1)})
    return rows.with_columns(parts)


def result_name(name: str, metric: str, metrics: Collection[str]) -> str:
    """Name a result after its metric by default, so that one metric never supersedes another."""
    if name in metrics and name != metric:
        fix = "Leave out --name, or choose another."
        raise UsageError(f"The name {name} is kept for that metric, and this is {metric}.", fix=fix)
    return metric if name == "default" else name


@dataclass(frozen=True)
class Sources:
    """What some metrics are computed from. A part is None if none of them needs it."""

    traits: TraitTable | None
    genotypes: Genotypes | None
    places: pl.DataFrame | None
    notes: list[str]


def gather_sources(options: MatrixOptions, metrics: Collection[str], read: Reader) -> Sources:
    notes: list[str] = []
    traits = genotypes = places = None
    if {*MARKER_METRICS, "joint"} & set(metrics):
        genotypes = read_genotypes(options, read)
    if {*TRAIT_METRICS, "joint"} & set(metrics):
        with_classes = bool({"gower", "joint"} & set(metrics))
        among = _discriminant(options, read, notes) if options.discriminant else None
        traits = read_trait_table(options, read, notes, with_classes=with_classes, among=among)
    if "geographic" in metrics:
        north, east = (
            read(Read("passport_attributes", attribute=name)).select("accession", **{name: "value"})
            for name in ("latitude", "longitude")
        )
        places = north.join(east, "accession").sort("accession")
        if places.is_empty():
            raise DataError(
                "No accession has coordinates.", fix="Load passports with latitude and longitude."
            )
    return Sources(traits, genotypes, places, notes)


def _discriminant(options: MatrixOptions, read: Reader, notes: list[str]) -> set[str]:
    if options.trait:
        raise UsageError("--discriminant already chooses the traits.", fix="Give --trait to pca instead.")
    loadings = read(Read("pca_loadings", name="traits"))
    chosen = set(loadings.filter("is_discriminant")["trait"])
    if not chosen:
        raise DataError("The PCA of traits finds none discriminant.", fix="Lower its --min-loading.")
    if others := sorted(set(loadings["trait"]) - chosen):
        notes.append(f"Left out {count(len(others), 'trait')} as not discriminant: {listing(others)}.")
    return chosen


def compute_matrices(
    options: MatrixOptions, metrics: Sequence[str], sources: Sources, notes: list[str]
) -> dict[str, Distances]:
    """Compute the metrics among the accessions that are in every source, and in --accessions.

    A matrix lacks those that its metric cannot place, as mahalanobis does any with a missing value.
    """
    notes += sources.notes
    names = _shared_accessions(options, sources, notes)
    parts = {*metrics, *(("gower", "ibs") if "joint" in metrics else ())}
    check_size(len(names), 32 if parts == {"ibs"} else 56 + 10 * len(parts))
    found: dict[str, Distances] = {}
    if sources.traits:
        table = sources.traits.of_accessions(names).varying(notes)
        notes.append(describe_table(table))
        found |= {m: _on_traits(m, table, options.standardize) for m in TRAIT_METRICS if m in parts}
    if sources.genotypes:
        panel = build_panel(sources.genotypes.of_accessions(names), options, needs_calls=True)
        notes += panel.notes
        squares = panel_distances(panel, parts.intersection(MARKER_METRICS))
        _note_few_snps(squares.pop("shared"), len(panel.snps), notes)
        found |= {metric: Distances(names, metric, values) for metric, values in squares.items()}
    if "joint" in metrics:
        gower, weight = found["gower"], options.trait_weight
        values = weight * gower.values + (1 - weight) * found["ibs"].of_accessions(gower.accessions).values
        found["joint"] = Distances(gower.accessions, "joint", values)
    if sources.places is not None:
        degrees = sources.places.filter(pl.col("accession").is_in(names)).drop("accession").cast(pl.Float64)
        values = trait_distances.great_circle(*degrees.to_numpy().T)
        found["geographic"] = Distances(names, "geographic", values)
    for matrix in found.values():
        if len(matrix.accessions) < len(names):
            lost = sorted(set(names) - set(matrix.accessions))
            lack = f"{count(len(lost), 'accession')} without the values that {matrix.metric} needs"
            notes.append(f"Warning: left out {lack}: {listing(lost)}.")
    return {metric: found[metric] for metric in metrics}


def panel_distances(panel: Panel, metrics: Collection[str]) -> dict[str, Square]:
    """Return the metrics' matrices, and under `shared` each pair's number of SNPs."""
    if set(metrics) == {"ibs"}:
        ids = panel.snps["variant_id"].to_numpy()
        blocks = map(panel.genotypes.calls, np.split(ids, range(IBS_SNPS, len(ids), IBS_SNPS)))
        with contextlib.suppress(PolyploidError):
            return diploid_ibs(blocks, len(panel.genotypes.samples))
    return marker_distances(frequency_blocks(panel), metrics)


def frequency_blocks(panel: Panel) -> Iterator[Block]:
    """Yield the frequency in each call of the minor allele or, for dominant markers, of the band."""
    for calls in _minor_calls(panel):
        is_exact = calls.ploidies is None and not (calls.ploidy & (calls.ploidy - 1)).any()
        yield calls.values(np.float32 if is_exact else np.float64) / calls.ploidy[:, None]


def _minor_calls(panel: Panel) -> Iterator[Calls]:
    snps = panel.snps
    is_major = ((snps["frequency"] > 0.5) & snps["alt"].ne_missing(PRESENT)).to_numpy()
    for start in range(0, len(snps), BLOCK_SNPS):
        calls = panel.genotypes.calls(snps["variant_id"].to_numpy()[start : start + BLOCK_SNPS])
        flipped, dosage = is_major[start : start + BLOCK_SNPS], np.array(calls.dosage)
        own = dosage[flipped]
        dosage[flipped] = (calls.call_ploidy[flipped] - own) | ((own == MISSING) * np.uint8(MISSING))
        yield Calls(dosage, calls.ploidy, calls.ploidies)


def check_several(n: int) -> None:
    if n < 2:
        raise DataError("It takes two accessions or more.", fix="Load more, or check --accessions.")


def check_size(n: int, cell_bytes: float) -> None:
    """`cell_bytes` is the work's peak memory for each cell of a square matrix."""
    check_several(n)
    if n > MOST_ACCESSIONS:
        raise DataError(
            f"There are {n:,} accessions to compare; the limit is {MOST_ACCESSIONS:,}.",
            fix="Choose some with --accessions.",
        )
    check_memory(cell_bytes * n**2, f"Comparing {n:,} accessions")


def _shared_accessions(options: MatrixOptions, sources: Sources, notes: list[str]) -> list[str]:
    having = {}
    if sources.traits:
        having["traits"] = set(sources.traits.accessions)
    if sources.genotypes:
        having["genotypes"] = set(sources.genotypes.samples["accession"])
    if sources.places is not None:
        having["coordinates"] = set(sources.places["accession"])
    if not (shared := set.intersection(*having.values())):
        examples = "; ".join(f"{what}: {listing(sorted(names), 3)}" for what, names in having.items())
        raise DataError(
            f"No accession has both {' and '.join(having)} ({examples}).",
            fix="`warehouse check` lists unmatched names.",
        )
    every = set.union(*having.values())
    for what, names in having.items():
        if lacking := (every.intersection(options.accessions) if options.accessions else every) - names:
            notes.append(f"Left out {count(len(lacking), 'accession')} without {what}.")
    rows = common.chosen_accessions(pl.DataFrame({"accession": sorted(shared)}), options.accessions, notes)
    return rows["accession"].to_list()


def _on_traits(metric: str, table: TraitTable, standardize: bool) -> Distances:
    if metric == "gower":
        is_categorical = np.array([trait.type == "categorical" for trait in table.traits])
        return Distances(table.accessions, metric, trait_distances.gower(table.coded(), is_categorical))
    table = table.without_classes([])
    if metric == "mahalanobis":
        is_whole = ~np.isnan(table.values).any(axis=1)
        table = table.of_accessions([table.accessions[i] for i in np.flatnonzero(is_whole)])
        return Distances(table.accessions, metric, trait_distances.mahalanobis(table.values))
    values = trait_distances.standardized(table.values) if standardize else table.values
    return Distances(table.accessions, metric, trait_distances.minkowski(values, 1 + (metric == "euclidean")))


def _note_few_snps(shared: Square, n_snps: int, notes: list[str]) -> None:
    least = min(FEW_SNPS, n_snps // 2)
    few = (shared > 0) & (shared < least)
    if pairs := (few.sum() - few.trace()) // 2:
        notes.append(
            f"Warning: the distances of {count(pairs, 'pair')} rest on fewer than {least} SNPs called in "
            "both. See call_rate in the view samples."
        )
