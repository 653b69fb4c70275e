"""The variance within crosses, from the stored marker effects, genotypes and phase."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from warehouse.analytics.selection.select.material import Material
from warehouse.analytics.selection.select.options import Options
from warehouse.analytics.selection.select.positions import in_map_order
from warehouse.analytics.shared.genotypes.genetic_maps import MapOptions, read_map
from warehouse.analytics.shared.genotypes.phase import read_phase
from warehouse.analytics.shared.selection.index import Trait
from warehouse.execution.progress import tracked
from warehouse.genetics.arrays import Codes, Floats, Integers, Matrix
from warehouse.genetics.genotypes import Genotypes
from warehouse.genetics.phase import NO_PHASE, read_haplotypes
from warehouse.notes import Note
from warehouse.schema.analysis import Read, Reader
from warehouse.stats.crosses.variance import (
    SnpBlock,
    f1_variances,
    line_variances,
    linkage_with_next,
    unplaced_scale,
)

BLOCK_CELLS = 2**20
POPULATION_SIZE = 200  # the accessions that show the usual phase
METHODS = ("lines", "phase", "dosages", "average")  # from the most exact to the least


@dataclass(frozen=True)
class MarkerEffects:
    genotypes: Genotypes
    snps: pl.DataFrame  # variant_id, variant, chrom, pos, and a column "effect of TRAIT" for each trait
    genetic_map: pl.DataFrame

    def on_map(self, cm_per_mb: float, notes: list[Note]) -> "MarkerEffects":
        return replace(self, snps=in_map_order(self.snps, self.genetic_map, self.genotypes, cm_per_mb, notes))

    def of(self, traits: list[Trait]) -> Floats:
        """Return the (SNPs, traits) effects. They borrow from other traits as the parents' values do."""
        loadings = [trait.loadings or {trait.name: 1.0} for trait in traits]
        separate = self.snps.select(pl.col(f"effect of {trait.name}").fill_null(0) for trait in traits)
        slopes = np.array([[loading.get(trait.name, 0.0) for loading in loadings] for trait in traits])
        return np.asarray(separate.to_numpy() @ slopes)


@dataclass(frozen=True)
class Segregation:
    variances: Floats  # (traits, parents, parents)
    methods: Codes  # of each parent: an index into METHODS


def read_effects(
    options: Options, traits: list[Trait], read: Reader, notes: list[Note]
) -> MarkerEffects | None:
    """Return None unless all traits were predicted from the markers of one dataset."""
    datasets = {trait.dataset for trait in traits}
    if None in datasets or len(datasets) > 1:
        return None
    genotypes = read(Read("genotypes", dataset=datasets.pop()))
    read_phase(genotypes, read)  # so that the result goes stale when the phase changes
    snps = genotypes.variants.select("variant_id", "variant", "chrom", "pos")
    for trait in traits:
        effects = read(Read("marker_effects", trait=trait.name, name=options.predict_name))
        if effects.is_empty():
            return None
        effects = effects.select("variant_id", pl.col("effect").alias(f"effect of {trait.name}"))
        snps = snps.join(effects, "variant_id", "left", maintain_order="left")
    snps = snps.filter(pl.any_horizontal(pl.col(snps.columns[4:]).is_not_null()))
    return MarkerEffects(genotypes, snps, read_map(MapOptions(map=options.map), read, notes))


def segregation_of(
    names: list[str], markers: MarkerEffects, effects: Floats, material: Material
) -> Segregation | None:
    """A cross of a parent without genotypes gets the mean variance of the crosses of its mate."""
    genotyped = set(markers.genotypes.samples["accession"])
    known = np.flatnonzero([name in genotyped for name in names])
    if len(known) < 2:
        return None
    if (is_unplaced := markers.snps["cm"].is_null().to_numpy()).any():
        unplaced = replace(markers, snps=markers.snps.filter(is_unplaced))
        scale = unplaced_scale(_blocks([], unplaced, effects[is_unplaced], uses_phase=False))
        effects = np.where(is_unplaced[:, None], scale * effects, effects)
    uses_phase = markers.genotypes.has_phase and material.ploidy == 2 and not material.is_inbred
    blocks = _blocks([names[i] for i in known], markers, effects, uses_phase=uses_phase)
    methods = np.full(len(names), METHODS.index("average"))
    if material.is_inbred:
        found, methods[known] = line_variances(blocks), METHODS.index("lines")
    else:
        found, is_phased = f1_variances(blocks)
        methods[known] = np.where(is_phased, METHODS.index("phase"), METHODS.index("dosages"))
    means = (found.sum(axis=2) - found.diagonal(axis1=1, axis2=2)) / (len(known) - 1)
    variances = np.tile(means.mean(axis=1)[:, None, None], (1, len(names), len(names)))
    variances[:, known], variances[:, :, known] = means[:, :, None], means[:, None, :]
    variances[:, known[:, None], known] = found
    return Segregation(variances, methods)


def _blocks(
    names: list[str], markers: MarkerEffects, effects: Floats, *, uses_phase: bool
) -> Iterator[SnpBlock]:
    genotypes, snps, n = markers.genotypes, markers.snps, len(names)
    everyone = genotypes.samples["accession"]
    population = everyone.gather(np.random.default_rng(0).permutation(len(everyone))[:POPULATION_SIZE])
    together = genotypes.of_accessions([*names, *population])
    ids, groups = snps["variant_id"].to_numpy(), snps["group"].to_numpy()
    linkage = linkage_with_next(groups, snps["cm"].to_numpy())
    phases = _Phases(genotypes.of_accessions(names))
    n_blocks = min(len(ids), 1 + len(ids) * len(together.samples) * effects.shape[1] // BLOCK_CELLS)
    for rows in tracked(np.array_split(np.arange(len(ids)), n_blocks), "Predicting the variance of crosses"):
        by_id = np.argsort(ids[rows])  # calls are read in the order of the store
        back = np.argsort(by_id)
        calls = together.calls(ids[rows][by_id])
        dosages = calls.values(np.float32)[back]
        means = np.nansum(dosages[:, n:], axis=1) / (~np.isnan(dosages[:, n:])).sum(axis=1).clip(min=1)
        phase = phases.read(ids[rows], groups[rows]) if uses_phase else np.zeros((len(rows), n), np.float32)
        yield SnpBlock(
            effects[rows], linkage[rows], calls.ploidy[back], dosages[:, :n], means, phase, dosages[:, n:]
        )


class _Phases:
    """Reads the differences of haplotypes, block after block.

    Different phase sets say nothing of each other, so only a parent's first set on a chromosome is used.
    """

    def __init__(self, genotypes: Genotypes) -> None:
        self.genotypes, self.group = genotypes, -1
        self.first_sets = np.full(len(genotypes.samples), NO_PHASE)

    def read(self, ids: Integers, groups: Codes) -> Matrix:
        haplotypes, back = read_haplotypes(self.genotypes, np.sort(ids)), np.argsort(np.argsort(ids))
        is_alt, sets = haplotypes.alleles[back] > 0, haplotypes.phase_sets[back]
        phase = is_alt[:, :, 0].astype(np.float32) - is_alt[:, :, min(1, is_alt.shape[2] - 1)]
        for rows in np.split(np.arange(len(ids)), np.flatnonzero(np.diff(groups)) + 1):
            if groups[rows[0]] != self.group:
                self.group, self.first_sets[:] = groups[rows[0]], NO_PHASE
            is_phased = sets[rows] != NO_PHASE
            first = sets[rows[is_phased.argmax(axis=0)], np.arange(sets.shape[1])]
            self.first_sets = np.where(self.first_sets == NO_PHASE, first, self.first_sets)
            phase[rows] *= is_phased & (sets[rows] == self.first_sets)
        return phase
