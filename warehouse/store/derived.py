"""Brings the stored counts of calls up to date."""

from warehouse.execution.progress import Listener
from warehouse.notes import Note
from warehouse.store.counts import count_again
from warehouse.store.draft import Draft
from warehouse.store.sample_pairs import compare_samples


def follow_masks(draft: Draft, listener: Listener) -> list[Note]:
    """Recompute the figures that depend on which calls are masked and which samples are excluded."""
    count_again(draft, listener)
    return compare_samples(draft)
