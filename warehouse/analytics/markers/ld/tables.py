"""The tables of `ld`."""

from __future__ import annotations

from typing import Annotated

from warehouse.schema.tables.runs import OfJointRun

CHOSEN = "chosen variants"  # the region of the heat map among several --variant


class LdPair(OfJointRun):
    """One row per result and stored pair of variants: all those in the window, or a random sample."""

    variant_1: Annotated[str, "The variant with the lower position."]
    variant_2: Annotated[str, "The other variant."]
    distance: Annotated[int, "Base pairs between them."]
    r2: Annotated[float, "Squared correlation of their dosages, among the accessions with both calls."]
    chrom: Annotated[str, "Their chromosome."]
    n_called: Annotated[int, "Number of accessions with both calls."]
    p_value: Annotated[float, "Test of χ² = n_called × r2 on one degree of freedom, ignoring kinship."]


class OfChromosome(OfJointRun):
    chrom: Annotated[str, "The chromosome; null for all together."]


class LdDecay(OfChromosome):
    """One row per result and chromosome, and one for all: how far LD reaches."""

    dataset: Annotated[str, "Name of the genotype dataset."]
    n_accessions: Annotated[int, "Number of accessions analysed."]
    n_snps: Annotated[int, "Number of SNPs analysed."]
    n_pairs: Annotated[int, "Number of pairs in the window that have an r², stored or not."]
    mean_r2: Annotated[float, "Their mean r²."]
    share_significant: Annotated[float, "Share of them whose p-value is at most --alpha."]
    decay_r2: Annotated[float, "The r² at which LD counts as decayed."]
    decay_distance: Annotated[int, "Base pairs at which r² falls to decay_r2, by decay_curve, or null."]
    decay_reason: Annotated[str, "Why decay_distance is null; otherwise null."]
    rho_per_bp: Annotated[float, "The Hill-Weir curve's parameter: 4Nc per base pair."]
    loess_distance: Annotated[int, "Base pairs at which the LOESS curve first falls to decay_r2, or null."]
    loess_reason: Annotated[str, "Why loess_distance is null; otherwise null."]
    decay_curve: Annotated[str, "What gave decay_distance: observed (the mean r²), hill-weir or loess."]
    hill_weir_distance: Annotated[int, "Base pairs at which the Hill-Weir curve falls to decay_r2, or null."]
    hill_weir_reason: Annotated[str, "Why hill_weir_distance is null; otherwise null."]


class LdCurve(OfChromosome):
    """One row per result, chromosome and class of distance: mean r², and the fitted curves."""

    distance: Annotated[float, "Mean base pairs between the pairs of the class."]
    n_pairs: Annotated[int, "Number of pairs in the class."]
    mean_r2: Annotated[float, "Their mean r²."]
    hill_weir_r2: Annotated[float, "The Hill-Weir curve at this distance."]
    loess_r2: Annotated[float, "The LOESS curve at this distance."]


class LdCell(OfJointRun):
    """One row per result, heat map and pair of its variants, at any distance."""

    region: Annotated[str, "What the heat map shows: a chromosome, a region or a variant's surroundings."]
    variant_1: Annotated[str, "The variant with the lower position."]
    variant_2: Annotated[str, "The other variant."]
    pos_1: Annotated[int, "Position of variant_1."]
    pos_2: Annotated[int, "Position of variant_2."]
    r2: Annotated[float, "Squared correlation of their dosages."]
    p_value: Annotated[float, "As in `ld_pairs`."]


class Recombination(OfJointRun):
    """One row per result and marker with both a genetic and a physical position."""

    chrom: Annotated[str, "The chromosome."]
    marker: Annotated[str, "The marker, as in `genetic_maps`."]
    pos: Annotated[int, "Its physical position."]
    cm: Annotated[float, "Its genetic position, in centimorgans, as loaded."]
    fitted_cm: Annotated[float, "The monotone curve through the chromosome's markers, at this position."]
    cm_per_mb: Annotated[float, "The recombination rate: that curve's slope in a window around the marker."]


TABLES: dict[str, type] = {
    "ld_pairs": LdPair,
    "ld_decay": LdDecay,
    "ld_curves": LdCurve,
    "ld_regions": LdCell,
    "recombination_rates": Recombination,
}
