"""The command that writes files for other programs."""

import difflib
from pathlib import Path
from typing import Annotated, Any

import typer

from warehouse.cli.commands import AsJson, Directory, console, root_of
from warehouse.cli.flags import typed, with_flags
from warehouse.cli.scripts import print_json
from warehouse.errors import WarehouseError
from warehouse.export.options import ExportOptions


def export(
    context: typer.Context,
    what: Annotated[
        list[str],
        typer.Argument(
            help="genotypes, gwas, wide_blups, tree, dendrogram, sequences, alignment, phylogeny, "
            "or views and queries."
        ),
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="File to write.")],
    *,
    as_json: AsJson = False,
    directory: Directory = None,
    **flags: Any,
) -> None:
    """Genotypes are the filtered SNPs, with masked calls missing and one sample per accession.

    Their format follows the ending: .vcf.gz, .bed or .hmp.txt. gwas is written as GWAS-SSF, tree and
    dendrogram as Newick, and sequences as .fna or .faa.
    """
    from warehouse.export import command

    root = root_of(context, directory)
    try:
        paths = command.export(root, what, output, typed(flags, ExportOptions), console)
    except WarehouseError as error:
        near = difflib.get_close_matches(what[0].lower(), command.WORK, 1, 0.75)
        if not near or what[0] in command.WORK:
            raise
        raise type(error)(error.message, fix=f"Did you mean {near[0]!r}? {error.fix}") from None
    if as_json:
        print_json({"files": [path.resolve() for path in paths]})


with_flags(export, ExportOptions)
