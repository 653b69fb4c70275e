"""Tests whether the cells of a column look like a design rather than like measurements."""

import functools
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

import polars as pl

from warehouse.loaders.shared.table.sheet import Sheet

TRIAL_ROLES = ("trial", "location", "year", "season")
WHOLE = r"^-?[0-9]{1,9}([.,]0+)?$"
YEAR = r"^(19[5-9]|20[0-4])\d([.,]0+)?$"
COMPACT_DATE = r"^(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])([.,]0+)?$"
WRITTEN_DATE = r"^(\d{4}[-/.]\w+[-/.]\d\d?|\d\d?[-/.]\w+[-/.]\d\d(\d\d)?)([ T]\d\d?:.*)?$"
MAX_LEVELS = 60  # of a factor of the design
MAX_ROWS_TESTED = 500
# The highest chance that a measurement passes for a factor, by being nearly balanced or exactly balanced.
MAX_CHANCE, MAX_CHANCE_IF_EXACT = 1e-4, 0.02
MIN_BALANCED_SHARE = 0.7
MIN_GRID_PLOTS, MIN_GRID_FILL = 12, 0.6


def all_match(cells: pl.Series, pattern: str) -> bool:
    """Return whether there are filled cells, and all of them match."""
    filled = cells.drop_nulls()
    return bool(len(filled) and re.search(pattern, filled[0]) and filled.str.contains(pattern).all())


def holds_dates(cells: pl.Series) -> bool:
    """Return whether the cells are all years, or all dates such as 20240731."""
    return all_match(cells, YEAR) or all_match(cells, COMPACT_DATE)


def whole_numbers(cells: pl.Series) -> pl.Series | None:
    """Return the cells as integers, or None if one is anything else."""
    return cells.str.extract(r"^-?\d+", 0).cast(pl.Int64) if all_match(cells, WHOLE) else None


def is_numbering(cells: pl.Series) -> bool:
    """Return whether the values are 1, 2, 3 and so on, or 101, 102..., with few gaps."""
    if (numbers := whole_numbers(cells)) is None:
        return False
    levels = numbers.drop_nulls().unique().sort()
    return bool(levels[0] in (0, 1, 101, 1001) and len(levels) > 0.8 * (levels[-1] - levels[0]))


def may_be_side(cells: pl.Series) -> bool:
    """Return whether the cells are consecutive whole numbers, each of which several plots have."""
    if (numbers := whole_numbers(cells)) is None:
        return False
    levels = numbers.drop_nulls().unique().sort()
    return bool(
        1 < len(levels) <= len(cells) / 2 and len(levels) > 0.6 * (levels[-1] - levels[0]) and levels[0] >= 0
    )


def groups_of(height: int, columns: Iterable[pl.Series]) -> pl.Series:
    """Return a number for each row, which is equal where all these columns are."""
    frame = pl.DataFrame({str(index): column for index, column in enumerate(columns)})
    return frame.hash_rows() if frame.width else pl.zeros(height, pl.UInt64, eager=True)


def determines(groups: pl.Series, cells: pl.Series) -> bool:
    """Return whether the cells are constant within each group."""
    return groups_of(len(cells), [groups, cells]).n_unique() == groups.n_unique()


class Rows:
    """The rows of a table, grouped by the columns whose roles are known."""

    def __init__(self, sheet: Sheet, roles: Mapping[str, str]) -> None:
        self.sheet, self.roles = sheet, dict(roles)

    def by(self, *roles: str, extra: Iterable[pl.Series] = ()) -> pl.Series:
        """Group the rows by trial, by those of these roles that the table has, and by any `extra` cells."""
        names = [self.roles[role] for role in (*TRIAL_ROLES, *roles) if role in self.roles]
        return groups_of(len(self.sheet.lines), [*map(self.sheet.column, names), *extra])

    @property
    def has_plot_ids(self) -> bool:
        return "plot" in self.roles or {"row", "col"} <= self.roles.keys()

    @functools.cached_property
    def measurements(self) -> pl.Series:
        """Rows of one group cannot be told apart by the design. A row without a column places no plot."""
        unused = {"value"} if self.has_plot_ids else {"value", "row", "col"}
        return self.by(*self.roles.keys() - unused)

    @functools.cached_property
    def _samples(self) -> list[pl.DataFrame]:
        """Some of the accessions with several rows in a trial, and some with several in one block.

        The choice does not depend on the order of the rows.
        """
        samples = []
        for within in ((), *([("rep", "block")] if self.roles.keys() & {"rep", "block"} else [])):
            groups = self.by("accession", "trait", "date", "plant", *within)
            rows = pl.DataFrame({"trial": self.by(), "group": groups}).with_row_index()
            rows = rows.filter(groups.is_duplicated()).sort("trial", "group")
            if 2 * len(rows) > len(groups) or not within:
                samples.append(
                    rows.filter(pl.col("group").is_in(rows["group"].head(MAX_ROWS_TESTED).implode()))
                )
        return samples

    def recurs_evenly(self, cells: pl.Series) -> bool:
        """Return whether each accession has the values of its trial equally often, as for a replicate.

        A measurement does so only by chance, and rarely, because an accession tends to repeat its own value.
        """
        return "accession" in self.roles and any(_recurs_evenly(rows, cells) for rows in self._samples)

    def is_crossed(self, cells: pl.Series) -> bool:
        """Return whether most accessions have all the values of their trial, as in a factorial."""
        rows = pl.DataFrame({"trial": self.by(), "entry": self.by("accession"), "cell": cells}).drop_nulls()
        sizes = rows.group_by("trial").agg(pl.n_unique("entry") * pl.n_unique("cell"))
        return bool(rows.n_unique() >= MIN_BALANCED_SHARE * int(sizes["entry"].sum()))

    def repeats_within_blocks(self, cells: pl.Series) -> bool:
        """Return whether the table has replicates or blocks, in which an accession has several values."""
        roles = ("accession", "rep", "block")
        has_blocks = not self.roles.keys().isdisjoint(roles[1:])
        return has_blocks and self.by(*roles, extra=[cells]).n_unique() >= 1.5 * self.by(*roles).n_unique()

    def share_told_apart(self, cells: pl.Series) -> float:
        """Return the share of the accessions' repeats within a replicate or block that these cells explain.

        It is 0 if the table has few such repeats. Unlike `recurs_evenly`, it needs no balance.
        """
        if "accession" not in self.roles or self.roles.keys().isdisjoint(("rep", "block")):
            return 0
        height = len(cells)
        n_repeats = height - self.measurements.n_unique()
        n_left = height - groups_of(height, [self.measurements, cells]).n_unique()
        return 1 - n_left / n_repeats if 10 * n_repeats >= height else 0

    def separates_plots(self, cells: pl.Series) -> bool:
        """Return whether the cells tell apart many rows that have the same plot id or position."""
        if not self.has_plot_ids:
            return False
        place = ("plot",) if "plot" in self.roles else ("row", "col")
        units, height = self.by("rep", "block", *place, "plant", "date", "trait"), len(cells)
        n_clashes, n_left = height - units.n_unique(), height - groups_of(height, [units, cells]).n_unique()
        return 10 * n_left < n_clashes and 2 * cells.n_unique() <= height <= 50 * n_clashes

    @functools.cached_property
    def _fields(self) -> list[tuple[pl.Series, int]]:
        """The groups in which positions may be counted, each with their number: trials, or replicates."""
        fields = [self.by(), *([self.by("rep")] if "rep" in self.roles else [])]
        return [(field, field.n_unique()) for field in fields]

    def form_grid(self, one: pl.Series, other: pl.Series) -> bool:
        """Return whether two columns of whole numbers give each plot its own place in a rectangle."""
        cells = pl.DataFrame({"one": one, "other": other})
        n_places = one.n_unique() * other.n_unique()
        n_filled = len(cells) - one.null_count() - other.null_count()
        for field, n_fields in self._fields:
            if n_places * n_fields < 0.99 * n_filled:
                continue
            rows = cells.with_columns(field=field).drop_nulls()
            if len(rows) < MIN_GRID_PLOTS or rows.n_unique() < 0.99 * len(rows):
                continue
            sides = rows.group_by("field").agg(pl.col("one", "other").n_unique())
            is_flat = (sides["one"] == 1).all() or (sides["other"] == 1).all()
            if not is_flat and len(rows) >= MIN_GRID_FILL * int((sides["one"] * sides["other"]).sum()):
                return True
        return False


def _recurs_evenly(rows: pl.DataFrame, cells: pl.Series) -> bool:
    if not 1 < (sample := cells.gather(rows["index"])).n_unique() <= MAX_LEVELS:
        return False
    rows = rows.with_columns(cell=sample).drop_nulls()
    if 2 * rows.select("group", "cell").n_unique() < 3 * rows["group"].n_unique():
        return False  # most accessions have one value
    levels, tallies = (
        defaultdict[int, Counter[str]](Counter),
        defaultdict[tuple[int, int], Counter[str]](Counter),
    )
    for _, trial, group, cell in rows.iter_rows():
        levels[trial][cell] += 1
        tallies[trial, group][cell] += 1
    # Values that do not recur in their trial show nothing.
    n_levels = {trial: len(tally) for trial, tally in levels.items() if tally.total() >= 2 * len(tally)}
    return _is_balanced(
        [(tally, n_levels[trial]) for (trial, _), tally in tallies.items() if trial in n_levels]
    )


def _is_balanced(tallies: list[tuple[Counter[str], int]]) -> bool:
    """Each group has the tally of its values, and the number of values that it could have."""
    groups = [(tally, tally.total(), n_levels) for tally, n_levels in tallies if n_levels > 1]
    groups = [group for group in groups if group[1] > 1]
    even = [
        (tally, n, n_levels)
        for tally, n, n_levels in groups
        if len(tally) == min(n, n_levels) and max(tally.values()) - min(tally.values()) <= 1
    ]
    if not groups or len(even) < MIN_BALANCED_SHARE * len(groups):
        return False
    log_chance = math.log(math.comb(len(groups), len(even)))
    for tally, n, n_levels in even:
        # The multinomial probability of this tally is highest if all values are equally likely.
        log_chance += math.lgamma(n + 1) - sum(math.lgamma(count + 1) for count in tally.values())
        log_chance += math.log(math.comb(n_levels, n % n_levels)) - n * math.log(n_levels)
    is_exact = len(even) == len(groups) and not any(n % n_levels for _, n, n_levels in even)
    return log_chance < math.log(MAX_CHANCE_IF_EXACT if is_exact else MAX_CHANCE)
