"""The relationships of a mixed model, from stored pedigrees and genotypes.

The kinds are A (pedigree), G (additive, from markers), D (dominance, from markers) and H (single-step).
`read_sources` belongs in an analysis's `gather`, and `build_relationship` in its `compute`.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Literal

import numpy as np
import polars as pl

from warehouse.analytics.shared.genotypes.dosages import PRESENT, Dosages, block_size
from warehouse.analytics.shared.genotypes.panel import (
    BLOCK_CELLS,
    Panel,
    PanelOptions,
    build_panel,
    read_genotypes,
)
from warehouse.analytics.shared.pedigrees import Pedigrees, read_pedigrees
from warehouse.errors import DataError, UsageError, count, listing
from warehouse.execution.resources import check_memory
from warehouse.genetics.arrays import Floats
from warehouse.genetics.chromosomes import UNPLACED
from warehouse.genetics.genotypes import Genotypes
from warehouse.notes import Note, info, warning
from warehouse.schema.analysis import Between, Needs, Read, Reader
from warehouse.stats.linalg.entries import chunks
from warehouse.stats.mixed.engine.covariances.genomic import dominance_features
from warehouse.stats.mixed.engine.covariances.pedigree import Pedigree
from warehouse.stats.mixed.engine.covariances.relationships import (
    Features,
    Kernel,
    Relationship,
    invert_kernel,
)
from warehouse.stats.mixed.engine.covariances.single_step import BLEND, SingleStep
from warehouse.stats.population.kinship import centre, dosage_variances
from warehouse.stats.population.vanraden import marker_columns

KINDS = {"markers": "G", "pedigree": "A", "both": "H"}  # by the value of --relationship
FEW_SNPS = 200
SEGMENTS = (
    100  # independently inherited ones; as many SNPs say as much about relatives as their pedigree does
)
MIN_CHROMOSOMES = 5  # SNPs on fewer are taken to cover only part of the genome
MAX_SINGLE_STEP = 10_000  # genotyped accessions, for the default
BYTES_PER_CELL = 42  # at the peak of computing a genomic matrix


@dataclass(frozen=True, kw_only=True)
class RelationshipOptions(PanelOptions):
    ploidy: Annotated[
        int | None, "Ploidy for pedigree relationships. Default: that of the genotypes, or 2.", Between(2, 64)
    ] = None
    double_reduction: Annotated[
        float, "Rate of double reduction, for the pedigree relationships of autopolyploids.", Between(0, 0.5)
    ] = 0.0


@dataclass(frozen=True, kw_only=True)
class ChoiceOptions(RelationshipOptions):
    relationship: Annotated[
        Literal["markers", "pedigree", "both"] | None,
        "Relate accessions by markers (G), pedigree (A) or both (single-step H). By default predict uses "
        "all that is loaded, and kinship the markers if there are any.",
        Needs("genotypes", "markers"),
        Needs("genotypes", "both"),
        Needs("pedigree", "pedigree"),
        Needs("pedigree", "both"),
    ] = None


@dataclass(frozen=True)
class Sources:
    """The stored data that relationships are computed from. A part that is not needed is None."""

    options: RelationshipOptions
    genotypes: Genotypes | None = None
    pedigrees: Pedigrees | None = None
    ploidy: int = 2  # for the pedigree

    @property
    def genotyped(self) -> list[str]:
        return self.genotypes.samples["accession"].to_list() if self.genotypes else []

    def accessions(self, kind: str) -> list[str]:
        """Return the accessions whose relationships of this kind are known."""
        in_pedigree = self.pedigrees.accessions if self.pedigrees and kind in "AH" else []
        return sorted({*in_pedigree, *(self.genotyped if kind != "A" else ())})

    def best_relationship(self, recorded: Sequence[str], chosen: Collection[str], notes: list[Note]) -> str:
        """Return the --relationship that uses all the sources, unless one does not suit these records."""
        if not (self.genotypes and self.pedigrees):
            return "markers" if self.genotypes else "pedigree"
        in_pedigree, genotyped = set(self.pedigrees.accessions), set(self.genotyped)
        n_genotyped = len(genotyped.intersection(chosen) if chosen else genotyped)
        if len(genotyped.intersection({*in_pedigree, *recorded})) < 2 and not in_pedigree.isdisjoint(
            recorded
        ):
            used, why = "pedigree", "the genotyped accessions have no records and are not in the pedigree"
        elif in_pedigree.isdisjoint({*genotyped, *recorded}):
            used, why = "markers", "no accession of the pedigree has records or genotypes"
        elif self.ploidy % 2:
            used, why = "markers", f"a pedigree cannot be followed with a ploidy of {self.ploidy}"
        elif n_genotyped > MAX_SINGLE_STEP:
            used = "markers" if self.genotypes.variants["is_eligible"].sum() >= FEW_SNPS else "pedigree"
            why = (
                f"a single step with over {MAX_SINGLE_STEP:,} genotyped accessions needs --relationship both"
            )
        else:
            return "both"
        notes.append(warning("one_source_of_relationships", f"Used only the {used}, because {why}."))
        return used

    def source_of(self, accessions: Sequence[str], kind: str) -> pl.Series:
        """Say what relates each accession to the others: markers, pedigree, both or none."""
        names = pl.Series(accessions, dtype=pl.String)
        has_markers = names.is_in(self.genotyped) & (kind != "A")
        has_pedigree = names.is_in(self.accessions("A")) & (kind in "AH")
        return pl.Series(["none", "markers", "pedigree", "both"]).gather(
            has_markers + 2 * has_pedigree.cast(int)
        )


@dataclass(frozen=True)
class Related:
    accessions: list[str]  # the levels of `relationship`: first those asked for, in their order
    relationship: Relationship
    panel: Panel | None = None  # the genotypes that were used
    marker_weight: float = 0.0  # their share in the relationships of genotyped accessions
    inbreeding: Floats | None = None  # in D, each accession's shortfall of heterozygosity

    def among_first(self, size: int) -> Floats:
        """Return the dense matrix of the first levels."""
        matrix = np.empty((size, size))
        for span in chunks(size, max(1, BLOCK_CELLS // len(self.accessions))):
            matrix[span] = self.relationship.rows(np.arange(size)[span])[:, :size]
        return matrix

    def marker_effects(self, values: Floats) -> tuple[Floats, Floats]:
        """Back-solve the (levels, traits) BLUPs of G or H. Return mean dosages and (SNPs, traits) effects."""
        assert self.panel
        if isinstance(kernel := self.relationship, SingleStep):
            weights = kernel.slope * kernel.blended_inverse[0] @ values[kernel.genotyped]
        elif isinstance(kernel, Features):
            weights = np.linalg.lstsq(kernel.matrix.T, np.linalg.lstsq(kernel.matrix, values, 1e-5)[0], 1e-5)[
                0
            ]
        else:
            assert isinstance(kernel, Kernel)
            weights = invert_kernel(kernel.matrix)[0] @ values
        means, effects, divisor = [], [], 0.0
        for span in chunks(len(self.panel.snps), block_size(self.panel.genotypes)):
            dosages, ploidies = self.panel.dosages(np.arange(span.start, span.stop), np.float64)
            means.append(centre(dosages))
            effects.append(dosages @ weights)
            divisor += dosage_variances(means[-1], ploidies).sum()
        return np.concatenate(means, dtype=np.float64), np.vstack(effects) / divisor


def has_only_pedigree(options: RelationshipOptions, read: Reader) -> bool:
    """Whether the pedigree is the default. An option that names genotypes rules that out."""
    if options.dataset or options.snps or len(read(Read("datasets"))):
        return False
    if not read_pedigrees(read).parents:
        fix = "Load a VCF, or a table with the columns accession, female and male: warehouse load FILE"
        raise DataError("No genotypes are loaded, and no parents are recorded.", fix=fix)
    return True


def read_loaded(options: RelationshipOptions, read: Reader, *, needs_genotypes: bool = False) -> Sources:
    """Read the genotypes, the pedigree, or both if both are loaded."""
    try:  # this comes first, so that the result depends on no other dataset
        read_genotypes(options, read)
    except DataError:
        if needs_genotypes or not has_only_pedigree(options, read):
            raise
        return read_sources(["A"], options, read)
    return read_sources(["H" if read_pedigrees(read).parents else "G"], options, read)


def read_sources(kinds: Collection[str], options: RelationshipOptions | None, read: Reader) -> Sources:
    """Read what relationships of these kinds need. With no kinds, nothing is read."""
    sources = Sources(options := options or RelationshipOptions())
    if {"G", "D", "H"}.intersection(kinds):
        sources = replace(sources, genotypes=read_genotypes(options, read))
    if {"A", "H"}.intersection(kinds):
        pedigrees = read_pedigrees(read)
        if not pedigrees.parents:
            fix = "Load a table with the columns accession, female and male, or with a pedigree such as A/B."
            raise DataError("No parents are recorded.", fix=fix)
        dataset = sources.genotypes.dataset if sources.genotypes else options.dataset
        sources = replace(sources, pedigrees=pedigrees, ploidy=options.ploidy or _read_ploidy(dataset, read))
        if options.double_reduction and sources.ploidy == 2:
            raise UsageError("Diploids have no double reduction.", fix="Give --ploidy, or leave it out.")
    return sources


def _read_ploidy(dataset: str | None, read: Reader) -> int:
    """Return the most common ploidy of the genotyped samples. Haploid calls stand for inbred diploids."""
    ploidies = read(Read("samples", dataset=dataset))["ploidy"].drop_nulls()
    return max(2, ploidies.mode().min()) if len(ploidies) else 2


def build_relationship(kind: str, sources: Sources, accessions: Sequence[str], notes: list[Note]) -> Related:
    """Relate these accessions, which must be distinct. A and H add their ancestors.

    An accession without genotypes is an error in G and D. One that A or H knows nothing of is unrelated.
    """
    known = sources.accessions(kind)
    unknown = sorted(set(accessions).difference(known))
    check_names_match(kind, accessions, known)
    if unknown and kind in "GD":
        raise DataError(
            f"{kind}(accession) needs genotypes, which {count(len(unknown), 'accession')} with records "
            f"lack{'s' if len(unknown) == 1 else ''}: {listing(unknown)}.",
            fix="Load a pedigree and use H(accession), or choose the genotyped ones with --accessions.",
        )
    notes += unrelated_notes(kind, sources, accessions)
    names = list(accessions)
    if kind == "G":
        return Related(names, _additive(panel := _panel(sources, names, notes)), panel, 1.0)
    if kind == "D":
        matrix, inbreeding = _dominance(panel := _panel(sources, names, notes))
        return Related(names, Kernel(matrix), panel, 1.0, inbreeding)
    assert sources.pedigrees
    pedigree = Pedigree(names, sources.pedigrees.parents, sources.ploidy, sources.options.double_reduction)
    notes += sources.pedigrees.unread_notes(pedigree.names)
    if sources.ploidy != 2:
        notes.append(info("pedigree_ploidy", f"The pedigree was followed with a ploidy of {sources.ploidy}."))
    if kind == "A":
        return Related(pedigree.names, pedigree)
    genotyped = [name for name in sources.genotyped if name in pedigree.places]
    if len(genotyped) < 2:
        raise DataError(
            f"Fewer than two of the accessions and their ancestors have genotypes. The genotypes are of "
            f"{listing(sources.genotyped, 3)}.",
            fix="Use the pedigree alone or, if names differ between the files, load synonyms.",
        )
    panel = _panel(sources, genotyped, notes)
    levels = np.array([pedigree.places[name] for name in genotyped])
    weight = _marker_weight(panel, notes)
    return Related(
        pedigree.names, SingleStep(pedigree, levels, _vanraden(panel), blend=1 - weight), panel, weight
    )


def _marker_weight(panel: Panel, notes: list[Note]) -> float:
    """Regress G towards A by the share of the genome that its SNPs can follow (Goddard et al. 2011)."""
    n_snps, n_chromosomes = len(panel.snps), len(panel.groups)
    weight, snps = min(1 - BLEND, n_snps / (n_snps + SEGMENTS)), count(n_snps, "SNP")
    if n_chromosomes < MIN_CHROMOSOMES and UNPLACED not in panel.snps["group"]:
        weight *= n_chromosomes / MIN_CHROMOSOMES
        snps += f" on {count(n_chromosomes, 'chromosome')}"
    if weight < 0.8:
        text = f"With only {snps}, the pedigree counts for {1 - weight:.0%} of each relationship."
        notes.append(info("marker_weight", text))
    return weight


def unrelated_notes(kind: str, sources: Sources, accessions: Sequence[str]) -> list[Note]:
    if not (unknown := sorted(set(accessions).difference(sources.accessions(kind)))):
        return []
    lack = "no recorded parent or offspring" + (" and no genotypes" if kind == "H" else "")
    text = f"Treated {count(len(unknown), 'accession')} with {lack} as unrelated: {listing(unknown)}."
    return [(warning if 2 * len(unknown) > len(accessions) else info)("unrelated_accessions", text)]


def check_names_match(kind: str, accessions: Sequence[str], known: Sequence[str]) -> None:
    if set(known).isdisjoint(accessions):
        raise DataError(
            f"No accession with records is in the {'pedigree' if kind == 'A' else 'genotypes'}. The records "
            f"are of {listing(accessions, 3)}, but the relationships are of {listing(known, 3)}.",
            fix="If names differ between the files, load synonyms.",
        )


def _panel(sources: Sources, names: list[str], notes: list[Note]) -> Panel:
    assert sources.genotypes
    panel = build_panel(sources.genotypes.of_accessions(names), sources.options)
    notes += [note for note in panel_notes(panel) + panel.dosage_notes if note not in notes]
    return panel


def panel_notes(panel: Panel) -> list[Note]:
    few = warning("few_snps", f"Kinship from only {count(len(panel.snps), 'SNP')} is imprecise.")
    return [*panel.notes, few] if len(panel.snps) < FEW_SNPS else panel.notes


def _check_memory(n_accessions: int, n_columns: int) -> None:
    what = f"Relating {n_accessions:,} genotyped accessions"
    check_memory(BYTES_PER_CELL * n_accessions * n_columns, what, "Choose fewer with --accessions")


def _additive(panel: Panel) -> Relationship:
    """Return VanRaden's matrix, as its markers if they are fewer than the accessions."""
    n_accessions, n_snps = len(panel.genotypes.samples), len(panel.snps)
    if n_snps >= n_accessions:
        return Kernel(_vanraden(panel))
    _check_memory(n_accessions, n_snps)
    return Features(marker_columns(panel.dosages, n_snps, n_accessions).columns.astype(np.float64))


def _vanraden(panel: Panel) -> Floats:
    _check_memory(len(panel.genotypes.samples), len(panel.genotypes.samples))
    return Dosages(panel).relationships(standardized=False)


def _dominance(panel: Panel) -> tuple[Floats, Floats]:
    """Return D and the genomic inbreeding. Each block of SNPs is weighted by the divisor that scaled it."""
    if (panel.snps["alt"] == PRESENT).any():
        problem = f"{panel.genotypes.dataset} has dominant markers, which do not show who is heterozygous."
        raise DataError(problem, fix="Choose a --dataset of SNPs, or leave out --dominance and D(accession).")
    n_accessions, rows = len(panel.genotypes.samples), np.arange(len(panel.snps))
    _check_memory(n_accessions, n_accessions)
    total, divisor, is_heterozygous = np.zeros((n_accessions, n_accessions)), 0.0, False
    excess, expected = np.zeros(n_accessions), 0.0  # of heterozygosity
    for block in np.array_split(rows, -(-len(rows) // block_size(panel.genotypes))):
        values, ploidies = panel.dosages(block, np.float64)
        for ploidy in np.unique(ploidies[ploidies > 1]).tolist():
            dosages = values[ploidies == ploidy].T
            is_heterozygous |= bool(((dosages > 0) & (dosages < ploidy)).any())
            p = np.nanmean(dosages, axis=0) / ploidy
            if weight := ploidy * (ploidy - 1) * np.square(p * (1 - p)).sum():
                features = dominance_features(dosages, ploidy)
                total += weight * (features @ features.T)
                divisor += weight
                excess += np.sqrt(2 * weight) * features.sum(axis=1)
                expected += ploidy * (ploidy - 1) * np.nansum(p * (1 - p))
    if not is_heterozygous or not divisor:
        problem = "No genotype is heterozygous, so there is no dominance to estimate."
        raise DataError(problem, fix="Leave out --dominance and D(accession).")
    return total / divisor, -excess / expected
