"""The options of a genome, of gene models, and of tables about genes and markers."""

from dataclasses import dataclass
from typing import Annotated

from warehouse.schema.file_options import FileOptions, InputFile


@dataclass(frozen=True, kw_only=True)
class ReferenceOptions(FileOptions):
    assembly: Annotated[str | None, "Name of the genome assembly. Default: the one in the file."] = None
    chrom_map: Annotated[str | None, "Table that renames a genome's or GFF3's sequences.", InputFile] = None
