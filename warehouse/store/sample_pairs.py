"""Compares the samples of each accession, which should agree."""

import itertools

import numpy as np
import pyarrow as pa

from warehouse.errors import count, listing
from warehouse.genetics.arrays import Integers
from warehouse.genetics.genotypes import MISSING, Calls, totals
from warehouse.notes import Note, info, warning
from warehouse.store.counts import Shown, map_blocks, shown_datasets
from warehouse.store.draft import Draft

MAX_FOR_ALL_PAIRS = 10
N_STANDARDS = 3  # among more samples, each is compared with this many that have the most calls
PAIRS_AT_ONCE = 2048

Pair = tuple[int, int]


def compare_samples(draft: Draft, only: int | None = None) -> list[Note]:
    """Compute and describe the missing comparisons, of all datasets or of the load `only`."""
    groups = draft.connection.execute(
        "select load_id, list(slot order by n_called desc, sample) "
        "from stored.named_samples inner join stored.sample_counts using (load_id, slot) "
        "where not is_excluded group by load_id, accession having count(*) > 1"
    ).fetchall()
    wanted: dict[int, set[Pair]] = {}
    for load_id, slots in groups:
        wanted.setdefault(load_id, set()).update(_pairs_among(slots))
    notes = []
    for shown in shown_datasets(draft) if wanted else ():
        if (
            shown.load_id in wanted
            and only in (None, shown.load_id)
            and _store(draft, shown, wanted[shown.load_id])
        ):
            notes += _describe(draft, shown.dataset)
    return notes


def _pairs_among(slots: list[int]) -> set[Pair]:
    standards = slots if len(slots) <= MAX_FOR_ALL_PAIRS else slots[:N_STANDARDS]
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


def _describe(draft: Draft, dataset: str) -> list[Note]:
    accessions = draft.connection.execute(
        "select accession, min(concordance), bool_or(is_discordant), sum(n_compared), "
        "sum(n_compared * concordance) from sample_pairs where dataset = ? group by all order by 2, 1",
        [dataset],
    ).fetchall()
    names = listing(sorted(row[0] for row in accessions), 3)
    text = (
        f"Genotyped more than once in {dataset}: {count(len(accessions), 'accession')} ({names}). "
        "Analyses use the sample with the most calls, unless the others outvote it; see samples.is_used."
    )
    notes = [info("repeated_samples", text)]
    if compared := [(name, lowest, n, n_equal) for name, lowest, _, n, n_equal in accessions if n]:
        share = sum(n_equal for *_, n_equal in compared) / sum(n for *_, n, _ in compared)
        worst = ", ".join(f"{name} {lowest:.1%}" for name, lowest, *_ in compared[:3])
        notes.append(info("concordance", f"Their samples agree in {share:.1%} of calls; lowest: {worst}."))
    if discordant := [name for name, _, is_discordant, *_ in accessions if is_discordant]:
        text = f"There are discordant samples in {count(len(discordant), 'accession')} "
        text += f"({listing(discordant)}). See sample_pairs, and remove a wrong one with `warehouse exclude`."
        notes.append(warning("discordant_samples", text))
    return notes
