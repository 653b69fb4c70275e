"""Sorts the columns that have no role into traits and attributes."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field

import polars as pl

from warehouse.errors import listing
from warehouse.loaders.phenotypes import treatments
from warehouse.loaders.phenotypes.doubts import Judge
from warehouse.loaders.phenotypes.headings import is_measure, is_weather
from warehouse.loaders.shared.headers import ROLE_OF, WORDS, has_word, key
from warehouse.loaders.shared.table import traits as kinds
from warehouse.loaders.shared.table.accessions import PLACEHOLDER_NAME
from warehouse.loaders.shared.table.content import YEAR, holds_dates, is_numbering
from warehouse.loaders.shared.table.guesses import may_name_accessions, with_examples
from warehouse.loaders.shared.table.readings import BY_NAME, DECLARED, of_roles
from warehouse.loaders.shared.table.roles import ONTOLOGY_TRAIT, is_treatment
from warehouse.loaders.shared.table.sheet import Sheet
from warehouse.loaders.shared.table.values import without_missing
from warehouse.notes import Note, info, warning
from warehouse.text.quoting import quoted

WEATHER = "is named like a variable of the weather"
BY_VALUES = "its name and its values"
NUMBERED_PART = re.compile(r"([a-z]*)(\d{1,9})")  # as in Env1 and Env2
ENVIRONMENT_ROLES = ("trial", "location", "year")
YEAR_PREFIXES = ("", "x", "y")  # R writes the heading 2019 as X2019
REPLICATE_STEMS = [name for name, role in ROLE_OF.items() if role in ("rep", "block")]
REPLICATE_HEADING = re.compile(rf"(|r|b|{'|'.join(REPLICATE_STEMS)})(\d\d?)")
ROMAN = ("i", "ii", "iii", "iv", "v", "vi", "vii", "viii")


@dataclass
class Columns:
    """What each column is read as, and why."""

    readings: dict[str, tuple[str, str]] = field(default_factory=dict)
    notes: list[Note] = field(default_factory=list)
    treatments: dict[str, str] = field(default_factory=dict)  # the further name under which each is stored
    doubted: dict[str, list[str]] = field(default_factory=dict)  # attributes that may be traits, by reason

    def add_roles(self, roles: Mapping[str, str], chosen: Mapping[str, str]) -> None:
        for name, (role, why) in of_roles(roles, chosen).items():
            is_guess = why == BY_NAME and ROLE_OF.get(key(name)) != role
            self.readings[name] = role, BY_VALUES if is_guess else why
            if (
                is_guess
                and role == "accession"
                and not (may_name_accessions(name) or PLACEHOLDER_NAME.fullmatch(key(name)))
            ):
                self.readings[name] = role, "its values"
                text = f"{name} is read as the accessions. If it is not, give --column accession=NAME."
                self.notes.append(warning("accession_guessed", text))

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
        sheet, stored = judge.rows.sheet, {name.casefold() for name in stored}
        # R calls the row numbers of a saved table X. They do not make a column y a coordinate.
        all_names = [name for name in sheet.cells.columns if name != "X" or not _numbers_rows(sheet, name)]
        unknown, factors = {}, {}
        for name, cells in cells_of.items():
            if not cells.count():
                self.add([name], "empty", "it has no values")
            elif name in declared or name.casefold() in stored:
                self.add([name], "trait", DECLARED if name in declared else "the warehouse has this trait")
            elif why := kinds.why_attribute(name, cells, design, all_names):
                self._add_attribute(name, why, kinds.doubt_about(name, cells, why))
                if why == kinds.TEXT or (key(name) in WORDS["codes"] and has_word(name, "treatments")):
                    factors[name] = cells
            elif ONTOLOGY_TRAIT.fullmatch(name):
                self.add([name], "trait", BY_VALUES)
            elif is_weather(name):
                self._add_attribute(name, WEATHER, WEATHER)
            elif is_measure(name) and not has_word(name, "occasions", "treatments"):
                self.add([name], "trait", BY_VALUES)
            else:
                unknown[name] = cells
        judge.check_grid({name: cells for name, cells in unknown.items() if not is_measure(name)})
        is_only_trait = len(unknown) == 1 and not self.of("trait")
        # Years and dates get a question of their own.
        factors |= {name: cells for name, cells in unknown.items() if not holds_dates(cells)}
        self.sort_factors(factors, judge)
        for name, cells in [item for item in unknown.items() if item[0] not in self.readings]:
            if is_measure(name):
                self.add([name], "trait", BY_VALUES)
            elif why := judge.why_no_trait(name, cells) or (
                None if is_only_trait else judge.why_label(name, cells)
            ):
                self._add_attribute(name, why, why)
            else:
                self.add([name], "trait", "numbers that vary")
        self.notes += [_possible_traits(names, why) for why, names in self.doubted.items()]
        self.notes += _spread_traits(self.of("trait"))
        new = [name for name in self.of("trait") if name.casefold() not in stored and name not in declared]
        if judge.rows.roles.keys().isdisjoint(("rep", "block")):
            _refuse_replicates_in_columns(sheet, new)
        _refuse_environments_in_columns(sheet, new, judge.rows.roles)

    def sort_factors(self, cells_of: Mapping[str, pl.Series], judge: Judge) -> None:
        """Settle, or ask about, the columns whose values every accession has equally often."""
        sheet = judge.rows.sheet
        factors = {
            name: cells
            for name, cells in cells_of.items()
            if judge.rows.recurs_evenly(cells) or treatments.is_unbalanced(judge.rows, name, cells)
        }
        if not factors:
            return
        found = treatments.find_treatments(judge.rows, factors)
        for (name, why), spare in zip(
            found.items(), treatments.spare_names(sheet.cells.columns), strict=False
        ):
            self.readings[name], self.treatments[name] = ("attribute", f"a treatment: {why}"), spare
            text = (
                f"Accessions recur under each value of {with_examples(sheet, name)}, so analyses use it as "
                f"`{spare}`. If it is none, give --attribute {quoted(name)}, or its role with --column."
            )
            self.notes.append(info("treatment_found", text))
        known = [sheet.column(name) for name in self.all_treatments(sheet)]
        for name, cells in factors.items():
            is_text = name in self.readings  # possible traits are not yet sorted
            if name not in found and (reason := judge.why_ignorable(name, cells, known, is_text=is_text)):
                self._add_attribute(name, reason, reason)

    def all_treatments(self, sheet: Sheet) -> list[str]:
        """Return the columns that are treatments, by their names or by their values."""
        names = (name for name in sheet.cells.columns if self.readings.get(name, ("",))[0] == "attribute")
        return [
            name
            for name in names
            if name in self.treatments or treatments.is_declared(name) or is_treatment(name)
        ]

    def _add_attribute(self, name: str, why: str, doubt: str | None) -> None:
        self.add([name], "attribute", why)
        if doubt:
            self.doubted.setdefault(doubt, []).append(name)


def _possible_traits(names: list[str], why: str) -> Note:
    subject = f"The column {names[0]}" if len(names) == 1 else f"Each of the columns {listing(names, 3)}"
    flag = f"--numeric {quoted(names[0]) if len(names) == 1 else 'NAME'}"
    return warning(
        "possible_trait", f"{subject} {why}, so it is an attribute. If it is a trait, give {flag}."
    )


def _numbers_rows(sheet: Sheet, name: str) -> bool:
    return bool(sheet.column(name).is_unique().all()) and is_numbering(sheet.column(name))


def _refuse_replicates_in_columns(sheet: Sheet, traits: Collection[str]) -> None:
    """Ask about a table that has a column for each replicate, as in a textbook."""
    series: dict[str, dict[int, str]] = {}
    for name in traits:
        if key(name) in ROMAN:
            series.setdefault("roman", {})[ROMAN.index(key(name)) + 1] = name
        elif part := REPLICATE_HEADING.fullmatch(key(name)):
            series.setdefault(part[1], {})[int(part[2])] = name
    for stem, names in series.items():
        is_series = len(names) > 1 and sorted(names) == list(range(1, len(names) + 1))
        # R1 and R2 are also stages of soybean, and 1, 2, 3... may be the bands of a spectrum.
        is_whole_table = len(names) == len(traits) <= len(ROMAN)
        if is_series and (stem in ROLE_OF or is_whole_table):
            raise _one_trait_question(sheet, list(names.values()), "replicates", "rep")


def _refuse_environments_in_columns(sheet: Sheet, traits: Collection[str], roles: Collection[str]) -> None:
    """Ask about a table that has a column for each environment or year, such as E1, E2 or 2019, 2020."""
    series: dict[str, dict[int, str]] = {}
    for name in traits:
        if part := NUMBERED_PART.fullmatch(key(name)):
            series.setdefault(part[1], {})[int(part[2])] = name
    for stem, names in series.items():
        role = "trial" if stem == "e" else ROLE_OF.get(stem)
        if len(names) < 2:
            continue
        # The bands of a spectrum pass through 2000, but not all of them are like years.
        if all(re.match(YEAR, str(number)) for number in names):
            if "year" not in roles and (stem in YEAR_PREFIXES or role in ENVIRONMENT_ROLES):
                raise _one_trait_question(sheet, list(names.values()), "years", "year")
        elif role in ENVIRONMENT_ROLES and role not in roles and set(names) == set(range(1, len(names) + 1)):
            raise _one_trait_question(sheet, list(names.values()), f"{role}s", role)


def _one_trait_question(sheet: Sheet, names: list[str], parts: str, column: str) -> Exception:
    problem = (
        f"the columns {listing(names, 4)} look like the {parts} of one trait.\n"
        f"If they are, give the table a row for each plot, with a column {column} and one for the trait"
    )
    readings = {"They are separate traits": {"numeric": names}}
    return sheet.doubt(problem, readings, "For separate traits, give --numeric NAME for each.")


def _spread_traits(traits: Collection[str]) -> Iterator[Note]:
    """Warn of a trait that has a column for each trial, location or year."""
    for role in ENVIRONMENT_ROLES:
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
