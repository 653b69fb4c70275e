"""Compares the samples of each accession, which should agree."""

import itertools

import numpy as np
import pyarrow as pa

from warehouse.errors import count, listing
from warehouse.genetics.arrays import Integers
from warehouse.genetics.genotypes import MISSING, Calls, totals
from warehouse.store.counts import Shown, map_blocks, shown_datasets
from warehouse.store.draft import Draft

MOST_FOR_ALL_PAIRS = 10
N_STANDARDS = 3  # of more samples than that, each is compared with those that have most calls
PAIRS_AT_ONCE = 2048

Pair = tuple[int, int]


def compare_samples(draft: Draft, only: int | None = None) -> list[str]:
    """Store the comparisons that the datasets lack, or `only` that load, and describe their pairs."""
    groups = draft.connection.execute(
        "select load_id, list(slot order by n_called desc, sample) "
        "from stored.named_samples inner join stored.sample_counts using (load_id, slot) "
        "where not is_excluded group by load_id, accession having count(*) > 1"
    ).fetchall()
    wanted: dict[int, set[Pair]] = {}
    for load_id, slots in groups:
        wanted.setdefault(load_id, set()).update(_pairs_among(slots))
    messages = []
    for shown in shown_datasets(draft) if wanted else ():
        if (
            shown.load_id in wanted
            and only in (None, shown.load_id)
            and _store(draft, shown, wanted[shown.load_id])
        ):
            messages += _describe(draft, shown.dataset)
    return messages


def _pairs_among(slots: list[int]) -> set[Pair]:
    standards = slots if len(slots) <= MOST_FOR_ALL_PAIRS else slots[:N_STANDARDS]
    return {(min(a, b), max(a, b)) for a, b in itertools.product(standards, slots) if a != b}


def _store(draft: Draft, shown: Shown, wanted: set[Pair]) -> bool:
    """Make these the load's stored pairs. Return whether any had to be compared."""
    masks = {"load_id": shown.load_id, "min_dp": shown.basis.min_dp, "min_gq": shown.basis.min_gq}
    stored = draft.connection.execute(
        "select slot_1, slot_2, n_compared, n_equal from stored.sample_comparisons "
        "where load_id = $load_id and min_dp = $min_dp and min_gq = $min_gq",
        masks,
    ).fetchall()
    known = {(a, b): figures for a, b, *figures in stored}
    if known.keys() == wanted:
        return False
    if new := sorted(wanted - known.keys()):
        slots = np.array(new)
        figures = sum(
            map_blocks(draft, shown, shown.basis.sides, lambda _, calls: _compare(shown, calls, slots)),
            np.zeros_like(slots),
        )
        known.update(zip(new, figures.tolist(), strict=True))
    rows = np.array([(*pair, *known[pair]) for pair in sorted(wanted)])
    table = pa.table(list(rows.T), ["slot_1", "slot_2", "n_compared", "n_equal"])
    draft.append("sample_comparisons", table, owner=shown.load_id, **masks)
    return bool(new)


def _compare(shown: Shown, calls: Calls, pairs: Integers) -> Integers:
    """Return each pair's number of variants called in both, and of those with equal dosage."""
    dosage = calls.masked(shown.basis.min_dp, shown.basis.min_gq).dosage
    figures = np.zeros_like(pairs)
    for start in range(0, len(pairs), PAIRS_AT_ONCE):
        some = slice(start, start + PAIRS_AT_ONCE)
        first, second = (dosage.take(slots, axis=1) for slots in pairs[some].T)
        both = (first != MISSING) & (second != MISSING)
        figures[some] = np.transpose([totals(both, 0), totals(both & (first == second), 0)])
    return figures


def _describe(draft: Draft, dataset: str) -> list[str]:
    accessions = draft.connection.execute(
        "select accession, min(concordance), bool_or(is_discordant), sum(n_compared), "
        "sum(n_compared * concordance) from sample_pairs where dataset = ? group by all order by 2, 1",
        [dataset],
    ).fetchall()
    lines = [
        f"Genotyped more than once in {dataset}: {count(len(accessions), 'accession')} "
        f"({listing(sorted(row[0] for row in accessions), 3)}). "
        "Analyses use the sample with most calls, unless the others outvote it; see samples.is_used."
    ]
    if compared := [row for row in accessions if row[3]]:
        share = sum(row[4] for row in compared) / sum(row[3] for row in compared)
        lowest = ", ".join(f"{name} {least:.1%}" for name, least, *_ in compared[:3])
        lines.append(f"Their samples agree in {share:.1%} of calls; lowest: {lowest}.")
    if discordant := [row[0] for row in accessions if row[2]]:
        lines.append(
            f"Warning: discordant samples in {count(len(discordant), 'accession')} ({listing(discordant)}). "
            "See sample_pairs, and set a wrong sample aside with `warehouse exclude`."
        )
    return lines
