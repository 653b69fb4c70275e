"""Brings up to date what is stored about datasets, after one has come, gone or lost a sample."""

from warehouse.execution.progress import Listener
from warehouse.loaders.merging.merges import rebuild_merged
from warehouse.store.derived import follow_masks
from warehouse.store.draft import Draft


def follow_genotypes(draft: Draft, listener: Listener) -> list[str]:
    """Redo only what is outdated, so that a second call changes nothing. Return what there is to say."""
    return rebuild_merged(draft, listener) + follow_masks(draft, listener)
