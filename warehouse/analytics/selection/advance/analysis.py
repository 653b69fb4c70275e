"""Ranks the entries of trials by an index, compares them with the checks, and decides which go on."""

import polars as pl

from warehouse.analytics.selection.advance.comparisons import compare, covariances_by_accession
from warehouse.analytics.selection.advance.decisions import decide, with_lacking
from warehouse.analytics.selection.advance.inputs import Inputs, Options, gather
from warehouse.analytics.selection.advance.tables import TABLES
from warehouse.analytics.shared import common
from warehouse.analytics.shared.selection.cautions import with_cautions
from warehouse.analytics.shared.selection.levels import Limit, check_mean, in_units, limits_of
from warehouse.analytics.shared.selection.merit import with_merit
from warehouse.analytics.shared.selection.values import Trait, comparable
from warehouse.errors import DataError, count, listing
from warehouse.notes import Note, info, warning
from warehouse.schema.analysis import Result

OTHER_GROUPS = "They are marked for a retest. To decide among them, choose their trials with --trial."
UNCONNECTED = "Its trials share no accession with those of the other candidates, so it cannot be compared."
UNMEASURED = "Has no value of any trait of the profile."
DECISIONS = pl.Enum(["advance", "retest", "drop"])


def compute(options: Options, _: str, inputs: Inputs) -> Result:
    notes = list(inputs.notes)
    pairs = {t.name: covariances_by_accession(t, inputs.covariances[t.name]) for t in inputs.traits}
    connected, traits = comparable(inputs.traits, inputs.candidates, OTHER_GROUPS, notes)
    traits = _measured_traits(connected, traits, notes)
    measured = pl.concat(t.rows.select("accession") for t in traits if t.weight or t.goal.levels)
    checks = pl.DataFrame({"accession": inputs.checks}, {"accession": pl.String})
    names = pl.concat([connected, checks]).join(measured, "accession", "semi", maintain_order="left")
    limits = limits_of(traits)
    comparisons = pl.concat(
        compare(t, names, pairs[t.name], [limit for limit in limits if limit.trait is t], notes)
        for t in traits
    )
    if checks.height and (
        single := [t.name for t in traits if t.plots["trial"].drop_nulls().n_unique() == 1]
    ):
        text = f"With one trial of {listing(single)}, the probabilities hold for that environment only."
        notes.append(warning("one_trial", text))
    rows, weighted = with_merit(names, traits, notes)
    index_values = pl.concat(
        rows.select("accession", trait=pl.lit(values.name), value=values)
        for values in rows["index_values"].struct.unnest()
    )
    is_check = pl.col("accession").is_in(inputs.checks)
    reference = _merit_of_checks(rows.filter(is_check), weighted)
    rows = rows.with_columns(
        pl.col("merit") - (pl.col("merit").filter(~is_check).mean() if reference is None else reference)
    ).join(_means_in_words(comparisons, traits), "accession", "left", maintain_order="left")
    candidates = with_lacking(with_cautions(rows.filter(~is_check), traits), traits)
    notes += _notes_on_lacking(candidates, inputs.entries)
    decided = decide(options, candidates, comparisons, limits, notes, has_checks=reference is not None)
    unranked = inputs.candidates.join(decided, "accession", "anti").with_columns(
        decision=pl.lit("retest"),
        reason=pl.when(pl.col("accession").is_in(connected["accession"].implode()))
        .then(pl.lit(UNMEASURED))
        .otherwise(pl.lit(UNCONNECTED)),
    )
    advancement = (
        pl.concat([decided, unranked], how="diagonal")
        .with_columns(is_advanced=pl.col("decision") == "advance")
        .sort(pl.col("decision").cast(DECISIONS), "rank", "accession", nulls_last=True)
    )
    tables = {
        "advancement": advancement,
        "check_comparisons": comparisons.sort("accession", "trait"),
        "advancement_traits": _profile(weighted, limits, comparisons.join(advancement, "accession")),
        "advancement_checks": rows.filter(is_check),
        "index_values": index_values,
    }
    return Result({name: rows.select(_columns(name)) for name, rows in tables.items()}, notes)


def _columns(table: str) -> list[str]:
    return list(TABLES[table].__annotations__)


def _measured_traits(candidates: pl.DataFrame, traits: list[Trait], notes: list[Note]) -> list[Trait]:
    """Return the traits that some candidate has. It is an error if none has a trait that was asked for."""
    absent = [trait for trait in traits if trait.rows.join(candidates, "accession", "semi").is_empty()]
    named = [trait.name for trait in absent if trait.goal.is_named and (trait.weight or trait.goal.levels)]
    if named or len([t for t in absent if t.weight]) == len([t for t in traits if t.weight]):
        problem = f"No candidate has a value of {listing(named or [trait.name for trait in absent])}."
        raise DataError(problem, fix="Choose other trials with --trial or --year, or other traits.")
    if unnamed := [trait.name for trait in absent if trait.weight]:
        text = f"Left {listing(unnamed)} out of the index: no candidate has a value."
        notes.append(info("trait_left_out", text))
    return [trait for trait in traits if all(trait is not other for other in absent)]


def _notes_on_lacking(candidates: pl.DataFrame, entries: pl.DataFrame) -> list[Note]:
    """Name the trials too, because a whole trial may not have been harvested or loaded yet."""
    unjudged = candidates.filter(pl.col("lacking").list.len() > 0)
    if unjudged.is_empty():
        return []
    traits = unjudged["lacking"].explode().value_counts().sort("count", "lacking", descending=[True, False])
    is_unjudged = pl.col("accession").is_in(unjudged["accession"].implode())
    trials = entries.filter(is_unjudged.mean().over("trial") > 0.5)["trial"].unique().sort()
    who = count(len(unjudged), "candidate")
    text = f"{who} cannot advance for lack of a value of {listing(traits['lacking'], 3)}."
    if trials.is_empty():
        return [info("lacking_traits", text)]
    text += f" They include most entries of {listing(trials, 3)}."
    text += " Load the missing values, or decide those trials apart, on other traits."
    return [warning("lacking_traits", text)]


def _merit_of_checks(checks: pl.DataFrame, traits: list[Trait]) -> float | None:
    """Use the checks that have each trait. A trait that none has counts as in their merits."""
    if checks.is_empty():
        return None
    columns = {str(i): trait.coefficient for i, trait in enumerate(traits) if trait.weight}
    if not all(checks[column].count() for column in columns):
        return float(checks["merit"].to_numpy().mean())
    return float(
        checks.select(pl.sum_horizontal(pl.mean(c) * weight for c, weight in columns.items())).item()
    )


def _means_in_words(comparisons: pl.DataFrame, traits: list[Trait]) -> pl.DataFrame:
    """Return each accession's `adjusted_means`, in trait units, such as "dm 33.1 (104%); cmd 1.52"."""
    parts = []
    for trait in traits:
        rows = comparisons.filter(trait=trait.name)
        means = in_units(rows["adjusted_mean"].to_numpy(), trait)
        texts = [
            f"{trait.name} {mean:{'.3g' if abs(mean) < 999 else '.0f'}}"
            + ("" if share is None else f" ({share:.0f}%)")
            for mean, share in zip(means, rows["percent_of_checks"], strict=True)
        ]
        parts.append(rows.select("accession", adjusted_means=pl.Series(texts, dtype=pl.String)))
    return pl.concat(parts).group_by("accession").agg(pl.col("adjusted_means").str.join("; "))


def _profile(traits: list[Trait], limits: list[Limit], candidates: pl.DataFrame) -> pl.DataFrame:
    rows = []
    for trait in traits:
        own = [limit for limit in limits if limit.trait.name == trait.name]
        means = candidates.filter(trait=trait.name)
        rows.append(
            {
                "trait": trait.name,
                "unit": trait.unit,
                "better": {1.0: "higher", -1.0: "lower"}.get(trait.goal.direction),
                "weight": trait.weight,
                "divisor": trait.divisor,
                "levels": ", ".join(str(x.level).removeprefix(trait.name) for x in own) or None,
                "minimum": max((x.value for x in own if x.level.sign > 0), default=None),
                "maximum": min((x.value for x in own if x.level.sign < 0), default=None),
                "check_mean": check_mean(trait),
                "candidate_mean": means["adjusted_mean"].mean(),
                "advanced_mean": means.filter("is_advanced")["adjusted_mean"].mean(),
            }
        )
    return pl.DataFrame(rows, infer_schema_length=None)


ANALYSIS = common.joint_analysis(Options, gather, compute, TABLES, revision=1)
