"""A gene's coding sequence, and the variants and calls that lie in it."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
import polars as pl

from warehouse.analytics.shared import common
from warehouse.analytics.shared.genes.bases import trimmed
from warehouse.analytics.shared.genes.orientation import is_on_either_strand, may_be_reversed
from warehouse.analytics.shared.genes.reference import read_features, read_genome
from warehouse.analytics.shared.genes.transcripts import Transcript, transcripts_of
from warehouse.analytics.shared.genotypes.phase import read_phase
from warehouse.analytics.shared.proteins.translation import Edit, apply_edits, edit_of
from warehouse.errors import DataError, count, listing, suggestion
from warehouse.genetics.arrays import Bytes
from warehouse.genetics.genome import Genome, reverse_complement
from warehouse.genetics.genotypes import MISSING, Genotypes
from warehouse.genetics.phase import Haplotypes, haplotypes_of, read_phased_calls
from warehouse.notes import Note, info, warning
from warehouse.schema.analysis import Read, Reader, ResultOf
from warehouse.text.spelling import match_name

SPLICE_BASES = 2
ANY_ALLELE = ("<NON_REF>", "<*>")  # gVCF's names for an allele that is not listed
NOT_BASES, NOT_OF_GENOME = "whose alleles are not written as bases", "with no allele that matches the genome"
NO_STRAND = "with alleles A/T or C/G on an unknown strand"
AMBIGUOUS_INDEL = "that may be an insertion or a deletion, as both alleles fit the genome"


@dataclass(frozen=True, kw_only=True)
class GeneOptions(common.ResultOptions):
    name: Annotated[str, "Name of the result. Default: the name of the gene."] = "default"
    gene: Annotated[str | None, "A transcript, or a gene to use its primary transcript."] = None
    dataset: Annotated[
        str | None, "Genotype dataset. Needed only if there are several.", ResultOf("impute")
    ] = None
    filtered_only: Annotated[
        bool, "Apply only the variants that pass the site filters, other than MAF and call rate."
    ] = False

    def __post_init__(self) -> None:
        if self.name == "default" and self.subject:
            object.__setattr__(self, "name", self.subject)

    @property
    def subject(self) -> str | None:
        return self.gene


@dataclass(frozen=True)
class Gene:
    transcript: Transcript
    genome: Genome
    genotypes: Genotypes
    dataset: dict[str, object]  # its row of `datasets`

    @property
    def cds(self) -> str:
        return self.transcript.coding_sequence(self.genome)

    @property
    def protein(self) -> str:
        return apply_edits(self.cds, []).protein


@dataclass(frozen=True)
class Site:
    variant: str
    edits: list[Edit]  # of each allele that is not the genome's

    @property
    def is_indel(self) -> bool:
        return any(slot % 2 or not text for edit in self.edits for slot, text in edit.items())


@dataclass(frozen=True)
class CodingCalls:
    """The arrays are (accessions, sites). A dosage counts the alleles that are not the genome's."""

    accessions: list[str]
    sites: list[Site]
    dosages: Bytes
    ploidies: Bytes
    haplotypes: Haplotypes  # by site, then accession; 0 is the genome's allele, and k has a site's edit k - 1


def read_gene(name: str, dataset: str | None, read: Reader) -> Gene:
    genotypes: Genotypes = read(Read("genotypes", dataset=dataset))
    read_phase(genotypes, read)
    features = read_features(genotypes, read)
    for column in ("gene", "transcript"):
        if found := match_name(name, features[column].drop_nulls().unique().to_list()):
            break
    else:
        raise DataError(f"There is no gene {name!r}.", fix=suggestion(name, features["gene"], "genes"))
    coding = [model for model in transcripts_of(features.filter(pl.col(column) == found)) if model.cds]
    if not coding:
        raise DataError(f"{found} has no coding sequence.", fix="Choose a gene that codes for a protein.")
    transcript, genome = max(coding, key=lambda model: model.is_primary), read_genome(genotypes, read)
    if transcript.strand is None:
        raise DataError(f"{transcript.name} does not lie on one known strand.", fix="Correct the GFF3.")
    if transcript.cds[-1][1] > genome.lengths.get(transcript.chrom, 0):
        problem = f"The genome lacks the bases of {transcript.name}, on {transcript.chrom}."
        raise DataError(problem, fix="Load the genome that goes with the gene models.")
    row = read(Read("datasets", dataset=genotypes.dataset)).row(0, named=True)
    return Gene(transcript, genome, genotypes, row)


def check_reading_frame(gene: Gene, notes: list[Note]) -> None:
    if (length := len(gene.protein)) < len(gene.cds) // 3 - 1:
        text = f"In the genome, {gene.transcript.name} has a stop at codon {length + 1:,} of "
        text += f"{len(gene.cds) // 3:,}, which ends its protein. Check that the gene models fit the genome."
        notes.append(warning("internal_stop", text))


def coding_calls(gene: Gene, options: GeneOptions, notes: list[Note]) -> CodingCalls:
    genotypes, transcript = gene.genotypes, gene.transcript
    if gene.dataset["is_dominant"] or not gene.dataset["is_oriented"]:
        problem = f"The calls of {genotypes.dataset} do not say which bases an accession has."
        raise DataError(problem, fix="Choose another with --dataset; a matrix needs --counted-allele.")
    names = common.chosen_accessions(genotypes.samples, options.accessions, notes)["accession"].to_list()
    if gene.dataset["is_imputed"]:
        text = f"The dataset {genotypes.dataset} is imputed, and may lack indels that its raw calls have."
        notes.append(warning("imputed_dataset", text))
    is_either_strand = is_on_either_strand(genotypes.variants, gene.genome, gene.dataset)
    near = _near(gene, options.filtered_only, notes)
    positions = [pos for start, end in transcript.cds for pos in range(start, end + 1)]
    is_minus = transcript.strand == "-"
    slot_at = {pos: 2 * at for at, pos in enumerate(positions[::-1] if is_minus else positions)}
    sites, ids, swaps, spliced, left_out = [], [], [], [], dict[str, list[str]]()
    numberings = []
    for variant_id, variant, pos, ref, alt in near["variant_id", "variant", "pos", "ref", "alt"].rows():
        oriented = _oriented(gene, pos, ref.upper(), alt.upper().split(","), is_either_strand)
        if isinstance(oriented, str):
            left_out.setdefault(oriented, []).append(variant)
            continue
        ref, alts, is_swapped = oriented
        if any(_touches_splice_site(transcript, *trimmed(pos, ref, allele)[:2]) for allele in alts):
            spliced.append(variant)
        if any(edits := [edit_of(pos, ref, allele, slot_at, is_minus=is_minus) for allele in alts]):
            sites.append(Site(variant, edits))
            ids.append(variant_id)
            swaps.append(is_swapped)
            numberings.append(_numbering(alt.upper().split(","), is_swapped, genotypes.has_phase))
    for why, variants in left_out.items():
        text = f"Left out {count(len(variants), 'variant')} {why}: {listing(variants)}."
        notes.append(warning("variants_left_out", text))
    if spliced:
        text = f"The annotated splicing is assumed, although a splice site varies: {listing(spliced)}."
        notes.append(warning("splice_site_varies", text))
    if not sites:
        text = f"The dataset {genotypes.dataset} has no variant in the coding sequence of {transcript.name}."
        notes.append(warning("no_coding_variants", text))
        none = np.zeros((len(names), 0), np.uint8)
        return CodingCalls(names, [], none, none, Haplotypes(none.T[:, :, None], none.T.astype(np.int32)))
    if doubtful := near.filter(~pl.col("is_eligible"), pl.col("variant_id").is_in(ids))["variant"].to_list():
        text = f"Used variants that fail the site filters (see --filtered-only): {listing(doubtful)}."
        notes.append(info("unfiltered_variants_used", text))
    calls, texts = read_phased_calls(genotypes.of_accessions(names), np.array(ids))
    dosages, ploidies = calls.dosage.T, np.broadcast_to(calls.call_ploidy, calls.dosage.shape).T
    dosages = np.where(swaps & (dosages != MISSING), ploidies - dosages, dosages)
    found = haplotypes_of(calls, texts)
    alleles = np.array([numbering[row] for numbering, row in zip(numberings, found.alleles, strict=True)])
    return CodingCalls(names, sites, dosages, ploidies, Haplotypes(alleles, found.phase_sets))


def _numbering(alts: list[str], is_swapped: bool, has_phase: bool) -> Bytes:
    """Return a table from a record's allele numbers to those of `CodingCalls.haplotypes`."""
    listed = [number for number, alt in enumerate(alts, 1) if alt not in ANY_ALLELE]
    table = np.full(max(MISSING, len(alts)) + 1, MISSING, np.uint8)
    table[0] = is_swapped
    if len(listed) == 1:
        table[1 : len(alts) + 1] = not is_swapped
    elif has_phase and len(alts) < MISSING - 1:
        table[listed] = np.arange(1, len(listed) + 1)
    return table


def _near(gene: Gene, filtered_only: bool, notes: list[Note]) -> pl.DataFrame:
    """Return the variants that reach a coding stretch or the splice sites beside it."""
    last = pl.col("pos") + pl.col("ref").str.len_chars() - 1
    padded = [(start - SPLICE_BASES, end + SPLICE_BASES) for start, end in gene.transcript.cds]
    reaches = ((pl.col("pos") <= end) & (last >= start) for start, end in padded)
    near = gene.genotypes.variants.filter(pl.col("chrom") == gene.transcript.chrom).drop_nulls("alt")
    near = near.filter(pl.any_horizontal(reaches)).sort("pos", "ref", "alt", "variant")
    if filtered_only and (dropped := len(near) - near["is_eligible"].sum()):
        notes.append(info("variants_filtered", f"The site filters dropped {count(int(dropped), 'variant')}."))
    return near.filter("is_eligible") if filtered_only else near


def _oriented(
    gene: Gene, pos: int, ref: str, alts: list[str], is_either_strand: bool
) -> tuple[str, list[str], bool] | str:
    """Return (genome allele, other alleles, whether REF and ALT were swapped), or why this is unknown."""
    # An overlapping deletion, *, has a separate record, so it changes nothing here.
    alts = [ref if alt == "*" else alt for alt in alts if alt not in ANY_ALLELE]
    if set("".join([ref, *alts])) - set("ACGTN"):
        return NOT_BASES
    found = gene.genome.bases(gene.transcript.chrom, pos, pos + len(ref) - 1)
    if is_either_strand and all(len(allele) == 1 for allele in (ref, *alts)):
        if alts == [reverse_complement(ref)]:
            return NO_STRAND
        if found not in (ref, *alts):
            ref, alts = reverse_complement(ref), list(map(reverse_complement, alts))
    is_alt = alts == [found]
    if may_be_reversed(gene.dataset) and len(alts) == 1 and len(alts[0]) != len(ref):
        is_alt = alts[0] == gene.genome.bases(gene.transcript.chrom, pos, pos + len(alts[0]) - 1)
        if is_alt and ref == found:
            return AMBIGUOUS_INDEL
    if ref == found:
        return ref, alts, False
    return (alts[0], [ref], True) if is_alt else NOT_OF_GENOME


def _touches_splice_site(transcript: Transcript, pos: int, removed: str) -> bool:
    """Say whether a change replaces bases of a splice site, or inserts bases in or next to it."""
    last = pos + len(removed) - 1
    introns = [(a[1] + 1, b[0] - 1) for a, b in zip(transcript.cds, transcript.cds[1:], strict=False)]
    ends = [end for a, b in introns for end in ((a, a + SPLICE_BASES - 1), (b - SPLICE_BASES + 1, b))]
    slack = not removed
    return any(pos <= b + slack and last >= a - slack for a, b in ends)
