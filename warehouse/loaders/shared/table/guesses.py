"""Gives the free roles to columns whose names are not conclusive, if their cells fit."""

import functools
import re
from collections.abc import Callable, Collection, Mapping

import polars as pl

from warehouse.errors import InputError
from warehouse.loaders.shared.headers import (
    DIVIDING_NAMES,
    NAMES,
    POSSIBLE_NAMES,
    ROLE_OF,
    WORDS,
    has_word,
    key,
)
from warehouse.loaders.shared.table import content
from warehouse.loaders.shared.table.content import Rows, all_match, determines, groups_of, is_numbering
from warehouse.loaders.shared.table.sheet import Sheet
from warehouse.loaders.shared.table.values import looks_numeric, without_missing

PREFIX = re.compile(f"({'|'.join(WORDS['prefixes'])})({'|'.join(WORDS['links'])})?")
DIVIDING_ROLES = ("year", "location", "trial", "season", "rep", "block")
SEASON = r"^((1[.,\s]?9|2[.,\s]?0)\d\d([.,]0+)?|(19|20)?\d\d ?[-/_] ?(19|20)?\d\d)$"
FRACTION = r"^-?\d*[.,]\d*[1-9]\d*$"
FLAGS = ["0", "1", "true", "false", "yes", "no", "y", "n"]
REPLICATE_LABEL = r"(?i)^((r|rep|bl|blk|bloc[ko]?|bloque)[ _.-]?\d\d?|[IVX]{1,4})$"
MAX_READINGS = 6
# Seasons or sites that are numbered 1, 2, 3... need not be balanced, nor explain all repeats by themselves.
MAX_NUMBERED_PARTS, MIN_SHARE_TOLD_APART = 12, 0.25
INDIVIDUAL_NAMES = {"id", "ind"}


@functools.lru_cache(maxsize=2**12)
def affixed_role(name: str) -> str | None:
    """Return the role of a name such as `site_code` or `Nom de la variété`."""
    folded = key(name)
    stems = [folded.removesuffix(suffix) for suffix in WORDS["suffixes"] if folded.endswith(suffix)]
    if PREFIX.match(folded):
        stems += [folded[end:] for end in range(1, len(folded)) if PREFIX.fullmatch(folded[:end])]
    roles = ("accession" if stem in ("acc", "var") else ROLE_OF.get(stem) for stem in stems)
    return next((role for role in roles if role in (*DIVIDING_ROLES, "accession", "plot")), None)


def may_name_accessions(name: str) -> bool:
    """A remark in brackets is ignored, as in `Variety (local name)`."""
    bare = name.partition("(")[0]
    is_bracketed = bare != name and ROLE_OF.get(key(bare)) == "accession"
    return is_bracketed or key(name) in POSSIBLE_NAMES["accession"] or affixed_role(bare) == "accession"


def guess_design(
    sheet: Sheet, known: Mapping[str, str], free: list[str], fixed: Collection[str]
) -> dict[str, str]:
    """Return the roles with those added that the `free` columns fit. The `fixed` roles get no column."""
    roles = dict(known)
    if "accession" in roles and (accessions := sheet.column(roles["accession"])).null_count():
        sheet = sheet.filter(accessions.is_not_null())  # such as a row of units

    def take(role: str, names: list[str], fits: Callable[[Rows, pl.Series], bool]) -> None:
        for name in names if role not in roles and role not in fixed else ():
            if name not in roles.values() and fits(Rows(sheet, roles), without_missing(sheet.column(name))):
                roles[role] = name
                return

    def possible(role: str) -> list[str]:
        return [name for name in free if key(name) in POSSIBLE_NAMES[role]]

    for pair in (("trait", "value"), ("row", "col")):
        for role in pair:
            take(role, possible(role), functools.partial(_fits, role))
        if not roles.keys() >= set(pair):
            roles = {role: name for role, name in roles.items() if role in known or role not in pair}
    for role in ("year", "location"):
        take(role, possible(role), functools.partial(_fits, role))
    for role in DIVIDING_ROLES:
        names = [
            name for name in free if key(name) in DIVIDING_NAMES.get(role, ()) or affixed_role(name) == role
        ]
        take(role, names, _divides)
        if role == "trial":  # trials may also share only their checks
            take(role, [name for name in names if key(name) != "test"], _repeats_blocks)
    take("location", [name for name in free if key(name) in WORDS["instance"]], _varies)
    for role in ("rep", "block", "plot", "date", "plant", "check"):
        take(role, possible(role), functools.partial(_fits, role))
    if "rep" in roles:
        take("block", [name for name in free if key(name) in WORDS["lattices"]], _numbers_blocks)
    if "accession" not in roles:
        return roles
    unnamed = [name for name in free if key(name) not in ROLE_OF]
    if roles.keys().isdisjoint(("rep", "block")):
        labelled = [name for name in unnamed if all_match(sheet.column(name).head(100), REPLICATE_LABEL)]
        take("rep", labelled, Rows.recurs_evenly)
    take("plant", [name for name in unnamed if key(name) in WORDS["samples"]], _numbers_samples)
    take("plant", [name for name in unnamed if key(name) in INDIVIDUAL_NAMES], _numbers_individuals)
    if "plant" in roles:  # which explains why a plot has several rows
        take("plot", possible("plot"), functools.partial(_fits, "plot"))
    take("trial", [name for name in unnamed if has_word(name, "treatments", "factors")], _is_own_field)
    return roles | _axes(Rows(sheet, roles), [name for name in unnamed if name not in roles.values()])


def _numbers_blocks(rows: Rows, cells: pl.Series) -> bool:
    """Return whether the cells are 1, 2, 3... and divide the replicates into parts of several plots."""
    n_parts = rows.by("rep", extra=[cells]).n_unique()
    return 2 * n_parts <= len(cells) and is_numbering(cells) and _varies(rows, cells)


def _numbers_samples(rows: Rows, cells: pl.Series) -> bool:
    return is_numbering(cells) and rows.recurs_evenly(cells) and _fits("plant", rows, cells)


def _numbers_individuals(rows: Rows, cells: pl.Series) -> bool:
    """The plants are numbered within each plot, or once for all the years in which they are measured."""
    accessions = rows.sheet.column(rows.roles["accession"])
    is_followed = 2 * cells.n_unique() <= len(cells) and determines(cells, accessions)
    return _numbers_samples(rows, cells) or (is_followed and _fits("plant", rows, cells))


def _is_own_field(rows: Rows, cells: pl.Series) -> bool:
    """Return whether the rows and columns of the field are counted anew for each level of a treatment."""
    placed = Rows(rows.sheet, {role: name for role, name in rows.roles.items() if role != "plot"})
    is_split_plot = determines(rows.by("rep", "block", "row", "col"), rows.by("accession"))
    return (
        not (cells.null_count() or is_split_plot)
        and placed.separates_plots(cells)
        and rows.recurs_evenly(cells)
    )


def _axes(rows: Rows, free: list[str]) -> dict[str, str]:
    """Return the columns such as X and Y, if the table has no positions and these form a grid."""
    axes = {
        role: name for role, names in NAMES["axes"].items() for name in free if key(name) in names.split()
    }
    if len(axes) < 2 or not rows.roles.keys().isdisjoint(axes):
        return {}
    sides = [without_missing(rows.sheet.column(name)) for name in axes.values()]
    is_grid = all(map(content.may_be_side, sides)) and rows.form_grid(*sides)
    has_own_places = not rows.by(extra=sides).filter(sides[0].is_not_null()).is_duplicated().any()
    return axes if is_grid and has_own_places else {}


def _fits(role: str, rows: Rows, cells: pl.Series) -> bool:
    if not cells.count() or (cells.null_count() and role in ("location", "plot", "trait")):
        return False
    is_label = not cells.str.contains(FRACTION).any()
    match role:
        case "row" | "col":
            return all_match(cells, content.WHOLE) and cells.drop_nulls().n_unique() > 1
        case "year":
            return all_match(cells, SEASON)
        case "location":
            is_flag = cells.str.to_lowercase().is_in(FLAGS).all() and cells.n_unique() > 1
            return is_label and not is_flag
        case "rep" | "block":
            return rows.recurs_evenly(cells)
        case "plot":
            plots = groups_of(len(cells), [rows.by("rep", "block"), cells])
            n_units = groups_of(len(cells), [plots, rows.by("plant")]).n_unique()
            return is_label and determines(plots, rows.by("accession")) and 2 * n_units > len(cells)
        case "date":
            return all_match(cells, content.WRITTEN_DATE) and rows.separates_plots(cells)
        case "plant":
            has_plots = rows.has_plot_ids or not rows.roles.keys().isdisjoint(("rep", "block"))
            n_units = groups_of(len(cells), [rows.measurements, cells]).n_unique()
            return is_label and has_plots and 1.5 * rows.measurements.n_unique() <= n_units == len(cells)
        case "check":
            words = cells.drop_nulls().str.to_lowercase().unique()
            return len(words) <= 2 and words.is_in(WORDS["checks"]).sum() == 1
        case "trait":
            return not looks_numeric(cells).any()
    return True


def _divides(rows: Rows, cells: pl.Series) -> bool:
    """Return whether the cells split trials into parts with the same accessions or plot ids."""
    if cells.null_count() or cells.str.contains(FRACTION).any():
        return False
    if rows.separates_plots(cells) or rows.recurs_evenly(cells):
        return True
    if is_numbering(cells) and 1 < cells.n_unique() <= MAX_NUMBERED_PARTS:
        return rows.share_told_apart(cells) >= MIN_SHARE_TOLD_APART
    if "accession" not in rows.roles or looks_numeric(cells).all() or 2 * cells.n_unique() > len(cells):
        return False
    entries = rows.by("accession")
    return groups_of(len(cells), [entries, cells]).n_unique() >= 1.5 * entries.n_unique()


def _repeats_blocks(rows: Rows, cells: pl.Series) -> bool:
    """Return whether the same numbers of replicates or blocks are used again for each value."""
    if not rows.roles.keys() & {"rep", "block"} or cells.null_count() or cells.str.contains(FRACTION).any():
        return False
    blocks, entries = rows.by("rep", "block"), rows.by("accession")
    n_entered = groups_of(len(cells), [entries, cells]).n_unique()
    if looks_numeric(cells).all() and n_entered > max(1.25 * entries.n_unique(), 0.55 * len(cells)):
        return False  # a score, which differs between the replicates of an accession
    return 1.5 * blocks.n_unique() <= groups_of(len(cells), [blocks, cells]).n_unique() <= len(cells) / 3


def _varies(rows: Rows, cells: pl.Series) -> bool:
    return not cells.null_count() and not determines(rows.by(), cells)


def which_column(sheet: Sheet, role: str, names: list[str], problem: str = "") -> InputError:
    """Return the error that asks which of these columns has a role."""
    readings = {f"The {role} is in {with_examples(sheet, name)}": {"column": {role: name}} for name in names}
    problem = problem or f"the {role} could be {' or '.join(map(repr, names))}"
    return sheet.doubt(problem, readings, f"Say which with --column {role}=NAME.")


def with_examples(sheet: Sheet, name: str) -> str:
    return f"{name} ({', '.join(sheet.examples(name))})"
