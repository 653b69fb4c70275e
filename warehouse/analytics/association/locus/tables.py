"""The tables of `locus`."""

from __future__ import annotations

from typing import Annotated

from warehouse.analytics.shared.tables import OfVariant
from warehouse.schema.tables.runs import OfRun

OTHER = "other"  # the name of a locus's rare haplotypes together


class Locus(OfVariant):
    """One row per result and hit. `variant` is its lead SNP."""

    chrom: Annotated[str, "Chromosome or scaffold."]
    pos: Annotated[int, "Position of the lead; null if it has none."]
    start_pos: Annotated[int, "First position of the interval in LD with the lead; null if it is unplaced."]
    end_pos: Annotated[int, "Last position of that interval."]
    n_linked: Annotated[int, "Number of SNPs in LD with the lead, itself included."]
    ref: Annotated[str, "The lead's REF allele."]
    alt: Annotated[str, "The lead's ALT allele."]
    neg_log10_p: Annotated[float, "The lead's -log10 p in the scan; null if the scan did not test it."]
    threshold: Annotated[str, "As in the scan's leads; null if the variant is not a lead of the scan."]
    better: Annotated[str, "higher or lower, from --better or `traits`; null if neither gives it."]
    favourable_allele: Annotated[str, "The allele that improves the trait; null if not known."]
    favourable_frequency: Annotated[float, "Its frequency among the accessions of the scan."]
    effect: Annotated[float, "Trait units per copy of ALT, with kinship and the scan's covariates fitted."]
    effect_se: Annotated[float, "Standard error of effect."]
    additive: Annotated[float, "Half of ALT/ALT minus REF/REF, in a model with dominance."]
    additive_se: Annotated[float, "Standard error of additive."]
    dominance: Annotated[float, "The heterozygote minus the midpoint of the homozygotes."]
    dominance_se: Annotated[float, "Standard error of dominance."]
    dominance_p: Annotated[float, "P-value of dominance, by a Wald test."]
    n_credible: Annotated[int, "Number of SNPs in the credible set of the lead's own signal."]
    credible_start_pos: Annotated[int, "Position of the credible set's first SNP."]
    credible_end_pos: Annotated[int, "Position of its last SNP."]
    null_reason: Annotated[str, "The reason for any null estimates in this row."]
    n_sets: Annotated[int, "Number of its credible sets in `locus_sets`: the lead's own, and further ones."]
    coding: Annotated[str, "The gene action under which the scan tested the lead, or found it."]


class OfLead(OfRun):
    lead: Annotated[str, "The locus's lead SNP: `variant` in `loci`."]


class LocusSnp(OfLead):
    """One row per result, locus and SNP of the scan around its lead."""

    variant: Annotated[str, "The SNP, as in `variants`."]
    pos: Annotated[int, "Its position."]
    neg_log10_p: Annotated[float, "Its -log10 p in the scan."]
    r2: Annotated[float, "Its r² with the lead, among the accessions of the scan."]
    pip: Annotated[
        float, "Posterior probability that it causes the lead's signal; null if their r² is under 0.1."
    ]
    is_credible: Annotated[bool, "Whether it is in the credible set of the lead's own signal."]
    cm_per_mb: Annotated[float, "The recombination rate there, if a genetic map is loaded."]
    region_pip: Annotated[float, "Posterior inclusion probability: that it is any of the causes (SuSiE)."]
    credible_set: Annotated[int, "Its set in `locus_sets`, or the first if it is in several; null for none."]
    in_haplotypes: Annotated[bool, "Whether it is one of the SNPs that define `locus_haplotypes`."]


class CredibleSet(OfLead):
    """One row per result, locus and cause: the SNPs among which it probably is, and the best of them."""

    credible_set: Annotated[int, "1 for the lead's own signal; further causes follow, the strongest first."]
    variant: Annotated[str, "The set's most probable SNP."]
    pos: Annotated[int, "Its position."]
    pip: Annotated[float, "Posterior probability that it is this cause."]
    r2: Annotated[float, "Its r² with the lead."]
    n_snps: Annotated[int, "Number of SNPs in the set."]
    start_pos: Annotated[int, "Position of the set's first SNP."]
    end_pos: Annotated[int, "Position of its last SNP."]
    purity: Annotated[float, "The lowest r² between two of its SNPs. A low one means a vague location."]
    has_lead: Annotated[bool, "Whether the lead is in the set."]
    ref: Annotated[str, "REF of `variant`."]
    alt: Annotated[str, "ALT of `variant`."]
    coding: Annotated[str, "The most probable gene action of `variant`, among those that the scan tried."]
    effect: Annotated[float, "Trait units per copy of ALT, with the locus's other sets fitted too."]
    effect_se: Annotated[float, "Standard error of effect."]
    favourable_allele: Annotated[str, "The allele of `variant` that improves the trait; null if not known."]


class Haplotype(OfLead):
    """One row per result, locus and haplotype of the SNPs around its lead."""

    haplotype: Annotated[
        str, "H1 for the most frequent, then H2 and so on; other for the rare ones together."
    ]
    alleles: Annotated[str, "Its alleles at the SNPs that are `in_haplotypes`, in the order of position."]
    frequency: Annotated[float, "Its share of the known haplotypes of the scan's accessions."]
    n_carriers: Annotated[int, "Number of genotyped accessions that have it, in the scan or not."]
    effect: Annotated[float, "Trait units per copy in the place of H1, with kinship and covariates fitted."]
    effect_se: Annotated[float, "Standard error of effect; null for H1."]
    p_value: Annotated[float, "Wald test of the difference from H1, not adjusted for multiple testing."]


class HaplotypeCarrier(OfLead):
    """One row per result, locus, accession whose haplotypes are known, and haplotype that it has."""

    accession: Annotated[str, "Name of the accession."]
    haplotype: Annotated[str, "As in `locus_haplotypes`."]
    copies: Annotated[int, "The accession's copies of it."]
    value: Annotated[float, "Its phenotype in the scan; null if it was not in the scan."]


class Carrier(OfLead):
    """One row per result, locus and genotyped accession with a call at the lead."""

    accession: Annotated[str, "Name of the accession."]
    genotype: Annotated[str, "Its alleles, such as A/G."]
    dosage: Annotated[int, "Its copies of the ALT allele."]
    favourable_copies: Annotated[int, "Its copies of the favourable allele; null if that is not known."]
    value: Annotated[float, "Its phenotype in the scan; null if it was not in the scan."]


class LocusPair(OfRun):
    """One row per result and pair of loci: both leads in one model. Effects are per copy of ALT."""

    lead_1: Annotated[str, "The stronger lead, or the one named first."]
    lead_2: Annotated[str, "The other lead."]
    r2: Annotated[float, "Squared correlation of their dosages."]
    effect_1: Annotated[float, "Effect of lead_1 with lead_2 fitted."]
    se_1: Annotated[float, "Its standard error."]
    p_1: Annotated[float, "Its p-value, by a Wald test."]
    effect_2: Annotated[float, "Effect of lead_2 with lead_1 fitted."]
    se_2: Annotated[float, "Its standard error."]
    p_2: Annotated[float, "Its p-value, by a Wald test."]
    interaction: Annotated[float, "Effect of the product of the dosages, added to that model."]
    interaction_se: Annotated[float, "Its standard error."]
    interaction_p: Annotated[float, "Its p-value, by a Wald test."]
    null_reason: Annotated[str, "The reason for any null estimates in this row."]


class LocusGene(OfLead):
    """One row per result, locus and gene on its regional plot."""

    gene: Annotated[str, "Name of the gene."]
    start_pos: Annotated[int, "Its first position."]
    end_pos: Annotated[int, "Its last position."]
    strand: Annotated[str, "+ or -; null if not known."]


TABLES: dict[str, type] = {
    "loci": Locus,
    "locus_snps": LocusSnp,
    "locus_carriers": Carrier,
    "locus_pairs": LocusPair,
    "locus_genes": LocusGene,
    "locus_sets": CredibleSet,
    "locus_haplotypes": Haplotype,
    "locus_haplotype_carriers": HaplotypeCarrier,
}
