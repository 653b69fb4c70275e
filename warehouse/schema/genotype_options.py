"""The options of a file of genotypes."""

from dataclasses import dataclass
from typing import Annotated, Literal

from warehouse.schema.analysis import Between
from warehouse.schema.file_options import FileOptions, InputFile


@dataclass(frozen=True, kw_only=True)
class GenotypeOptions(FileOptions):
    dataset: Annotated[str | None, "Name of the dataset. Default: the file's name without extensions."] = None
    assembly: Annotated[str | None, "Name of the genome assembly. Default: the one in the file."] = None
    sample_pattern: Annotated[str | None, "Regex for sample names. Its first group is the accession."] = None
    sample_map: Annotated[str | None, "Table with a sample column and an accession column.", InputFile] = None
    ignore_ds: Annotated[bool, "Load GT without the imputed dosages (DS)."] = False
    join: Annotated[bool, "Add the file to --dataset as another batch of samples or variants."] = False
    ploidy: Annotated[int | None, "Ploidy, if the file does not state it.", Between(1, 64)] = None
    marker_map: Annotated[
        str | None, "Table of marker, chrom, pos or cM, ref and alt, for a table of genotypes.", InputFile
    ] = None
    counted_allele: Annotated[Literal["ref", "alt"] | None, "The allele counted in a matrix."] = None
    dosage_coding: Annotated[
        Literal["count", "centred", "share", "alleles"] | None,
        "How a matrix writes a diploid's calls: count (0, 1, 2), centred (-1, 0, 1), share (0, 0.5, 1) or "
        "alleles (1, 1/2, 2).",
    ] = None
    markers_in: Annotated[
        Literal["rows", "columns"] | None,
        "Where a table of genotypes has its markers. Default: by its names.",
    ] = None
