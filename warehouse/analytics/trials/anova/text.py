"""Summary and methods text for analyses of variance."""

import polars as pl

from warehouse.analytics.shared.text import MAX_TRAITS_IN_FULL, TOP_ROWS, Methods, Run, Tables, shown
from warehouse.analytics.shared.text.references import CULLIS, HOLLAND, REML
from warehouse.analytics.shared.text.trials import format_p_values
from warehouse.errors import count

PIEPHO = "Piepho HP, Möhring J (2007) Genetics 177:1881-1888."
KENWARD = "Kenward MG, Roger JH (1997) Biometrics 53:983-997."
SELF = "Self SG, Liang KY (1987) Journal of the American Statistical Association 82:605-610."
TYPES = {"I": "type I (sequential)", "II": "type II"}
HERITABILITIES = {"h2_standard": "standard", "h2_holland": "Holland", "h2_cullis": "Cullis"}
OF_TRIALS = ("trial", "mean", "p_value", "h2_standard", "h2_piepho", "h2_cullis", "cv", "lsd")


def summary(tables: Tables) -> str:
    summaries = tables("anova_summary").sort("trait")
    terms = format_p_values(tables("anova_terms").sort("position"))
    if len(summaries) > MAX_TRAITS_IN_FULL:
        tests = terms.filter(term="accession").select("run_id", accession_f="f", accession_p="p_value")
        rows = summaries.join(tests, "run_id", maintain_order="left")
        return shown(rows, "trait", "n_plots", "n_trials", "accession_f", "accession_p", *HERITABILITIES)
    parts = []
    for row in summaries.to_dicts():
        is_this_run = pl.col("run_id") == row["run_id"]
        columns = ("term", "df", "sum_of_squares", "mean_square", "f", "p_value", "denominator")
        parts.append(
            f"{row['trait']}: {count(row['n_plots'], 'plot')}, {count(row['n_accessions'], 'accession')}, "
            f"{count(row['n_trials'], 'trial')}; {TYPES[row['sum_of_squares_type']]} sums of squares\n"
            + shown(terms.filter(is_this_run), *columns)
        )
        if row["formula"]:
            variances = format_p_values(tables("anova_variances").filter(is_this_run))
            parts.append(
                f"Variances and likelihood-ratio tests of {row['formula']}\n"
                + shown(variances, "term", "variance", "se", "share", "lrt", "p_value")
            )
        if row["h2_cullis"] is not None:
            estimates = (f"{row[column]:.2f} ({method})" for column, method in HERITABILITIES.items())
            parts.append(f"Heritability {', '.join(estimates)}")
        parts.append(_trials(tables("anova_trials").filter(is_this_run).sort("trial")))
    return "\n\n".join(parts)


def _trials(trials: pl.DataFrame) -> str:
    heading = "Each trial separately (the view anova_trials has more):"
    if len(trials) > TOP_ROWS and trials["h2_cullis"].count():
        heading = (
            f"{trials['h2_cullis'].count():,} trials rated, with a median heritability (Cullis) of "
            f"{trials['h2_cullis'].to_frame().median().item():.2f}. "
            "The lowest (all are in the view anova_trials):"
        )
        trials = trials.drop_nulls("h2_cullis").sort("h2_cullis", "trial")
    trials = trials.head(TOP_ROWS)
    note_column = ["note"] if trials["note"].count() else []
    return f"{heading}\n{shown(format_p_values(trials), *OF_TRIALS, *note_column)}"


def changes(before: Tables, after: Tables) -> list[str]:
    def state(tables: Tables) -> str:
        row = tables("anova_summary").row(0, named=True)
        heritability = "none" if row["h2_cullis"] is None else f"{row['h2_cullis']:.2f}"
        return f"{count(row['n_plots'], 'plot')}, heritability (Cullis) {heritability}"

    return [f"From {state(before)} to {state(after)}."]


def methods(run: Run, tables: Tables) -> Methods:
    row = tables("anova_summary").row(0, named=True)
    terms = tables("anova_terms").sort("position").drop_nulls("denominator")
    other_errors = terms.filter(pl.col("denominator") != "residual").select("term", "denominator").rows()
    tests = "".join(f"{term} against {error}, " for term, error in other_errors)
    text = (
        f"{run.trait} was analysed on {count(row['n_plots'], 'plot')} in {count(row['n_trials'], 'trial')} "
        f"by analysis of variance of {', '.join(terms['term'])}, with {TYPES[row['sum_of_squares_type']]} "
        f"sums of squares, testing {tests}{'and the other terms' if other_errors else 'each'} against the "
        "residual. "
    )
    references = [REML, PIEPHO, CULLIS, KENWARD]
    if row["formula"]:
        text += f"The variances of the mixed model {row['formula']} were estimated. "
    if row["formula"] and run.options["likelihood_ratios"]:
        text += (
            "Each was tested by the likelihood ratio against χ² with one degree of freedom, which is "
            "conservative because zero lies on the boundary (Self and Liang 1987). "
        )
        references.append(SELF)
    if row["h2_cullis"] is not None:
        text += (
            f"Broad-sense heritability of an entry mean was {row['h2_standard']:.2f}, or "
            f"{row['h2_holland']:.2f} counting replicates as error (Holland et al. 2003), and "
            f"{row['h2_cullis']:.2f} in the generalized form. "
        )
        references.append(HOLLAND)
    text += (
        "Each trial was also fitted separately, with accessions random for heritability (Cullis et al. "
        "2006; Piepho and Möhring 2007) and fixed for the F test (Kenward and Roger 1997, or with blocks "
        "fixed where that approximation failed), the coefficient of variation and the least significant "
        f"difference at α = {run.options['alpha']:g}, on Satterthwaite's degrees of freedom. Mixed models "
        "were fitted by average-information REML (Gilmour et al. 1995)."
    )
    return text, references
