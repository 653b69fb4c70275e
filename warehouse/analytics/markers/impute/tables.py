"""The tables of `impute`."""

from __future__ import annotations

from typing import Annotated

from warehouse.schema.tables.runs import OfJointRun


class Imputation(OfJointRun):
    """One row per imputed dataset."""

    dataset: Annotated[str, "The imputed dataset, which is also the result's name."]
    raw_dataset: Annotated[str, "The dataset that it was made from."]
    program: Annotated[str, "LD-kNN, or Beagle with its version."]
    n_accessions: Annotated[int, "Number of accessions."]
    n_variants: Annotated[int, "Number of variants from the raw dataset."]
    n_filled: Annotated[int, "Number of missing or masked calls that were imputed."]
    n_added: Annotated[int, "Number of further variants, from the reference panel."]


class ImputationAccuracy(OfJointRun):
    """One row per imputed dataset, kind of test and class of MAF: how well hidden calls were recovered."""

    hidden: Annotated[str, "What was hidden: single calls, or whole variants that the panel imputes."]
    maf_class: Annotated[str, "The variants' minor allele frequency, such as 0.05-0.1, or all."]
    mean_maf: Annotated[float, "Mean minor allele frequency over the hidden calls."]
    n_hidden: Annotated[int, "Number of hidden calls."]
    concordance: Annotated[float, "Share of them whose imputed genotype is the observed one."]
    baseline_concordance: Annotated[float, "That share if each takes its variant's commonest genotype."]
    dosage_r2: Annotated[
        float, "r² of imputed and observed dosages, centred on each variant's mean; null if one is constant."
    ]


TABLES: dict[str, type] = {"imputations": Imputation, "imputation_accuracy": ImputationAccuracy}
