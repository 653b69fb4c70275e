"""The selection index: its traits and weights, and each accession's merit."""

import math
from dataclasses import dataclass, field, replace
from typing import Annotated, Literal

import polars as pl

from warehouse.analytics.shared import common
from warehouse.analytics.shared.traits import chosen_traits
from warehouse.analytics.shared.trials.scale import transform_of, unit_on_scale
from warehouse.errors import DataError, UsageError, count, listing
from warehouse.notes import Note, info, warning
from warehouse.schema.analysis import Between, Read, Reader, ResultOf

SIGNS = {"higher": 1.0, "lower": -1.0}


@dataclass(frozen=True, kw_only=True)
class IndexOptions(common.ResultOptions):
    weight: Annotated[
        dict[str, str],
        "TRAIT=NUMBER, negative if lower is better; repeatable. A weight of 0 only reports it.",
    ] = field(default_factory=dict)
    trait: Annotated[
        tuple[str, ...],
        "Trait with a weight of 1 in the direction that its dictionary calls better; repeatable. "
        "Default, without --weight: all that have a direction.",
    ] = ()
    against_better: Annotated[bool, "Allow a weight whose sign contradicts the dictionary."] = False
    scale: Annotated[
        Literal["standardized", "raw"], "Weights are per genetic standard deviation or, raw, per trait unit."
    ] = "standardized"
    source: Annotated[
        Literal["auto", "predict", "blup"],
        "The analysis that provides the values. auto: predict, if genotypes are loaded.",
    ] = "auto"
    predict_name: Annotated[str, "The --name of the predictions to use.", ResultOf("predict")] = "default"
    blup_name: Annotated[str, "The --name of the BLUPs to use.", ResultOf("blup")] = "default"
    missing: Annotated[
        Literal["omit", "mean"], "Omit an accession that lacks a trait, or give it the trait's mean."
    ] = "omit"
    min_reliability: Annotated[float, "Leave out accessions with a less reliable merit.", Between(0, 1)] = 0.1


@dataclass(frozen=True)
class Trait:
    name: str
    unit: str | None
    weight: float
    source: str
    dataset: str | None  # the genotypes that the predictions used
    genetic_sd: float
    divisor: float
    rows: pl.DataFrame  # accession, reliability, trial_group, its mean, and value as a deviation from that

    @property
    def mean(self) -> float:
        """The mean in trait units, once `comparable` has left one group of trials."""
        return float(self.rows["mean"][0])

    @property
    def coefficient(self) -> float:
        """The merit of one unit of the trait."""
        return self.weight / self.divisor


def read_traits(options: IndexOptions, read: Reader, notes: list[Note]) -> list[Trait]:
    weights, source = _weights(options, read, notes), _source(options, read)
    traits = []
    for name, weight in sorted(weights.items()):
        try:
            traits.append(_read_trait(options, source, name, weight, read))
        except DataError as error:
            if options.weight or options.trait:
                fix = f"Leave it out, or see `warehouse run {source} --trait {name}`."
                if source == "predict":
                    fix += " --source blup selects without markers."
                raise DataError(f"{name} cannot enter the index. {error.message}", fix=fix) from None
            notes.append(warning("trait_left_out", f"Left {name} out of the index. {error.message}"))
    if not traits:
        problem = " ".join(["No trait can enter the index.", *map(str, notes)])
        raise DataError(problem, fix="Name one with --trait.")
    if source == "predict":
        text = "The candidates are the genotyped accessions; --source blup takes the phenotyped ones."
        notes.append(info("genotyped_candidates", text))
    return traits


def _source(options: IndexOptions, read: Reader) -> str:
    names = {"predict": options.predict_name, "blup": options.blup_name}
    asked = {source for source, name in names.items() if name != "default" or options.source == source}
    if len(asked) > 1:
        fix = "--predict-name goes with --source predict, and --blup-name with --source blup."
        raise UsageError("An index takes its values from predict or from blup, not both.", fix=fix)
    return asked.pop() if asked else "predict" if len(read(Read("datasets"))) else "blup"


def _weights(options: IndexOptions, read: Reader, notes: list[Note]) -> dict[str, float]:
    better = dict(read(Read("traits")).select("trait", "better").rows())
    weights: dict[str, float] = {}
    for given, text in options.weight.items():
        (trait,) = chosen_traits([given.strip()], (), read)
        if trait in weights:
            raise UsageError(f"{trait} has two weights.", fix="Give it one.")
        weights[trait] = weight = _number(given, text)
        if weight * SIGNS.get(better[trait], 0) < 0:
            problem = f"{trait} has the weight {weight:g}, but its dictionary says {better[trait]} is better."
            if not options.against_better:
                fix = f"Write --weight {trait}={-weight:g} or, if you intend it, add --against-better."
                raise DataError(problem, fix=fix)
            notes.append(warning("weight_against_direction", problem))
    if options.trait or not weights:
        unweighted = [trait for trait in chosen_traits(options.trait, (), read) if trait not in weights]
        unknown = [trait for trait in unweighted if better[trait] not in SIGNS]
        if unknown and (options.trait or unknown == unweighted):
            raise DataError(
                f"It is not known whether higher or lower is better for {listing(unknown)}.",
                fix=f"Give a weight, such as --weight {unknown[0]}=1 for higher or --weight {unknown[0]}=-1 "
                "for lower, or load a trait dictionary with the column `better`.",
            )
        if unknown:
            text = f"Left out {listing(unknown)}, for which no direction is known."
            notes.append(warning("no_direction", text))
        weights |= {trait: SIGNS[better[trait]] for trait in unweighted if trait not in unknown}
    if not any(weights.values()):
        raise UsageError("Every weight is zero.", fix="Give a trait to select for.")
    return weights


def _number(trait: str, text: str) -> float:
    try:
        weight = float(text.replace("−", "-"))
    except ValueError:
        weight = math.nan
    if not abs(weight) < 1e100:
        raise UsageError(f"The weight of {trait} is {text!r}.", fix="Write a number, such as 2 or -0.5.")
    return weight


def _read_trait(options: IndexOptions, source: str, name: str, weight: float, read: Reader) -> Trait:
    def view(view: str) -> pl.DataFrame:
        result = options.predict_name if source == "predict" else options.blup_name
        rows: pl.DataFrame = read(Read(view, trait=name, name=result))
        if rows.is_empty():  # a staleness check does not rerun a result that failed
            raise DataError(f"It has no result of {source}.")
        return rows

    if source == "predict":
        summary = view("prediction_summary")
        dataset, mean, sd, transform = summary.select("dataset", "mean", "genetic_sd", "transform").row(0)
        # Markers link all the groups of trials.
        gebvs = view("breeding_values")
        rows = gebvs.select("accession", "reliability", value="gebv", mean=mean, trial_group=1)
    else:
        # A check for staleness may read BLUPs that were stored without groups or adjusted means.
        blups, dataset = view("blups").with_columns(pl.col("trial_group").fill_null(1)), None
        mean = (pl.col("adjusted_mean") - pl.col("blup")).mean().over("trial_group")
        deviation = pl.col("adjusted_mean") - mean
        rows = blups.select("accession", "reliability", "trial_group", mean=mean, value=deviation)
        sd = math.sqrt(view("variance_components").filter(term="accession")["variance"].item())
        transform = transform_of(name, view("blup_summary")["formula"])
    if weight and not sd:
        raise DataError(f"Its genetic variance is zero in {source}.")
    unit = unit_on_scale(read(Read("traits", trait=name))["unit"].item(), transform)
    divisor = sd if options.scale == "standardized" and sd else 1.0
    return Trait(name, unit, weight, source, dataset, sd, divisor, rows)


def rank_parents(
    options: IndexOptions, traits: list[Trait], notes: list[Note]
) -> tuple[pl.DataFrame, list[Trait]]:
    """Return the candidates, best first, and the traits with their final weights.

    The rows have `accession`, `merit`, `reliability`, `caution`, and each trait's value as a deviation from
    its mean, in the columns "0", "1"...
    """
    names = pl.concat(trait.rows.select("accession") for trait in traits if trait.weight).unique()
    names = common.chosen_accessions(names.sort("accession"), options.accessions, notes)
    names, traits = comparable(traits, names, notes)
    return ranked(options, traits, names, notes).with_columns(caution=pl.lit(None, pl.String)), traits


def comparable(
    traits: list[Trait], names: pl.DataFrame, notes: list[Note]
) -> tuple[pl.DataFrame, list[Trait]]:
    """Restrict the candidates and the traits' values to one group of connected trials.

    Groups that share no accession have no common scale. The group with the most candidates is kept.
    """
    kept = {}
    for trait in sorted(traits, key=lambda trait: not trait.weight):
        sizes = trait.rows.join(names, "accession", "semi")["trial_group"].value_counts()
        sizes = sizes.sort("count", "trial_group", descending=[True, False])
        is_inside = pl.col("trial_group") == (sizes["trial_group"][0] if len(sizes) else 1)
        kept[trait.name] = replace(trait, rows=trait.rows.filter(is_inside))
        if trait.weight and len(sizes) > 1:
            outside = names.join(trait.rows.filter(~is_inside), "accession", "semi")
            names = names.join(outside, "accession", "anti")
            text = (
                f"Left out {count(len(outside), 'accession')} ({listing(outside['accession'], 3)}) "
                f"whose trials of {trait.name} share no accession with those of the other candidates. "
                "Select among them with --accessions (see trial_group in blups), or among all with "
                "--source predict."
            )
            notes.append(warning("unconnected_trials", text))
    return names, [kept[trait.name] for trait in traits]


def ranked(
    options: IndexOptions, traits: list[Trait], names: pl.DataFrame, notes: list[Note]
) -> pl.DataFrame:
    """Return `accession`, `merit`, `reliability` and the trait values (columns "0", "1"...), best first."""
    rows, counted = names, {str(i): trait for i, trait in enumerate(traits) if trait.weight}
    for i, trait in enumerate(traits):
        values = trait.rows.select("accession", **{str(i): "value", f"r{i}": "reliability"})
        rows = rows.join(values, "accession", "left")
    if lacking := len(rows) - len(rows.drop_nulls(list(counted))):
        which = listing(trait.name for i, trait in counted.items() if rows[i].null_count())
        who = f"{count(lacking, 'accession')} lacking any of {which}"
        if options.missing == "omit":
            notes.append(info("incomplete_left_out", f"Left out {who}; --missing mean keeps them."))
            rows = rows.drop_nulls(list(counted))
        else:
            notes.append(warning("mean_imputed", f"Took the trait's mean for {who}."))
    shares = {i: (trait.weight * trait.genetic_sd / trait.divisor) ** 2 for i, trait in counted.items()}
    rows = rows.with_columns(
        merit=pl.sum_horizontal(pl.col(i) * (trait.weight / trait.divisor) for i, trait in counted.items()),
        reliability=pl.sum_horizontal(pl.col(f"r{i}") * s for i, s in shares.items()) / sum(shares.values()),
    )
    reliable = rows.filter(pl.col("reliability") >= options.min_reliability)
    if unreliable := len(rows) - len(reliable):
        limit = f"a reliability under {options.min_reliability:g}"
        text = f"Left out {count(unreliable, 'accession')} whose merit has {limit}."
        notes.append(info("unreliable_left_out", text))
    if len(reliable) < 2:
        problem = " ".join(["Fewer than two accessions can be parents.", *map(str, notes)])
        raise DataError(problem, fix="Lower --min-reliability, or use --missing mean or fewer traits.")
    return reliable.sort(pl.col("merit").round_sig_figs(10), "accession", descending=[True, False])
