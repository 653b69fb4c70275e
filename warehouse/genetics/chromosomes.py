"""Distinguishes chromosomes from scaffolds and bins of unplaced SNPs, and orders them.

queries/internal/chromosomes.sql has the same rules, for the filter `mapped_only`.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping

UNPLACED = "Un"
BIN = re.compile(r"(?i)(.*ch(r|rom|romosome)?|s)?[_-]?(0+|u|un|unk|unknown|unplaced|unmapped|unanchored|na)")
SCAFFOLD = re.compile(r"(?i).*(scaf|contig|random|unplaced|unloc|chrun).*|(n[wt]_|ctg|[up]?tig|un[_.\d]).*")
PREFIX = re.compile(r"(?:.*?chr(?:om(?:osome)?)?|.*\dch|ch|s)?[_. -]?0*(\d+[a-z]?|[a-z]{1,2})")
MAX_CHROMOSOMES = 60
MIN_NAMED_SHARE = 0.25  # of the SNPs; sequences with fewer, such as organelles, are not the genome
MIN_SHARE = 0.01  # of the SNPs, for one of very many sequences to count as a chromosome


def natural_key(name: str) -> list[tuple[int, str]]:
    """Sort chr2 before chr10."""
    return [(int(p), "") if p.isdecimal() else (2**63, p) for p in re.split(r"(\d+)", name.casefold()) if p]


def sorted_chromosomes(names: Iterable[str]) -> list[str]:
    return sorted(names, key=lambda name: (natural_key(name), name))


def without_decimals(name: str) -> str:
    """Turn 1.0 into 1. pandas writes chromosomes like that if a cell of their column is empty."""
    return name[:-2] if name.endswith(".0") and name[:-2].isdecimal() else name


def match_chromosomes(names: Iterable[str], others: Iterable[str]) -> dict[str, str]:
    """Map each name to the same chromosome's name among `others`, where the match is one-to-one."""
    names, others = set(names), set(others)
    sides: dict[str, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for side, unmatched in enumerate((names - others, others - names)):
        for name in unmatched:
            found = None if SCAFFOLD.fullmatch(name) else PREFIX.fullmatch(name.casefold())
            sides[found[1] if found else name.casefold()][side].append(name)
    matched = {a[0]: b[0] for a, b in sides.values() if len(a) == len(b) == 1}
    return matched | {name: name for name in names & others}


def chromosome_groups(snp_counts: Mapping[str, int]) -> dict[str, str]:
    """Map each sequence, in natural order, to itself if it is a chromosome and otherwise to `UNPLACED`."""
    placed = {name for name in snp_counts if not BIN.fullmatch(name)}
    named = {name for name in placed if not SCAFFOLD.fullmatch(name)}
    # Some assemblies call their chromosomes scaffolds, and de novo calls number thousands of loci.
    total = sum(snp_counts.values())
    is_mostly_named = sum(snp_counts[name] for name in named) >= MIN_NAMED_SHARE * total
    chromosomes = named if is_mostly_named else placed
    if not is_mostly_named or len(named) > MAX_CHROMOSOMES:
        chromosomes = {name for name in chromosomes if snp_counts[name] >= MIN_SHARE * total}
    ordered = sorted(snp_counts, key=lambda name: (name not in chromosomes, natural_key(name), name))
    return {name: name if name in chromosomes else UNPLACED for name in ordered}
