"""Describes a mixed model with structures in words, and lists its parameters."""

import polars as pl

from warehouse.analytics.shared.text import Methods, shown, shown_first
from warehouse.analytics.shared.text.trials import format_p_values
from warehouse.analytics.shared.trials.formula import TRAIT, Random, parse_formula, spell
from warehouse.analytics.shared.trials.residual import Errors, parse_residual
from warehouse.errors import count

FACTOR_ANALYTIC = "Smith A, Cullis B, Thompson R (2001) Biometrics 57:1138-1147."
AUTOREGRESSIVE = (
    "Gilmour AR, Cullis BR, Verbyla AP (1997) Journal of Agricultural, Biological, and Environmental "
    "Statistics 2:269-293."
)
MAX_PARAMETERS_SHOWN = 24
RELATED_BY = {
    "A": "the pedigree (additive relationships)",
    "G": "markers (additive relationships)",
    "D": "markers (dominance relationships)",
    "H": "the pedigree and markers together (single-step relationships)",
}
SCALES = {"log": "natural logarithm", "sqrt": "square root"}


def model_in_words(formula_text: str, residual: str, trait: str) -> Methods:
    formula, errors = parse_formula(formula_text), parse_residual(residual) or Errors()
    names = [response.name for response in formula.responses] if formula.has_several_traits else [trait]
    sentences = [f"The traits {_joined(names)} were fitted together."] if formula.has_several_traits else []
    for name, response in zip(names, formula.responses, strict=True):
        if response.transform:
            sentences.append(f"The {SCALES[response.transform]} of {name} was analysed.")
    if formula.fixed:
        sentences.append(f"The fixed terms were {_joined(list(map(spell, formula.fixed)))}.")
    if formula.random:
        terms = _joined(list(map(spell, formula.random)))
        sentences.append(f"The random effects of {terms} were independent, with one variance for each term.")
    sentences += [*map(_term_in_words, formula.structured), _errors_in_words(errors)]
    cited = [FACTOR_ANALYTIC] if any(term.structure == "fa" for term in formula.structured) else []
    return " ".join(sentences) + " ", [*cited, AUTOREGRESSIVE] if errors.axes else cited


def _joined(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _term_in_words(term: Random) -> str:
    over, text = spell(term.over), f"Each {spell(term.group)} had a random effect"
    if term.structure:
        covariance = {
            "diag": f"a variance for each {over} and no correlation",
            "cs": f"a variance for each {over} and one correlation",
            "fa": f"a factor-analytic covariance matrix of {count(term.rank, 'factor')} (Smith et al. 2001)",
            "us": "an unstructured covariance matrix",
        }[term.structure]
        text += f" for each {over}, with {covariance}"
    elif term.over:
        effects = _joined([*(["the intercept"] if term.has_intercept else []), *map(str, term.over)])
        text += f" for {effects}"
        if len(term.over) + term.has_intercept > 1:
            text += ", which were correlated" if term.is_correlated else ", which were uncorrelated"
    return (
        f"{text}; accessions were related by {RELATED_BY[term.relationship]}."
        if term.relationship
        else f"{text}."
    )


def _errors_in_words(errors: Errors) -> str:
    known = f"Each value had an independent error whose variance was taken as known, from {errors.known}."
    if not errors.is_estimated:
        return known
    estimated = _estimated_errors_in_words(errors)
    return f"{known} Beyond that, {estimated[0].lower()}{estimated[1:]}" if errors.known else estimated


def _estimated_errors_in_words(errors: Errors) -> str:
    by = spell(errors.by)
    if errors.correlates_traits and not errors.axes:
        return f"Within a plot, the errors had a variance for each {TRAIT} and a covariance for each pair."
    if not errors.axes:
        return f"The errors were independent, with {f'a variance for each {by}' if by else 'one variance'}."
    axes = " and ".join({"row": "rows", "col": "columns"}[axis] for axis in errors.axes)
    text = f"Within a trial, the errors were first-order autoregressive between {axes} (Gilmour et al. 1997)"
    if by:
        text += f", with separate parameters for each {by}"
    if errors.has_nugget:
        text += ", plus an independent error (nugget)"
    if errors.correlates_traits:
        text += f", with a variance for each {TRAIT} and a covariance for each pair"
    return f"{text} of one variance." if errors.is_nugget_shared else f"{text}."


def parameters_text(parameters: pl.DataFrame, view: str) -> str:
    """Show the variances and correlations. Those of fa() are summed up by the share that it explains."""
    kind, is_overall = pl.col("parameter"), pl.col("level_1").is_null()
    is_factored = (kind == "loading").any().over("term")
    is_shown = pl.when(is_factored).then((kind == "variance") | is_overall).otherwise(kind != "covariance")
    rows = parameters.filter(is_shown).select(
        "term",
        "parameter",
        level=pl.concat_str("level_1", "level_2", separator=", ", ignore_nulls=True),
        estimate="estimate",
        se="se",
    )
    if (rows["level"] == "").all():
        rows = rows.drop("level")
    return f"Variance parameters (all are in the view {view}):\n{shown_first(rows, MAX_PARAMETERS_SHOWN)}"


def wald_text(tests: pl.DataFrame) -> str:
    columns = ("term", "df", "denominator_df", "f_value", "p_value")
    rows = format_p_values(tests.sort("position"))
    return f"Wald tests, each after the terms above it:\n{shown(rows, *columns)}"
