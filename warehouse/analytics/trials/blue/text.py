"""Summary and methods text for BLUEs."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from warehouse.analytics.shared.text import MAX_TRAITS_IN_FULL, TOP_ROWS, Methods, Run, Tables, shown
from warehouse.analytics.shared.text.changes import rank_changes
from warehouse.analytics.shared.text.models import model_in_words, parameters_text, wald_text
from warehouse.analytics.shared.text.rankings import best_first, better_of, end_of, with_checks_marked
from warehouse.analytics.shared.text.references import REML
from warehouse.analytics.shared.text.trials import default_errors, has_structures, stages
from warehouse.errors import count
from warehouse.stats.general.tukey import ALPHA, MAX_LETTERED

SEARLE = "Searle SR, Speed FM, Milliken GA (1980) The American Statistician 34:216-221."
ACROSS = pl.col("environment").is_null()


def summary(tables: Tables) -> str:
    summaries = tables("blue_summary").with_columns(
        sed=pl.col("mean_difference_variance").sqrt(), n_environments=pl.len().over("run_id") - 1
    )
    across = summaries.filter(ACROSS).sort("trait")
    if len(across) > MAX_TRAITS_IN_FULL:
        return shown(across, "trait", "n_plots", "n_accessions", "n_estimated", "n_environments", "sed")
    parts = []
    for row in across.to_dicts():
        parts.append(_heading(row))
        variances = tables("blue_variances")
        if has_structures(row):
            parts.append(
                parameters_text(tables("blue_parameters").filter(run_id=row["run_id"]), "blue_parameters")
            )
            if len(tests := tables("blue_wald_tests").filter(run_id=row["run_id"])):
                parts.append(wald_text(tests))
        elif len(rows := variances.filter(ACROSS, run_id=row["run_id"])):
            parts.append(shown(rows, "term", "variance", "se"))
        blues, better = tables("blues").filter(ACROSS, run_id=row["run_id"]), better_of(tables, row["trait"])
        if len(rows := with_checks_marked(best_first(blues, "blue", better).head(TOP_ROWS), tables)):
            title = f"{end_of(better)} BLUEs (all, and each environment's, are in the view blues):\n"
            letters = ["tukey_group"] if rows["tukey_group"].count() else []
            parts.append(title + shown(rows, "accession", "blue", "se", "n_plots", *letters))
            if letters:
                parts[-1] += f"\n{_letters_legend(row)}"
    return "\n\n".join(parts)


def _heading(row: Mapping[str, Any]) -> str:
    counts = (
        f"{row['trait']}: {count(row['n_plots'], 'plot')}, {count(row['n_accessions'], 'accession')}, "
        f"{count(row['n_environments'], 'environment')}"
    )
    error = row["sed"] and f"Standard error of a difference {row['sed']:.4g}, on average"
    residual = f"Residual: {row['residual']}; AIC {row['aic']:.2f}" if has_structures(row) else None
    formula = None if row["is_default"] else row["formula"]  # the notes give it, once for all traits
    return "\n".join(filter(None, [counts, formula, residual, error]))


def _letters_legend(row: Mapping[str, Any]) -> str:
    text = (
        f"Means that share no letter differ by Tukey's test at {ALPHA:.0%}. "
        f"On average, that takes a difference of {row['tukey_difference']:.4g}."
    )
    if row["n_estimated"] > MAX_LETTERED:
        text += f"\nAll {row['n_estimated']:,} means are compared; the top {MAX_LETTERED} have letters."
    return text


def changes(before: Tables, after: Tables) -> list[str]:
    old, new = (tables("blue_summary").filter(ACROSS)["n_plots"][0] for tables in (before, after))
    was, now = (tables("blues").filter(ACROSS).drop_nulls("blue") for tables in (before, after))
    better = better_of(after, after("blue_summary")["trait"][0])
    return [f"Plots {old:,} to {new:,}.", *rank_changes(was, now, "blue", better)]


def methods(run: Run, tables: Tables) -> Methods:
    summaries = tables("blue_summary")
    row = summaries.filter(ACROSS).row(0, named=True)
    staged, cited = stages(run, row["n_trials"], row["formula"] or "")
    if row["is_default"]:
        staged = default_errors(row)
    text = (
        f"Best linear unbiased estimates (BLUEs) of {run.trait} were computed from "
        f"{count(row['n_plots'], 'plot')} of {count(row['n_accessions'], 'accession')} in "
        f"{count(row['n_trials'], 'trial')}, as least-squares means (Searle et al. 1980) with accessions "
        f"fixed. {staged}"
    )
    if has_structures(row):
        words, cited = model_in_words(row["formula"], row["residual"], run.trait)
        text += f"The model was {row['formula']}. {words}"
    elif row["formula"]:
        notation = ", in which (1|term) is a random effect" if "(1|" in row["formula"] else ""
        text += f"The model was {row['formula']}{notation}. "
    if len(summaries) > 2:
        unit = run.options["environment_by"].replace("-", " and ")
        text += f"Each {unit} was also analysed separately, with the terms that its plots could separate. "
    if len(tables("blue_variances")):
        text += (
            "Variances were estimated by REML (Gilmour et al. 1995) and taken as known in standard errors."
        )
        cited = [*cited, REML]
    else:
        text += "The plots gave no estimate of error, so the means had no standard errors."
    if row["tukey_difference"]:
        text += f" Means were separated by the Tukey-Kramer test at a family-wise error rate of {ALPHA:.0%}."
    if missing := row["n_accessions"] - row["n_estimated"]:
        text += f" The overall mean of {count(missing, 'accession')} was not estimable."
    return text, [SEARLE, *cited]
