"""Decides which column of a table plays which role, from its name and then from its cells."""

import re
from collections.abc import Collection, Iterable, Mapping

import polars as pl

from warehouse.errors import UsageError, suggestion
from warehouse.loaders.shared.headers import ROLE_NAMES, ROLE_OF, has_word
from warehouse.loaders.shared.headers import key as key
from warehouse.loaders.shared.table.accessions import guess_accession
from warehouse.loaders.shared.table.content import Rows, all_match, is_numbering
from warehouse.loaders.shared.table.guesses import (
    FLAGS,
    FRACTION,
    MAX_READINGS,
    SEASON,
    guess_design,
    may_name_accessions,
    which_column,
)
from warehouse.loaders.shared.table.sheet import Sheet
from warehouse.loaders.shared.table.values import looks_numeric, without_missing

# Columns that identify a plot in addition to its number, as in a Field Book layout.
PLOT_ID_NAMES = ("observationunitdbid", "observationunitname", "plotid", "plotname", "uniqueid", "plantname")
PLANT_COUNTS = {"plantnumber", "plantno"}
BREEDBASE_MARKS = {"observationunitdbid", "observationunitname", "studyname", "germplasmname"}
BREEDBASE_METADATA = re.compile(
    r"(program|study|location|germplasm|plantedseedlot|fieldtrial|intercrop|availablegermplasm).*"
    r"|observation(unit|level).*|plot(width|length|number)|fieldsize|(planting|harvest)date|notes|.*phenotypeid"
)
FIELD_BOOK_MARKS = {"trait", "value", "timestamp", "person", "location", "number"}
ONTOLOGY_TRAIT = re.compile(r"(?:.* = )?(.+)\|([A-Za-z][\w.]*:\d+)")
GPS_FIX = r"^-?\d+[.,]\d+ *[;, ] *-?\d+[.,]\d+"


def check_roles(chosen: Mapping[str, str]) -> None:
    for role in chosen:
        if role not in ROLE_NAMES:
            fix = suggestion(role, ROLE_NAMES, "roles")
            raise UsageError(f"--column: there is no role {role!r}.", fix=fix)


def header_score(names: list[str], chosen: Mapping[str, str], has_layouts: bool = False) -> int:
    """Rate a line as the header: 0 if it has no accession column, else higher for each role that it has."""
    keys = set(map(key, names))
    found = {ROLE_OF[name] for name in keys & ROLE_OF.keys()}
    found |= {role for role, name in chosen.items() if key(name) in keys}
    exact = sum(name in names for name in chosen.values())
    if "accession" in found:
        return len(ROLE_NAMES) + len(found) + exact
    has_ids = "plot" in found or not keys.isdisjoint(PLOT_ID_NAMES)
    return 1 + len(found) if has_layouts and has_ids and "accession" not in chosen else 0


def is_breedbase(names: Iterable[str]) -> bool:
    return len(BREEDBASE_MARKS & set(map(key, names))) >= 2


def is_field_book(names: Iterable[str]) -> bool:
    return set(map(key, names)) >= FIELD_BOOK_MARKS


def is_treatment(header: str) -> bool:
    """Recognise a treatment by its ontology, as in `nitrogen|EXPERIMENT_TREATMENT:0000002`."""
    match = ONTOLOGY_TRAIT.fullmatch(header)
    return match is not None and "TREATMENT" in match[2]


def trait_label(header: str) -> str:
    """Return a header as its trait is printed: without an ontology id."""
    return match[1].strip() if (match := ONTOLOGY_TRAIT.fullmatch(header)) else header


def find_column(sheet: Sheet, name: str) -> str:
    """Return the column that matches a name given by the user."""
    names = sheet.cells.columns
    matches = [name] if name in names else [column for column in names if key(column) == key(name)]
    matches = matches or [column for column in names if key(trait_label(column)) == key(name)]
    if len(matches) != 1:
        fix = suggestion(name, names, "columns")
        raise sheet.error(sheet.header_line, f"there is no column {name!r}", fix)
    return matches[0]


def assign_roles(
    sheet: Sheet,
    chosen: Mapping[str, str],
    reserved: set[str],
    constants: Collection[str] = (),
    *,
    is_export: bool = False,
    has_layouts: bool = False,
) -> dict[str, str]:
    """Return each role's column. The `reserved` columns get no role, and no `constants` role is guessed.

    With layouts, plot ids can replace the accessions. The first column of a Field Book export is the plots'
    unique id, whatever its name.
    """
    roles = {role: find_column(sheet, name) for role, name in chosen.items()}
    taken = {*reserved, *roles.values(), *_misleading_columns(sheet)}
    free = [name for name in sheet.cells.columns if name not in taken]
    by_role: dict[str | None, list[str]] = {}
    for name in free:
        by_role.setdefault(ROLE_OF.get(key(name)), []).append(name)
    for role, groups in ROLE_NAMES.items():
        if role in by_role and role not in roles:
            matches = next(filter(None, ([n for n in by_role[role] if key(n) in group] for group in groups)))
            roles[role] = matches[0] if len(matches) == 1 else _best_of(sheet, role, matches)
    if has_layouts and "accession" not in roles and "plot" not in roles:
        ids = [name for wanted in PLOT_ID_NAMES for name in free if key(name) == wanted]
        first = [name for name in sheet.cells.columns[:1] if is_export and name not in roles.values()]
        roles |= zip(["plot"], [*ids, *first], strict=False)
    if "accession" not in roles and not (has_layouts and "plot" in roles):
        if is_export and not any(map(may_name_accessions, free)):
            fix = "It needs the trial's layout to be loaded first, or --column accession=NAME."
            raise sheet.error(sheet.header_line, "no column of this export names the accessions", fix)
        roles = guess_design(sheet, roles, free, constants)
        unused = [name for name in by_role.get(None, ()) if name not in roles.values()]
        roles = {"accession": guess_accession(sheet, roles, unused), **roles}
    if "plant" in roles and "plant" not in chosen and _counts_plants(sheet, roles):
        del roles["plant"]
    if not (is_export or is_breedbase(sheet.cells.columns)):
        roles = guess_design(sheet, roles, free, constants)
        if "plot" in roles and "plot" not in chosen and _numbers_plots_by_treatment(sheet, roles, free):
            del roles["plot"]
    if "trait" not in roles and "value" not in chosen:
        roles.pop("value", None)  # a wide table's trait of that name
    if ("trait" in roles) != ("value" in roles):
        problem = "a long table needs a trait column and a value column, and this has only one of them"
        numbers = [n for n in free if n not in roles.values() and looks_numeric(sheet.column(n)).any()]
        if numbers and "trait" in roles:
            if len(numbers) == 1 and not looks_numeric(sheet.column(roles["trait"])).any():
                return roles | {"value": numbers[0]}
            raise which_column(sheet, "value", numbers[:MAX_READINGS], problem)
        raise sheet.error(sheet.header_line, problem, "Give --column trait=NAME --column value=NAME.")
    return roles


def _best_of(sheet: Sheet, role: str, names: list[str]) -> str:
    """Choose among columns that are all named like a role, or ask."""
    if role in ("row", "col") and all(sheet.column(name).equals(sheet.column(names[0])) for name in names):
        return min(names)  # ASReml needs each position twice: as a number and as a factor
    if role == "location":
        # A location's name may stand beside its abbreviation, or a field beside its station.
        n_places = sheet.cells.select(names).n_unique()
        if finest := [name for name in names if sheet.column(name).n_unique() == n_places > 1]:
            return max(sorted(finest), key=len)
    if role == "accession":
        # A column such as `Genotyped?` holds marks, and one such as G1, G2... numbers the names beside it.
        left = [name for name in names if not _holds_marks(sheet.column(name))]
        if len(left) > 1 and _are_equivalent(sheet, left):
            left = [name for name in left if not _is_serial(sheet.column(name))]
            left = [name for name in left if key(name) == "accession"] or left
        if len(left) == 1:
            return left[0]
    raise which_column(sheet, role, names)


def _holds_marks(cells: pl.Series) -> bool:
    return without_missing(cells).drop_nulls().str.to_lowercase().is_in(FLAGS).all()


def _is_serial(cells: pl.Series) -> bool:
    return is_numbering(cells.str.replace(r"(?i)^(g|gen|v|t|e)[ _-]?", ""))


def _are_equivalent(sheet: Sheet, names: list[str]) -> bool:
    """Return whether the columns group the rows alike, as a location's name and its abbreviation do."""
    n_groups = sheet.cells.select(names).n_unique()
    return all(sheet.column(name).n_unique() == n_groups > 1 for name in names)


def _misleading_columns(sheet: Sheet) -> list[str]:
    """Return the columns that have a role's name but not its meaning."""
    names = sheet.cells.columns
    places = [name for name in names if key(name) == "location"]
    found = [name for name in places if sheet.column(name).str.contains(GPS_FIX).any()]
    if is_field_book(names) and not found:
        found.append(places[-1])  # the GPS fix, which is empty where the device had none
    if is_breedbase(names):
        found += [name for name in names if key(name) == "plotnumber"]  # a label, which repeats
    return found


def _numbers_plots_by_treatment(sheet: Sheet, roles: Mapping[str, str], free: list[str]) -> bool:
    """Return whether the plot numbers recur under each level of a treatment, and so identify no plot."""
    rows = Rows(sheet, roles)
    names = (name for name in free if name not in roles.values() and has_word(name, "treatments", "factors"))
    return any(
        rows.separates_plots(cells) and rows.recurs_evenly(cells) for cells in map(sheet.column, names)
    )


def traits_named_like_roles(sheet: Sheet) -> list[str]:
    """Return the columns of yellow rust (`YR`) and of barley's two or six rows (`Row`)."""
    keys, found = set(map(key, sheet.cells.columns)), []
    for name in (name for name in sheet.cells.columns if key(name) in ("yr", "row")):
        cells = without_missing(sheet.column(name)).drop_nulls()
        if key(name) == "row":
            is_trait = set(cells.unique()) == {"2", "6"}
        else:
            is_score = not all_match(cells, SEASON) and looks_numeric(cells).all()
            is_trait = is_score and (bool(keys & {"lr", "sr"}) or _is_no_year(sheet, name, cells))
        found += [name] if is_trait else []
    return found


def _is_no_year(sheet: Sheet, name: str, cells: pl.Series) -> bool:
    """Return whether these numbers are scores. Years such as 1, 2, 3 repeat a trial's accessions."""
    if ("0" in cells and not is_numbering(cells)) or cells.str.contains(FRACTION).any():
        return True
    roles = {
        role: other for other in sheet.cells.columns if (role := ROLE_OF.get(key(other))) and other != name
    }
    rows, column = Rows(sheet, roles), sheet.column(name)
    n_rows = len(column)
    repeats_rows = 10 * (n_rows - rows.measurements.n_unique()) >= n_rows
    # The rows of one year usually stand together.
    is_scattered = 4 * column.rle_id().n_unique() > n_rows + 4 * column.n_unique()
    return "accession" in roles and all_match(cells, r"^\d([.,]0+)?$") and is_scattered and not repeats_rows


def _counts_plants(sheet: Sheet, roles: Mapping[str, str]) -> bool:
    """Return whether a "plant number" is a count of plants. It is, unless some plot has several rows."""
    if key(roles["plant"]) not in PLANT_COUNTS or is_breedbase(sheet.cells.columns) or "trait" in roles:
        return False
    others = {role: sheet.column(name) for role, name in roles.items() if role != "plant"}
    return not pl.DataFrame(others).is_duplicated().any()


def match_names(spellings: Iterable[str], names: list[str]) -> set[str]:
    """Return the names that match the user's spellings: exactly, or else ignoring case and punctuation."""
    exact = (given := set(spellings)).intersection(names)
    folded = set(map(key, given - exact))
    return exact | {name for name in names if not folded.isdisjoint([key(name), key(trait_label(name))])}
