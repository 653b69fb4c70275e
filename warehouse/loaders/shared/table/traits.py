"""Decides which columns of a table are traits and which are attributes, and names the traits."""

import re
from collections import Counter
from collections.abc import Mapping

import polars as pl

from warehouse.loaders.shared.headers import ROLE_NAMES, WORDS, words_of
from warehouse.loaders.shared.table.design import TRIAL
from warehouse.loaders.shared.table.guesses import FRACTION, affixed_role
from warehouse.loaders.shared.table.roles import (
    BREEDBASE_METADATA,
    PLANT_COUNTS,
    is_breedbase,
    key,
)
from warehouse.loaders.shared.table.roles import ONTOLOGY_TRAIT as ONTOLOGY_TRAIT
from warehouse.loaders.shared.table.values import looks_numeric

ID_NAME = re.compile(r"(^|[\W_])(?i:(uu)?ids?|barcode)$|[a-z](ID|Id)s?$")
CODE_NAME = re.compile(r"(?i)(.*)code")
DESIGN_NAMES = {name for role, tiers in ROLE_NAMES.items() if role != "value" for t in tiers for name in t}
LABELS = {*WORDS["labels"], *WORDS["planting_date"], *WORDS["harvest_date"]} - {
    "planted",
    "sown",
    "harvested",
}
LABEL_NAME = re.compile(
    r".*name|(entry|treatment|trt|parent)(no|num|number|\d)?|unnamed\d+|tray(row|col|column|no|number|position)?"
    r"|plotarea.*"
)
PARENT_NAME = re.compile(r"(fe)?male|femelle|femea|hembra|macho|(p|par|genitor)[12]")
SERIAL_NAMES = {"index", "sn", "sno", "no", "n", "x"}  # these may also be traits, such as a selection index
COORDINATES = {"x": {"y"}, "y": {"x"}, "lat": {"lon", "long"}, "lon": {"lat"}, "long": {"lat"}}  # in pairs
COORDINATES["longitud"] = {"latitud"}
BY_NAME = "id, label or coordinate"
OF_ACCESSION = "describes the accession"
TEXT, TREATMENT = "text", "treatment"
CONSTANT = "never varies within a trial"


def why_attribute(name: str, cells: pl.Series, design: pl.DataFrame, columns: list[str]) -> str | None:
    """Return why a wide table's column is an attribute, or None if it is a trait."""
    filled = cells.drop_nulls()
    if ontology := ONTOLOGY_TRAIT.fullmatch(name):
        return TREATMENT if "TREATMENT" in ontology[2] else None
    breedbase = is_breedbase(columns)
    if breedbase and BREEDBASE_METADATA.fullmatch(key(name)):
        return "Breedbase's own"
    if breedbase and any(map(ONTOLOGY_TRAIT.fullmatch, columns)) and filled.is_in(["0", "1"]).all():
        return TREATMENT  # older releases of Breedbase mark the treated plots with 1
    # In French, a note is a score.
    is_score = key(name) == "note" and 2 * len(filled) > len(cells) and looks_numeric(filled).all()
    if not is_score and is_label(name, columns):
        return BY_NAME
    if is_code(name) and not filled.str.contains(FRACTION).any():
        return BY_NAME
    if is_text(filled):
        return TEXT
    rows = design.with_columns(cell=cells).drop_nulls("cell")
    if _is_numbering(name, rows):
        return BY_NAME
    if _describes_accession(name, rows):
        return OF_ACCESSION
    return CONSTANT if not breedbase and _is_constant(rows) else None


def is_text(filled: pl.Series) -> bool:
    """Return whether the cells are mostly words, as opposed to numbers with a few stray words."""
    if filled.cast(pl.Float64, strict=False).is_finite().sum() == len(filled):
        return False  # the common case, which needs no patterns
    is_number = looks_numeric(filled)
    numbers, words = filled.filter(is_number), filled.filter(~is_number)
    is_placeholder = numbers.n_unique() == 1 and words.n_unique() > 1  # such as 0 among names
    return is_placeholder or (len(numbers) < len(words) and numbers.n_unique() <= words.n_unique())


def doubt_about(name: str, cells: pl.Series, why: str) -> str | None:
    """Return the reason, if any, why an attribute may really be a trait."""
    filled = cells.drop_nulls()
    if why == TEXT and 10 * looks_numeric(filled).sum() > len(filled):
        return "mixes words and numbers"
    is_id = why == BY_NAME and (ID_NAME.search(name) or key(name) == "y")
    if is_id and 2 * filled.str.contains(r"^-?\d+[.,]\d*[1-9]\d*$").sum() > len(filled):
        return "is named like an id or a position, but holds decimals"
    return None


def is_code(name: str) -> bool:
    """Return whether the name shows that a column is no trait, unless it has decimals."""
    is_listed = key(name).removeprefix("id") in WORDS["codes"]  # as in IDpot
    return is_listed or any(word in WORDS["code_endings"] for word in words_of(name)[-1:])


def is_label(name: str, columns: list[str]) -> bool:
    """Return whether the name alone shows that a column is not a trait."""
    folded = key(name)
    if folded in COORDINATES:
        return not COORDINATES[folded].isdisjoint(map(key, columns))
    if code := CODE_NAME.fullmatch(folded):
        folded = code[1] or "name"
    is_listed = folded in LABELS or (folded in DESIGN_NAMES and folded not in PLANT_COUNTS)
    return bool(is_listed or ID_NAME.search(name) or LABEL_NAME.fullmatch(folded) or affixed_role(name))


def _is_numbering(name: str, rows: pl.DataFrame) -> bool:
    """Return whether a column that is named like an id really numbers the rows or the accessions."""
    if key(name) in SERIAL_NAMES:
        numbers = rows["cell"].str.extract(r"^([0-9]{1,18})(?:[.,]0+)?$").cast(pl.Int64).unique().sort()
        if numbers.null_count() or numbers[-1] - numbers[0] >= 2 * len(numbers):
            return False
    elif not CODE_NAME.fullmatch(key(name)):
        return False
    n_pairs = min(rows.select(*TRIAL, "cell", owner).n_unique() for owner in ("accession", "line"))
    return n_pairs == rows.select(*TRIAL, "cell").n_unique()


def _describes_accession(name: str, rows: pl.DataFrame) -> bool:
    """Recognise a year of release, a parent's number or a flag such as `gen_new`: one for each accession."""
    words = re.split(r"[\W_]+", name.casefold())
    is_named = len(words) > 1 and words[0] in ROLE_NAMES["accession"][0]
    pattern = r"^[01]$" if is_named else r"^\d+$" if PARENT_NAME.fullmatch(key(name)) else r"^(19|20)\d\d$"
    if not re.match(pattern, rows["cell"][0]) or not rows["cell"].str.contains(pattern).all():
        return False
    n_accessions = rows["accession"].n_unique()
    is_replicated = n_accessions < rows["plot_id"].n_unique()
    return is_replicated and n_accessions == rows.select("accession", "cell").n_unique()


def _is_constant(rows: pl.DataFrame) -> bool:
    top = rows.head(20)
    trials_and_numbers = [*(top[name] for name in TRIAL), top["cell"].cast(pl.Float64, strict=False)]
    found = {row for row in zip(*trials_and_numbers, strict=True) if row[-1] is not None}
    if len(found) > len({row[:-1] for row in found}):
        return False  # the common case, which the first rows show
    value = pl.col("cell").str.replace(r"([.,]\d*?)0+$", "${1}").str.strip_chars_end(".,")
    trials = rows.group_by(TRIAL).agg(distinct=value.n_unique(), filled=pl.len())
    return trials["distinct"].max() == 1 and trials["filled"].max() != 1


def name_traits(headers: list[str], known: Mapping[str, str | None]) -> dict[str, tuple[str, str | None]]:
    """Return each header's trait name and ontology id.

    `known` has the stored traits' ontology ids. A header joins a stored trait with the same id or,
    unless their ids differ, with the same name in any letter case.
    """
    by_id = {ontology_id: name for name, ontology_id in known.items() if ontology_id}
    ids = Counter(known.values())
    by_case = {name.casefold(): name for name in known}
    parts = {h: (m[1].strip(), m[2]) if (m := ONTOLOGY_TRAIT.fullmatch(h)) else (h, None) for h in headers}
    labels = Counter(label.casefold() for label, _ in parts.values())
    named = {}
    for header, (label, ontology_id) in parts.items():
        name = label if label in known else by_case.get(label.casefold(), label)
        is_taken = ontology_id and known.get(name) not in (None, ontology_id)
        if labels[label.casefold()] > 1 or is_taken:
            name = header
        if ontology_id and not (known.get(name) == ontology_id and ids[ontology_id] > 1):
            name = by_id.get(ontology_id, name)
        named[header] = (name, ontology_id or known.get(name))
    return named
