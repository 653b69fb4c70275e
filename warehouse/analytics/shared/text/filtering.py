"""Describes the marker filters, for the methods paragraph of any analysis of genotypes."""

from collections.abc import Mapping
from typing import Any

from warehouse.analytics.shared.text import Run

KEPT = {
    "biallelic": "two alleles",
    "snps_only": "no indel",
    "pass_only": "no failed filter",
    "mapped_only": "a position on a chromosome",
    "min_mean_depth": "a mean depth of at least {:g}",
    "min_imputation_r2": "an imputation r² of at least {:g}",
    "min_reproducibility": "a reproducibility of at least {:g}",
    "min_hwe_p": "a Hardy-Weinberg exact p of at least {:g}",
    "min_call_rate": "a call rate of at least {:g} among the analysed accessions",
    "min_maf": "a minor allele frequency of at least {:g} among the analysed accessions",
}
MASKED = {"min_dp": "fewer than {} reads", "min_gq": "a genotype quality under {}"}


def filtering(dataset: str, filters: Mapping[str, Any], snps: str | None = None) -> str:
    masked, kept = (
        [text.format(filters[name]) for name, text in texts.items() if filters.get(name)]
        for texts in (MASKED, KEPT)
    )
    masking = f"Calls with {' or '.join(masked)} were set to missing. " if masked else ""
    source = dataset if dataset == "the dataset" else f"the dataset {dataset}"
    which = f"Variants of {source}" + (f" in the LD-pruned set {snps}" if snps else "")
    return f"{masking}{which} were kept{' if they had ' + ', '.join(kept) if kept else ''}."


def filtering_of(run: Run, dataset: str) -> str:
    """Describe the filters of a run. Its options override the settings in [filters]."""
    overrides = {name: run.options[name] for name in run.filters if run.options.get(name) is not None}
    return filtering(dataset, {**run.filters, **overrides}, run.options.get("snps"))


def marker_methods(run: Run) -> str:
    return filtering_of(run, run.options["dataset"] or "the dataset")
