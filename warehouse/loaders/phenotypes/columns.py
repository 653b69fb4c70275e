"""Sorts the columns that have no role into traits and attributes."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field

import polars as pl

from warehouse.errors import listing
from warehouse.loaders.phenotypes.doubts import Judge, is_measure, is_weather
from warehouse.loaders.shared.headers import ROLE_OF, key
from warehouse.loaders.shared.table import traits as kinds
from warehouse.loaders.shared.table.readings import BY_NAME, DECLARED, of_roles
from warehouse.loaders.shared.table.roles import ONTOLOGY_TRAIT
from warehouse.loaders.shared.table.sheet import Sheet
from warehouse.loaders.shared.table.values import without_missing
from warehouse.notes import Note, warning
from warehouse.text.quoting import quoted

WEATHER = "is named like a variable of the weather"
NUMBERED_PART = re.compile(r"([a-z]+)(\d+)")  # as in Rep1 and Rep2


@dataclass
class Columns:
    """What each column is read as, and why."""

    readings: dict[str, tuple[str, str]] = field(default_factory=dict)
    notes: list[Note] = field(default_factory=list)

    def add_roles(self, roles: Mapping[str, str], chosen: Mapping[str, str]) -> None:
        for name, (role, why) in of_roles(roles, chosen).items():
            is_guess = why == BY_NAME and ROLE_OF.get(key(name)) != role
            self.readings[name] = role, "its name and its values" if is_guess else why

    def add(self, names: Collection[str], read_as: str, why: str) -> None:
        self.readings |= {name: (read_as, why) for name in names if name not in self.readings}

    def of(self, wanted: str) -> dict[str, str]:
        """Return the columns that are read as this, each with the reason."""
        return {name: why for name, (read_as, why) in self.readings.items() if read_as == wanted}

    def classify(
        self,
        cells_of: dict[str, pl.Series],
        design: pl.DataFrame,
        judge: Judge,
        declared: Collection[str],
        stored: Collection[str],
    ) -> None:
        """Sort the columns of a wide table. `stored` has the names of the warehouse's traits."""
        all_names, stored = judge.rows.sheet.cells.columns, {name.casefold() for name in stored}
        unknown, doubted = {}, defaultdict[str | None, list[str]](list)
        for name, cells in cells_of.items():
            if not cells.count():
                self.add([name], "empty", "it has no values")
            elif name in declared or name.casefold() in stored:
                self.add([name], "trait", DECLARED if name in declared else "the warehouse has this trait")
            elif why := kinds.why_attribute(name, cells, design, all_names):
                self.add([name], "attribute", why)
                doubted[kinds.doubt_about(name, cells, why)].append(name)
            elif is_weather(name) and not ONTOLOGY_TRAIT.fullmatch(name):
                self.add([name], "attribute", WEATHER)
                doubted[WEATHER].append(name)
            elif ONTOLOGY_TRAIT.fullmatch(name) or is_measure(name):
                self.add([name], "trait", "its name and its values")
            else:
                unknown[name] = cells
        judge.check_grid(unknown)
        is_only_trait = len(unknown) == 1 and not self.of("trait")
        for name, cells in unknown.items():
            if (why := judge.why_no_trait(name, cells)) and not is_only_trait:
                self.add([name], "attribute", why)
                doubted[why].append(name)
            else:
                self.add([name], "trait", "numbers that vary")
        judge.check_text_factors([name for name, why in self.of("attribute").items() if why == kinds.TEXT])
        self.notes += [_possible_traits(names, why) for why, names in doubted.items() if why]
        self.notes += _spread_traits(self.of("trait"))


def _possible_traits(names: list[str], why: str) -> Note:
    subject = f"The column {names[0]}" if len(names) == 1 else f"Each of the columns {listing(names, 3)}"
    flag = f"--numeric {quoted(names[0]) if len(names) == 1 else 'NAME'}"
    return warning(
        "possible_trait", f"{subject} {why}, so it is an attribute. If it is a trait, give {flag}."
    )


def _spread_traits(traits: Collection[str]) -> Iterator[Note]:
    """Warn of a trait that has a column for each replicate, trial or year."""
    for role in ("rep", "block", "trial", "location", "year"):
        parts = {name: NUMBERED_PART.fullmatch(key(name)) for name in traits}
        names = [name for name, part in parts.items() if part and ROLE_OF.get(part[1]) == role]
        if len(names) > 1:
            text = (
                f"{listing(names, 3)} are read as separate traits. If they are one trait, give the table "
                f"a row for each {role}, and a column `{role}`."
            )
            yield warning("trait_in_several_columns", text)


def filled_cells(sheet: Sheet, names: list[str], codes: tuple[str, ...] = ()) -> dict[str, pl.Series]:
    """Return the columns with missing values as null. They are processed together, which is much faster."""
    if not names:
        return {}
    cells, height = without_missing(pl.concat(map(sheet.column, names)), codes), len(sheet.lines)
    return {name: cells.slice(number * height, height) for number, name in enumerate(names)}
