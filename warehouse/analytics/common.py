"""Options and steps that every analysis of traits shares."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any

import polars as pl

from warehouse.errors import DataError, listing, suggestion
from warehouse.schema.analysis import NamesOrFile, Outcomes, Read, Reader, Result


@dataclass(frozen=True, kw_only=True)
class CommonOptions:
    trait: Annotated[tuple[str, ...], "Trait to analyse; repeat for several. Default: all numeric ones."] = ()
    name: Annotated[str, "Name of the result, to keep it beside others for the same trait."] = "default"
    accessions: Annotated[
        tuple[str, ...], "File of accession names, one a line, to analyse alone.", NamesOrFile
    ] = ()


def each_trait(compute: Callable[[Any, str, Any], Result]) -> Callable[[Any, Mapping[str, Any]], Outcomes]:
    """Make an analysis's `compute` from a function of one trait."""

    def compute_all(options: Any, inputs: Mapping[str, Any]) -> Outcomes:
        for trait, own in inputs.items():
            try:
                yield trait, compute(options, trait, own)
            except DataError as error:
                yield trait, error

    return compute_all


def chosen_accessions(rows: pl.DataFrame, names: tuple[str, ...], notes: list[str]) -> pl.DataFrame:
    """Keep the rows of the accessions in --accessions, if it is given."""
    if not names:
        return rows
    absent = sorted(set(names) - set(rows["accession"]))
    if len(absent) == len(names):
        fix = f"Names with data look like: {listing(rows['accession'].unique(maintain_order=True), 3)}."
        raise DataError("None of the names in --accessions has data.", fix=fix)
    if absent:
        notes.append(f"{len(absent):,} of the names in --accessions have no data: {listing(absent)}.")
    return rows.filter(pl.col("accession").is_in(names))


def match_name(name: str, known: list[str]) -> str | None:
    """Return the known name that is spelt so, or the only one that is but for letter case."""
    alike = [name] if name in known else [item for item in known if item.casefold() == name.casefold()]
    return alike[0] if len(alike) == 1 else None


def find_variable(name: str, read: Reader, others: Iterable[str] = ()) -> tuple[str, str]:
    """Return whether a covariate's name means a `trait` or an `attribute`, and its stored spelling."""
    traits = read(Read("traits")).filter(type="numeric")["trait"].to_list()
    attributes = read(Read("attributes"))["attribute"].to_list()
    for kind, known in (("trait", traits), ("attribute", attributes)):
        if found := match_name(name, known):
            return kind, found
    fix = suggestion(name, [*others, *traits, *attributes], "names that can be used")
    raise DataError(f"There is no column, numeric trait or attribute {name!r}.", fix=fix)


def as_numbers(labels: pl.Series) -> pl.Series:
    """Return text as numbers if all of it is numbers, else as it is."""
    numbers = labels.cast(pl.Float64, strict=False)
    return numbers if numbers.is_finite().sum() == labels.count() else labels


def check_varies(trait: str, values: pl.Series, among: str) -> None:
    if values.n_unique() == 1:
        problem = f"{trait} is constant: it is {values[0]:g} in all {len(values):,} {among}."
        raise DataError(problem, fix="Choose a trait that varies, or check the column that was loaded.")
