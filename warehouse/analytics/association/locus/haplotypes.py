"""The haplotypes around a lead SNP, their effects and their carriers."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl

from warehouse.analytics.association.locus.model import Fitted
from warehouse.analytics.association.locus.tables import OTHER
from warehouse.genetics.arrays import Integers
from warehouse.genetics.genotypes import Genotypes
from warehouse.genetics.phase import read_haplotypes
from warehouse.stats.population.haplotypes import choose_snps, classify
from warehouse.stats.population.kinship import centre
from warehouse.stats.scan.local_model import Estimate

MAX_TRIED = 40  # SNPs
MAX_HETEROZYGOUS = 0.1  # share of unphased calls; inbred lines need no phase


class Described(NamedTuple):
    snps: list[str]  # that define the haplotypes
    rows: list[dict[str, Any]]  # of `locus_haplotypes`
    carriers: pl.DataFrame


def describe_haplotypes(fitted: Fitted, genotypes: Genotypes, snps: pl.DataFrame) -> Described | None:
    """`genotypes` has all accessions of the lead's dataset. `snps` has the lead, then others by priority."""
    snps, accessions = snps.head(MAX_TRIED), genotypes.samples["accession"]
    haplotypes = read_haplotypes(genotypes, snps["variant_id"].to_numpy())
    if not genotypes.has_phase and haplotypes.is_heterozygous.mean() > MAX_HETEROZYGOUS:
        return None
    population = next(found for found in fitted.populations if found.dataset == genotypes.dataset)
    is_scanned = accessions.is_in(population.samples["accession"].implode()).to_numpy()
    chosen = sorted(
        choose_snps(haplotypes, is_scanned), key=lambda row: (snps["pos"][row], snps["variant"][row])
    )
    alleles, copies = classify(haplotypes, chosen, is_scanned)
    if len(chosen) < 2 or len(alleles) < 2:
        return None
    letters = [[ref, *alt.split(",")] for ref, alt in snps[chosen].select("ref", "alt").rows()]
    spelt = [" ".join(names[allele] for names, allele in zip(letters, row, strict=True)) for row in alleles]
    names, totals = [*(f"H{k + 1}" for k in range(len(alleles))), OTHER], copies[:, is_scanned].sum(axis=1)
    estimates = _effects(fitted, genotypes, copies[: len(alleles) + (totals[-1] > 0)])
    rows = []
    for index in np.flatnonzero(copies.any(axis=1)).tolist():
        row: dict[str, Any] = {"haplotype": names[index], "alleles": [*spelt, None][index]}
        row |= {"frequency": totals[index] / totals.sum(), "n_carriers": np.count_nonzero(copies[index])}
        if index == 0:
            row |= {"effect": 0.0}
        elif index <= len(estimates):
            row |= dict(zip(("effect", "effect_se", "p_value"), estimates[index - 1], strict=True))
        rows.append(row)
    carrier, kind = np.nonzero(copies.T)
    carriers = pl.DataFrame(
        {
            "accession": accessions[carrier],
            "haplotype": pl.Series(names)[kind],
            "copies": copies[kind, carrier],
        }
    )
    return Described(snps["variant"][chosen].to_list(), rows, carriers)


def _effects(fitted: Fitted, genotypes: Genotypes, copies: Integers) -> list[Estimate]:
    """Fit the copies of all haplotypes but the first. Accessions with unknown ones get their own mean."""
    ploidy = copies.sum(axis=0)
    doses = np.where(ploidy > 0, copies[1:] * ploidy.max() / ploidy.clip(min=1), np.nan)
    column = {accession: index for index, accession in enumerate(genotypes.samples["accession"])}
    parts = []
    for scanned in fitted.scanned:
        part = np.full((len(doses), len(scanned.samples)), np.nan)
        if scanned.dataset == genotypes.dataset:
            part = doses[:, [column[accession] for accession in scanned.samples["accession"]]]
        parts.append(np.vstack([np.isnan(part[0]), part]))
        centre(parts[-1])
    terms = fitted.rotate(np.hstack(parts))
    return fitted.given(terms[:1]).estimates(terms[1:]) or []
