"""The options of a table of gene functions, expression, genetic positions or predicted effects."""

from dataclasses import dataclass

from warehouse.schema.table_options import TableOptions


@dataclass(frozen=True, kw_only=True)
class AnnotationOptions(TableOptions):
    """`column`, `decimal`, `sheet` and `missing` apply as to any table."""
