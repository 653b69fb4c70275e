"""Genotype datasets."""

from __future__ import annotations

from typing import Annotated

from warehouse.schema.tables.loads import Loaded


class Dataset(Loaded):
    """One row per load of genotypes."""

    dataset: Annotated[str, "Name of the genotype dataset."]
    assembly: Annotated[str, "Genome assembly that the positions refer to, if known."]
    ploidy: Annotated[int, "Highest ploidy among the calls."]
    ref_is_genome: Annotated[bool, "Whether REF is the genome's base; null if the file does not say."]
    is_imputed: Annotated[bool, "Whether the file shows signs of imputation, such as DS or DR2."]
    has_dp: Annotated[bool, "Whether any call has a read depth (DP)."]
    has_gq: Annotated[bool, "Whether any call has a genotype quality (GQ)."]
    has_ds: Annotated[bool, "Whether any call has an imputed dosage (DS)."]
    n_samples: Annotated[int, "Number of samples."]
    n_variants: Annotated[int, "Number of variants."]


class Sample(Loaded):
    """One row per column of a genotype file."""

    slot: Annotated[int, "The sample's index in each variant's packed calls, from 0."]
    sample: Annotated[str, "The sample's name in the genotype file."]
    accession: Annotated[str, "Name of the accession: a clone, line or variety."]


class Variant(Loaded):
    """One row per record of a genotype file, in the file's order."""

    variant_id: Annotated[int, "Number of the variant, unique across datasets. Joins on it are fastest."]
    variant: Annotated[str, "The file's ID, else chrom:pos:ref:alt. Repeats in a dataset end in #2, #3..."]
    chrom: Annotated[str, "Chromosome or scaffold, as named in the file."]
    pos: Annotated[int, "Position, from 1; null if the variant has none."]
    ref: Annotated[str, "REF allele."]
    alt: Annotated[str, "ALT alleles, joined by commas; null if there is none."]
    n_alleles: Annotated[int, "Number of alleles, REF included."]
    is_snp: Annotated[bool, "Whether there is an ALT allele and every allele is one base."]
    is_indel: Annotated[bool, "Whether an ALT allele is longer or shorter than REF."]
    quality: Annotated[float, "The file's QUAL."]
    filter: Annotated[str, "The file's FILTER; null for a dot."]
    ar2: Annotated[float, "Allelic r² of imputation (INFO AR2)."]
    dr2: Annotated[float, "Dosage r² of imputation (INFO DR2 or R2); the lowest if there are several."]


class Genotype:
    """One row per variant, with the calls of all samples packed in slot order."""

    variant_id: Annotated[int, "The variant, as in `variants`."]
    ploidy: Annotated[int, "Highest ploidy among this variant's calls; 0 if none is called."]
    width: Annotated[int, "Bits per call: 2, 4 or 8."]
    calls: Annotated[bytes, "Counts of non-REF alleles, first slot in the top bits; all ones is missing."]
    ploidies: Annotated[bytes, "Each call's ploidy, a byte each; null if all are the same."]
    dp: Annotated[bytes, "Read depths up to 65534: all high bytes, then all low bytes; 65535 is missing."]
    gq: Annotated[bytes, "Genotype qualities, a byte each, rounded down, capped at 254; 255 is missing."]
    ds: Annotated[bytes, "Imputed dosages in thousandths, packed like dp."]
    alleles: Annotated[list[str], "At multi-allelic sites, each call's allele numbers, such as 1/2."]


class Phase:
    """One row per variant that has a phased heterozygous call, with all samples packed in slot order."""

    variant_id: Annotated[int, "The variant, as in `variants`."]
    phase: Annotated[
        bytes,
        "For each haplotype, a bit per sample, padded to whole bytes: 1 if a phased heterozygote has an ALT "
        "allele there. Only the first haplotype's if the calls are diploid and every heterozygote is phased.",
    ]
    phase_sets: Annotated[
        bytes,
        "Phase sets in four bytes: all highest bytes first. Null or 2147483647 is the whole chromosome.",
    ]
    alleles: Annotated[list[str], "At multi-allelic sites, each call's allele numbers in order, such as 2|0."]


class PhaseCount(Loaded):
    """One row per sample of a load that has phase, or that was searched for phase later."""

    slot: Annotated[int, "The sample, as in `stored.samples`."]
    n_phased: Annotated[int, "Number of heterozygous calls that are phased."]
    n_unphased: Annotated[int, "Number of calls with both REF and an ALT allele that are not phased."]
    n_in_phase_sets: Annotated[int, "Number of phased calls whose phase holds only within a phase set."]


class VariantCount(Loaded):
    """One row per variant: counts over the samples not excluded, after masking by `min_dp` and `min_gq`."""

    variant_id: Annotated[int, "The variant, as in `variants`."]
    n_called: Annotated[int, "Number of calls that are neither missing nor masked."]
    n_masked: Annotated[int, "Number of calls masked by `min_dp` or `min_gq`."]
    n_heterozygous: Annotated[int, "Number of calls with both REF and an ALT allele."]
    alt_count: Annotated[int, "Number of non-REF alleles in the calls."]
    allele_count: Annotated[int, "Number of alleles in the calls."]
    mean_depth: Annotated[float, "Total read depth before masking, divided by the number of samples."]
    hwe_p: Annotated[float, "Exact test of Hardy-Weinberg equilibrium; biallelic diploid variants only."]
    alt_dosage: Annotated[float, "Like `alt_count`, but from DS where a call has it; null without any DS."]


class SampleCount(Loaded):
    """One row per sample: counts over all variants, after masking by `min_dp` and `min_gq`."""

    slot: Annotated[int, "The sample, as in `stored.samples`."]
    ploidy: Annotated[int, "Highest ploidy among the sample's calls."]
    n_called: Annotated[int, "Number of calls that are neither missing nor masked."]
    n_masked: Annotated[int, "Number of calls masked by `min_dp` or `min_gq`."]
    n_heterozygous: Annotated[int, "Number of calls with both REF and an ALT allele."]
    mean_depth: Annotated[float, "Total read depth before masking, divided by the number of variants."]


class DatasetDetail(Loaded):
    """One row per load of genotypes, except a VCF with GT."""

    format: Annotated[str, "The format that the dataset was loaded from."]
    is_dominant: Annotated[bool, "Whether calls are presence (1) or absence (0), rather than allele counts."]
    is_stranded: Annotated[bool, "Whether alleles are known to be on the genome's forward strand."]
    is_oriented: Annotated[bool, "Whether it is known which allele the dosages count."]
    has_rounded_calls: Annotated[bool, "Whether the calls are rounded from fractional dosages (DS)."]


class SampleAttribute(Loaded):
    """One row per sample and attribute in its file, such as its plate or well."""

    slot: Annotated[int, "The sample, as in `stored.samples`."]
    attribute: Annotated[str, "The attribute's name."]
    value: Annotated[str, "Its value, as text."]


class VariantDetail(Loaded):
    """One row per variant of a file with quality scores for markers, as DArT's reports do."""

    variant_id: Annotated[int, "The variant, as in `variants`."]
    reproducibility: Annotated[float, "Fraction of technical replicates that agree (DArT's RepAvg)."]
    n_alignments: Annotated[int, "Number of places in the genome that the marker's tag aligns to."]


TABLES: dict[str, type] = {
    "datasets": Dataset,
    "dataset_details": DatasetDetail,
    "samples": Sample,
    "sample_attributes": SampleAttribute,
    "variants": Variant,
    "variant_details": VariantDetail,
    "genotypes": Genotype,
    "phases": Phase,
    "phase_counts": PhaseCount,
    "variant_counts": VariantCount,
    "sample_counts": SampleCount,
}
