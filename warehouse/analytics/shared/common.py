"""Options and steps that most analyses share."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Any

import polars as pl

from warehouse.errors import DataError, count, listing
from warehouse.execution.processes import across_processes
from warehouse.notes import Note, info, scope
from warehouse.schema.analysis import Analysis, NamesOrFile, Outcomes, Reader, Result
from warehouse.schema.plot_choice import PlotOptions


@dataclass(frozen=True, kw_only=True)
class ResultOptions:
    name: Annotated[str, "Name of the result. Use different names to keep several results."] = "default"
    accessions: Annotated[
        tuple[str, ...], "Analyse only these: a list's name, or a file with one name per line.", NamesOrFile
    ] = ()


@dataclass(frozen=True, kw_only=True)
class CommonOptions(PlotOptions, ResultOptions):
    trait: Annotated[tuple[str, ...], "Trait to analyse; repeat for several. Default: all numeric ones."] = ()

    @property
    def spared_traits(self) -> tuple[str, ...]:
        """The traits that a run of all traits leaves out."""
        return ()


def each_trait(
    compute: Callable[[Any, str, Any], Result], *, in_processes: bool = False
) -> Callable[[Any, Mapping[str, Any]], Outcomes]:
    """Make an analysis's `compute` from a function of one trait.

    `in_processes` spreads the traits over the cores. Their inputs must not hold genotypes.
    """

    def compute_all(options: Any, inputs: Mapping[str, Any]) -> Outcomes:
        mapped = across_processes if in_processes else map
        yield from mapped(partial(_outcome, compute, options), list(inputs.items()))

    return compute_all


def _outcome(
    compute: Callable[[Any, str, Any], Result], options: Any, item: tuple[str, Any]
) -> tuple[str, Result | DataError]:
    trait, inputs = item
    try:
        return trait, compute(options, trait, inputs)
    except DataError as error:
        return trait, error


def trait_analysis(
    options: type,
    gather: Callable[[Any, str, Reader], Any],
    compute: Callable[[Any, str, Any], Result],
    tables: Iterable[str],
    *,
    revision: int,
    reason: str = "",
    traits: Callable[[Any, Reader], list[str]] | None = None,
    in_processes: bool = False,
) -> Analysis:
    """Define an analysis that has one result per trait. `reason` says what this revision changed."""
    compute_all = each_trait(compute, in_processes=in_processes)
    return Analysis(options, gather, compute_all, tuple(tables), revision, reason, traits)


def joint_analysis(
    options: type,
    gather: Callable[[Any, str, Reader], Any],
    compute: Callable[[Any, str, Any], Result],
    tables: Iterable[str],
    *,
    revision: int,
    reason: str = "",
    implied: Mapping[str, Mapping[str, Any]] | None = None,
) -> Analysis:
    """Define an analysis that has one result for all traits. `reason` says what this revision changed."""
    analysis = trait_analysis(options, gather, compute, tables, revision=revision, reason=reason)
    return replace(analysis, is_joint=True, implied=implied or {})


def chosen_accessions(rows: pl.DataFrame, names: tuple[str, ...], notes: list[Note]) -> pl.DataFrame:
    """Keep the rows of the accessions in --accessions, if it is given."""
    if not names:
        return rows
    absent = sorted(set(names) - set(rows["accession"]))
    if len(absent) == len(names):
        fix = f"Names with data look like: {listing(rows['accession'].unique(maintain_order=True), 3)}."
        raise DataError("None of the names in --accessions has data.", fix=fix)
    if absent:
        text = f"{len(absent):,} of the names in --accessions have no data: {listing(absent)}."
        notes.append(info("accessions_without_data", text))
    n_chosen = count(len(names) - len(absent), "accession")
    notes.append(scope("limited_to_accessions", f"Limited to the {n_chosen} in --accessions."))
    return rows.filter(pl.col("accession").is_in(names))


def check_varies(trait: str, values: pl.Series, among: str) -> None:
    if values.n_unique() == 1:
        problem = f"{trait} is constant: it is {values[0]:g} in all {len(values):,} {among}."
        raise DataError(problem, fix="Choose a trait that varies, or check the column that was loaded.")


def check_several(n: int) -> None:
    if n < 2:
        raise DataError("At least two accessions are required.", fix="Load more, or check --accessions.")
