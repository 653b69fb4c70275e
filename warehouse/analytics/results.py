"""The tables and lists that analyses make. Importing this module imports the `tables.py` of each."""

from warehouse.analytics import CATALOGUE, declarations, import_part

_TABLES = {analysis: import_part(analysis, "tables").TABLES for analysis in sorted(CATALOGUE)}

# Each table's row class, and the analysis that writes it. Every table has a view of its current results.
RESULTS: dict[str, type] = {table: row for tables in _TABLES.values() for table, row in tables.items()}
MADE_BY: dict[str, str] = {table: analysis for analysis, tables in _TABLES.items() for table in tables}

_DECLARED = declarations()
RESULT_LISTS = {name: declared.makes_list for name, declared in _DECLARED.items() if declared.makes_list}
DATASET_MAKERS = [name for name, declared in _DECLARED.items() if declared.makes_dataset]
OUTLIER_VIEWS = {name: declared.outlier_view for name, declared in _DECLARED.items() if declared.outlier_view}
