"""The table of `compare`."""

from typing import Annotated

from warehouse.schema.tables.runs import OfRun


class ModelComparison(OfRun):
    """One row per result and compared model."""

    analysis: Annotated[str, "blup or blue."]
    model: Annotated[str, "Name of that analysis's result."]
    formula: Annotated[str, "Its formula."]
    residual: Annotated[str, "The structure of its errors; `units` is one variance."]
    n_parameters: Annotated[int, "Number of variance parameters."]
    reml_criterion: Annotated[float, "-2 times the restricted log-likelihood."]
    aic: Annotated[float, "reml_criterion + 2 n_parameters."]
    delta_aic: Annotated[float, "Its AIC less the lowest."]
    tested_against: Annotated[
        str, "The largest compared model that is a special case of it; null if none is."
    ]
    likelihood_ratio: Annotated[float, "That model's reml_criterion less this one's."]
    df: Annotated[int, "The difference in n_parameters."]
    p_value: Annotated[
        float, "From the chi-squared distribution; too large when a variance is tested against zero."
    ]


TABLES: dict[str, type] = {"model_comparisons": ModelComparison}
