"""Matches the plots of two records of one trial, whatever their ids and order."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable

from warehouse.loaders.copies.evidence import is_among, shared_step
from warehouse.loaders.copies.records import Plot, Record

Pairs = dict[int, int]  # each plot of the first record, and the same plot in the second
Score = tuple[int, int]  # equal values, and equal design columns


def pair_plots(one: Record, other: Record, may_pair: Callable[[Plot, Plot], bool] | None = None) -> Pairs:
    """Pair plots of the same accession, those with the most equal values first, then by their design."""
    steps = _steps(one, other)
    by_accession = defaultdict(list)
    for plot_id, plot in other.plots.items():
        by_accession[plot.accession].append(plot_id)
    scores: dict[tuple[int, int], Score] = {
        (a, b): (_count_values(one, other, steps, a, b)[1], _n_agreeing(plot, other.plots[b]))
        for a, plot in one.plots.items()
        for b in by_accession[plot.accession]
        if may_pair is None or may_pair(plot, other.plots[b])
    }
    pairs: Pairs = {}
    taken: set[int] = set()
    by_score = defaultdict(list)
    for pair, score in scores.items():
        by_score[score].append(pair)
    for (n_equal, n_agreeing), tied in sorted(by_score.items(), reverse=True):
        free = [(a, b) for a, b in tied if a not in pairs and b not in taken]
        n_choices = Counter(a for a, _ in free), Counter(b for _, b in free)
        for a, b in free:
            is_only_choice = n_choices[0][a] == n_choices[1][b] == 1
            is_plausible = n_agreeing or not contradicts(one.plots[a], other.plots[b], by_label=False)
            if a not in pairs and b not in taken and (n_equal or (is_only_choice and is_plausible)):
                pairs[a] = b
                taken.add(b)
    return pairs


def with_renamed_accessions(one: Record, other: Record, pairs: Pairs) -> Pairs:
    """Add the plots whose accession was corrected: they keep their id, their position or their values."""
    traits = sorted(one.values.keys() & other.values.keys())

    def label(record: Record, plot_id: int) -> Hashable:
        return record.plots[plot_id].label

    def position(record: Record, plot_id: int) -> Hashable:
        found = record.plots[plot_id].position
        return None if None in found[2:] else found

    def values(record: Record, plot_id: int) -> Hashable:
        found = tuple(tuple(sorted(record.values[trait].get(plot_id, ()))) for trait in traits)
        return (record.plots[plot_id].position, found) if any(found) else None

    pairs = dict(pairs)
    for identify in (label, position, values):
        if 2 * sum(identify(one, a) == identify(other, b) for a, b in pairs.items()) < len(pairs):
            continue  # the two files use different ids, positions or values
        sides: dict[Hashable, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
        for side, (record, used) in enumerate([(one, set(pairs)), (other, set(pairs.values()))]):
            for plot_id in record.plots.keys() - used:
                sides[identify(record, plot_id)][side].append(plot_id)
        pairs |= {a[0]: b[0] for key, (a, b) in sides.items() if key is not None and len(a) == len(b) == 1}
    return pairs


def count_values(one: Record, other: Record, pairs: Pairs) -> tuple[int, int]:
    """Return how many values the paired plots both have, and how many of those are equal."""
    steps = _steps(one, other)
    counts = [_count_values(one, other, steps, a, b) for a, b in pairs.items()]
    return sum(n for n, _ in counts), sum(n_equal for _, n_equal in counts)


def contradicts(one: Plot, other: Plot, *, by_label: bool) -> bool:
    compared = [*zip(one.position, other.position, strict=True)]
    if by_label:
        compared.append((one.label, other.label))
    return any(a is not None and b is not None and a != b for a, b in compared)


def is_same_place(one: Plot, other: Plot) -> bool:
    """Return whether the design columns alone show two plots of one trial and accession to be the same."""
    is_synonym = one.spelling != other.spelling and None not in (one.spelling, other.spelling)
    return not contradicts(one, other, by_label=True) and (is_synonym or _n_agreeing(one, other) > 0)


def _n_agreeing(one: Plot, other: Plot) -> int:
    compared = zip((one.label, *one.position), (other.label, *other.position), strict=True)
    return sum(a is not None and a == b for a, b in compared)


def _steps(one: Record, other: Record) -> dict[str, float]:
    return {trait: shared_step(one, other, trait) for trait in one.values.keys() & other.values.keys()}


def _count_values(one: Record, other: Record, steps: dict[str, float], a: int, b: int) -> tuple[int, int]:
    n = n_equal = 0
    for trait, step in steps.items():
        if others := other.values[trait].get(b):
            values = one.values[trait].get(a, ())
            n += len(values)
            n_equal += sum(is_among(value, others, step) for value in values)
    return n, n_equal
