"""Stores the parents that the analyses read from the passports, for the macros that follow pedigrees."""

from typing import TYPE_CHECKING

from warehouse.schema.analysis import Read
from warehouse.store.catalog import identifier, literal
from warehouse.store.draft import Draft
from warehouse.store.inputs import frame

if TYPE_CHECKING:
    import polars as pl

SOURCES = ("passport_values", "synonyms", "replacements", "undos")


def update_parent_links(draft: Draft) -> None:
    if "passport_values" not in draft.manifest.tables:
        return
    import polars as pl

    from warehouse.analytics.shared.pedigrees import read_pedigrees

    def read(wanted: Read) -> "pl.DataFrame":
        condition = f"attribute = {literal(wanted.attribute)}" if wanted.attribute else "true"
        return frame(draft.connection, f"from {identifier(wanted.view)} where {condition}")

    pedigrees = read_pedigrees(read)
    links = sorted(
        (offspring, parent, offspring in pedigrees.crosses)
        for offspring, parents in pedigrees.parents.items()
        for parent in parents
        if parent != offspring
    )
    stored = frame(draft.connection, "from stored.parent_links")
    if links != sorted(stored.rows()):
        draft.replace_rows("parent_links", pl.DataFrame(links, stored.schema, orient="row"))
