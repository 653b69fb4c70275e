"""Summary and methods text for a comparison of models."""

from warehouse.analytics.shared.text import Methods, Run, Tables, shown
from warehouse.analytics.shared.text.trials import format_p_values
from warehouse.errors import count

COLUMNS = (
    "model",
    "n_parameters",
    "reml_criterion",
    "delta_aic",
    "tested_against",
    "likelihood_ratio",
    "df",
    "p_value",
)


def summary(tables: Tables) -> str:
    parts = []
    for rows in tables("model_comparisons").sort("trait", "aic").partition_by("trait"):
        models = (f"{row['model']}: {row['formula']}; residual: {row['residual']}" for row in rows.to_dicts())
        heading = f"{rows['trait'][0]}: the lowest AIC is {rows['aic'][0]:.2f}, of {rows['model'][0]}"
        parts.append("\n".join([heading, shown(format_p_values(rows), *COLUMNS), "", *models]))
    return "\n\n".join(parts)


def methods(run: Run, tables: Tables) -> Methods:
    rows = tables("model_comparisons").sort("aic")
    text = (
        f"For {run.trait}, {count(len(rows), 'model')} with the same data and fixed terms were compared by "
        "Akaike's information criterion (AIC), from the restricted likelihood and the number of variance "
        f"parameters. The lowest was that of {rows['formula'][0]}, with the residual {rows['residual'][0]}."
    )
    if rows["p_value"].count():
        text += " Nested models were compared by likelihood-ratio tests with the chi-squared distribution."
    return text, []
