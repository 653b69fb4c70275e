"""Turns a plan into the tables and notes of a result."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from warehouse.analytics.selection.select.coancestry import Coancestry
from warehouse.analytics.selection.select.material import Material
from warehouse.analytics.selection.select.options import Options
from warehouse.analytics.selection.select.planning import Planned
from warehouse.analytics.selection.select.relatedness import Relatedness
from warehouse.analytics.selection.select.segregation import METHODS, Segregation
from warehouse.analytics.shared.selection.index import Trait
from warehouse.genetics.arrays import Floats
from warehouse.notes import Note, info, warning
from warehouse.stats.crosses.plans import Plan, inbreeding_rate
from warehouse.stats.crosses.variance import selection_intensity

UNKNOWN = pl.lit(None, pl.Float64)
FIGURES = {"n_parents": pl.Int64} | dict.fromkeys(("merit", "usefulness", "inbreeding_rate"), pl.Float64)


@dataclass(frozen=True)
class Outcome:
    """The matrices and the plan's pairs refer to the rows of `pool`."""

    ranked: pl.DataFrame
    pool: pl.DataFrame
    traits: list[Trait]
    values: Floats  # what the plan maximizes
    related: Relatedness
    segregation: Segregation | None  # of the index
    trait_sds: Floats | None  # (traits, chosen crosses)
    coancestry: Coancestry | None
    planned: Planned


def tables_of(options: Options, outcome: Outcome, snps: pl.DataFrame | None) -> dict[str, pl.DataFrame]:
    plan, traits, pool = outcome.planned.plan, outcome.traits, outcome.pool
    first, second = (_values(pool[side], traits) for side in plan.pairs.T)
    progeny = (first + second) / 2
    crosses = _crosses(options, outcome).with_columns(expected=_format_values(progeny, traits))
    sds = np.full((len(traits), len(crosses)), np.nan) if outcome.trait_sds is None else outcome.trait_sds
    values = [
        crosses.select(
            "rank", "parent_1", "parent_2", trait=pl.lit(t.name), expected=t.mean + deviations, sd=sd
        )
        for t, deviations, sd in zip(traits, progeny, sds, strict=True)
    ]
    pairs = pool["place"].to_numpy()[plan.pairs].astype(np.int64)
    parents = outcome.ranked.select(
        *("accession", "merit", "reliability", "caution"),
        rank=pl.int_range(1, pl.len() + 1),
        n_crosses=np.bincount(pairs.ravel(), minlength=len(outcome.ranked)),
        contribution=Plan(pairs, plan.seeds).contributions(len(outcome.ranked)),
        expected=_format_values(_values(outcome.ranked, traits), traits),
    )
    crossed, seeds = _values(pool[plan.pairs.ravel()], traits), plan.seeds.repeat(2)
    index = [
        {"trait": t.name, "source": t.source, "weight": t.weight, "divisor": t.divisor, "mean": t.mean}
        # As in merit under --missing mean, a weighted trait that a parent lacks adds no gain.
        | {"gain": _weighted_mean(values.fill_null(0) if t.weight else values, seeds)}
        for t, values in zip(traits, crossed, strict=True)
    ]
    summary = pl.DataFrame([_figures(outcome, plan)], FIGURES).with_columns(
        n_crosses=len(plan.pairs),
        n_seeds=int(plan.seeds.sum()),
        max_inbreeding_rate=pl.lit(outcome.planned.max_rate, pl.Float64),
        relationship=pl.lit(outcome.coancestry.source if outcome.coancestry else None, pl.String),
        selection_intensity=selection_intensity(options.selected_share) if outcome.segregation else UNKNOWN,
        mapped_share=snps["is_mapped"].mean() if outcome.segregation and snps is not None else UNKNOWN,
    )
    others = [_figures(outcome, other) for other in outcome.planned.alternatives]
    return {
        "crosses": crosses,
        "cross_values": pl.concat(values).fill_nan(None).sort("rank", "trait"),
        "parents": parents,
        "index_traits": pl.DataFrame(index, schema_overrides={"gain": pl.Float64}),
        "crossing_plans": summary,
        "alternative_plans": pl.DataFrame(others, FIGURES),
    }


def _figures(outcome: Outcome, plan: Plan) -> dict[str, float | None]:
    matrix = outcome.coancestry.matrix if outcome.coancestry else None
    return {
        "n_parents": len(np.unique(plan.pairs)),
        "merit": float(plan.contributions(len(outcome.pool)) @ outcome.pool["merit"].to_numpy()),
        "usefulness": plan.mean(outcome.values) if outcome.segregation else None,
        "inbreeding_rate": None
        if matrix is None
        else inbreeding_rate(plan.coancestry(matrix), matrix.mean()),
    }


def _crosses(options: Options, outcome: Outcome) -> pl.DataFrame:
    plan, related, segregation = outcome.planned.plan, outcome.related, outcome.segregation
    first, second = (outcome.pool[side] for side in plan.pairs.T)
    relatedness = pl.Series(related.coefficients[*plan.pairs.T], nan_to_null=True)
    sources = pl.Series(np.where(related.is_by_markers[*plan.pairs.T], "markers", "pedigree"))
    is_first_female, has_sexes = (
        first["is_female"] & second["is_male"],
        bool(options.females or options.males),
    )
    names = first["accession"], second["accession"]
    crosses: pl.DataFrame = first.select(
        rank=pl.int_range(1, pl.len() + 1),
        parent_1=names[0],
        parent_2=names[1],
        female=pl.when(has_sexes).then(names[0].zip_with(is_first_female, names[1])),
        male=pl.when(has_sexes).then(names[1].zip_with(is_first_female, names[0])),
        seeds=plan.seeds,
        merit=(first["merit"] + second["merit"]) / 2,
        relatedness=relatedness,
        relatedness_from=pl.when(relatedness.is_not_null()).then(sources),
    )
    if not segregation:
        return crosses.with_columns(sd=UNKNOWN, usefulness=UNKNOWN, sd_from=pl.lit(None, pl.String))
    return crosses.with_columns(
        sd=np.sqrt(segregation.variances[0, *plan.pairs.T]),
        usefulness=outcome.values[*plan.pairs.T],
        sd_from=pl.Series(METHODS).gather(segregation.methods[plan.pairs].max(axis=1)),
    )


def notes_on(options: Options, crosses: pl.DataFrame, material: Material) -> list[Note]:
    notes, of_all = [], f"of the {len(crosses):,} crosses"
    if options.max_relatedness < 1 and (unknown := crosses["relatedness"].null_count()):
        text = (
            f"The limit on relatedness cannot be applied to {unknown:,} {of_all}, "
            "whose parents lack genotypes and pedigrees. Load genotypes, or `female` and `male` columns."
        )
        notes.append(warning("unknown_relatedness", text))
    n_by_method = dict(crosses["sd_from"].value_counts().rows())
    if "lines" in n_by_method:
        text = "The candidates are inbred lines, so the SD is that of doubled haploids from each cross's F1."
        notes.append(info("sd_of_lines", text))
    if n := n_by_method.get("dosages"):
        text = f"The SD of {n:,} {of_all} is approximated from dosages, "
        unphased = (
            "as a parent is not phased. For exact SDs, use a dataset from `run impute --method beagle`."
        )
        text += "as for all polyploids." if material.ploidy > 2 else unphased
        notes.append(info("sd_without_phase", text))
    if n := n_by_method.get("average"):
        text = f"The SD of {n:,} {of_all} is an average, as a parent has no genotypes."
        notes.append(info("sd_without_genotypes", text))
    return notes


def _weighted_mean(values: pl.Series, weights: np.ndarray) -> float | None:
    is_known = values.is_not_null().to_numpy()
    return float(np.average(values.drop_nulls(), weights=weights[is_known])) if is_known.any() else None


def _values(rows: pl.DataFrame, traits: list[Trait]) -> pl.DataFrame:
    """Return a column of deviations for each trait, null where an accession lacks it."""
    return rows.select(str(i) for i in range(len(traits)))


def _format_values(deviations: pl.DataFrame, traits: list[Trait]) -> pl.Series:
    """Format each value with a precision of about a hundredth of its genetic standard deviation."""
    columns = []
    for trait, values in zip(traits, deviations, strict=True):
        decimals = max(0, 1 - int(np.floor(np.log10(trait.genetic_sd or 1))))
        unit = f" {trait.unit}" if trait.unit else ""
        texts = ("unknown" if v is None else f"{trait.mean + v:z.{decimals}f}{unit}" for v in values)
        columns.append([f"{trait.name} {text}" for text in texts])
    return pl.Series(["; ".join(row) for row in zip(*columns, strict=True)])
