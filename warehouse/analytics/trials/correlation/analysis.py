"""Correlates the accessions' values between traits and, for each trait, between environments."""

from dataclasses import dataclass, field, replace
from typing import Annotated, Literal

import numpy as np
import polars as pl

from warehouse.analytics.shared import common
from warehouse.analytics.shared.traits import chosen_traits
from warehouse.analytics.shared.values import ValueOptions, Values, read_values
from warehouse.analytics.trials.correlation.tables import TABLES
from warehouse.errors import DataError, count
from warehouse.notes import Note, info, warning
from warehouse.schema.analysis import Between, Read, Reader, Result
from warehouse.stats.general.correlation import MIN_CASES, correlate
from warehouse.stats.general.p_values import false_discovery_rates

MAX_VARIABLES = 1_000


@dataclass(frozen=True, kw_only=True)
class Options(ValueOptions, common.CommonOptions):
    between: Annotated[Literal["both", "traits", "environments"], "What to correlate."] = "both"
    phenotype: Annotated[
        Literal["auto", "deregressed", "blup", "blue", "mean", "value"],
        "Each accession's value. auto: BLUPs if the trait has replicated plots, else its values. "
        "Environments are compared on BLUEs or, with mean or value, on each trial's raw means.",
    ] = "auto"
    environment: Annotated[str | None, "Correlate traits in this environment only. Default: all."] = None
    min_reliability: Annotated[float, "Leave out accessions with less reliable BLUPs.", Between(0, 1)] = 0.0


@dataclass(frozen=True)
class Inputs:
    overall: dict[str, Values] = field(default_factory=dict)
    by_environment: dict[str, Values] = field(default_factory=dict)  # with a column `environment`
    notes: list[Note] = field(default_factory=list)


def gather(options: Options, _: str, read: Reader) -> Inputs:
    inputs, traits = Inputs(), chosen_traits(options.trait, options.spared_traits, read)
    of_traits = options.between != "environments" and len(traits) > 1
    of_environments = options.between == "environments"
    of_environments |= options.between == "both" and options.environment is None
    if options.between == "environments" and options.environment is not None:
        text = "--environment applies only between traits, so it was ignored."
        inputs.notes.append(warning("environment_ignored", text))
    for trait in traits:
        plots = read(Read("plot_values", trait=trait)).filter(pl.col("trial").is_not_null())
        if of_traits:
            try:
                inputs.overall[trait] = _overall(options, trait, len(plots) > 0, read, inputs.notes)
            except DataError as error:
                text = f"Left {trait} out of the correlations between traits. {error.message}"
                inputs.notes.append(warning("trait_left_out", text))
        if of_environments and plots["trial"].n_unique() > 1:
            try:
                inputs.by_environment[trait] = _by_environment(options, trait, plots, read)
            except DataError as error:
                text = f"Left out the environments of {trait}. {error.message}"
                inputs.notes.append(warning("environments_left_out", text))
    return inputs


def _overall(options: Options, trait: str, has_plots: bool, read: Reader, notes: list[Note]) -> Values:
    if not has_plots:
        return read_values(ValueOptions(phenotype="value"), trait, read, notes)
    if options.phenotype == "auto" and read_values(options, trait, read, []).kind == "deregressed":
        options = replace(options, phenotype="blup")
    return read_values(options, trait, read, notes)


def _by_environment(options: Options, trait: str, plots: pl.DataFrame, read: Reader) -> Values:
    if options.phenotype in ("mean", "value"):
        means = plots.group_by("accession", environment="trial", maintain_order=True).agg(pl.mean("value"))
        return Values("mean", means)
    blues = read(Read("blues", trait=trait, name=options.blue_name)).drop_nulls(["environment", "blue"])
    return Values("blue", blues.select("accession", "environment", value="blue"))


def compute(options: Options, _: str, inputs: Inputs) -> Result:
    notes, parts = list(inputs.notes), []
    accession_lists = [v.rows.select("accession") for v in (inputs.overall | inputs.by_environment).values()]
    if options.accessions and accession_lists:
        common.chosen_accessions(pl.concat(accession_lists), options.accessions, notes)
    if len(inputs.overall) > 1:
        parts.append(_between_traits(options, inputs.overall, notes))
    for trait, values in inputs.by_environment.items():
        pairs = _pairs(values.rows, "environment", options.accessions)
        if len(too_small := pairs.filter(pl.col("n") < MIN_CASES)):
            text = (
                f"{trait}: left out {len(too_small):,} of {count(len(pairs), 'pair')} of environments, "
                f"which share fewer than {MIN_CASES} accessions."
            )
            notes.append(info("pairs_left_out", text))
        labels = {"kind": "environments", "trait_1": trait, "trait_2": trait}
        labels |= {"phenotype_1": values.kind, "phenotype_2": values.kind}
        pairs = pairs.filter(pl.col("n") >= MIN_CASES)
        parts.append(pairs.with_columns(**{name: pl.lit(label) for name, label in labels.items()}))
    if not any(part["pearson"].count() for part in parts):
        raise DataError(
            " ".join(["There is nothing to correlate.", *(note.text for note in notes[:3])]),
            fix=f"Two traits, or two environments of one trait, must vary in {MIN_CASES} or more shared "
            "accessions. Without replicates, try --phenotype mean.",
        )
    return Result({"correlations": pl.concat(parts, how="diagonal_relaxed")}, notes)


def _between_traits(options: Options, overall: dict[str, Values], notes: list[Note]) -> pl.DataFrame:
    rows = pl.concat(v.rows.select("accession", "value", trait=pl.lit(t)) for t, v in overall.items())
    pairs = _pairs(rows, "trait", options.accessions)
    kinds = {trait: values.kind for trait, values in overall.items()}
    if lacking := pairs["problem"].count():
        text = f"No correlation for {count(lacking, 'pair')} of traits: see the column problem."
        notes.append(info("pairs_not_correlated", text))
    place = pl.lit(options.environment, pl.String)
    phenotypes = {f"phenotype_{side}": pl.col(f"trait_{side}").replace(kinds) for side in (1, 2)}
    return pairs.with_columns(kind=pl.lit("traits"), **phenotypes, environment_1=place, environment_2=place)


def _pairs(rows: pl.DataFrame, column: str, accessions: tuple[str, ...]) -> pl.DataFrame:
    """Correlate every pair of the traits or environments in `column`, in alphabetical order."""
    names = rows[column].unique().sort()
    if len(names) > MAX_VARIABLES:
        fix = "Choose some with --trait, use --between traits, or run `blue --environment-by`."
        size = count(len(names), column)
        raise DataError(f"There are {size} to correlate; the limit is {MAX_VARIABLES:,}.", fix=fix)
    if accessions:
        rows = rows.filter(pl.col("accession").is_in(accessions))
    values = np.full((len(names), rows["accession"].n_unique()), np.nan)
    variable, case = rows[column].cast(pl.Enum(names)).to_physical(), rows["accession"].rank("dense") - 1
    values[variable.to_numpy(), case.to_numpy()] = rows["value"].to_numpy()
    found = correlate(values)
    columns = {f"{column}_1": names.gather(found.first), f"{column}_2": names.gather(found.second)}
    pairs = pl.DataFrame(columns).with_columns(n=found.n)
    for name in ("pearson", "spearman"):
        r, p = getattr(found, name), getattr(found, f"{name}_p")
        pairs = pairs.with_columns(**{name: r, f"{name}_p": p, f"{name}_fdr": false_discovery_rates(p)})
    problem = (
        pl.when(pl.col("n") < MIN_CASES)
        .then(pl.lit(f"Fewer than {MIN_CASES} accessions have both."))
        .when(pl.col("pearson").is_null())
        .then(pl.lit("One is constant in the accessions that have both."))
    )
    return pairs.fill_nan(None).with_columns(problem=problem)


ANALYSIS = common.joint_analysis(Options, gather, compute, TABLES, revision=1)
