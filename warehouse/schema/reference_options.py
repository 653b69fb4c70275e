"""The options of a genome, of gene models, and of tables about genes and markers."""

from dataclasses import dataclass
from typing import Annotated

from warehouse.schema.file_options import FileOptions, InputFile


@dataclass(frozen=True, kw_only=True)
class ReferenceOptions(FileOptions):
    assembly: Annotated[
        str | None, "Genome assembly; chooses among a DArT report's. Default: the one that the file names."
    ] = None
    chrom_map: Annotated[
        str | None, "Table of a genome's or GFF3's sequence names, each with the name to use.", InputFile
    ] = None
