"""Chooses a trait's one value per accession, for the analyses that start from such values."""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
import polars as pl

from warehouse.analytics.shared.traits import match_names, one_per_accession
from warehouse.errors import DataError, count, listing
from warehouse.notes import Note, info, warning
from warehouse.schema.analysis import Between, Read, Reader, ResultOf
from warehouse.stats.mixed.reml import fit_known_errors

MIN_REPEATS = 5  # the number of repeated plots that makes a single trial count as replicated
SWEEPS = 25  # rounds of subtracting trial and accession means; balanced data need only one
UNKNOWN = pl.lit(None, pl.Float64)


@dataclass(frozen=True, kw_only=True)
class ValueOptions:
    phenotype: Annotated[
        Literal["auto", "deregressed", "blup", "blue", "mean", "value"],
        "The value to use for each accession. auto: deregressed BLUPs if the trait has replicated plots, "
        "BLUEs with --environment, and otherwise the values as loaded. mean: the raw mean of the plots.",
    ] = "auto"
    environment: Annotated[str | None, "Use only this environment. Default: across all."] = None
    blup_name: Annotated[str, "The --name of the BLUPs to use.", ResultOf("blup")] = "default"
    blue_name: Annotated[str, "The --name of the BLUEs to use.", ResultOf("blue")] = "default"
    min_reliability: Annotated[float, "Leave out accessions with less reliable BLUPs.", Between(0, 1)] = 0.1


@dataclass(frozen=True)
class Values:
    """`rows` has `accession`, `value`, `error_variance`, `trial_group` and `offset`, sorted by accession.

    The error variance is in squared trait units, and null where unknown. A BLUP's is its PEV, which
    shrinks with the BLUP and so is no weight for it. BLUPs, deregressed or not, are deviations:
    value + offset is on the scale of the adjusted means. Other values have an offset of 0.
    Values of different trial groups come from trials that share no accession, and cannot be compared.
    """

    kind: str  # any phenotype but auto
    rows: pl.DataFrame


def read_values(options: ValueOptions, trait: str, read: Reader, notes: list[Note]) -> Values:
    rows = read(Read("plot_values", trait=trait))
    plots, given = rows.filter(pl.col("trial").is_not_null()), rows.filter(pl.col("trial").is_null())
    kind = _kind(options, plots)
    if plots.is_empty() and (options.environment is not None or kind in ("blue", "mean")):
        fix = "A table of one value per accession is used as it is: leave out --phenotype and --environment."
        raise DataError(f"{trait} has no plot records.", fix=fix)
    from_table = kind == "value" and len(given) > 0 and options.environment is None
    if len(plots) and len(given) and options.environment is None:
        used = "the table's values" if from_table else "the plots; --phenotype value uses the table"
        text = f"{trait} has both plots and a table of one value per accession. Used {used}."
        notes.append(warning("plots_and_table", text))
    if from_table:
        values = _table_values(trait, given, notes)
    elif kind in ("value", "mean"):
        values = _means(kind, trait, _of_environment(plots, "trial", trait, options.environment), notes)
    elif kind == "blue":
        values = _blues(options, trait, read, notes)
    else:
        values = _blups(options, kind, trait, read, notes)
    if kind not in ("deregressed", "blup"):
        values = values.with_columns(trial_group=pl.lit(1, pl.Int64), offset=0.0)
    columns = ("accession", "value", "error_variance", "trial_group", "offset")
    return Values(kind, values.select(columns).sort("accession"))


def _kind(options: ValueOptions, plots: pl.DataFrame) -> str:
    if options.phenotype != "auto":
        return options.phenotype
    if options.environment is not None or options.blue_name != "default":
        return "blue"
    repeats = len(plots) - plots["accession"].n_unique()
    return "deregressed" if repeats >= (MIN_REPEATS if plots["trial"].n_unique() == 1 else 1) else "value"


def _of_environment(rows: pl.DataFrame, column: str, trait: str, environment: str | None) -> pl.DataFrame:
    if environment is None:
        return rows
    return rows.filter(pl.col(column).is_in(match_names([environment], rows[column], "environment", trait)))


def _table_values(trait: str, given: pl.DataFrame, notes: list[Note]) -> pl.DataFrame:
    differing = given.filter(pl.col("value").n_unique().over("accession") > 1)["accession"]
    if len(differing):
        names = listing(differing.unique().sort())
        text = f"{trait} differs between the synonyms of {names}. Used the mean."
        notes.append(warning("synonyms_differ", text))
    return one_per_accession(given).with_columns(error_variance=UNKNOWN)


def _means(kind: str, trait: str, plots: pl.DataFrame, notes: list[Note]) -> pl.DataFrame:
    """Return raw means. Their error variance is the residual variance divided by the number of plots."""
    repeats, n_trials = len(plots) - plots["accession"].n_unique(), plots["trial"].n_unique()
    if kind == "value" and n_trials > 1:
        fix = "Use BLUPs, for which trials must share accessions, or load one value per accession."
        raise DataError(f"{trait} comes from several trials, so its raw values are not comparable.", fix=fix)
    if kind == "value" and repeats:
        text = f"Used the mean of {trait} for the accessions that have several plots."
        notes.append(info("plots_averaged", text))
    shares = plots.group_by("accession", "trial").len()
    shares = shares.with_columns(share=pl.col("len") / pl.sum("len").over("accession"))
    if len(shares.unique(["trial", "share"])) > n_trials or len(shares) < n_trials * (len(plots) - repeats):
        text = (
            f"The accessions are not balanced over the {n_trials:,} trials, so their raw means of "
            f"{trait} include differences between trials. BLUEs and BLUPs do not."
        )
        notes.append(warning("unbalanced_means", text))
    residuals = plots.select("accession", "trial", "value")
    for factor in ("trial", "accession") * SWEEPS:
        residuals = residuals.with_columns(pl.col("value") - pl.mean("value").over(factor))
    error_df = repeats - n_trials + 1
    error = residuals["value"].pow(2).sum() / error_df / pl.len() if error_df >= MIN_REPEATS else UNKNOWN
    return plots.group_by("accession").agg(pl.mean("value"), error_variance=error)


def read_blues(trait: str, name: str, read: Reader) -> pl.DataFrame:
    """Return the rows of `blues`, each with its `error_variance` in comparisons within its environment.

    1 / weight is a BLUE's variance given all the others. That is too small where they share the errors of
    blocks, as in augmented trials, so it is scaled to average half the variance of a difference.
    """
    blues: pl.DataFrame = read(Read("blues", trait=trait, name=name))
    summary = read(Read("blue_summary", trait=trait, name=name))
    halves = summary.select("environment", half=pl.col("mean_difference_variance") / 2)
    variance = 1 / pl.col("weight")
    error = variance * (pl.col("half") / variance.mean().over("environment")).fill_null(1)
    blues = blues.join(halves, "environment", nulls_equal=True, maintain_order="left")
    return blues.with_columns(error_variance=error).drop("half")


def _blues(options: ValueOptions, trait: str, read: Reader, notes: list[Note]) -> pl.DataFrame:
    blues = read_blues(trait, options.blue_name, read)
    if options.environment is None:
        blues = blues.filter(pl.col("environment").is_null())
    blues = _of_environment(blues, "environment", trait, options.environment)
    if not blues["blue"].count():
        raise DataError(f"No BLUE of {trait} can be estimated.", fix="See the column `problem` of blues.")
    if n_missing := blues["blue"].null_count():
        text = f"Left out {count(n_missing, 'accession')} with no estimable BLUE of {trait}."
        notes.append(warning("no_estimable_blue", text))
    return blues.drop_nulls("blue").with_columns(value="blue")


def _blups(options: ValueOptions, kind: str, trait: str, read: Reader, notes: list[Note]) -> pl.DataFrame:
    if options.environment is None:
        blups: pl.DataFrame = read(Read("blups", trait=trait, name=options.blup_name))
    else:
        blups = _environment_blups(trait, _blues(options, trait, read, notes))
    if kind == "deregressed" and len(
        borrowed := blups.filter(pl.col("reliability") > 0, pl.col(kind).is_null())
    ):
        text = f"Left out {count(len(borrowed), 'accession')} whose BLUP of {trait} is only borrowed."
        notes.append(info("unreliable_left_out", text))
        blups = blups.join(borrowed, "accession", "anti", maintain_order="left")
    reliable = blups.filter(pl.col("reliability") >= options.min_reliability, pl.col("reliability") > 0)
    if reliable.is_empty():
        raise DataError(
            f"No BLUP of {trait} has a reliability of {options.min_reliability:g}: its genetic variance is "
            "zero or nearly so.",
            fix="See variance_components, or lower --min-reliability.",
        )
    if unreliable := len(blups) - len(reliable):
        limit = f"reliability under {options.min_reliability:g}"
        text = f"Left out {count(unreliable, 'accession')} whose BLUP of {trait} has {limit}."
        notes.append(info("unreliable_left_out", text))
    return reliable.with_columns(
        value=kind,
        error_variance="error_variance" if kind == "deregressed" else "pev",
        offset=pl.col("adjusted_mean") - pl.col("blup"),
    )


def _environment_blups(trait: str, blues: pl.DataFrame) -> pl.DataFrame:
    """Return one environment's BLUPs, from its BLUEs and their errors, with the columns of `blups`."""
    if blues["error_variance"].null_count() or len(blues) < 2:
        problem = f"This environment gives no estimate of the error of {trait}, so it has no BLUPs."
        raise DataError(problem, fix="Use --phenotype blue.")
    fit = fit_known_errors(blues["value"].to_numpy(), blues["error_variance"].to_numpy())
    variance, effects, pev = fit.variances[0], fit.effects[0], fit.pev[0]
    reliability = 1 - pev / variance if variance else np.zeros(len(blues))
    blups = blues.select("accession").with_columns(blup=effects, pev=pev, reliability=reliability)
    precision = 1 / (variance + blues["error_variance"].to_numpy())
    mean = np.average(blues["value"].to_numpy(), weights=precision)
    return blups.with_columns(
        deregressed=blues["value"] - mean,
        error_variance=blues["error_variance"],
        adjusted_mean=pl.col("blup") + mean,
        trial_group=pl.lit(1, pl.Int64),
    )
