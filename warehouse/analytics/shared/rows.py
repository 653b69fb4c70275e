"""Builds a result table from dictionaries, with null for the columns that they omit."""

from typing import Any

import polars as pl

from warehouse.schema.columns import columns_of

TYPES = {"varchar": pl.String, "bigint": pl.Int64, "double": pl.Float64, "boolean": pl.Boolean}


def table_of(row_class: type, rows: list[dict[str, Any]]) -> pl.DataFrame:
    schema = {c.name: TYPES[c.sql_type] for c in columns_of(row_class) if c.name != "run_id"}
    return pl.DataFrame(rows, schema).fill_nan(None)
