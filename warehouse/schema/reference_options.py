"""The options of a genome, of gene models, and of tables about genes and markers."""

from dataclasses import dataclass
from typing import Annotated

from warehouse.schema.file_options import FileOptions, InputFile


@dataclass(frozen=True, kw_only=True)
class ReferenceOptions(FileOptions):
    assembly: Annotated[
        str | None, "Genome assembly, or one of those in a DArT report. Default: as in the file."
    ] = None
    chrom_map: Annotated[str | None, "Table that renames the sequences of a genome or GFF3.", InputFile] = (
        None
    )
