"""Reads each trait's genetic values for an index, from `blup`, `predict` or a table of accessions."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import polars as pl

from warehouse.analytics.shared.selection.profile import Goal
from warehouse.analytics.shared.traits import one_per_accession
from warehouse.analytics.shared.trials.formula import parse_responses
from warehouse.analytics.shared.trials.scale import unit_on_scale
from warehouse.errors import DataError, count, listing
from warehouse.notes import Note, warning
from warehouse.schema.analysis import Read, Reader, plots_behind
from warehouse.schema.plot_choice import PlotChoice


@dataclass(frozen=True)
class Values:
    """One trait in one result.

    `rows` has accession, reliability, trial_group, its mean, value as a deviation from that, n_plots, and
    effect, which is the part of the value that was shrunk. Those of `blup` also have se, is_check, and
    unshrunk_mean with its unshrunk_se, which is what the accession's own plots say.
    """

    rows: pl.DataFrame
    genetic_sd: float
    transform: str | None
    formula: str | None
    dataset: str | None = None  # the genotypes that the predictions used

    @property
    def is_of_several_traits(self) -> bool:
        return self.formula is not None and len(parse_responses(self.formula)) > 1


@dataclass(frozen=True)
class Trait:
    goal: Goal
    unit: str | None
    is_ordinal: bool
    weight: float
    divisor: float
    source: str
    values: Values
    blups: Values | None  # what correlations are estimated from
    plots: pl.DataFrame  # as in `plot_values`
    outliers: pl.DataFrame | None  # as `describe` flags them
    checks: tuple[str, ...] = ()  # those that a share refers to
    # What one unit of each trait adds to this one, if `with_merit` has predicted them together.
    loadings: Mapping[str, float] | None = None

    @property
    def name(self) -> str:
        return self.goal.trait

    @property
    def rows(self) -> pl.DataFrame:
        return self.values.rows

    @property
    def is_as_loaded(self) -> bool:
        """Whether its values come from a table of accessions, and not from a model."""
        return self.source == "blup" and self.blups is None

    @property
    def dataset(self) -> str | None:
        return self.values.dataset

    @property
    def genetic_sd(self) -> float:
        return self.values.genetic_sd

    @property
    def mean(self) -> float:
        """The mean in trait units, once `comparable` has left one group of trials."""
        return float(self.rows["mean"][0])

    @property
    def coefficient(self) -> float:
        """The merit of one unit of the trait."""
        return self.weight / self.divisor


def read_values(
    goals: list[Goal], source: str, results: dict[str, str], scale: str, read: Reader, notes: list[Note]
) -> list[Trait]:
    """`results` has the name of each analysis's result. Only a trait that nobody named may fail."""
    traits, has_several = [], sum(bool(goal.weight) for goal in goals) > 1
    for goal in goals:
        try:
            trait = _read_trait(goal, source, results, scale, read)
        except DataError as error:
            if goal.is_named:
                fix = f"Leave it out, or see `warehouse run {source} --trait {goal.trait}`."
                if source == "predict":
                    fix += " --source blup selects without markers."
                raise DataError(f"{goal.trait} cannot enter the index. {error.message}", fix=fix) from None
            notes.append(warning("trait_left_out", f"Left {goal.trait} out of the index. {error.message}"))
            continue
        if goal.weight and not trait.weight:
            text = f"Left {goal.trait} out of the index. Its genetic variance is zero in {source}."
            notes.append(warning("trait_left_out", text))
        if trait.weight and has_several and source != "blup":
            trait = replace(trait, blups=_blups_if_any(trait, results["blup"], read))
        if trait.is_as_loaded and (trait.weight or goal.levels):
            text = f"{goal.trait} has one value per accession and no plots, so its values count as exact."
            notes.append(warning("values_as_loaded", text))
        traits.append(trait)
    if not any(trait.weight for trait in traits):
        problem = " ".join(["No trait can enter the index.", *map(str, notes)])
        raise DataError(problem, fix="Name one with --trait.")
    return traits


def _read_trait(goal: Goal, source: str, results: dict[str, str], scale: str, read: Reader) -> Trait:
    plots = read(Read("plot_values", trait=goal.trait, plots=PlotChoice()))
    if is_as_loaded := source == "blup" and len(plots) > 0 and not plots["trial"].count():
        values = _as_loaded(plots)
    else:
        values = (read_blups if source == "blup" else _read_predictions)(goal.trait, results[source], read)
        plots = plots_behind(source, goal.trait, results[source], read)(Read("plot_values", trait=goal.trait))
    sd = values.genetic_sd
    if goal.weight and not sd and (goal.has_given_weight or not goal.levels):
        raise DataError(f"Its genetic variance is zero in {source}.")
    unit, kind = read(Read("traits", trait=goal.trait)).select("unit", "type").row(0)
    flags = Read("outliers", trait=goal.trait, name="default", plots=PlotChoice())
    return Trait(
        goal=goal,
        unit=unit_on_scale(unit, values.transform),
        is_ordinal=kind == "ordinal",
        weight=goal.weight if sd else 0.0,
        divisor=sd if scale == "standardized" and sd else 1.0,
        source=source,
        values=values,
        blups=values if source == "blup" and not is_as_loaded else None,
        plots=plots,
        outliers=read(flags) if (goal.weight or goal.levels) and not is_as_loaded else None,
    )


def _as_loaded(table: pl.DataFrame) -> Values:
    """Nothing tells the error of one value per accession, so none is shrunk."""
    mean = pl.mean("value")
    rows = one_per_accession(table).select(
        "accession",
        reliability=1.0,
        trial_group=1,
        n_plots=pl.lit(None, pl.Int64),
        se=pl.lit(None, pl.Float64),
        mean=mean,
        value=pl.col("value") - mean,
        effect=pl.col("value") - mean,
    )
    return Values(rows.sort("accession"), float(rows["value"].to_numpy().std()), None, None)


def _blups_if_any(trait: Trait, result: str, read: Reader) -> Values | None:
    """Predictions can do without BLUPs, as they do with a table of one value per accession."""
    if not trait.plots.drop_nulls("trial")["accession"].is_duplicated().any():
        return None
    try:
        blups = read_blups(trait.name, result, read)
    except DataError:
        return None
    return blups if blups.genetic_sd else None


def _result(view: str, trait: str, result: str, read: Reader) -> pl.DataFrame:
    rows: pl.DataFrame = read(Read(view, trait=trait, name=result))
    if rows.is_empty():  # a staleness check does not rerun a result that failed
        raise DataError(f"It has no rows in {view}.")
    return rows


def read_blups(trait: str, result: str, read: Reader) -> Values:
    blups = _result("blups", trait, result, read).sort("accession")
    transform, formula = _result("blup_summary", trait, result, read).select("transform", "formula").row(0)
    variance = _result("variance_components", trait, result, read).filter(term="accession")["variance"].item()
    mean = (pl.col("adjusted_mean") - pl.col("blup")).mean().over("trial_group")
    rows = blups.select(
        *("accession", "reliability", "trial_group", "n_plots", "se", "is_check"),
        mean=mean,
        value=pl.col("adjusted_mean") - mean,
        effect=pl.col("blup") - pl.col("cohort_mean"),
        unshrunk_mean=mean + pl.col("deregressed"),
        unshrunk_se=pl.col("error_variance").sqrt(),
    )
    return Values(rows, math.sqrt(variance), transform, formula)


def _read_predictions(trait: str, result: str, read: Reader) -> Values:
    about = _result("prediction_summary", trait, result, read).row(0, named=True)
    rows = _result("breeding_values", trait, result, read).select(
        *("accession", "reliability"),
        trial_group=1,  # relationships link all the groups of trials
        n_plots=about["n_training"],  # every prediction draws on all the records
        mean=about["mean"],
        value="gebv",
        effect="gebv",
    )
    return Values(rows, about["genetic_sd"], about["transform"], about["formula"], about["dataset"])


def named_checks(names: tuple[str, ...], read: Reader) -> tuple[str, ...]:
    """Return the main names of the accessions in --check."""
    if not names:
        return ()
    plots = read(Read("plots", plots=PlotChoice.of({"check": names})))
    return tuple(plots.filter("is_check")["accession"].unique().sort())


def comparable(
    traits: list[Trait], names: pl.DataFrame, advice: str, notes: list[Note]
) -> tuple[pl.DataFrame, list[Trait]]:
    """Restrict the candidates and the traits' values to one group of connected trials.

    Groups that share no accession have no common scale. The group with the most candidates is kept.
    """
    kept = {}
    for trait in sorted(traits, key=lambda trait: not trait.weight):
        sizes = trait.rows.join(names, "accession", "semi")["trial_group"].value_counts()
        sizes = sizes.sort("count", "trial_group", descending=[True, False])
        is_inside = pl.col("trial_group") == (sizes["trial_group"][0] if len(sizes) else 1)
        kept[trait.name] = replace(trait, values=replace(trait.values, rows=trait.rows.filter(is_inside)))
        if (trait.weight or trait.goal.levels) and len(sizes) > 1:
            outside = names.join(trait.rows.filter(~is_inside), "accession", "semi", maintain_order="left")
            names = names.join(outside, "accession", "anti", maintain_order="left")
            text = (
                f"Did not rank {count(len(outside), 'accession')} ({listing(outside['accession'], 3)}) "
                f"whose trials of {trait.name} share no accession with those of the others. {advice}"
            )
            notes.append(warning("unconnected_trials", text))
    return names, [kept[trait.name] for trait in traits]
