"""A table of accessions by traits of any type, with missing values."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Annotated, Literal

import numpy as np
import polars as pl

from warehouse.analytics.shared.trait_units import in_trait_units
from warehouse.analytics.shared.traits import chosen_traits
from warehouse.analytics.shared.values import ValueOptions, Values, read_values
from warehouse.errors import DataError, count, listing, suggestion
from warehouse.genetics.arrays import Floats
from warehouse.notes import Note, info, warning
from warehouse.schema.analysis import Between, Read, Reader
from warehouse.schema.plot_choice import PlotOptions
from warehouse.text.spelling import match_name

WORDS = {"blup": "BLUPs", "deregressed": "deregressed BLUPs", "blue": "BLUEs", "mean": "raw means"}


@dataclass(frozen=True, kw_only=True)
class TraitTableOptions(ValueOptions, PlotOptions):
    trait: Annotated[tuple[str, ...], "Trait to use; repeat for several. Default: all."] = ()
    phenotype: Annotated[
        Literal["auto", "deregressed", "blup", "blue", "mean", "value"],
        "Each accession's value. auto: BLUPs if the trait has replicated plots, else its values; BLUEs in "
        "one environment. mean: the raw mean of its plots.",
    ] = "auto"
    min_reliability: Annotated[float, "Treat less reliable BLUPs as missing.", Between(0, 1)] = 0.0
    max_missing: Annotated[float, "Highest share of traits that an accession may lack.", Between(0, 1)] = 1.0


@dataclass(frozen=True)
class Trait:
    name: str
    type: str  # numeric, ordinal or categorical
    phenotype: str  # as `Values.kind`; `value` for classes
    levels: tuple[str, ...] = ()  # a categorical trait's classes, or an ordinal one's declared levels


@dataclass(frozen=True)
class TraitTable:
    """`values` is (accessions, traits), NaN where missing. A class is its index in the trait's `levels`."""

    accessions: list[str]  # sorted
    traits: list[Trait]
    values: Floats

    @property
    def names(self) -> list[str]:
        return [trait.name for trait in self.traits]

    def of_accessions(self, names: list[str] | tuple[str, ...]) -> "TraitTable":
        """Keep those of the accessions that are among `names`, in the table's order."""
        wanted = set(names)
        rows = [i for i, name in enumerate(self.accessions) if name in wanted]
        return TraitTable([self.accessions[i] for i in rows], self.traits, self.values[rows])

    def of_traits(self, columns: list[int]) -> "TraitTable":
        """Keep these traits, and the accessions that have any of them."""
        values = self.values[:, columns]
        rows = np.flatnonzero(~np.isnan(values).all(axis=1))
        return TraitTable([self.accessions[i] for i in rows], [self.traits[i] for i in columns], values[rows])

    def without_classes(self, notes: list[Note]) -> "TraitTable":
        is_number = [trait.type != "categorical" for trait in self.traits]
        return self._keeping(is_number, "categorical", notes)

    def varying(self, notes: list[Note]) -> "TraitTable":
        varies = [len(np.unique(column[~np.isnan(column)])) > 1 for column in self.values.T]
        return self._keeping(varies, "constant or missing among these accessions", notes)

    def coded(self) -> Floats:
        """Return the values, with each ordinal score replaced by its rank among the levels.

        The levels are those declared, or else those seen. Estimates, such as BLUPs, stay as they are.
        """
        values = self.values.copy()
        for trait, column in zip(self.traits, values.T, strict=True):
            if trait.type == "ordinal" and trait.phenotype == "value":
                seen = np.unique(column[~np.isnan(column)])
                declared = pl.Series(trait.levels, dtype=pl.String).cast(pl.Float64, strict=False)
                if declared.count():
                    levels = np.unique(declared.drop_nulls())
                elif not trait.levels and (seen == seen.round()).all():
                    levels = seen
                else:
                    continue  # Words are already stored as ranks, and means are not levels.
                if levels[0] <= seen[0] and seen[-1] <= levels[-1]:
                    column[:] = np.interp(column, levels, np.arange(len(levels)))
        return values

    def _keeping(self, is_kept: list[bool], why: str, notes: list[Note]) -> "TraitTable":
        lost = [name for name, kept in zip(self.names, is_kept, strict=True) if not kept]
        if len(lost) == len(self.traits):
            raise DataError(f"Every trait is {why}: {listing(lost)}.", fix="Choose others with --trait.")
        if lost:
            text = f"Left out {count(len(lost), 'trait')} as {why}: {listing(lost)}."
            notes.append(info("traits_left_out", text))
        return self.of_traits(np.flatnonzero(is_kept).tolist())


def read_trait_table(
    options: TraitTableOptions,
    read: Reader,
    notes: list[Note],
    *,
    with_classes: bool = True,
    among: Collection[str] | None = None,
) -> TraitTable:
    """Read the traits in --trait, which must all have values. By default, read all traits that have values.

    `among` limits the numeric and ordinal traits. An accession's class is its commonest one, and missing
    if two tie.
    """
    known = {row["trait"]: row for row in read(Read("traits")).to_dicts()}
    classes = [name for name, row in known.items() if row["type"] == "categorical" and with_classes]
    named = [match_name(name, classes) or chosen_traits([name], (), read)[0] for name in options.trait]
    numbers = [name for name, row in known.items() if row["type"] != "categorical"]
    every = classes + [name for name in numbers if among is None or name in among]
    traits, columns, failures = [], [], []
    for name in sorted(set(named or every)):
        try:
            read_trait = _classes if name in classes else _numbers
            found = read_trait(options, name, read, notes)
        except DataError as error:
            if named:
                raise
            failures.append(error)
            notes.append(warning("trait_unusable", f"Left out {name}. {error.message}"))
            continue
        values = found.rows["value"]
        if name in classes:
            levels = values.unique().sort().to_list()
            values = values.rank("dense") - 1
        else:
            levels = known[name]["levels"].split(";") if known[name]["levels"] else []
        traits.append(Trait(name, known[name]["type"], found.kind, tuple(levels)))
        columns.append((found.rows["accession"], values))
    if not traits:
        raise next(iter(failures), DataError("There is no trait.", fix="Load some: warehouse load FILE.csv"))
    accessions = pl.concat(names for names, _ in columns).unique().sort()
    table = np.full((len(accessions), len(traits)), np.nan)
    for index, (names, values) in enumerate(columns):
        table[accessions.search_sorted(names).to_numpy(), index] = values.to_numpy()
    _merge_unestimable(notes)
    return complete_enough(TraitTable(accessions.to_list(), traits, table), options.max_missing, notes)


def _merge_unestimable(notes: list[Note]) -> None:
    """Keep one warning about inestimable BLUEs: unconnected trials cause the same one for every trait."""
    found = [i for i, note in enumerate(notes) if note.code == "no_estimable_blue"]
    if len(found) > 1:
        text = f"{notes[found[0]].text} The same applies to {count(len(found) - 1, 'other trait')}."
        notes[found[0]] = replace(notes[found[0]], text=text)
        notes[:] = [note for i, note in enumerate(notes) if i not in found[1:]]


def complete_enough(table: TraitTable, max_missing: float, notes: list[Note]) -> TraitTable:
    is_sparse, names = np.isnan(table.values).mean(axis=1) > max_missing, pl.Series(table.accessions)
    lack = f"over {100 * max_missing:g}% of the traits"
    if is_sparse.all():
        raise DataError(f"Every accession lacks {lack}.", fix="Raise --max-missing, or choose other traits.")
    if is_sparse.any():
        lost = names.filter(is_sparse)
        text = f"Left out {count(len(lost), 'accession')} lacking {lack}: {listing(lost)}."
        notes.append(info("sparse_accessions_left_out", text))
    return table.of_accessions(names.filter(~is_sparse).to_list())


def _numbers(options: TraitTableOptions, trait: str, read: Reader, notes: list[Note]) -> Values:
    if not read(Read("plot_values", trait=trait))["trial"].count():
        return read_values(ValueOptions(phenotype="value"), trait, read, notes)
    if options.phenotype == "auto" and read_values(options, trait, read, []).kind == "deregressed":
        options = replace(options, phenotype="blup")
    return in_trait_units(read_values(options, trait, read, notes), notes)


def _classes(options: TraitTableOptions, trait: str, read: Reader, notes: list[Note]) -> Values:
    rows = read(Read("observations", trait=trait)).drop_nulls("category")
    if options.environment is not None and rows["trial"].count():
        known = rows["trial"].drop_nulls().unique().sort().to_list()
        if (trial := match_name(options.environment, known)) is None:
            fix = suggestion(options.environment, known, "environments")
            raise DataError(f"{trait} has no classes in an environment {options.environment!r}.", fix=fix)
        rows = rows.filter(trial=trial)
    votes = rows.group_by("accession", value="category").len()
    commonest = votes.filter(pl.col("len") == pl.max("len").over("accession"))
    clear = commonest.filter(pl.col("accession").is_unique())
    if clear.is_empty():
        raise DataError(f"No accession has one commonest class of {trait}.", fix="Leave this trait out.")
    if tied := commonest["accession"].n_unique() - len(clear):
        text = f"{trait} is missing for {count(tied, 'accession')} whose most common classes are tied."
        notes.append(info("tied_classes", text))
    return Values("value", clear.sort("accession"))


def describe_table(table: TraitTable) -> Note:
    """Say which traits were used, and with which kind of values."""
    kinds: dict[str, list[str]] = {}
    for trait in table.traits:
        words = "classes" if trait.type == "categorical" else WORDS.get(trait.phenotype, "values")
        kinds.setdefault(words, []).append(trait.name)
    parts = "; ".join(f"{words} of {listing(names)}" for words, names in kinds.items())
    missing = np.isnan(table.values).mean()
    text = f"Used {count(len(table.traits), 'trait')}, with {missing:.1%} of values missing: {parts}."
    return info("traits_used", text)
