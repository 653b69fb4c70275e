"""The commands that write reports, plots and files for other programs."""

import difflib
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from warehouse import commands
from warehouse.cli.commands import console
from warehouse.cli.commands.results import Name, Trait, nearby, print_text
from warehouse.cli.flags import typed, with_flags
from warehouse.cli.scripts import print_json
from warehouse.errors import WarehouseError
from warehouse.export.options import ExportOptions


def report(
    root: Path,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="File to write. Default: report.html in the warehouse."),
    ] = None,
) -> Any:
    """The page works offline. It shows the stored results, and marks those that are stale.
    The main tables go into an Excel workbook of the same name.
    """
    paths = commands.report.report(root, output, console)
    for path in paths:
        size = path.stat().st_size
        console.say(f"Wrote {path} ({f'{size / 1e6:.1f} MB' if size >= 1e6 else f'{size / 1e3:.0f} kB'}).")
    return {"files": paths}


def plot(
    root: Path,
    result: Annotated[
        list[str] | None,
        typer.Argument(help="An analysis and optionally a trait, or a run's number. Default: all results."),
    ] = None,
    trait: Trait = None,
    name: Name = None,
    kind: Annotated[str | None, "Draw only this plot, such as manhattan or qq."] = None,
    form: Annotated[
        Literal["png", "svg", "pdf"] | None,
        typer.Option("--format", help="Default: from --output's extension, else png."),
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A folder, or one plot's file. Default: plots/.")
    ] = None,
    dpi: Annotated[int | None, typer.Option(min=30, max=1200, help="Dots per inch. Default: 300.")] = None,
    as_json: bool = False,
) -> None:
    """It computes nothing: a stale result is drawn as it is stored, with a warning."""
    wanted = commands.plot.Wanted(" ".join(result) if result else None, trait, name, kind)
    drawn = commands.plot.plot(root, wanted, form, output, dpi, console)
    if as_json:
        print_json([vars(drawing) | {"path": drawing.path.resolve()} for drawing in drawn])
    else:
        print_text("\n".join(str(nearby(drawing.path)) for drawing in drawn))


def export(
    root: Path,
    what: Annotated[
        list[str],
        typer.Argument(
            help="genotypes, gwas, wide_blups, tree, dendrogram, sequences, alignment, phylogeny, "
            "or views and queries."
        ),
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="File to write.")],
    **flags: Any,
) -> Any:
    """Genotypes are the filtered SNPs, with masked calls missing and one sample per accession.

    Their format follows the extension: .vcf.gz, .bed or .hmp.txt. gwas is written as GWAS-SSF, tree and
    dendrogram as Newick, and sequences as .fna or .faa.
    """
    from warehouse.export import command

    try:
        paths = command.export(root, what, output, typed(flags, ExportOptions), console)
    except WarehouseError as error:
        near = difflib.get_close_matches(what[0].lower(), command.EXPORTERS, 1, 0.75)
        if not near or what[0] in command.EXPORTERS:
            raise
        raise type(error)(error.message, fix=f"Did you mean {near[0]!r}? {error.fix}") from None
    return {"files": [path.resolve() for path in paths]}


with_flags(export, ExportOptions)
