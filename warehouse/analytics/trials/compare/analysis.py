"""Compares stored fits of a trait. Restricted likelihoods need the same data and the same fixed terms."""

from dataclasses import dataclass
from typing import Annotated, Any

import polars as pl

from warehouse.analytics.shared import common
from warehouse.analytics.shared.trials.formula import Formula, parse_formula, spell
from warehouse.analytics.shared.trials.residual import Errors, parse_residual
from warehouse.analytics.trials.compare.nesting import has_nested_errors, has_nested_terms
from warehouse.errors import DataError, UsageError, listing
from warehouse.schema.analysis import Analysis, Read, Reader, Result, ResultOf

Summary = dict[str, Any]  # a row of blup_summary or blue_summary, with its `analysis`


@dataclass(frozen=True, kw_only=True)
class Options:
    name: Annotated[str, "Name of the result. Use different names to keep several results."] = "default"
    trait: Annotated[tuple[str, ...], "Trait to analyse; repeat for several. Default: all numeric ones."] = ()
    blup_name: Annotated[
        tuple[str, ...], "A result of blup to compare; repeat for each.", ResultOf("blup")
    ] = ()
    blue_name: Annotated[
        tuple[str, ...], "A result of blue to compare; repeat for each.", ResultOf("blue")
    ] = ()
    spared_traits = ()


def gather(options: Options, trait: str, read: Reader) -> list[Summary]:
    if options.blup_name and options.blue_name:
        problem = "Accessions are random in blup and fixed in blue, so their likelihoods cannot be compared."
        raise UsageError(problem, fix="Give only --blup-name, or only --blue-name.")
    analysis, names = ("blup", options.blup_name) if options.blup_name else ("blue", options.blue_name)
    if len(names) < 2:
        fix = "Fit each with its own --name, then give --blup-name or --blue-name once for each."
        raise UsageError("A comparison needs at least two models.", fix=fix)
    summaries = []
    for name in names:
        rows = read(Read(f"{analysis}_summary", trait=trait, name=name))
        rows = rows.filter(pl.col("environment").is_null()) if analysis == "blue" else rows
        summaries.append(rows.row(0, named=True) | {"analysis": analysis, "model": name})
    return summaries


def compute(options: Options, trait: str, summaries: list[Summary]) -> Result:
    _check_comparable(summaries)
    summaries, rows = sorted(summaries, key=lambda row: (row["n_parameters"], row["aic"])), []
    for large in summaries:
        row = {
            key: large[key]
            for key in ("analysis", "model", "formula", "n_parameters", "reml_criterion", "aic")
        }
        special_cases = [small for small in summaries if _is_nested(small, large)]
        small = max(special_cases, key=lambda small: small["n_parameters"], default=None)
        rows.append(row | {"residual": str(_errors(large))} | _test(small, large))
    kinds = {
        "tested_against": pl.String,
        "likelihood_ratio": pl.Float64,
        "df": pl.Int64,
        "p_value": pl.Float64,
    }
    table = pl.DataFrame(rows, schema_overrides=kinds).with_columns(delta_aic=pl.col("aic") - pl.min("aic"))
    return Result({"model_comparisons": table}, [])


def _check_comparable(summaries: list[Summary]) -> None:
    if staged := [row["model"] for row in summaries if row["data_digest"] is None]:
        raise DataError(
            f"{listing(staged)} has no likelihood of its plots to compare.",
            fix="Fit it without --two-stage and --spatial, and with --residual: "
            '"units" is one variance, and "by(trial)" one for each trial.',
        )
    first, *others = summaries
    for other in others:
        pair = f"{first['model']} and {other['model']}"
        if other["data_digest"] != first["data_digest"]:
            fix = "Fit both to the same plots and traits, on the same scale."
            raise DataError(f"{pair} were fitted to different values.", fix=fix)
        left, right = (_fixed_terms(parse_formula(row["formula"])) for row in (first, other))
        if differing := [name for key, name in (left | right).items() if (key in left) != (key in right)]:
            raise DataError(
                f"{pair} differ in their fixed terms ({listing(differing)}), so their restricted likelihoods "
                "cannot be compared.",
                fix="Give both the same fixed terms. To judge a fixed term, see its Wald test.",
            )


def _fixed_terms(formula: Formula) -> dict[frozenset[object], str]:
    intercept: dict[frozenset[object], str] = {frozenset(): "the intercept"} if formula.has_intercept else {}
    return intercept | {frozenset(term): spell(term) for term in formula.fixed}


def _errors(summary: Summary) -> Errors:
    return parse_residual(summary["residual"]) or Errors()


def _is_nested(small: Summary, large: Summary) -> bool:
    return (
        small["n_parameters"] < large["n_parameters"]
        and has_nested_errors(_errors(small), _errors(large))
        and has_nested_terms(parse_formula(small["formula"]), parse_formula(large["formula"]))
    )


def _test(small: Summary | None, large: Summary) -> dict[str, object]:
    from scipy.special import chdtrc

    if small is None:
        return dict.fromkeys(("tested_against", "likelihood_ratio", "df", "p_value"))
    ratio, df = (
        small["reml_criterion"] - large["reml_criterion"],
        large["n_parameters"] - small["n_parameters"],
    )
    return {
        "tested_against": small["model"],
        "likelihood_ratio": ratio,
        "df": df,
        "p_value": float(chdtrc(df, max(ratio, 0))),
    }


ANALYSIS = Analysis(Options, gather, common.each_trait(compute), writes=("model_comparisons",), revision=1)
