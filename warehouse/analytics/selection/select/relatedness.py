"""Coefficients of relationship between candidate parents: the higher of those by markers and by pedigree."""

from dataclasses import dataclass, replace

import numpy as np

from warehouse.analytics.shared.genotypes.panel import PanelOptions, build_panel
from warehouse.analytics.shared.pedigrees import Pedigrees
from warehouse.errors import DataError, count
from warehouse.execution.progress import tracked
from warehouse.genetics.arrays import Floats
from warehouse.genetics.genotypes import Genotypes
from warehouse.notes import Note, warning
from warehouse.stats.mixed.engine.covariances.pedigree import Pedigree
from warehouse.stats.population.kinship import KinshipSum, centre
from warehouse.stats.population.robust_relationship import robust_relationships, robust_sums

MIN_SNPS = 50  # to overrule a pedigree. With fewer, the standard error is over half of a half sib's 0.25.
FEW_SNPS = 200
BLOCK_CELLS = 2**22


@dataclass(frozen=True)
class Relatedness:
    """The matrices are of (candidates, candidates)."""

    coefficients: Floats  # NaN for a pair that neither source knows
    is_by_markers: np.ndarray
    n_snps: int


def relatedness_of(
    names: list[str], genotypes: Genotypes | None, pedigrees: Pedigrees | None, notes: list[Note]
) -> Relatedness:
    by_markers, by_pedigree = np.full((2, len(names), len(names)), np.nan)
    recorded, n_snps = set(pedigrees.accessions if pedigrees else ()), 0
    if pedigrees and (known := [i for i, name in enumerate(names) if name in recorded]):
        pedigree = Pedigree([names[i] for i in known], pedigrees.parents)
        by_pedigree[np.ix_(known, known)] = _scaled(pedigree.among(np.arange(len(known))))
    genotyped = set(genotypes.samples["accession"] if genotypes else ())
    if genotypes and len(known := [i for i, name in enumerate(names) if name in genotyped]) > 1:
        by_markers[np.ix_(known, known)], n_snps = _genomic([names[i] for i in known], genotypes)
        if n_snps < MIN_SNPS:
            by_markers[~np.isnan(by_pedigree)] = np.nan
        if n_snps < FEW_SNPS and not np.isnan(by_markers).all():
            notes.append(warning("few_snps", f"Relatedness by markers uses only {count(n_snps, 'SNP')}."))
    coefficients = np.fmax(by_markers, by_pedigree)
    return Relatedness(coefficients, coefficients == by_markers, n_snps)


def _genomic(names: list[str], genotypes: Genotypes) -> tuple[Floats, int]:
    """Return the higher of two estimates for each pair, and the number of SNPs.

    VanRaden's serves inbred lines too, but is relative to the dataset's average pair: in a dataset of one
    family, full sibs score zero. The robust one needs no allele frequencies, but only heterozygous calls
    inform it.
    """
    everyone = names + sorted(set(genotypes.samples["accession"]).difference(names))
    panel = build_panel(genotypes.of_accessions(everyone), PanelOptions())
    n, m = len(names), len(panel.snps)
    products, sums, differ = KinshipSum(np.float64), np.zeros((2, n, n)), False
    blocks = np.array_split(np.arange(m), min(m, 1 + m * len(everyone) // BLOCK_CELLS))
    for rows in tracked(blocks, "Reading SNPs"):
        values, ploidy = panel.dosages(rows, np.float32)
        # A fractional dosage is an uncertain call, which could be mistaken for a heterozygous one.
        called = replace(panel, with_ds=False).dosages(rows, np.float32)[0] if panel.with_ds else values
        sums += robust_sums(called[:, :n], ploidy)
        centre(values)
        products.add(values[:, :n])
        differ = differ or bool(values.any())
    if not differ:
        raise DataError("All the accessions have the same genotypes.", fix="Load others, or more SNPs.")
    return np.fmax(_scaled(products.matrix()), robust_relationships(sums).round(6)), m


def _scaled(kinship: Floats) -> Floats:
    """Wright's coefficient, which is 1 for identical genotypes whether they are inbred or not."""
    roots = np.sqrt(np.where(kinship.diagonal() > 0, kinship.diagonal(), np.nan))
    scaled: Floats = (kinship / np.outer(roots, roots)).round(6).clip(-1, 1)
    return scaled
