"""One module or folder per format. A loader checks a file and yields its rows; it never writes."""

from pathlib import Path

from warehouse.errors import InputError, UsageError, suggestion
from warehouse.loaders.shared.paths import plain_name

# Each format's module, whose `read` yields a `GenotypeFile`.
GENOTYPE_FORMATS = {
    "vcf": "vcf.file",
    "bcf": "markers.bcf",
    "plink": "markers.plink",
    "hapmap": "markers.hapmap",
    "dart": "markers.dart",
    "matrix": "markers.matrix",
    "kasp": "markers.kasp",
}
# In the order to load them in: each kind can change how the next ones are read.
TABLE_FORMATS = ("synonyms", "traits", "phenotypes", "trials", "passports")
REFERENCE_FORMATS = ("genome", "genes", "proteins")
ANNOTATION_FORMATS = ("functions", "expression", "map", "predictions")
FORMATS = (*GENOTYPE_FORMATS, *TABLE_FORMATS, *REFERENCE_FORMATS, *ANNOTATION_FORMATS)
BY_ENDING = {".vcf": "vcf", ".bcf": "bcf", ".bed": "plink", ".hmp": "hapmap"}
# Endings of files that would otherwise be taken for a table, with what to do instead.
UNREAD = {
    ".bim": "Load the .bed file, which brings its .bim and .fam.",
    ".fam": "Load the .bed file, which brings its .bim and .fam.",
    ".pgen": "Convert it with: plink2 --pfile PREFIX --export vcf bgz",
    ".ped": "Convert it with: plink2 --pedmap PREFIX --make-bed",
    ".bz2": "Unpack it first.",
    ".xz": "Unpack it first.",
    ".tbi": "Indexes are not needed: load the VCF alone.",
    ".fai": "Indexes are not needed: load the FASTA alone.",
    ".gzi": "Indexes are not needed: load the FASTA alone.",
    ".2bit": "Convert it with: twoBitToFa IN.2bit OUT.fa",
    ".fastq": "These are reads. Call variants from them, and load the VCF.",
    ".fq": "These are reads. Call variants from them, and load the VCF.",
    ".csi": "Indexes are not needed: load the VCF alone.",
}


def format_of(path: Path, given: str | None, sheet: str | None, marker_map: Path | None = None) -> str:
    """Return the format that was given, else the one that the file's name or first lines show."""
    if given:
        if given not in FORMATS:
            raise UsageError(f"There is no format {given!r}.", fix=suggestion(given, FORMATS, "formats"))
        return given
    ending = plain_name(path).suffix.lower()
    if ending in UNREAD:
        raise InputError(f"{path}: {ending} files cannot be loaded.", fix=UNREAD[ending])
    from warehouse.loaders.shared.annotation.headers import annotation_format, is_annotated_sites

    if ending in BY_ENDING:
        return "predictions" if ending == ".vcf" and is_annotated_sites(path) else BY_ENDING[ending]
    from warehouse.loaders.genotypes.detect import marker_format
    from warehouse.loaders.shared.reference.headers import reference_format
    from warehouse.loaders.shared.table.descriptors import table_format
    from warehouse.loaders.shared.text import is_sift_text, top_rows

    if is_sift_text(path):
        return "predictions"
    rows = top_rows(path, sheet)
    return (
        reference_format(path, rows)
        or annotation_format(path, rows)
        or marker_format(path, rows, marker_map)
        or table_format(path, rows)
    )


def kind_of(form: str) -> str:
    return "genotypes" if form in GENOTYPE_FORMATS else form
