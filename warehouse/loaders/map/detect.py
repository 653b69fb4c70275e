"""Recognises a genetic map."""

import re
from pathlib import Path

from warehouse.loaders import Preview
from warehouse.loaders.shared.annotation.headers import CHROM, Fields, roles_of
from warehouse.loaders.shared.headers import key
from warehouse.loaders.shared.paths import plain_name

# For each role, its usual names, the best first.
MAP_FIELDS = {
    "variant": "marker markername markerid markers snp snpid snpname variant locus rs name id",
    "linkage_group": "linkagegroup lg group",
    "chrom": CHROM,
    "cm": "cm positioncm poscm cmposition cmpos geneticposition geneticpositioncm geneticmapcm mapcm "
    "mapposition mappositioncm centimorgan centimorgans locationcm",
    "pos": "bp posbp positionbp physicalposition physicalpositionbp physicalpos pos position",
    "mb": "mb mbp posmb positionmb physicalpositionmb",
    "map": "map mapname",
}
MAX_OTHER_MAP_COLUMNS = 4  # more may be the samples of a matrix of genotypes


def is_map(roles: Fields, *, is_declared: bool = False) -> bool:
    """Whether the columns form a map. `position` is cM if there is a linkage group, or with --format map."""
    may_be_cm = (is_declared or "linkage_group" in roles) and key(roles.get("pos", "")) in ("pos", "position")
    has_names = "variant" in roles or {"cm", "pos"} <= roles.keys()
    return ("cm" in roles or may_be_cm) and has_names and ("linkage_group" in roles or "chrom" in roles)


def is_plink_map(path: Path, rows: list[list[str]]) -> bool:
    first = " ".join(next(filter(any, rows), []))
    is_named_map = plain_name(path).suffix.lower() == ".map"
    return is_named_map and bool(re.fullmatch(r"\S+\s+\S+\s+[-\d.eE]+\s+\d+", first))


def detect(preview: Preview) -> str | None:
    names = [name for name in preview.rows[0] if name]
    roles = roles_of(names, MAP_FIELDS)
    return "map" if is_map(roles) and len(names) - len(roles) <= MAX_OTHER_MAP_COLUMNS else None
