"""The options of a table of gene functions, expression, genetic positions or predicted effects."""

from dataclasses import dataclass
from typing import Annotated, Literal

from warehouse.schema.file_options import InputFile
from warehouse.schema.table_options import TableOptions


@dataclass(frozen=True, kw_only=True)
class AnnotationOptions(TableOptions):
    """`column`, `rename`, `decimal`, `sheet` and `missing` apply as to any table."""

    label: Annotated[str | None, "Name of a genetic map or expression matrix. Default: the file name."] = None
    tissues: Annotated[
        str | None, "Table of the tissue or condition of each sample of an expression matrix.", InputFile
    ] = None
    expression_unit: Annotated[
        Literal["counts", "tpm", "fpkm", "rpkm", "cpm", "normalized", "log"] | None,
        "The unit of an expression matrix, if it cannot be detected.",
    ] = None
