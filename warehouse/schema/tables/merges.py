"""Datasets made of others, what counts were made under, and how samples of one accession compare."""

from __future__ import annotations

from typing import Annotated

from warehouse.schema.tables.loads import Loaded


class MergePart(Loaded):
    """One row per load of the kind merge and load that it was made of."""

    part_load_id: Annotated[int, "A batch, or the load that a merged dataset showed as."]


class MergeSample(Loaded):
    """One row per sample of a load of the kind merge and file that gave it calls."""

    slot: Annotated[int, "The sample, as in `stored.samples`."]
    file_load_id: Annotated[int, "The load of the file."]
    file_sample: Annotated[str, "The sample's name in that file."]


class MergeVariant(Loaded):
    """One row per variant of a part that was recoded, or that not every sample has."""

    part_variant_id: Annotated[int, "The variant in the part, as in `stored.variants`."]
    merged_variant_id: Annotated[int, "The variant that has its calls; null if it was left out."]
    outcome: Annotated[str, "How the variant was recoded, or why it was not matched."]
    is_recoded: Annotated[bool, "True if it was matched after recoding, false if it was not matched."]


class Masked(Loaded):
    min_dp: Annotated[int, "The `min_dp` that calls were masked by; 0 for a dataset without DP."]
    min_gq: Annotated[int, "The `min_gq` that calls were masked by; 0 for a dataset without GQ."]


class CountBasis(Masked):
    """One row per load of genotypes: what its stored counts were made under."""

    excluded_slots: Annotated[str, "The samples left out of `stored.variant_counts`, as a JSON list."]


class SampleComparison(Masked):
    """One row per compared pair of samples of one accession."""

    slot_1: Annotated[int, "The earlier sample, as in `stored.samples`."]
    slot_2: Annotated[int, "The later sample."]
    n_compared: Annotated[int, "Number of variants at which both samples have a call, after masking."]
    n_equal: Annotated[int, "Number of those with the same dosage."]


TABLES: dict[str, type] = {
    "merge_parts": MergePart,
    "merge_samples": MergeSample,
    "merge_variants": MergeVariant,
    "count_bases": CountBasis,
    "sample_comparisons": SampleComparison,
}
