"""Updates merges and stored counts after a dataset was added or removed, or lost a sample."""

from warehouse.execution.progress import Listener
from warehouse.loaders.merging.merges import rebuild_merged
from warehouse.notes import Note
from warehouse.store.derived import follow_masks
from warehouse.store.draft import Draft


def follow_genotypes(draft: Draft, listener: Listener) -> list[Note]:
    """Recompute only what is outdated, so that a second call changes nothing."""
    return rebuild_merged(draft, listener) + follow_masks(draft, listener)
