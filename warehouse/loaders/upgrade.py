"""Brings plots and names that an earlier release stored under today's rules, once.

That release kept a name's Unicode forms apart, and let a trial that was sent twice count twice.
"""

from warehouse.execution.progress import Listener
from warehouse.loaders.shared.conditions import one_of
from warehouse.schema.columns import columns_of
from warehouse.store import provenance
from warehouse.store.catalog import stored_tables
from warehouse.store.draft import Draft

# Each table of names, and the column that numbers its groups of rows.
NAMED = {
    **dict.fromkeys(["plots", "plot_attributes", "traits", "observations", "trait_definitions"], "load_id"),
    **dict.fromkeys(["trial_attributes", "synonyms", "samples", "passport_entries"], "load_id"),
    "passport_values": "load_id",
    "exclusions": "exclusion_id",
    "list_members": "list_id",
}
AS_IN_FILE = ("sample", "dataset")  # a sample keeps its spelling, and joins other data by its accession


def upgrade_plots(draft: Draft, listener: Listener) -> None:
    """Say what changes. A new warehouse is marked at its first load, and has nothing to do."""
    tables = draft.manifest.tables
    if tables.get("plot_reviews") or not tables.get("loads"):
        return
    from warehouse.loaders.copies.settle import settle_copies
    from warehouse.loaders.exclusions.following import excluded_places, follow_exclusions

    respelt = [
        table for table, column in NAMED.items() if tables.get(table) and _compose(draft, table, column)
    ]
    notes = ["Names that differ only in their Unicode form are joined."] if respelt else []
    if tables.get("plots"):
        if before := excluded_places(draft):
            # An exclusion may have lost its plots to a correction.
            notes += follow_exclusions(draft, before._replace(load_ids=set()))
        before = excluded_places(draft)
        notes += settle_copies(draft, "true", None, is_upgrade=True)
        if before:
            notes += follow_exclusions(draft, before)
    if {"samples", "synonyms"}.intersection(respelt):
        from warehouse.loaders.merging.derived import follow_genotypes

        notes += follow_genotypes(draft, listener)
    mark_reviewed(draft)
    if notes:
        listener.say("\n  ".join(["Checked the data that an earlier release stored:", *notes]))


def mark_reviewed(draft: Draft) -> None:
    if not draft.manifest.tables.get("plot_reviews"):
        draft.append_row("plot_reviews", {"reviewed_at": provenance.now()})


def _compose(draft: Draft, table: str, number: str) -> bool:
    """Write a table's text in the composed form (NFC), and tell whether any was not."""
    from warehouse.store.inputs import frame

    texts = [
        f'"{c.name}"'
        for c in columns_of(stored_tables()[table])
        if c.sql_type == "varchar" and c.name not in AS_IN_FILE
    ]
    differs = " or ".join(f"{text} != nfc_normalize({text})" for text in texts)
    rows = draft.connection.execute(
        f"select distinct {number} from stored.{table} where {differs}"
    ).fetchall()
    composed = ", ".join(f"nfc_normalize({text}) as {text}" for text in texts)
    owners = {file.load_id for file in draft.manifest.tables[table]}
    for (value,) in rows:
        query = f"select * replace ({composed}) from stored.{table} where {one_of(number, [value], 'bigint')}"
        new_rows = frame(draft.connection, query)
        if table == "synonyms":
            new_rows = new_rows.filter(new_rows["synonym"] != new_rows["accession"])
        draft.remove_rows(table, number, [value], rewrite=True)
        draft.append(table, new_rows, owner=value if value in owners else None)
    return bool(rows)
