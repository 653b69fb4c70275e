"""One module or folder per format. A loader checks a file and yields its rows; it never writes."""

from pathlib import Path

from warehouse.errors import InputError

COMPRESSED = (".gz", ".bgz")
# Endings of files that would otherwise be taken for a table of plots, with how to convert them.
UNREAD = {
    ".bcf": "Convert it with: bcftools view -Oz -o FILE.vcf.gz FILE.bcf",
    ".bed": "Convert it with: plink2 --bfile PREFIX --export vcf bgz",
    ".xlsx": "Save the sheet as CSV UTF-8.",
    ".xls": "Save the sheet as CSV UTF-8.",
    ".ods": "Save the sheet as CSV UTF-8.",
    ".zip": "Unpack it first.",
    ".bz2": "Unpack it first.",
    ".xz": "Unpack it first.",
    ".tbi": "Indexes are not needed: load the VCF alone.",
    ".csi": "Indexes are not needed: load the VCF alone.",
}


def plain_name(path: Path) -> Path:
    """Return the path without an ending of compression."""
    return path.with_suffix("") if path.suffix.lower() in COMPRESSED else path


def kind_of(path: Path) -> str:
    """Return what a file holds, by its name: genotypes or phenotypes."""
    ending = plain_name(path).suffix.lower()
    if ending in UNREAD:
        raise InputError(f"{path}: {ending} files cannot be loaded.", fix=UNREAD[ending])
    return "genotypes" if ending == ".vcf" else "phenotypes"
