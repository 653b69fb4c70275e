"""Detects a file's format by calling the `detect.py` of each kind in turn."""

from pathlib import Path

from warehouse.errors import InputError, UsageError, suggestion
from warehouse.loaders import FORMATS, KINDS, Group, Preview, import_part
from warehouse.loaders.shared.paths import plain_name

BY_ENDING = {".vcf": "vcf", ".bcf": "bcf", ".bed": "plink", ".ped": "ped", ".hmp": "hapmap"}
# Extensions of files that would be mistaken for tables, each with advice for the user.
UNSUPPORTED = {
    **dict.fromkeys([".bim", ".fam"], "Load the .bed file. Its .bim and .fam are read with it."),
    **dict.fromkeys([".bz2", ".xz"], "Unpack it first."),
    **dict.fromkeys([".tbi", ".csi"], "Indexes are not needed: load the VCF alone."),
    **dict.fromkeys([".fai", ".gzi"], "Indexes are not needed: load the FASTA alone."),
    **dict.fromkeys([".fastq", ".fq"], "These are reads. Call variants from them, and load the VCF."),
    ".gvcf": "Genotype the samples jointly, and load the VCF that results.",
    ".pgen": "Convert it with: plink2 --pfile PREFIX --export vcf bgz",
    ".2bit": "Convert it with: twoBitToFa IN.2bit OUT.fa",
}


def format_of(path: Path, given: str | None, sheet: str | None, marker_map: Path | None = None) -> str:
    """Return the given format, or else the one that the file's name or first lines indicate."""
    if given:
        if given not in FORMATS:
            raise UsageError(f"There is no format {given!r}.", fix=suggestion(given, FORMATS, "formats"))
        return given
    ending = plain_name(path).suffix.lower()
    if ending in UNSUPPORTED:
        raise InputError(f"{path}: {ending} files cannot be loaded.", fix=UNSUPPORTED[ending])
    from warehouse.loaders.predictions.detect import is_annotated_sites

    if ending == ".vcf":
        from warehouse.loaders.shared.gvcf import refuse_gvcf

        if is_annotated_sites(path):
            return "predictions"
        refuse_gvcf(path)
    if ending in BY_ENDING:
        return BY_ENDING[ending]
    from warehouse.loaders.shared.text import top_rows

    preview = Preview(path, top_rows(path, sheet), marker_map)
    form = _detect("reference", preview) or annotation_format(preview) or _detect("genotypes", preview)
    form = form or _detect("table", preview)
    assert form, "The kind phenotypes accepts any table."
    return form


def _detect(group: Group, preview: Preview) -> str | None:
    """Return the format found by the first kind of a group that recognises the file."""
    kinds = [name for name, kind in KINDS.items() if kind.group == group]
    for name in sorted(kinds, key=lambda name: -KINDS[name].priority):
        form: str | None = import_part(name, "detect").detect(preview)
        if form:
            return form
    return None


def annotation_format(preview: Preview) -> str | None:
    """Try each row that is mostly filled as the header of a table about genes or markers."""
    from warehouse.loaders.map.detect import is_headless_map

    if is_headless_map(preview.path, preview.rows):
        return "map"
    path, rows = preview.path, [row for row in preview.rows if any(row)]
    widths = [sum(map(bool, row)) for row in rows]
    for index, width in enumerate(widths):
        is_full = width > 1 and 2 * width >= max(widths)
        if is_full and (form := _detect("annotation", Preview(path, rows[index:]))):
            return None if _is_other_kind(Preview(path, rows), index, form) else form
    return None


def _is_other_kind(preview: Preview, header_index: int, form: str) -> bool:
    """A table that could be loaded as plots, passports or genotypes is never taken for annotation."""
    from warehouse.loaders.shared.headers import key
    from warehouse.loaders.shared.table.names import ACCESSION_NAMES
    from warehouse.loaders.shared.table.roles import PLOT_ID_NAMES

    keys = {key(name) for row in preview.rows[: header_index + 1] for name in row}
    has_plot_columns = not keys.isdisjoint({*ACCESSION_NAMES, *PLOT_ID_NAMES, "plot", "trait"})
    if has_plot_columns or _detect("table", preview) != "phenotypes":
        return True
    # Small numbers next to marker names are probably dosages.
    return _detect("genotypes", preview) not in (None, "matrix" if form in ("map", "predictions") else None)
