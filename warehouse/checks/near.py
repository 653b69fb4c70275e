"""Finds names that may be the same accession, and suggests synonyms for them."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import OSA

from warehouse.text import spelling

MAX_GROUP_SIZE = 10  # a larger group of similar names is a series, not one accession
MIN_LENGTH_BY_EDITS = {0: 1, 1: 5, 2: 12}  # the shortest name that may differ by so many edits
PREFIXED = re.compile(r"[\W_]+(?=[^\W\d_]{2,}[\W_]*\d{3})")
DIGITS = re.compile(r"\d+")
BLOCK = 1000
EXCEL = "Excel has probably changed it"


@dataclass(frozen=True)
class Name:
    kinds: frozenset[str]  # genotypes, phenotypes, passports
    places: frozenset[int]  # the trials, datasets and tables that list it
    n_items: int
    is_main: bool = False  # of stored synonyms

    @property
    def rank(self) -> tuple[bool, bool, bool, int]:
        """Names in trials rank highest, since breeders use them. Sample labels are the least reliable."""
        return self.is_main, "phenotypes" in self.kinds, "passports" in self.kinds, self.n_items


class Match(NamedTuple):
    name: str
    main: str  # the better established of the two
    why: str


def near_matches(names: Mapping[str, Name], mentions: Iterable[Match]) -> list[Match]:
    """Return each pair of similar names once, with its strongest reason, the strongest first.

    Names in the same trial, dataset or table are two accessions, unless they differ only in case or
    punctuation. Weaker evidence counts only if one name has a kind of data that the other lacks.
    """

    def is_apart(match: Match) -> bool:
        return names[match.name].places.isdisjoint(names[match.main].places)

    def would_add(match: Match) -> bool:
        return is_apart(match) and names[match.name].kinds != names[match.main].kinds

    found = itertools.chain(
        _within(spelling.alike(names, spelling.without_case), "letter case or spaces"),
        _within(spelling.alike(names, spelling.without_punctuation), "punctuation or accents"),
        _mentioned(names, mentions),
        filter(is_apart, _within(spelling.alike(names, spelling.without_zeros), "leading zeros")),
        filter(would_add, _damaged(names)),
        filter(would_add, _within(spelling.alike(names, _without_lookalikes), "O for 0, or I or l for 1")),
        filter(would_add, _prefixed(names)),
        filter(would_add, _misspelt(names)),
    )
    pairs: dict[frozenset[str], Match] = {}
    for name, main, why in found:
        if names[name].rank > names[main].rank and (why != EXCEL or names[name].is_main):
            name, main = main, name
        if name.isdigit() and name.lstrip("0") == main and not names[main].is_main:
            name, main = main, name  # a spreadsheet has dropped the zeros
        pairs.setdefault(frozenset((name, main)), Match(name, main, why))
    return list(pairs.values())


def suggested(names: Mapping[str, Name], matches: list[Match]) -> dict[str, str]:
    """Return the main name of each name whose strongest matches agree. A main name is never a synonym."""
    choices: dict[str, list[Match]] = defaultdict(list)
    for match in matches:
        if not names[match.name].is_main and all(match.why == old.why for old in choices[match.name]):
            choices[match.name].append(match)

    # Names that occur in the same file cannot all be the one accession that they resemble.
    claims = defaultdict(list)
    for match in (match for found in choices.values() for match in found):
        claims[match.main].append(match)
    for rivals in claims.values():
        for one, other in itertools.permutations(rivals, 2):
            is_same_spelling = spelling.without_punctuation(one.name) == spelling.without_punctuation(
                one.main
            )
            if not is_same_spelling and not names[one.name].places.isdisjoint(names[other.name].places):
                choices[one.name] = []

    def main_of(name: str, seen: frozenset[str]) -> str | None:
        if name in seen:
            return None
        mains = {main_of(match.main, seen | {name}) for match in choices.get(name, ())} or {name}
        return mains.pop() if len(mains) == 1 else None

    mains = {name: main_of(name, frozenset()) for name in choices}
    return {name: main for name, main in mains.items() if main and main != name}


def _within(groups: Iterable[list[str]], why: str) -> Iterator[Match]:
    for group in groups:
        if len(group) <= MAX_GROUP_SIZE:
            yield from (Match(name, main, why) for main, name in itertools.combinations(group, 2))


def _mentioned(names: Mapping[str, Name], mentions: Iterable[Match]) -> Iterator[Match]:
    spellings, claims = defaultdict(list), defaultdict(list)
    for name in names:
        spellings[spelling.without_punctuation(name)].append(name)
    for mention in mentions:
        claims[spelling.without_punctuation(mention.name)].append(mention)
    for folded, claimed in sorted(claims.items()):
        if folded and len({mention.main for mention in claimed}) <= MAX_GROUP_SIZE:
            for name, mention in itertools.product(spellings.get(folded, ()), claimed):
                if name != mention.main and mention.main in names:
                    yield mention._replace(name=name)


def _damaged(names: Mapping[str, Name]) -> Iterator[Match]:
    """Find the names that a spreadsheet has changed. Genotype files rarely pass through one."""
    in_tables = [name for name, entry in names.items() if "genotypes" not in entry.kinds]
    intact = [name for name, entry in names.items() if entry.kinds != {"phenotypes"}]
    for name, origins in spelling.spreadsheet_damage(in_tables, intact).items():
        yield from (Match(name, origin, EXCEL) for origin in origins[:MAX_GROUP_SIZE])


def _without_lookalikes(name: str) -> str:
    folded = spelling.without_punctuation(name)
    return folded.translate(str.maketrans("oil", "011")) if re.search(r"\d", folded) else folded


def _prefixed(names: Mapping[str, Name]) -> Iterator[Match]:
    """Find IBA30572 for IITA-TMS-IBA30572."""
    spellings = {spelling.without_punctuation(name): name for name in names}
    for name in names:
        for gap in PREFIXED.finditer(name):
            if (short := spellings.get(spelling.without_punctuation(name[gap.end() :]), name)) != name:
                yield Match(short, name, "a prefix")


def _misspelt(names: Mapping[str, Name]) -> Iterator[Match]:
    """Compare only names with the same digits: codes that differ in one are siblings."""
    by_digits: dict[str, dict[frozenset[str], list[str]]] = defaultdict(lambda: defaultdict(list))
    for name, entry in names.items():
        by_digits[re.sub(r"\D", "", name)][entry.kinds].append(name)
    for by_kinds in by_digits.values():
        for some, others in itertools.combinations(by_kinds.values(), 2):
            yield from _within_edits(some, others)


def _within_edits(some: list[str], others: list[str]) -> Iterator[Match]:
    left, right = (list(map(spelling.without_punctuation, side)) for side in (some, others))
    for start in range(0, len(left), BLOCK):
        edits = process.cdist(
            left[start : start + BLOCK], right, scorer=OSA.distance, score_cutoff=2, dtype=np.uint8
        )
        for row, j in zip(*np.nonzero(edits <= 2), strict=True):
            one, other = left[start + row], right[j]
            # 98-0581 may be 980581, but 1-23 is not 12-3.
            is_regrouped = "-" in one and "-" in other and DIGITS.findall(one) != DIGITS.findall(other)
            if min(len(one), len(other)) >= MIN_LENGTH_BY_EDITS[edits[row, j]] and not is_regrouped:
                yield Match(some[start + row], others[j], "spelling")
