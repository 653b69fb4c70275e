"""Recognises a genetic map."""

import re
from pathlib import Path

from warehouse.loaders import Preview
from warehouse.loaders.shared.annotation.headers import CHROM, Fields, roles_of
from warehouse.loaders.shared.headers import key
from warehouse.loaders.shared.paths import plain_name

POSITIONS = ("pos", "position", "posi", "posicao", "posicion")  # in bases or in cM
# For each role, its usual names, the best first.
MAP_FIELDS = {
    "variant": "marker markername markerid markers snp snpid snpname variant locus rs name id "
    "marqueur marcador",
    "linkage_group": "linkagegroup lg group groupedeliaison groupe grupodeligacao grupodeligamiento grupo",
    "chrom": CHROM,
    "cm": "cm positioncm poscm cmposition cmpos geneticposition geneticpositioncm geneticmapcm mapcm "
    "mapposition mappositioncm centimorgan centimorgans locationcm",
    "pos": "bp posbp positionbp physicalposition physicalpositionbp physicalpos " + " ".join(POSITIONS),
    "mb": "mb mbp posmb positionmb physicalpositionmb",
    "map": "map mapname",
}
MAX_CM = 5_000  # of one linkage group; larger positions are bases
MAX_MB = 20_000  # of one chromosome; faba bean's longest has over 3,000
MAX_OTHER_MAP_COLUMNS = 4  # more may be the samples of a matrix of genotypes


def is_map(roles: Fields, *, is_declared: bool = False) -> bool:
    """Whether the columns form a map. `position` is cM if there is a linkage group, or with --format map."""
    may_be_cm = (is_declared or "linkage_group" in roles) and key(roles.get("pos", "")) in POSITIONS
    has_names = "variant" in roles or {"cm", "pos"} <= roles.keys()
    return ("cm" in roles or may_be_cm) and has_names and ("linkage_group" in roles or "chrom" in roles)


def is_plink_map(path: Path, rows: list[list[str]]) -> bool:
    first = " ".join(next(filter(any, rows), []))
    is_named_map = plain_name(path).suffix.lower() == ".map"
    return is_named_map and bool(re.fullmatch(r"\S+\s+\S+\s+[-\d.eE]+\s+\d+", first))


def is_flapjack_map(rows: list[list[str]]) -> bool:
    """Whether rows without a header hold a marker, its chromosome and its position."""
    markers = [row for row in rows if len(row) != 2]  # two cells give the length of a chromosome
    is_regular = all(len(row) == 3 for row in markers)
    return bool(markers) and is_regular and bool(re.fullmatch(r"-?\d[\d.,eE+-]*", markers[0][2]))


def is_headless_map(path: Path, rows: list[list[str]]) -> bool:
    """Whether the file is a map of PLINK or Flapjack."""
    rows = [[cell for cell in row if cell] for row in rows if any(row)]
    if rows and re.fullmatch(r"(?i)# ?fjFile ?= ?MAP", rows[0][0]):
        return True
    is_named_map = plain_name(path).suffix.lower() == ".map"
    return is_plink_map(path, rows) or (is_named_map and is_flapjack_map(rows[:-1] or rows))


def _has_centimorgans(rows: list[list[str]], roles: Fields) -> bool:
    """Whether the positions have fractions, and are not the megabases that the markers are named after."""
    name, place = (rows[0].index(roles[role]) for role in ("variant", "pos"))
    markers = [(row[name], row[place].replace(",", ".")) for row in rows[1:] if len(row) > max(name, place)]
    fractions = [
        (marker, float(text)) for marker, text in markers if re.fullmatch(r"\d{1,3}\.\d*[1-9]\d*", text)
    ]
    is_named_after = any(marker.endswith(f"_{round(1e6 * position)}") for marker, position in fractions)
    # More columns may be the samples of a table of genotypes.
    return bool(fractions) and not is_named_after and sum(map(bool, rows[0])) == len(roles)


def detect(preview: Preview) -> str | None:
    names = [name for name in preview.rows[0] if name]
    roles = roles_of(names, MAP_FIELDS)
    in_cm = roles.keys() >= {"pos", "variant"} and _has_centimorgans(preview.rows, roles)
    return (
        "map"
        if is_map(roles, is_declared=in_cm) and len(names) - len(roles) <= MAX_OTHER_MAP_COLUMNS
        else None
    )
