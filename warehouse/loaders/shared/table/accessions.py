"""Finds the column of accessions in a table that has none of its usual names."""

import re
from collections.abc import Mapping

import polars as pl

from warehouse.errors import InputError, listing
from warehouse.loaders.shared.ambiguity import Flags
from warehouse.loaders.shared.headers import POSSIBLE_NAMES, ROLE_OF, has_word, key, words_of
from warehouse.loaders.shared.table import content
from warehouse.loaders.shared.table.content import Rows, all_match, determines, is_numbering
from warehouse.loaders.shared.table.guesses import (
    FRACTION,
    MAX_READINGS,
    affixed_role,
    may_name_accessions,
    which_column,
    with_examples,
)
from warehouse.loaders.shared.table.sheet import Sheet
from warehouse.loaders.shared.table.values import looks_numeric, without_missing

NAME_WORDS = {"name", "nom", "nome", "nombre"}
# These number the entries of one trial, and may mean other accessions in the next.
ENTRY_NAMES = {"entry", "entree", "entrada"}
# These are the entries only in a table that has no other factor.
ENTRY_FACTOR = re.compile(
    r"(treat(ment)?|trt|trat(am(i)?ento)?|traitement|famil(y|le|ia))s?|(entry|gen)(no|number|code)"
)
PLACEHOLDER_NAME = re.compile(r"[vx]1?|unnamed0|column1")  # as R, pandas and Excel head a nameless column
ENVIRONMENT_NAME = re.compile(r"(env|amb).*")
MIN_ENTRIES = 10  # of a trial, for a column to be the accessions by its values alone
MIN_FACTOR_ENTRIES = 6  # the same for an ENTRY_FACTOR


def guess_accession(sheet: Sheet, roles: Mapping[str, str], free: list[str]) -> str:
    """Return the column of accessions, or ask which it is."""
    labels = Labels(Rows(sheet, roles), free)
    likely = labels.likely_by_name()
    if len(likely) == 1 and labels.is_unrivalled(likely[0]):
        return likely[0]
    if not likely and (name := labels.evident_by_values()):
        return name
    raise labels.question(likely)


class Labels:
    """The columns without a role that could name something, as they have no fractions or dates."""

    def __init__(self, rows: Rows, free: list[str]) -> None:
        self.rows, sheet, roles = rows, rows.sheet, rows.roles
        columns = {name: without_missing(sheet.column(name)).drop_nulls() for name in free}
        self.cells = {
            name: cells for name, cells in columns.items() if _is_label(name, cells, len(sheet.lines))
        }
        self.named = [name for name in self.cells if may_name_accessions(name)]
        if sheet.cells.columns[0].isdecimal():  # the first row may be data, in which G is a base or a variety
            self.named = [name for name in self.named if key(name) != "g"]
        self.texts = [name for name, cells in self.cells.items() if not all_match(cells, content.WHOLE)]
        self.entry_factors = [name for name in self.cells if ENTRY_FACTOR.fullmatch(key(name))]
        self.has_design = bool(roles.keys() - {"trait", "value", "check"})
        trials = rows.by()
        self.of_trials = {name for name in self.cells if determines(trials, sheet.column(name))}
        # An id such as A_1, which occurs in one replicate only, names a plot or a sample.
        self.of_plots: set[str] = set()
        if "rep" in roles and (reps := sheet.column(roles["rep"])).n_unique() > 1:
            self.of_plots = {name for name in self.cells if determines(sheet.column(name), reps)}

    def _repeats(self, name: str) -> bool:
        return self.cells[name].n_unique() < len(self.cells[name])

    def likely_by_name(self) -> list[str]:
        """Return the best of the columns whose names may mean the accession."""
        if not (self.named or self.has_design) and self.texts == self.rows.sheet.cells.columns[:1]:
            return [
                name
                for name in self.texts
                if PLACEHOLDER_NAME.fullmatch(key(name)) and not self._repeats(name)
            ]
        # In a table of plots, a column that never repeats may be the plots' own ids.
        likely = [
            name
            for name in self.named
            if name not in self.of_plots and (not self.has_design or self._repeats(name))
        ]
        most = max((self.cells[name].n_unique() for name in likely), default=0)
        for is_preferred in (
            affixed_role,
            lambda name: name in self.texts,
            lambda name: not is_numbering(self.cells[name]),
            lambda name: key(name) in NAME_WORDS and self.cells[name].n_unique() == most,
        ):
            likely = list(filter(is_preferred, likely)) or likely
        return likely

    def is_unrivalled(self, name: str) -> bool:
        """Return whether no other column is as likely to hold the accessions."""
        texts = {other for other in self.texts if not has_word(other, "treatments", "factors", "codes")}
        others = {*texts, *self.entry_factors} - {name, *self.of_plots, *self.of_trials}
        is_local = key(name) in ENTRY_NAMES and not self._holds_in_all_trials(name)
        return not (is_local or any(_is_rival(self.cells[other], self.cells[name]) for other in others))

    def _holds_in_all_trials(self, name: str) -> bool:
        """Numbers mean the same entries only in environments of one year that all have them."""
        n_trials, trial = self.rows.by().n_unique(), self.rows.roles.get("trial", "environment")
        if name in self.texts or n_trials == 1:
            return True
        cells = self.rows.sheet.column(name)
        is_complete = self.rows.by(extra=[cells]).n_unique() == n_trials * cells.n_unique()
        return is_complete and bool(ENVIRONMENT_NAME.fullmatch(key(trial))) and "year" not in self.rows.roles

    def evident_by_values(self) -> str | None:
        """Return the column that is laid out like the entries of a trial, if no other could be."""
        factors = [
            name
            for name, cells in self.cells.items()
            if name not in self.of_plots | self.of_trials
            and key(name) not in POSSIBLE_NAMES["plant"]
            and (
                name in self.texts
                or name in self.entry_factors
                or (is_numbering(cells) and _is_balanced(cells))
            )
        ]
        if not factors:
            return None
        name = max(factors, key=lambda name: (self.cells[name].n_unique(), name in self.texts, key(name)))
        others = [other for other in factors if other != name]
        n_entries = self.rows.by(extra=[self.rows.sheet.column(name)]).n_unique() / self.rows.by().n_unique()
        if name in self.entry_factors:
            is_numbered = is_numbering(self.cells[name]) and self._holds_in_all_trials(name)
            is_evident = (
                n_entries >= MIN_FACTOR_ENTRIES and not others and (name in self.texts or is_numbered)
            )
        else:
            is_evident = n_entries >= MIN_ENTRIES and self._may_be_names(name)
            is_evident = is_evident and all(self._is_lesser(other, name) for other in others)
        return name if is_evident else None

    def _may_be_names(self, name: str) -> bool:
        """Names repeat in a table of plots. In any other they come first, and do not repeat."""
        has_other_meaning = has_word(name, "treatments", "factors", "occasions", "samples") or any(
            ROLE_OF.get(word, "accession") != "accession" for word in words_of(name)
        )
        if has_other_meaning or name not in self.texts:
            return False
        is_first = name == self.rows.sheet.cells.columns[0]
        return self._repeats(name) if self.has_design else is_first and not self._repeats(name)

    def _is_lesser(self, other: str, name: str) -> bool:
        """Return whether another factor only numbers or groups these entries, or is a treatment."""
        if not self.has_design and _is_replicated(self.cells[other]):
            return False  # the entries of a table of plots, beside the ids of its rows
        is_few = 2 * self.cells[other].n_unique() <= self.cells[name].n_unique()
        if determines(self.rows.sheet.column(name), self.rows.sheet.column(other)):
            return is_few or other not in self.texts
        return is_few and has_word(other, "treatments", "factors")

    def question(self, likely: list[str]) -> InputError:
        sheet = self.rows.sheet
        texts = sorted(
            self.texts,
            key=lambda name: (self.has_design and not self._repeats(name), -self.cells[name].n_unique()),
        )
        repeated = [
            name for name, cells in self.cells.items() if _is_replicated(cells) and is_numbering(cells)
        ]
        distinct = [name for name in list(self.cells)[:3] if not (self._repeats(name) or self.has_design)]
        candidates = list(
            dict.fromkeys([*likely, *self.named, *self.entry_factors, *texts, *repeated, *distinct])
        )
        candidates.sort(key=lambda name: self.has_design and not self._repeats(name))
        problem = (
            f"no column is known to name the accessions. The columns are: {listing(sheet.cells.columns, 30)}"
        )
        if "plot" in self.rows.roles:
            problem += ". If the plots belong to a layout, load that first"
        ids = [name for name in self.texts if not self._repeats(name)]
        has_coordinates = {"latitude", "longitude"} <= set(map(key, sheet.cells.columns))
        if ids and has_coordinates and self.rows.roles.keys() <= {"year", "location"}:
            readings: dict[str, Flags] = {
                f"It holds the passports of {with_examples(sheet, ids[0])}, and no traits": {
                    "format": "passports",
                    "column": {"accession": ids[0]},
                }
            }
            for name in candidates[:MAX_READINGS]:
                statement = f"Its numbers are traits, and the accession is in {with_examples(sheet, name)}"
                readings[statement] = {"column": {"accession": name}}
            return sheet.doubt(problem, readings, "Say which with --column accession=NAME.")
        if candidates:
            return which_column(sheet, "accession", candidates[:MAX_READINGS], problem)
        return sheet.error(
            sheet.header_line, problem, "Name the column of accessions with --column accession=NAME."
        )


def _is_label(name: str, filled: pl.Series, height: int) -> bool:
    if (
        2 * len(filled) <= height
        or (filled.n_unique() < 2 < height)
        or all_match(filled, content.WRITTEN_DATE)
    ):
        return False
    if may_name_accessions(name) and not looks_numeric(filled).all():
        return True  # lines may have numbers such as 117.17, beside named checks
    return 10 * filled.str.contains(FRACTION).sum() < len(filled)


def _is_replicated(cells: pl.Series) -> bool:
    """Return whether there are many values, and each has about as many rows as the others."""
    counts = cells.unique_counts().sort()
    return bool(len(counts) >= 4 and counts[len(counts) // 10] == counts[-1 - len(counts) // 10] > 1)


def _is_balanced(cells: pl.Series) -> bool:
    counts = cells.unique_counts()
    return bool(counts.min() == counts.max() != 1) or _is_replicated(cells)


def _is_rival(other: pl.Series, cells: pl.Series) -> bool:
    """Return whether another column is as likely to hold the accessions as these cells."""
    if is_numbering(cells):
        return 2 * other.n_unique() >= cells.n_unique() or (cells.is_unique().all() and _is_replicated(other))
    return _is_replicated(other) and (cells.is_unique().all() or other.n_unique() > cells.n_unique())
