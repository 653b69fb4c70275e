"""Gives the free roles to columns whose names are not conclusive, if their cells fit."""

import functools
import re
from collections.abc import Callable, Collection, Mapping

import polars as pl

from warehouse.errors import InputError, listing
from warehouse.loaders.shared.headers import DIVIDING_NAMES, POSSIBLE_NAMES, ROLE_OF, WORDS, key
from warehouse.loaders.shared.table import content
from warehouse.loaders.shared.table.content import Rows, all_match, determines, groups_of, is_numbering
from warehouse.loaders.shared.table.sheet import Sheet
from warehouse.loaders.shared.table.values import looks_numeric, without_missing

PREFIX = re.compile(f"({'|'.join(WORDS['prefixes'])})({'|'.join(WORDS['links'])})?")
DIVIDING_ROLES = ("year", "location", "trial", "season", "rep", "block")
SEASON = r"^((1[.,\s]?9|2[.,\s]?0)\d\d([.,]0+)?|(19|20)?\d\d ?[-/_] ?(19|20)?\d\d)$"
FRACTION = r"^-?\d*[.,]\d*[1-9]\d*$"
FLAGS = ["0", "1", "true", "false", "yes", "no", "y", "n"]
# These number the entries of one trial, and mean other accessions in the next.
ENTRY_NAMES = {"entry", "entree", "entrada"}
TREATMENT_NAME = re.compile(r"(treat(ment)?|trt|trat(am(i)?ento)?|traitement)s?|(entry|gen)(no|number|code)")
PLACEHOLDER_NAME = re.compile(
    r"[vx]1?|unnamed0|column1"
)  # as R, pandas and Excel head a column without a name
MAX_READINGS = 6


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
    return key(name) in POSSIBLE_NAMES["accession"] or affixed_role(name) == "accession"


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
    return roles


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
            return is_label and determines(plots, rows.by("accession")) and 2 * plots.n_unique() > len(cells)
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
    if "accession" not in rows.roles or looks_numeric(cells).all() or 2 * cells.n_unique() > len(cells):
        return False
    entries = rows.by("accession")
    return groups_of(len(cells), [entries, cells]).n_unique() >= 1.5 * entries.n_unique()


def _repeats_blocks(rows: Rows, cells: pl.Series) -> bool:
    """Return whether the same numbers of replicates or blocks are used again for each value."""
    if not rows.roles.keys() & {"rep", "block"} or cells.null_count() or cells.str.contains(FRACTION).any():
        return False
    blocks = rows.by("rep", "block")
    return 1.5 * blocks.n_unique() <= groups_of(len(cells), [blocks, cells]).n_unique() <= len(cells) / 3


def _varies(rows: Rows, cells: pl.Series) -> bool:
    return not cells.null_count() and not determines(rows.by(), cells)


def guess_accession(sheet: Sheet, roles: Mapping[str, str], free: list[str]) -> str:
    """Return the column of accessions in a table that has none of the usual names, or ask which it is."""
    columns = {name: without_missing(sheet.column(name)).drop_nulls() for name in free}
    labels = {name: cells for name, cells in columns.items() if _is_label(name, cells, len(sheet.lines))}
    named = [name for name in labels if may_name_accessions(name)]
    texts = [name for name, cells in labels.items() if not all_match(cells, content.WHOLE)]
    treatments = [name for name in labels if TREATMENT_NAME.fullmatch(key(name))]
    has_design = bool(roles.keys() - {"trait", "value", "check"})
    # In a table of plots, a column that never repeats may be the plots' own ids.
    likely = [name for name in named if not has_design or labels[name].n_unique() < len(labels[name])]
    of_plots: set[str] = set()
    if "rep" in roles and (reps := sheet.column(roles["rep"])).n_unique() > 1:
        # An id such as A_1, which occurs in one replicate only, names a plot or a sample.
        of_plots = {name for name in labels if determines(sheet.column(name), reps)}
        likely = [name for name in likely if name not in of_plots]
    elif texts == sheet.cells.columns[:1] and not (named or has_design):
        likely = [
            name for name in texts if PLACEHOLDER_NAME.fullmatch(key(name)) and labels[name].is_unique().all()
        ]
    likely = [name for name in likely if affixed_role(name)] or likely
    likely = (
        [name for name in likely if name in texts]
        or [name for name in likely if not is_numbering(labels[name])]
        or likely
    )
    if len(likely) == 1:
        name, cells = likely[0], labels[likely[0]]
        others = {*texts, *treatments} - {name, *of_plots}
        rivals = [other for other in others if _is_rival(labels[other], cells)]
        is_local = key(name) in ENTRY_NAMES and name not in texts and Rows(sheet, roles).by().n_unique() > 1
        if not (rivals or is_local):
            return name
    texts.sort(key=lambda name: (has_design and labels[name].is_unique().all(), -labels[name].n_unique()))
    repeated = [name for name, cells in labels.items() if _is_replicated(cells) and is_numbering(cells)]
    distinct = [name for name in list(labels)[:3] if labels[name].is_unique().all() and not has_design]
    candidates = list(dict.fromkeys([*likely, *named, *treatments, *texts, *repeated, *distinct]))[
        :MAX_READINGS
    ]
    problem = (
        f"no column is known to name the accessions. The columns are: {listing(sheet.cells.columns, 30)}"
    )
    fix = "Name the column of accessions with --column accession=NAME."
    if "plot" in roles:
        problem += ". If the plots belong to a layout, load that first"
    if not candidates:
        raise sheet.error(sheet.header_line, problem, fix)
    raise which_column(sheet, "accession", candidates, problem)


def which_column(sheet: Sheet, role: str, names: list[str], problem: str = "") -> InputError:
    """Return the error that asks which of these columns has a role."""
    readings = {f"The {role} is in {with_examples(sheet, name)}": {"column": {role: name}} for name in names}
    problem = problem or f"the {role} could be {' or '.join(map(repr, names))}"
    return sheet.doubt(problem, readings, f"Say which with --column {role}=NAME.")


def with_examples(sheet: Sheet, name: str) -> str:
    return f"{name} ({', '.join(sheet.examples(name))})"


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


def _is_rival(other: pl.Series, cells: pl.Series) -> bool:
    """Return whether another column is as likely to hold the accessions as these cells."""
    if is_numbering(cells):
        return 2 * other.n_unique() >= cells.n_unique() or (cells.is_unique().all() and _is_replicated(other))
    return _is_replicated(other) and (cells.is_unique().all() or other.n_unique() > cells.n_unique())
