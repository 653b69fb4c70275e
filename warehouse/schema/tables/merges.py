"""Merged datasets, the settings behind stored counts, and comparisons of an accession's samples."""

from __future__ import annotations

from typing import Annotated

from warehouse.schema.tables.loads import Loaded


class MergePart(Loaded):
    """One row per merge and load that it was made from."""

    part_load_id: Annotated[int, "A batch, or the load of one of the merged datasets."]


class MergeSample(Loaded):
    """One row per sample of a merge and file that supplied its calls."""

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
    """One row per load of genotypes: the settings with which its stored counts were made."""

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
