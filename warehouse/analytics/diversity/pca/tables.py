"""The tables of `pca`."""

from __future__ import annotations

from typing import Annotated

from warehouse.schema.tables.runs import OfJointRun


class OfComponent(OfJointRun):
    component: Annotated[int, "The principal component, from 1."]


class PcaScore(OfComponent):
    """One row per result, component and accession."""

    accession: Annotated[str, "The accession."]
    score: Annotated[float, "Its score on the component; null if it has no calls."]
    share_missing: Annotated[float, "Share of its calls or traits that were missing, and imputed."]
    group_name: Annotated[str, "The accession's group under --by; null without one."]


class PcaComponent(OfComponent):
    """One row per result of `pca` and component."""

    eigenvalue: Annotated[float, "Eigenvalue of the standardized relationships, or the trait correlations."]
    share: Annotated[float, "Its share of the total variance."]
    cumulative_share: Annotated[float, "The share of this and all earlier components."]
    n_variables: Annotated[int, "SNPs or traits analysed."]


class PcaLoading(OfComponent):
    """One row per result of `pca` on traits, component and trait."""

    trait: Annotated[str, "The trait."]
    loading: Annotated[float, "Correlation of the trait, as imputed, with the component's scores."]
    contribution: Annotated[float, "The trait's share of the component. The shares of a component sum to 1."]
    is_discriminant: Annotated[bool, "Whether it reaches --min-loading on a component of eigenvalue over 1."]


TABLES: dict[str, type] = {"pca_scores": PcaScore, "pca_components": PcaComponent, "pca_loadings": PcaLoading}
