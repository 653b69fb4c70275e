"""The stored tables that loads and runs append to. Changing one changes the format version.

Rows are never updated. A load hides an earlier one by naming it in `replacements`, and a run hides the
earlier runs of its analysis, trait and name. Any column may be null unless its comment rules that out.
"""

import datetime
from typing import Annotated


class Loaded:
    load_id: Annotated[int, "The load that stored this row, as in `loads`."]


class Load(Loaded):
    """One row per file that was loaded, replaced ones included."""

    kind: Annotated[str, "What the file held: genotypes or phenotypes."]
    source: Annotated[str, "The file's path; relative if it lay inside the warehouse's folder."]
    sha256: Annotated[str, "SHA-256 of the file."]
    size: Annotated[int, "Size of the file in bytes."]
    modified_ns: Annotated[int, "The file's modification time, in nanoseconds since 1970."]
    options: Annotated[str, "The options used, as JSON."]
    summary: Annotated[list[str], "What the load reported, a sentence an item."]
    versions: Annotated[str, "Versions of warehouse, Python and the libraries used, as JSON."]
    loaded_at: Annotated[datetime.datetime, "When the file was loaded, in UTC."]


class Replacement:
    """One row per load that a later load replaced whole."""

    replaced_load_id: Annotated[int, "The earlier load, whose rows no longer show."]
    by_load_id: Annotated[int, "The load that replaced it."]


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

    slot: Annotated[int, "The sample's place in each variant's packed calls, from 0."]
    sample: Annotated[str, "The sample's name in the genotype file."]
    accession: Annotated[str, "Name of the accession: a clone, line or variety."]


class Variant(Loaded):
    """One row per record of a genotype file, in the file's order."""

    variant_id: Annotated[int, "Number of the variant, unique across datasets. Joins on it are fastest."]
    variant: Annotated[str, "The file's ID, else chrom:pos:ref:alt. Repeats in a dataset end in #2, #3..."]
    chrom: Annotated[str, "Chromosome or scaffold, as the file spells it."]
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
    ds: Annotated[bytes, "Imputed dosages in thousandths, laid out like dp."]
    alleles: Annotated[list[str], "At multi-allelic sites, each call's allele numbers, such as 1/2."]


class VariantCount(Loaded):
    """One row per variant: counts over all samples, after masking by `min_dp` and `min_gq`."""

    variant_id: Annotated[int, "The variant, as in `variants`."]
    n_called: Annotated[int, "Number of calls that are neither missing nor masked."]
    n_masked: Annotated[int, "Number of calls masked by `min_dp` or `min_gq`."]
    n_heterozygous: Annotated[int, "Number of calls with both REF and an ALT allele."]
    alt_count: Annotated[int, "Number of non-REF alleles in the calls."]
    allele_count: Annotated[int, "Number of alleles in the calls."]
    mean_depth: Annotated[float, "Total read depth before masking, divided by the number of samples."]
    hwe_p: Annotated[float, "Exact test of Hardy-Weinberg equilibrium; biallelic diploid variants only."]


class SampleCount(Loaded):
    """One row per sample: counts over all variants, after masking by `min_dp` and `min_gq`."""

    slot: Annotated[int, "The sample, as in `stored.samples`."]
    ploidy: Annotated[int, "Highest ploidy among the sample's calls."]
    n_called: Annotated[int, "Number of calls that are neither missing nor masked."]
    n_masked: Annotated[int, "Number of calls masked by `min_dp` or `min_gq`."]
    n_heterozygous: Annotated[int, "Number of calls with both REF and an ALT allele."]
    mean_depth: Annotated[float, "Total read depth before masking, divided by the number of variants."]


class OfPlot(Loaded):
    plot_id: Annotated[int, "Identifies the plot; the same plot has the same number in every file."]


class Plot(OfPlot):
    """One row per load and plot. A table of one value per accession has a row per accession, and no trial."""

    trial_name: Annotated[str, "The trial's name in the file."]
    year: Annotated[int, "Year of the trial."]
    season: Annotated[str, "Season of the trial; also a year that is not a plain number, such as 2019/20."]
    location: Annotated[str, "Location of the trial."]
    rep: Annotated[str, "Replicate; a label that means something only inside its trial."]
    block: Annotated[str, "Block; a label that means something only inside its replicate."]
    row: Annotated[int, "Row of the plot in the field."]
    col: Annotated[int, "Column of the plot in the field."]
    plot: Annotated[str, "The plot's id in the file, if it has one."]
    accession: Annotated[str, "Name of the accession: a clone, line or variety."]
    is_check: Annotated[bool, "Whether the entry is a check; null if the file does not say."]


class PlotAttribute(OfPlot):
    """One row per load, plot and column that is neither design nor trait."""

    attribute: Annotated[str, "The column's name."]
    value: Annotated[str, "The cell, as text."]


class Trait(Loaded):
    """One row per load and trait."""

    trait: Annotated[str, "Name of the trait."]
    type: Annotated[str, "numeric, ordinal or categorical."]
    unit: Annotated[str, "Unit of measurement, if known."]
    ontology_id: Annotated[str, "The trait's id in a crop ontology, such as CO_334:0000012."]


class Observation(OfPlot):
    """One row per load and measurement."""

    trait: Annotated[str, "Name of the trait."]
    level: Annotated[str, "What was measured: plot, subplot, plant or accession."]
    unit: Annotated[str, "The plant or subplot within the plot."]
    date: Annotated[datetime.date, "Day of the measurement, if known."]
    value: Annotated[float, "The measurement; null for a categorical trait."]
    category: Annotated[str, "The class of a categorical trait."]
    line: Annotated[int, "Line of the file that held the measurement."]


class Synonym(Loaded):
    """One row per other name of an accession."""

    synonym: Annotated[str, "The other name."]
    accession: Annotated[str, "Name of the accession: a clone, line or variety."]


class Exclusion:
    """One row per decision to set data aside or to take it back. A null column matches everything."""

    exclusion_id: Annotated[int, "Number of the decision."]
    reverses_id: Annotated[int, "The earlier decision that this one takes back."]
    trial: Annotated[str, "The trial concerned."]
    plot_id: Annotated[int, "The plot concerned."]
    trait: Annotated[str, "The trait concerned."]
    accession: Annotated[str, "The accession concerned."]
    dataset: Annotated[str, "The dataset concerned."]
    sample: Annotated[str, "The sample concerned."]
    reason: Annotated[str, "Why."]
    decided_at: Annotated[datetime.datetime, "When, in UTC."]


class OfRun:
    run_id: Annotated[int, "The run that stored this row, as in `runs`."]


class Run(OfRun):
    """One row per run of an analysis on a trait, superseded ones included."""

    analysis: Annotated[str, "The analysis, as in `warehouse run`."]
    name: Annotated[str, "Tells apart results of one analysis and trait; `default` unless given."]
    trait: Annotated[str, "Name of the trait."]
    options: Annotated[str, "Every option with the value used, as JSON."]
    given_options: Annotated[str, "The options given as flags or arguments, as JSON."]
    filters: Annotated[str, "The thresholds under [filters] at the time, as JSON."]
    inputs: Annotated[str, "Each table read, with the SHA-256 of what it held, as JSON."]
    revision: Annotated[int, "Revision of the analysis; it rises when the same inputs give other numbers."]
    notes: Annotated[list[str], "What the run reported, a sentence an item."]
    versions: Annotated[str, "Versions of warehouse, Python and the libraries used, as JSON."]
    run_at: Annotated[datetime.datetime, "When the run was stored, in UTC."]


class RunSource(OfRun):
    """One row per run and load whose data reached it."""

    load_id: Annotated[int, "The load, as in `loads`."]


TABLES: dict[str, type] = {
    "loads": Load,
    "replacements": Replacement,
    "datasets": Dataset,
    "samples": Sample,
    "variants": Variant,
    "genotypes": Genotype,
    "variant_counts": VariantCount,
    "sample_counts": SampleCount,
    "plots": Plot,
    "plot_attributes": PlotAttribute,
    "traits": Trait,
    "observations": Observation,
    "synonyms": Synonym,
    "exclusions": Exclusion,
    "runs": Run,
    "run_sources": RunSource,
}
