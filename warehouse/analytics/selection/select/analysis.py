"""Ranks accessions by an index over traits, and pairs the best under a limit on relatedness."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
import polars as pl

from warehouse.analytics.selection.select.relatedness import relatedness_of
from warehouse.analytics.selection.select.tables import TABLES
from warehouse.analytics.shared import common
from warehouse.analytics.shared.pedigrees import Pedigrees, read_pedigrees
from warehouse.analytics.shared.selection.index import IndexOptions, Trait, rank_parents, read_traits
from warehouse.errors import DataError
from warehouse.genetics.genotypes import Genotypes
from warehouse.notes import Note, warning
from warehouse.schema.analysis import Between, Read, Reader, Result, ResultOf
from warehouse.stats.population.mating import best_crosses

MAX_PARENTS = 1000


@dataclass(frozen=True, kw_only=True)
class Options(IndexOptions):
    crosses: Annotated[int, "Number of crosses to choose.", Between(1, 300)] = 20
    parents: Annotated[int, "Number of top candidates to cross.", Between(2, MAX_PARENTS)] = MAX_PARENTS
    max_crosses_per_parent: Annotated[int, "Maximum number of crosses per parent.", Between(1)] = 4
    max_relatedness: Annotated[
        float,
        "Highest coefficient of relationship of a cross's parents: 0.5 is full sibs, 0.25 half sibs, "
        "0.125 cousins; 1 is no limit.",
        Between(-1, 1),
    ] = 0.2
    dataset: Annotated[
        str | None,
        "Genotypes to take relatedness from. Default: those of the predictions, or the only ones.",
        ResultOf("impute"),
    ] = None


@dataclass(frozen=True)
class Inputs:
    traits: list[Trait]
    genotypes: Genotypes | None
    pedigrees: Pedigrees
    notes: list[Note]


def gather(options: Options, _: str, read: Reader) -> Inputs:
    notes: list[Note] = []
    traits = read_traits(options, read, notes)
    genotypes = None
    datasets = {trait.dataset for trait in traits}
    dataset = options.dataset or (datasets.pop() if len(datasets) == 1 else None)
    if dataset or len(read(Read("datasets"))):
        genotypes = read(Read("genotypes", dataset=dataset))
    return Inputs(traits, genotypes, read_pedigrees(read), notes)


def compute(options: Options, _: str, inputs: Inputs) -> Result:
    notes = list(inputs.notes)
    candidates, traits = rank_parents(options, inputs.traits, notes)
    pool = candidates.head(options.parents)
    related = relatedness_of(pool["accession"].to_list(), inputs.genotypes, inputs.pedigrees, notes)
    allowed = ~(related.coefficients > options.max_relatedness)
    max_per_parent = min(options.max_crosses_per_parent, options.crosses)
    pairs = best_crosses(pool["merit"].to_numpy(), allowed, options.crosses, max_per_parent)
    relax = "Raise --max-relatedness, --max-crosses-per-parent or --parents."
    if not len(pairs):
        limit = f"a relatedness of {options.max_relatedness:g} or less"
        raise DataError(f"No two of the {len(pool):,} best accessions have {limit}.", fix=relax)
    if len(pairs) < options.crosses:
        text = (
            f"{len(pool):,} candidates allow only {len(pairs):,} of the {options.crosses:,} crosses "
            f"within the limits. {relax}"
        )
        notes.append(warning("too_few_crosses", text))

    first, second = pool[pairs[:, 0]], pool[pairs[:, 1]]
    progeny = (_values(first, traits) + _values(second, traits)) / 2
    both = (pairs[:, 0], pairs[:, 1])
    sources = np.where(related.is_by_markers[both], "markers", "pedigree")
    keys = first.select(
        rank=pl.int_range(1, pl.len() + 1), parent_1="accession", parent_2=second["accession"]
    )
    crosses = keys.with_columns(
        merit=(first["merit"] + second["merit"]) / 2,
        expected=_format_values(progeny, traits),
        relatedness=pl.Series(related.coefficients[both], nan_to_null=True),
        relatedness_from=pl.when(pl.Series(~np.isnan(related.coefficients[both]))).then(pl.Series(sources)),
    )
    if options.max_relatedness < 1 and (unknown := crosses["relatedness"].null_count()):
        text = (
            f"The limit on relatedness cannot be applied to {unknown:,} of the {len(crosses):,} crosses, "
            "whose parents lack genotypes and pedigrees. Load genotypes, or `female` and `male` columns."
        )
        notes.append(warning("unknown_relatedness", text))
    parents = candidates.select(
        *("accession", "merit", "reliability"),
        rank=pl.int_range(1, pl.len() + 1),
        n_crosses=np.bincount(pairs.ravel(), minlength=len(candidates)),
        expected=_format_values(_values(candidates, traits), traits),
    )
    crossed = _values(pool[pairs.ravel()], traits)
    index = [
        {"trait": t.name, "source": t.source, "weight": t.weight, "divisor": t.divisor, "mean": t.mean}
        | {"gain": (values.fill_null(0) if t.weight else values).mean()}  # as in merit, under --missing mean
        for t, values in zip(traits, crossed, strict=True)
    ]
    values = [
        keys.with_columns(trait=pl.lit(t.name), expected=t.mean + deviations)
        for t, deviations in zip(traits, progeny, strict=True)
    ]
    tables = {
        "crosses": crosses,
        "cross_values": pl.concat(values).sort("rank", "trait"),
        "parents": parents,
        "index_traits": pl.DataFrame(index, schema_overrides={"gain": pl.Float64}),
    }
    return Result(tables, notes)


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


REASON = "both pedigree and markers limit relatedness, and expected values are adjusted means"
ANALYSIS = common.joint_analysis(Options, gather, compute, TABLES, revision=3, reason=REASON)
