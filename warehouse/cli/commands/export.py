"""The command that writes files for other programs."""

from pathlib import Path
from typing import Annotated, Any

import typer

from warehouse.cli.commands import Directory, console, root_of
from warehouse.cli.flags import typed, with_flags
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
    directory: Directory = None,
    **flags: Any,
) -> None:
    """Genotypes are the filtered SNPs, with masked calls missing and one sample per accession.

    Their format follows the ending: .vcf.gz, .bed or .hmp.txt. gwas is written as GWAS-SSF, tree and
    dendrogram as Newick, and sequences as .fna or .faa.
    """
    from warehouse.export import command

    command.export(root_of(context, directory), what, output, typed(flags, ExportOptions), console)


with_flags(export, ExportOptions)
