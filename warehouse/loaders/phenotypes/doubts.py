"""Asks about the columns that look like part of the design, though their names do not say so."""

import functools
import itertools
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import polars as pl

from warehouse.errors import listing
from warehouse.loaders.genotypes.detect import MARKER_NAME
from warehouse.loaders.phenotypes.headings import STRUCTURE_NAME, is_condition
from warehouse.loaders.phenotypes.markers import POLYPLOID_DOSAGE
from warehouse.loaders.phenotypes.treatments import spare_names
from warehouse.loaders.shared.ambiguity import Flags
from warehouse.loaders.shared.headers import DIVIDING_NAMES, POSSIBLE_NAMES, WORDS, has_word, key
from warehouse.loaders.shared.table import content
from warehouse.loaders.shared.table.content import Rows, all_match, determines, groups_of, is_numbering
from warehouse.loaders.shared.table.guesses import with_examples
from warehouse.loaders.shared.table.readings import record

POSITION_NAMES = set().union(*(POSSIBLE_NAMES[role] for role in ("row", "col", "plot", "plant")))
PART_NAMES = DIVIDING_NAMES["season"] | DIVIDING_NAMES["location"]
MIN_YEARS, MIN_NUMBERED = 4, 12  # rows
MAX_DOSES = 8
DOSE_UNIT = re.compile(r"[\W_]([uµμm]M|ppm|wks?)\W*$")  # of a dose or a time, as in ABA_uM
MIN_UNEXPLAINED_ROWS = 6  # of an accession in a trial; fewer may well be its replicates
MIN_GROUP_SIZE = 5  # accessions with several plots, in each of the two largest groups
MIN_SHARED_PLOTS = 24  # beyond the first of each block, for a value of the block to be no chance
MAX_GRID_COLUMNS = 12  # that are tried in pairs
STATEMENTS = {
    "rep": "It is the replicate",
    "block": "It is the block",
    "location": "It is the location or environment",
    "trial": "It is the trial or environment",
    "year": "It is the year of the trial",
    "season": "It is the season",
    "plant": "It tells apart the plants, samples or repeated measures of one plot",
    "date": "It is the date on which the other columns were measured",
}


@dataclass(frozen=True)
class Judge:
    rows: Rows
    is_valid: Callable[[Mapping[str, str]], bool]  # whether the table can be read with these further roles
    decided: Mapping[str, tuple[str, str]]  # what the other columns are read as, and why

    def why_no_trait(self, name: str, cells: pl.Series) -> str | None:
        """Return why a column of numbers is an attribute, or None. Ask if it may be part of the design."""
        roles = self.rows.roles
        is_whole = all_match(cells, content.WHOLE)
        if is_whole and all_match(cells, content.YEAR) and cells.count() >= MIN_YEARS:
            if "year" in roles or has_word(name, "origins"):
                return "holds years"
            raise self._question(name, "holds years", ["year"])
        if is_whole and all_match(cells, content.COMPACT_DATE):
            raise self._question(name, "holds dates", ["date"])
        if (
            is_whole
            and MARKER_NAME.fullmatch(name)
            and all_match(cells, f"^(-[19]|{POLYPLOID_DOSAGE.pattern})$")
        ):
            return "holds the dosages of a marker"
        has_few_values = cells.n_unique() <= min(MAX_DOSES, len(cells) / 3)
        if has_few_values and (key(name) in WORDS["factors"] or self._may_explain_rows(name)):
            raise self.factor_question(name, "is named like a treatment, and has few values")
        is_sown = key(name) in WORDS["densities"] and self._records_management()
        if is_condition(name) or is_sown or key(name) in WORDS["sowings"]:
            return "is named like a condition of the field"
        if self._is_structure(name):
            return "is named like a covariate of population structure"
        return None

    def _may_explain_rows(self, name: str) -> bool:
        """Return whether a heading suggests a treatment or a time, and no design explains the many rows."""
        if self.rows.has_plot_ids or not self.rows.roles.keys().isdisjoint(("rep", "block")):
            return False
        groups = self.rows.measurements
        is_named = has_word(name, "treatments", "factors", "occasions") or bool(DOSE_UNIT.search(name))
        return is_named and len(groups) >= MIN_UNEXPLAINED_ROWS * groups.n_unique()

    def why_label(self, name: str, cells: pl.Series) -> str | None:
        """Return why a column's numbers look like labels or a covariate, as a trait's rarely do."""
        if part := self._shared_by(cells):
            return f"is the same throughout each {part}"
        if not all_match(cells, content.WHOLE):
            return None
        if key(name) in POSITION_NAMES:
            return "is named like a position"
        if key(name) in PART_NAMES and is_numbering(cells):
            return "is named like a part of the design"
        return self._why_numbering(cells) or ("groups the accessions" if self._is_grouping(cells) else None)

    @functools.cached_property
    def _parts(self) -> dict[str, pl.Series]:
        """The rows of each replicate, block, row and column, if these hold many plots."""
        roles, parts = self.rows.roles, {}
        for role, within in {"rep": [], "block": ["rep"], "row": [], "col": []}.items():
            if role in roles:
                groups, entries = self.rows.by(role, *within), self.rows.by(role, *within, "accession")
                if entries.n_unique() >= max(3 * groups.n_unique(), groups.n_unique() + MIN_SHARED_PLOTS):
                    parts[role] = groups
        return parts

    def _shared_by(self, cells: pl.Series) -> str | None:
        """Return the part of the field for which a covariate, such as a soil test, has one value."""
        if 2 * cells.count() < len(cells):
            return None
        return next((role for role, groups in self._parts.items() if determines(groups, cells)), None)

    def _records_management(self) -> bool:
        """Return whether the sowing date or a condition such as the spacing differs within trials."""
        sheet = self.rows.sheet
        names = (
            name for name in sheet.cells.columns if is_condition(name) or key(name) in WORDS["planting_date"]
        )
        return any(not determines(self.rows.by(), sheet.column(name)) for name in names)

    def _is_structure(self, name: str) -> bool:
        """Return whether a column is in a series such as Q1, Q2, and has one value for each accession."""
        match, roles = STRUCTURE_NAME.fullmatch(key(name)), self.rows.roles
        if not match or "accession" not in roles:
            return False
        sheet = self.rows.sheet
        is_series = {f"{match[1]}1", f"{match[1]}2"} <= set(map(key, sheet.cells.columns))
        return is_series and determines(sheet.column(roles["accession"]), sheet.column(name))

    def _is_grouping(self, cells: pl.Series) -> bool:
        """Return whether the cells are 1, 2, 3... and never differ between the plots of an accession."""
        roles = self.rows.roles
        if "accession" not in roles or roles.keys() & {"plant", "date"} or cells.null_count():
            return False
        accessions = self.rows.sheet.column(roles["accession"])
        if not determines(accessions, cells) or not is_numbering(cells):
            return False
        replicated = accessions.is_duplicated() & accessions.is_first_distinct()
        return bool((cells.filter(replicated).unique_counts() >= MIN_GROUP_SIZE).sum() > 1)

    def _why_numbering(self, cells: pl.Series) -> str | None:
        if (
            cells.null_count()
            or not cells[0].isdecimal()
            or (n_values := cells.n_unique()) < MIN_NUMBERED
            or not is_numbering(cells)
        ):
            return None
        trials = self.rows.by()
        n_labels = groups_of(len(cells), [trials, cells]).n_unique()
        if (n_labels == len(cells) and 2 * n_labels > n_values * trials.n_unique()) or n_values == len(cells):
            return "numbers the rows"
        entries = self.rows.by("accession")
        return (
            "numbers the accessions"
            if determines(entries, cells) and n_labels == entries.n_unique()
            else None
        )

    def check_grid(self, columns: Mapping[str, pl.Series]) -> None:
        """Ask about columns of numbers that give each plot a place, as a pair or with a known position."""
        sheet, roles = self.rows.sheet, self.rows.roles
        free = [role for role in ("row", "col") if role not in roles]
        if not free:
            return
        names = list(
            itertools.islice(
                (name for name in columns if content.may_be_side(columns[name])), MAX_GRID_COLUMNS
            )
        )
        known = [sheet.column(roles[role]) for role in ("row", "col") if role in roles]
        for chosen in itertools.combinations(names, len(free)):
            placed = dict(zip(free, chosen, strict=True))
            if self.rows.form_grid(*known, *(columns[name] for name in chosen)) and self.is_valid(placed):
                readings: dict[str, Flags] = {
                    "These are positions in the field": {"column": placed},
                    "These are other labels": {"attribute": list(chosen)},
                    "These are measurements": {"numeric": list(chosen)},
                }
                record(sheet, {**self.decided, **dict.fromkeys(chosen, ("in doubt", "a grid of positions"))})
                shown = " and ".join(with_examples(sheet, name) for name in chosen)
                raise sheet.doubt(f"the numbers in {shown} form a grid, like positions in a field", readings)

    def why_ignorable(
        self, name: str, cells: pl.Series, treatments: list[pl.Series], *, is_text: bool
    ) -> str | None:
        """Return why a factor adds nothing to the design and the treatments, or else ask what it is.

        A column of words is doubted only if it alone tells apart the rows of each accession.
        """
        rows = self.rows
        parts = [role for role in ("rep", "block") if role in rows.roles]
        if parts and determines(rows.by(*parts), cells):
            return None if is_text else f"is the same throughout each {parts[-1]}"
        if treatments and determines(rows.by(*parts, extra=treatments), cells):
            return None if is_text else "is the same throughout each treatment"
        known = groups_of(len(cells), [rows.measurements, *treatments])
        is_new = groups_of(len(cells), [known, cells]).n_unique() >= 1.5 * known.n_unique()
        if is_text and (rows.has_plot_ids or not is_new):
            return None
        raise self.factor_question(name, "has the same few values for every accession", is_text=is_text)

    def check_clash(self, names: list[str]) -> None:
        """Ask about a column that tells apart the rows which have the same plot id or position."""
        sheet = self.rows.sheet
        separating = [name for name in names if self.rows.separates_plots(sheet.column(name))]
        separating = [n for n in separating if sheet.column(n).n_unique() <= content.MAX_LEVELS] or separating
        readings: dict[str, Flags] = {}
        for name in sorted(separating, key=lambda name: sheet.column(name).n_unique())[:3]:
            for role in self._factor_roles(name):
                if self.is_valid({role: name}):
                    readings[name + STATEMENTS[role].removeprefix("It")] = {"column": {role: name}}
            if has_word(name, "treatments", "factors"):
                # Subplots share the place of their main plot, which therefore cannot identify them.
                places = [self.rows.roles[role] for role in ("plot", "row", "col") if role in self.rows.roles]
                renamed = {name: next(spare_names(sheet.cells.columns))}
                readings[f"{name} is a treatment of subplots"] = {"rename": renamed, "attribute": places}
        if readings:
            shown = listing((with_examples(sheet, name) for name in separating), 3)
            raise sheet.doubt(f"several rows have the same plot, but they differ in {shown}", readings)

    def factor_question(self, name: str, finding: str, *, is_text: bool = False) -> Exception:
        spare = next(spare_names(self.rows.sheet.cells.columns))
        treatment = {"It is a treatment, such as a dose of fertiliser": {"rename": {name: spare}}}
        return self._question(name, finding, self._factor_roles(name), treatment, is_text)

    def _factor_roles(self, name: str) -> list[str]:
        """Return the free roles that a column could have."""
        roles, cells = self.rows.roles, self.rows.sheet.column(name)
        if all_match(cells, content.WRITTEN_DATE) or all_match(cells, content.COMPACT_DATE):
            return ["date", "season"]
        has_plots = self.rows.has_plot_ids or "rep" in roles or "block" in roles
        if has_plots and has_word(name, "occasions", "samples") and not all_match(cells, content.YEAR):
            return ["plant", "season"]
        place = next((role for role in ("location", "trial") if role not in roles), "season")
        time = "year" if all_match(cells, content.WHOLE) and "year" not in roles else "season"
        return [*dict.fromkeys(["rep", "block", place, time]), *(["plant"] if has_plots else [])]

    def _question(
        self,
        name: str,
        finding: str,
        roles: list[str],
        others: Mapping[str, Flags] | None = None,
        is_text: bool = False,
    ) -> Exception:
        readings: dict[str, Flags] = {
            STATEMENTS[role]: {"column": {role: name}} for role in roles if self.is_valid({role: name})
        }
        # With replicates in the table, a treatment is the likeliest answer.
        is_first = self.rows.repeats_within_blocks(self.rows.sheet.column(name)) and roles[:1] != ["plant"]
        readings = {**(others or {}), **readings} if is_first else {**readings, **(others or {})}
        readings["It is another label, which analyses can ignore"] = {"attribute": [name]}
        readings["It is a trait"] = {"categorical" if is_text else "numeric": [name]}
        record(self.rows.sheet, {**self.decided, name: ("in doubt", finding)})
        return self.rows.sheet.doubt(f"the column {with_examples(self.rows.sheet, name)} {finding}", readings)
