"""The options of an export, and the format that follows from the output's name."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from warehouse.errors import UsageError, listing
from warehouse.export import tables
from warehouse.loaders.shared.paths import COMPRESSED, plain_name
from warehouse.schema.analysis import NamesOrFile

NEWICK = dict.fromkeys((".nwk", ".newick", ".tre", ".tree"), "newick")
FASTA = dict.fromkeys((".fasta", ".fa", ".fas", ".fna", ".faa"), "fasta")
# For each subject of an export, the format that each file ending selects.
BY_ENDING = {
    "genotypes": {".vcf": "vcf", ".bed": "plink", ".hmp": "hapmap", ".hmp.txt": "hapmap"},
    "gwas": {".tsv": "gwas-ssf"},
    "wide_blups": tables.BY_ENDING,
    **dict.fromkeys(("tree", "dendrogram", "phylogeny"), NEWICK),
    **dict.fromkeys(("sequences", "alignment"), FASTA),
    "tables": tables.BY_ENDING,
}
BY_FLAG_ONLY = {"wide_blups": ("spreadsheet", "plink", "gemma", "tassel"), "tables": ("spreadsheet",)}
NOT_COMPRESSED = ("plink", "xlsx", "parquet")


@dataclass(frozen=True, kw_only=True)
class ExportOptions:
    format: Annotated[
        str | None,
        "vcf, plink, hapmap, gwas-ssf, newick, fasta, csv, tsv, spreadsheet, xlsx, json, parquet, gemma or "
        "tassel. Default: from the ending of the output's name.",
    ] = None
    dataset: Annotated[str | None, "Genotype dataset. Needed only if there are several."] = None
    accessions: Annotated[
        tuple[str, ...], "Only the accessions of this named list or file.", NamesOrFile
    ] = ()
    region: Annotated[tuple[str, ...], "Only this CHROM or CHROM:START-END, inclusive; repeatable."] = ()
    all_variants: Annotated[bool, "Include the variants that the filters drop."] = False
    all_samples: Annotated[bool, "Write every sample under its name, instead of one per accession."] = False
    trait: Annotated[tuple[str, ...], "Only this trait; repeatable."] = ()
    name: Annotated[str | None, "Only the results that were run with this --name."] = None
    value: Annotated[
        Literal["blup", "deregressed", "adjusted_mean"] | None,
        "The value that wide_blups writes. Default: blup.",
    ] = None
    molecule: Annotated[
        Literal["cds", "protein"] | None, "Sequence to write. Default: protein for .faa, otherwise cds."
    ] = None
    method: Annotated[Literal["ml", "nj"] | None, "Tree of a phylogeny. Default: ml, if there is one."] = None


def format_for(subject: str, output: Path, given: str | None) -> str:
    by_ending = BY_ENDING[subject]
    known = list(dict.fromkeys([*by_ending.values(), *BY_FLAG_ONLY.get(subject, ())]))
    name = plain_name(output).name.lower()
    form = given or next((form for ending, form in by_ending.items() if name.endswith(ending)), None)
    if form is None:
        fix = f"End it in {listing(by_ending, 9)}, or give --format: {listing(known, 9)}."
        raise UsageError(f"The format for {subject} cannot be inferred from {output}.", fix=fix)
    if form not in known:
        fix = f"Choose among {listing(known, 9)}."
        raise UsageError(f"There is no format {form!r} for {subject}.", fix=fix)
    if form in NOT_COMPRESSED and output.suffix.lower() in COMPRESSED:
        raise UsageError(f"The format {form} cannot be gzipped.", fix=f"Leave off {output.suffix}.")
    return form


def refuse_others(options: ExportOptions, subject: str, *applicable_options: str) -> None:
    for name, value in vars(options).items():
        if value and name not in ("format", *applicable_options):
            raise UsageError(f"--{name.replace('_', '-')} does not apply to {subject}.", fix="Leave it out.")
