"""Upgrades, once, the plots and names that an earlier release stored.

That release treated the two Unicode forms of a name as different names, and counted a trial twice if it was
loaded twice.
"""

from warehouse.execution.progress import Listener
from warehouse.loaders.shared.conditions import first_column, one_of
from warehouse.notes import info
from warehouse.schema.columns import columns_of
from warehouse.store import provenance
from warehouse.store.catalog import stored_tables
from warehouse.store.draft import Draft
from warehouse.store.inputs import frame

# Each table that holds names, and the column that identifies the load or decision of a row.
TABLES_WITH_NAMES = {
    **dict.fromkeys(["plots", "plot_attributes", "traits", "observations", "trait_definitions"], "load_id"),
    **dict.fromkeys(["trial_attributes", "synonyms", "samples", "passport_entries"], "load_id"),
    "passport_values": "load_id",
    "exclusions": "exclusion_id",
    "list_members": "list_id",
}
UNCHANGED_COLUMNS = ("sample", "dataset")  # a sample is joined to other data by its accession


def upgrade_plots(draft: Draft, listener: Listener) -> None:
    """Upgrade the data and report the changes. A new warehouse is marked as upgraded at its first load."""
    tables = draft.manifest.tables
    if tables.get("plot_reviews") or not tables.get("loads"):
        return
    from warehouse.loaders.copies.settle import settle_copies
    from warehouse.loaders.exclusions.following import excluded_places, follow_exclusions

    normalized = [
        table
        for table, column in TABLES_WITH_NAMES.items()
        if tables.get(table) and _compose(draft, table, column)
    ]
    text = "Joined the names that differ only in their Unicode form."
    notes = [info("unicode_forms_joined", text)] if normalized else []
    if tables.get("plots"):
        _record_deferrals(draft)
        if before := excluded_places(draft):
            # An exclusion may have lost its plots to a correction.
            notes += follow_exclusions(draft, before._replace(load_ids=set()))
        before = excluded_places(draft)
        notes += settle_copies(draft, "true", None, is_upgrade=True)
        if before:
            notes += follow_exclusions(draft, before)
    if {"samples", "synonyms"}.intersection(normalized):
        from warehouse.loaders.merging.derived import follow_genotypes

        notes += follow_genotypes(draft, listener)
    mark_reviewed(draft)
    if notes:
        listener.report(notes, "Checked the data that an earlier release stored:")


def mark_reviewed(draft: Draft) -> None:
    if not draft.manifest.tables.get("plot_reviews"):
        draft.append_row("plot_reviews", {"reviewed_at": provenance.now()})


def _record_deferrals(draft: Draft) -> None:
    """The earlier release recorded deferrals only as sentences in the summary of a load."""
    query = """
        select distinct later.load_id, earlier.load_id as to_load_id
        from (select load_id, unnest(summary) as sentence from stored.loads) as later
        inner join stored.loads as earlier
            on earlier.load_id < later.load_id and starts_with(sentence, earlier.source || ' ')
        where regexp_matches(sentence, '(of this file are left out|with dates; they count once).$')
    """
    draft.append("deferrals", frame(draft.connection, query))


def _compose(draft: Draft, table: str, number: str) -> bool:
    """Convert a table's text to the composed Unicode form (NFC). Return whether any text changed."""

    columns = columns_of(stored_tables()[table])
    texts = [f'"{c.name}"' for c in columns if c.sql_type == "varchar" and c.name not in UNCHANGED_COLUMNS]
    differs = " or ".join(f"{text} != nfc_normalize({text})" for text in texts)
    rows = first_column(draft.connection, f"select distinct {number} from stored.{table} where {differs}")
    composed = ", ".join(f"nfc_normalize({text}) as {text}" for text in texts)
    owners = {file.load_id for file in draft.manifest.tables[table]}
    for value in rows:
        query = f"select * replace ({composed}) from stored.{table} where {one_of(number, [value], 'bigint')}"
        new_rows = frame(draft.connection, query)
        if table == "synonyms":
            new_rows = new_rows.filter(new_rows["synonym"] != new_rows["accession"])
        draft.remove_rows(table, number, [value], rewrite=True)
        draft.append(table, new_rows, owner=value if value in owners else None)
    return bool(rows)
