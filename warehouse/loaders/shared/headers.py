"""Finds columns by their usual names, without heavy imports."""

import functools
import re
import tomllib
import unicodedata
from collections.abc import Iterable
from pathlib import Path

NAMES = tomllib.loads(Path(__file__).with_name("column_names.toml").read_text(encoding="utf-8"))
# For each role, its groups of names, the best first.
ROLE_NAMES = {role: [set(group.split()) for group in groups] for role, groups in NAMES["roles"].items()}
ROLE_OF = {name: role for role, groups in ROLE_NAMES.items() for group in groups for name in group}
POSSIBLE_NAMES = {role: set(names.split()) for role, names in NAMES["possible"].items()}
DIVIDING_NAMES = {role: set(names.split()) for role, names in NAMES["dividing"].items()}
WORDS: dict[str, list[str]] = {kind: words.split() for kind, words in NAMES["words"].items()}
# A table with one of these columns holds plots or accessions.
OF_PLOTS = re.compile(
    r"(accession|geno(type)?|gen|clone|line|germplasm|variety|cultivar|taxa|hybrid|entry|plot|observationunit)"
    r"(name|id|dbid|no|number)?|accenumb|valeur|valor|"
    + "|".join(name for name, role in ROLE_OF.items() if role in ("accession", "plot", "value"))
    + "|rep|replicate|repetition|repeticao|repeticion"
)


@functools.lru_cache(maxsize=2**14)
def key(name: str) -> str:
    """Return a column's name without letter case, accents, spaces or punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKD", name).casefold())


@functools.lru_cache(maxsize=2**12)
def words_of(name: str) -> tuple[str, ...]:
    """Return the keys of the words of a heading, such as `plantHeight_2`. Digits are left out."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFC", name))
    return tuple(map(key, re.findall(r"[^\W\d_]+", spaced)))


def has_word(name: str, *kinds: str) -> bool:
    """Return whether a heading, or one of its words, is in one of these lists of `WORDS`."""
    return any(word in WORDS[kind] for word in (key(name), *words_of(name)) for kind in kinds)


def find_fields(names: Iterable[str], usual: dict[str, str]) -> dict[str, str]:
    """Return the column of each field that has one. `usual` lists each field's names, the best first."""
    by_key = {key(name): name for name in names}
    found = {field: [by_key[k] for k in keys.split() if k in by_key] for field, keys in usual.items()}
    return {field: columns[0] for field, columns in found.items() if columns}


def header_fields(rows: list[list[str]], usual: dict[str, str], needed: str) -> dict[str, str]:
    """Return the fields of the first header that has the field `needed`. A table of plots has no fields."""
    widths = [sum(map(bool, row)) for row in rows]
    for row, width in zip(rows, widths, strict=True):
        if width > 1 and width >= max(widths) / 2:
            if "<Trait>" in row or any(OF_PLOTS.fullmatch(key(name)) for name in row):
                return {}
            if needed in (fields := find_fields(row, usual)):
                return fields
    return {}
