"""The tables and lists that analyses make. Importing this module imports the `tables.py` of each."""

from warehouse.analytics import CATALOGUE, declarations, import_part

_TABLES = {analysis: import_part(analysis, "tables").TABLES for analysis in sorted(CATALOGUE)}

# Each table's row class, and the analysis that writes it. Every table has a view of its current results.
RESULTS: dict[str, type] = {table: row for tables in _TABLES.values() for table, row in tables.items()}
MADE_BY: dict[str, str] = {table: analysis for analysis, tables in _TABLES.items() for table in tables}
# The analyses whose results are lists of accessions, which queries/accession_lists.sql shows.
RESULT_LISTS = {name: declared.makes_list for name, declared in declarations().items() if declared.makes_list}
