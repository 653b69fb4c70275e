"""Coefficients of relationship between candidate parents, from markers or else from pedigrees."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from warehouse.analytics.panel import PanelOptions, build_panel
from warehouse.errors import DataError
from warehouse.genotypes import Genotypes
from warehouse.listener import tracked
from warehouse.stats.gls import Floats
from warehouse.stats.kinship import centre
from warehouse.stats.pedigree import additive_relationships

FEW_ACCESSIONS, FEW_SNPS = 30, 200
BLOCK_CELLS = 2**22


@dataclass(frozen=True)
class Relatedness:
    """Square matrices, NaN for a pair that the source does not know."""

    by_markers: Floats
    by_pedigree: Floats

    @property
    def best(self) -> Floats:
        return np.where(np.isnan(self.by_markers), self.by_pedigree, self.by_markers)


def relatedness_of(
    names: list[str], genotypes: Genotypes | None, pedigrees: pl.DataFrame, notes: list[str]
) -> Relatedness:
    """`pedigrees` has `accession` and a row for each known `parent`."""
    by_markers, by_pedigree = np.full((2, len(names), len(names)), np.nan)
    genotyped = set(genotypes.samples["accession"] if genotypes else ())
    if genotypes and len(known := [i for i, name in enumerate(names) if name in genotyped]) > 1:
        by_markers[np.ix_(known, known)] = _genomic([names[i] for i in known], genotypes, notes)
    recorded = {*pedigrees["accession"], *pedigrees["parent"]}
    if known := [i for i, name in enumerate(names) if name in recorded]:
        parents = dict(pedigrees.group_by("accession").agg("parent").rows())
        by_pedigree[np.ix_(known, known)] = _scaled(
            additive_relationships([names[i] for i in known], parents)
        )
    return Relatedness(by_markers, by_pedigree)


def _genomic(names: list[str], genotypes: Genotypes, notes: list[str]) -> Floats:
    """Allele frequencies are the whole dataset's: against their own, full sibs would seem unrelated.

    The divisor of VanRaden's K cancels in the coefficient.
    """
    everyone = names + sorted(set(genotypes.samples["accession"]).difference(names))
    panel = build_panel(genotypes.of_accessions(everyone), PanelOptions())
    if len(everyone) < FEW_ACCESSIONS or len(panel.snps) < FEW_SNPS:
        notes.append(
            f"Warning: relatedness is rough, as it rests on {len(panel.snps):,} SNPs and on the allele "
            f"frequencies of {len(everyone):,} accessions."
        )
    products, differ = np.zeros((len(names),) * 2), False
    blocks = np.array_split(np.arange(m := len(panel.snps)), min(m, 1 + m * len(everyone) // BLOCK_CELLS))
    for rows in tracked(blocks, "Reading SNPs"):
        values = panel.dosages(rows, np.float32)[0]
        centre(values)
        own = values[:, : len(names)]
        products += own.T @ own
        differ = differ or bool(values.any())
    if not differ:
        raise DataError("All the accessions have the same genotypes.", fix="Load others, or more SNPs.")
    return _scaled(products)


def _scaled(kinship: Floats) -> Floats:
    """Wright's coefficient, which is 1 for identical genotypes whether they are inbred or not."""
    roots = np.sqrt(np.where(kinship.diagonal() > 0, kinship.diagonal(), np.nan))
    scaled: Floats = (kinship / np.outer(roots, roots)).round(6).clip(-1, 1)
    return scaled
