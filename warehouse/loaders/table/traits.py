"""Tells a table's traits from its attributes, and names them."""

import re
from collections.abc import Mapping

import polars as pl

from warehouse.loaders.table.design import TRIAL
from warehouse.loaders.table.roles import BREEDBASE_OWN, ROLE_NAMES, is_breedbase, key
from warehouse.loaders.table.values import looks_numeric

ONTOLOGY_TRAIT = re.compile(r"(?:.* = )?(.+)\|([A-Za-z][\w.]*:\d+)")
ID_NAME = re.compile(r"(^|[\W_])(?i:ids?|code|barcode)$|[a-z](ID|Id)s?$")
OTHER_NAME = re.compile(
    r"lat|latitude|lon|long|longitude|altitude|elevation|x|y|index|entry|entry(no|num|number)|sn|no|gid"
    r"|name|notes?|comments?|remarks?|pedigree|family|(planting|sowing|harvest)date|unnamed\d+"
)
LABEL_WORDS = re.compile(r"(?i)name|check|note|comment|parent|group|treatment")
DESIGN_NAMES = set().union(*(tier for role, tiers in ROLE_NAMES.items() if role != "value" for tier in tiers))
CONSTANT = "never varies within a trial"


def why_attribute(cells: pl.Series, design: pl.DataFrame, columns: list[str]) -> str | None:
    """Return why a wide table's column is no trait, or None if it is one."""
    name, filled = cells.name, cells.drop_nulls()
    if ONTOLOGY_TRAIT.fullmatch(name):
        return None
    if is_breedbase(columns) and BREEDBASE_OWN.fullmatch(key(name)):
        return "Breedbase's own"
    if any(map(ONTOLOGY_TRAIT.fullmatch, columns)) and is_breedbase(columns):
        return "Breedbase's own"  # treatments follow the traits
    if (
        ID_NAME.search(name)
        or key(name) in DESIGN_NAMES
        or (key(name) != "y" and OTHER_NAME.fullmatch(key(name)))
    ):
        return "id, note or coordinate"
    if key(name) == "y" and "x" in map(key, columns):
        return "id, note or coordinate"
    share = looks_numeric(filled).sum() / len(filled)
    if share < 0.5 or (share < 1 and LABEL_WORDS.search(name)):
        return "text"
    if not is_breedbase(columns):
        spread = design.with_columns(cell=cells).drop_nulls("cell").group_by(TRIAL)
        spread_by_trial = spread.agg(distinct=pl.col("cell").n_unique(), filled=pl.len())
        if spread_by_trial["distinct"].max() == 1 and spread_by_trial["filled"].max() != 1:
            return CONSTANT
    return None


def name_traits(headers: list[str], known: Mapping[str, str | None]) -> dict[str, tuple[str, str | None]]:
    """Return each header's trait name and ontology id.

    `known` has the stored traits' ontology ids. A header joins a stored trait with the same id or,
    unless their ids differ, with the same name in any letter case.
    """
    by_id = {ontology_id: name for name, ontology_id in known.items() if ontology_id}
    by_case = {name.casefold(): name for name in known}
    parts = {h: (m[1].strip(), m[2]) if (m := ONTOLOGY_TRAIT.fullmatch(h)) else (h, None) for h in headers}
    labels = [label.casefold() for label, _ in parts.values()]
    named = {}
    for header, (label, ontology_id) in parts.items():
        name = label if label in known else by_case.get(label.casefold(), label)
        is_taken = ontology_id and known.get(name) not in (None, ontology_id)
        if labels.count(label.casefold()) > 1 or is_taken:
            name = header
        named[header] = (by_id.get(ontology_id or "", name), ontology_id or known.get(name))
    return named
