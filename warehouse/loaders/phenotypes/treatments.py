"""Finds the treatments of a factorial trial among the columns whose names do not say that they are one."""

import itertools
import re
from collections.abc import Iterable, Iterator, Mapping

import polars as pl

from warehouse.loaders.shared.headers import WORDS, has_word, key
from warehouse.loaders.shared.table import content
from warehouse.loaders.shared.table.content import Rows, all_match, determines
from warehouse.loaders.shared.table.values import looks_numeric

# The attributes that analyses take for treatments.
DECLARED_NAME = re.compile(
    r"(treatment|trt|treat|trat|traitement|tratamento|tratamiento|management|irrigation)s?(name|no|num|number|\d)?"
)
LEVEL_WORDS = set(WORDS["treatment_levels"])
HAS_YEAR = r"(^|\D)(19|20)\d\d(\D|$)"
MAX_UNBALANCED_LEVELS, MIN_SHARE_TOLD_APART = 8, 0.8
MAX_TREATMENTS = 9  # analyses know the names up to treatment9


def is_declared(name: str) -> bool:
    return bool(DECLARED_NAME.fullmatch(key(name)))


def spare_names(columns: Iterable[str]) -> Iterator[str]:
    """Yield those of treatment, treatment2 and so on that no column has."""
    taken = set(map(key, columns))
    names = (f"treatment{number if number > 1 else ''}" for number in itertools.count(1))
    return (name for name in names if name not in taken)


def is_unbalanced(rows: Rows, name: str, cells: pl.Series) -> bool:
    """Return whether words under a treatment's heading explain why accessions repeat within replicates."""
    return (
        has_word(name, "treatments", "factors")
        and 1 < cells.n_unique() <= MAX_UNBALANCED_LEVELS
        and not looks_numeric(cells).all()
        and rows.share_told_apart(cells) >= MIN_SHARE_TOLD_APART
    )


def find_treatments(rows: Rows, factors: Mapping[str, pl.Series]) -> dict[str, str]:
    """Return those of the factors that are treatments, each with the reason.

    A factor is a column whose values every accession has equally often. One that only restates another
    treatment is left out. The order of the columns does not matter.
    """
    declared = (
        name for name in rows.sheet.cells.columns if is_declared(name) and name not in rows.roles.values()
    )
    known = list(filter(rows.recurs_evenly, map(rows.sheet.column, declared)))  # others number the entries
    found: dict[str, str] = {}
    for name in sorted(factors, key=lambda name: (factors[name].n_unique(), key(name))):
        is_restated = known and determines(rows.by(extra=known), factors[name])
        if not is_restated and len(known) < MAX_TREATMENTS and (why := _why(rows, name, factors[name])):
            found[name] = why
            known.append(factors[name])
    return found


def _why(rows: Rows, name: str, cells: pl.Series) -> str | None:
    """The alternatives are a replicate, an environment, and a sample or date of one plot."""
    levels = cells.drop_nulls().unique()
    is_dated = all_match(levels, content.WRITTEN_DATE) or all_match(levels, HAS_YEAR)
    is_named = has_word(name, "treatments", "factors")
    if not is_named and (is_dated or has_word(name, "occasions", "samples")):
        return None
    if not (rows.is_crossed(cells) or is_unbalanced(rows, name, cells)):
        return None
    if is_named:
        return "it is named like one"
    if not LEVEL_WORDS.isdisjoint(map(key, levels)):
        return "its values are named like treatments"
    if not rows.repeats_within_blocks(cells):
        return None
    if rows.has_plot_ids:
        return "its values share the replicates, on separate plots"
    amounts = levels.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    if amounts.null_count():
        return "its values share the replicates of one location" if "location" in rows.roles else None
    is_dose = not content.is_numbering(levels) and ((amounts == 0).any() or (amounts % 5 == 0).all())
    return "its values are like doses" if is_dose else None
