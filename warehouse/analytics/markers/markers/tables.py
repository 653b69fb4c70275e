"""The tables of `markers`."""

from __future__ import annotations

from typing import Annotated

from warehouse.schema.tables.runs import OfJointRun


class MarkerSummary(OfJointRun):
    """One row per result, group and chromosome, with totals over each."""

    group_name: Annotated[str, "The group; null for all accessions together."]
    chrom: Annotated[str, "The chromosome; Un for scaffolds and unplaced SNPs; null for the whole genome."]
    n_accessions: Annotated[int, "Number of accessions."]
    n_snps: Annotated[int, "Number of SNPs that pass the filters among all accessions."]
    n_polymorphic: Annotated[int, "Number of these SNPs that vary in the group."]
    span: Annotated[int, "Bases from the chromosome's first SNP to its last."]
    call_rate: Annotated[float, "Share of calls that are present."]
    maf: Annotated[float, "Mean minor allele frequency."]
    observed_het: Annotated[float, "Mean observed heterozygosity."]
    expected_het: Annotated[float, "Mean expected heterozygosity."]
    fis: Annotated[float, "Inbreeding coefficient: 1 - observed_het / expected_het."]
    pic: Annotated[float, "Mean polymorphism information content."]
    n_out_of_hwe: Annotated[int, "SNPs with an unadjusted Hardy-Weinberg p under 0.05; null unless diploid."]
    n_transitions: Annotated[int, "Polymorphic SNPs that are A/G or C/T."]
    n_transversions: Annotated[int, "Polymorphic SNPs of any other two bases."]
    ts_tv: Annotated[float, "Transitions per transversion."]


class MarkerStat(OfJointRun):
    """One row per result, group and SNP. The figures are null where the group has no call."""

    group_name: Annotated[str, "The group; null for all accessions together."]
    variant_id: Annotated[int, "The SNP, as in `variants`."]
    variant: Annotated[str, "Its name."]
    chrom: Annotated[str, "Its chromosome."]
    pos: Annotated[int, "Its position."]
    n_called: Annotated[int, "Number of accessions with a call."]
    alt_frequency: Annotated[float, "Frequency p of the ALT allele."]
    maf: Annotated[float, "Frequency of the allele that is rarer in the group."]
    observed_het: Annotated[float, "Chance that two alleles of an accession differ; null for haploids."]
    expected_het: Annotated[float, "2pq, with no correction for sample size."]
    pic: Annotated[float, "Polymorphism information content: 1 - (p² + q²) - 2p²q²."]
    hwe_p: Annotated[float, "Exact test of Hardy-Weinberg equilibrium; null unless all calls are diploid."]


class MarkerSubstitution(OfJointRun):
    """One row per result, group, chromosome and substitution that occurs, with totals as in the summary."""

    group_name: Annotated[str, "The group; null for all accessions together."]
    chrom: Annotated[str, "The chromosome; Un for scaffolds and unplaced SNPs; null for the whole genome."]
    substitution: Annotated[str, "REF and ALT, such as A>G."]
    is_transition: Annotated[bool, "Whether it is between A and G, or C and T."]
    n_snps: Annotated[int, "Number of such SNPs that vary in the group."]


TABLES: dict[str, type] = {
    "marker_summary": MarkerSummary,
    "marker_stats": MarkerStat,
    "marker_substitutions": MarkerSubstitution,
}
