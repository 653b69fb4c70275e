"""Decides which column of a table plays which role, from its name."""

import re
from collections.abc import Iterable, Mapping

import polars as pl

from warehouse.errors import UsageError, suggestion
from warehouse.loaders.shared.headers import key as key
from warehouse.loaders.shared.table.sheet import Sheet

# For each role, the preferred column names, and then the fallback names.
USUAL_NAMES = {
    "accession": (
        "accession genotype gen clone line germplasmname germplasm variety varietyid cultivar taxa "
        "accessionname genotypename clonename linename varietyname",
        "geno entryname accessionid genotypeid cloneid lineid hybrid",
    ),
    "trial": ("trial env studyname", "environment experiment study trialname trialid"),
    "year": ("year studyyear", "yr"),
    "season": ("season", ""),
    "location": ("location loc site locationname", "station"),
    "rep": ("rep replicate", "replication repnumber repno reps"),
    "block": ("block blocknumber", "iblock incompleteblock blk subblock blockno"),
    "row": ("row rownumber", "rowno"),
    "col": ("col column colnumber", "columnnumber colno range"),
    "plot": ("plot observationunitdbid", "plotid plotname plotnumber plotno"),
    "plant": ("plant plantnumber", "plantid plantno"),
    "check": ("entrytype", "check ischeck isacontrol"),
    "date": ("date observationdate", "timestamp observationtimestamp"),
    "trait": ("trait observationvariablename", "variable traitname"),
    "value": ("value", "traitvalue"),
}
ROLE_NAMES = {role: [set(tier.split()) for tier in tiers] for role, tiers in USUAL_NAMES.items()}
ROLE_NAMES["accession"].append({"seedname"})
ROLE_OF = {name: role for role, tiers in ROLE_NAMES.items() for tier in tiers for name in tier}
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
    sheet: Sheet, chosen: Mapping[str, str], reserved: set[str], is_export: bool = False
) -> dict[str, str]:
    """Return each role's column. The `reserved` columns get no role.

    The first column of a Field Book export is the plots' unique id, whatever its name.
    """
    roles = {role: find_column(sheet, name) for role, name in chosen.items()}
    free = [name for name in sheet.cells.columns if name not in reserved and name not in roles.values()]
    misleading = _misleading_columns(sheet)
    free = [name for name in free if name not in misleading]
    ambiguous = {}
    for role, tiers in ROLE_NAMES.items():
        matches = next(filter(None, ([name for name in free if key(name) in tier] for tier in tiers)), [])
        if role not in roles and matches:
            roles[role] = matches[0]
            if len(matches) > 1:
                ambiguous[role] = matches
    if ambiguous:
        raise sheet.error(
            sheet.header_line,
            "; ".join(f"the {role} could be {' or '.join(map(repr, ambiguous[role]))}" for role in ambiguous),
            "Say which, such as "
            + " ".join(f"--column {role}={ambiguous[role][0]}" for role in ambiguous)
            + ".",
        )
    if "accession" not in roles and "plot" not in roles:
        ids = [name for wanted in PLOT_ID_NAMES for name in free if key(name) == wanted]
        first = [name for name in sheet.cells.columns[:1] if is_export and name not in roles.values()]
        roles |= zip(["plot"], [*ids, *first], strict=False)
    if "accession" not in roles and "plot" not in roles:
        raise sheet.error(sheet.header_line, "no column names the accession", "Give --column accession=NAME.")
    if "plant" in roles and "plant" not in chosen and _counts_plants(sheet, roles):
        del roles["plant"]
    if "trait" not in roles and "value" not in chosen:
        roles.pop("value", None)  # a wide table's trait of that name
    if ("trait" in roles) != ("value" in roles):
        problem = "a long table needs a trait column and a value column, and this has only one of them"
        raise sheet.error(sheet.header_line, problem, "Give --column trait=NAME --column value=NAME.")
    return roles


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
