"""Summary and methods text for AMMI."""

from warehouse.analytics.shared.text import MAX_TRAITS_IN_FULL, TOP_ROWS, Methods, Run, Tables, shown
from warehouse.analytics.shared.text.environments import CORE_COLUMNS, core_methods, core_size
from warehouse.analytics.shared.text.rankings import with_checks_marked

GAUCH = "Gauch HG (1988) Biometrics 44:705-715."
GOLLOB = "Gollob HF (1968) Psychometrika 33:73-115."
PURCHASE = (
    "Purchase JL, Hatting H, van Deventer CS (2000) South African Journal of Plant and Soil 17:101-107."
)


def summary(tables: Tables) -> str:
    summaries = tables("ammi_summary").sort("trait")
    if len(summaries) > MAX_TRAITS_IN_FULL:
        return shown(summaries, *CORE_COLUMNS, "ipc1_share", "ipc2_share")
    parts = []
    for row in summaries.to_dicts():
        anova = tables("ammi_anova").filter(run_id=row["run_id"]).sort("position")
        scores = tables("ammi_scores").filter(run_id=row["run_id"]).drop_nulls(["accession", "mean"])
        most_stable = with_checks_marked(scores.sort("stability_value", "accession").head(TOP_ROWS), tables)
        parts += [
            f"{row['trait']}: {core_size(row)}",
            shown(anova, "source", "df", "sum_of_squares", "mean_square", "share", "f_value", "p_value"),
            "Least interaction on two axes (all are in the view ammi_scores):\n"
            + shown(most_stable, "accession", "mean", "ipc1", "ipc2", "stability_value", "n_imputed"),
        ]
    return "\n\n".join(parts)


def methods(run: Run, tables: Tables) -> Methods:
    row = tables("ammi_summary").row(0, named=True)
    tested = ""
    if tables("ammi_anova")["f_value"].count():
        tested = ", and each was tested against the largest axis that the pooled error alone would give"
    text = (
        f"{core_methods(run, row)} It was analysed by additive main effects and multiplicative interaction "
        "(AMMI; Gauch 1988), with symmetrically scaled scores. The axes had the degrees of freedom of "
        f"Gollob (1968){tested}. The first two explained {row['ipc1_share']:.1%} and "
        f"{row['ipc2_share']:.1%} of the interaction's sum of squares, and gave the AMMI stability value "
        "(Purchase et al. 2000)."
    )
    return text, [GAUCH, GOLLOB, PURCHASE]
