"""The stored tables that commands append to. Changing one changes the format version.

Rows are never updated. A load hides an earlier one by naming it in `replacements`, and a run hides the
earlier runs of its analysis, trait and name. Any column may be null unless its comment rules that out.
"""

from warehouse.schema.tables import (
    acceptances,
    accessions,
    annotation,
    decisions,
    genes,
    genotypes,
    loads,
    merges,
    runs,
    trials,
)

TABLES: dict[str, type] = {
    name: row
    for module in (
        loads,
        genotypes,
        merges,
        trials,
        accessions,
        decisions,
        acceptances,
        genes,
        annotation,
        runs,
    )
    for name, row in module.TABLES.items()
}
