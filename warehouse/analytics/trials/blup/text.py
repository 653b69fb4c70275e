"""Summary and methods text for BLUPs."""

import polars as pl

from warehouse.analytics.shared.text import MAX_TRAITS_IN_FULL, TOP_ROWS, Methods, Run, Tables, shown
from warehouse.analytics.shared.text.changes import rank_changes
from warehouse.analytics.shared.text.models import model_in_words, parameters_text, wald_text
from warehouse.analytics.shared.text.rankings import better_of, with_checks_marked
from warehouse.analytics.shared.text.references import CULLIS, HOLLAND, REML
from warehouse.analytics.shared.text.trials import default_errors, has_structures, stages
from warehouse.errors import count

MAX_GROUPS_SHOWN = 3


def rankings(blups: pl.DataFrame) -> list[tuple[str, pl.DataFrame]]:
    """Return the largest groups of trials, each with a label and its accessions by rank."""
    groups = blups.sort("trial_group", "rank", "accession").partition_by("trial_group")
    return [
        (f" in trial group {number} of {len(groups):,}" if len(groups) > 1 else "", rows)
        for number, rows in enumerate(groups[:MAX_GROUPS_SHOWN], 1)
    ]


def summary(tables: Tables) -> str:
    summaries = tables("blup_summary").sort("trait")
    if len(summaries) > MAX_TRAITS_IN_FULL:
        return shown(summaries, "trait", "n_plots", "n_accessions", "n_trials", "h2_holland", "h2_cullis")
    components, blups = tables("variance_components"), tables("blups")
    parts, fits_shown = [], set()
    for row in summaries.to_dicts():
        heading = (
            f"{row['trait']}: {count(row['n_plots'], 'plot')}, {count(row['n_accessions'], 'accession')}, "
            f"{count(row['n_trials'], 'trial')}\n"
        )
        if not row["is_default"]:  # the notes give the default model, once for all traits
            heading += f"{row['formula']}\n"
        if not has_structures(row):
            parts += [
                f"{heading}Heritability {row['h2_holland']:.2f} (Holland), {row['h2_cullis']:.2f} (Cullis)",
                shown(components.filter(run_id=row["run_id"]), "term", "variance", "se", "n_levels"),
            ]
        elif (fit := (row["data_digest"], row["formula"])) in fits_shown:  # with another of its traits
            parts.append(f"{heading}Heritability {row['h2_cullis']:.2f} (Cullis)")
        else:
            fits_shown.add(fit)
            parts += [
                f"{heading}Residual: {row['residual']}\nHeritability {row['h2_cullis']:.2f} (Cullis); "
                f"log-likelihood {row['log_likelihood']:.2f}, AIC {row['aic']:.2f}",
                parameters_text(tables("blup_parameters").filter(run_id=row["run_id"]), "blup_parameters"),
            ]
            if len(tests := tables("wald_tests").filter(run_id=row["run_id"])):
                parts.append(wald_text(tests))
        for group, rows in rankings(blups.filter(run_id=row["run_id"])):
            is_ascending = rows["adjusted_mean"][0] < rows["adjusted_mean"][-1]
            columns = ("rank", "accession", "adjusted_mean", "se", "blup", "reliability", "n_plots")
            parts.append(
                f"{'Lowest' if is_ascending else 'Highest'} BLUPs{group} (all are in the view blups):\n"
                + shown(with_checks_marked(rows.head(TOP_ROWS), tables), *columns)
            )
    return "\n\n".join(parts)


def changes(before: Tables, after: Tables) -> list[str]:
    old, new = (tables("blup_summary").row(0, named=True) for tables in (before, after))
    heading = (
        f"Plots {old['n_plots']:,} to {new['n_plots']:,}; "
        f"heritability (Cullis) {old['h2_cullis']:.2f} to {new['h2_cullis']:.2f}."
    )
    was, now = before("blups"), after("blups")
    if len(apart := now.filter(pl.col("trial_group") > 1)):
        heading += " Ranks are those in the largest group of trials."
        was, now = (rows.join(apart, "accession", "anti") for rows in (was, now))
    return [heading, *rank_changes(was, now, "blup", better_of(after, new["trait"]))]


def methods(run: Run, tables: Tables) -> Methods:
    row = tables("blup_summary").row(0, named=True)
    staged, cited = stages(run, row["n_trials"], row["formula"])
    if row["is_default"]:
        staged = default_errors(row)
    method = "" if "trend(" in row["formula"] else "average-information "
    cohorts = ""
    if "origin_year" in row["formula"] or "(1|cohort)" in row["formula"]:
        cohorts = (
            "A cohort is the accessions of one year of origin, which is the year of their first trial unless "
            "a year of release or crossing was recorded. The cohorts' fitted means were included in the "
            "BLUPs and their PEVs; reliabilities and heritabilities refer to differences within cohorts. "
        )
    if "off_trend" in row["formula"]:
        cohorts += "Checks had separate means (off_trend), which were included in their BLUPs. "
    notation, words = ", in which (1|term) is a random effect", ""
    if has_structures(row):
        words, cited = model_in_words(row["formula"], row["residual"], run.trait)
        words += (
            "An accession's genetic value was the sum of its terms, each averaged over its environments. "
        )
        notation, heritability = "", f"Heritability was {row['h2_cullis']:.2f}"
    else:
        heritability = (
            f"Broad-sense heritability was {row['h2_holland']:.2f} on an entry-mean basis "
            f"(Holland et al. 2003) and {row['h2_cullis']:.2f}"
        )
        cited = [*cited, HOLLAND]
    text = (
        f"{run.trait} was analysed on {count(row['n_plots'], 'plot')} of "
        f"{count(row['n_accessions'], 'accession')} in {count(row['n_trials'], 'trial')} with the linear "
        f"mixed model {row['formula']}{notation}. {words}{cohorts}{staged}Variances "
        f"were estimated by {method}REML (Gilmour et al. 1995). The reliability of each accession's best "
        "linear unbiased prediction (BLUP) was 1 − PEV/σ²g, with PEV its prediction error variance. "
        f"{heritability} in the generalized form (Cullis et al. 2006)."
    )
    return text, [*cited, REML, CULLIS]
