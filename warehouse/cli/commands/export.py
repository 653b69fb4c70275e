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

    \b
    warehouse export genotypes -o panel.vcf.gz    (or .bed, .hmp.txt)
    warehouse export gwas --trait hcn -o hcn.tsv  (GWAS-SSF)
    warehouse export wide_blups --format plink -o phenotypes.txt
    warehouse export tree -o tree.nwk             (or dendrogram, of cluster)
    warehouse export sequences --name GENE -o cds.fna  (or .faa; alignment; phylogeny)
    warehouse export blups trials "from gwas_leads where fdr < 0.01" -o results.xlsx
    """
    from warehouse.export import command

    command.export(root_of(context, directory), what, output, typed(flags, ExportOptions), console)


with_flags(export, ExportOptions)
