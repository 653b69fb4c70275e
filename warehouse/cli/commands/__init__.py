"""One function per command. The catalogue holds strings, so that only the command called is imported."""

from pathlib import Path
from typing import Annotated

import typer

from warehouse.cli.console import Console

# Each command's module, which has a function of the command's name, and its summary.
CATALOGUE = {
    "init": ("data", "Make a warehouse."),
    "load": ("data", "Load genotypes, trials, passports or synonyms: all files or none."),
    "ingest": ("ingest", "Load what is new among the sources, for cron; a bad file stops no other."),
    "merge": ("merge", "Make one dataset of several, matched by position and alleles."),
    "check": ("check", "List the names, values and samples that need a look."),
    "exclude": ("decisions", "Set observations, trials or samples aside, or take them back."),
    "accept": ("accept", "Let suspect values into the analyses, or take that back."),
    "undo": ("decisions", "Take a load back."),
    "list": ("decisions", "Make, show or drop a named list of accessions."),
    "status": ("results", "Show what is loaded, and which results are stale."),
    "refresh": ("results", "Recompute the stale results, and say what moved."),
    "history": ("results", "List loads, runs, undos and exclusions."),
    "explain": ("results", "Trace a result to its files and options, with a methods paragraph."),
    "plot": ("plot", "Draw stored results again, as PNG, SVG or PDF."),
    "drop": ("results", "Remove a result from the views."),
    "sql": ("sql", "Run a read-only query, or without one an interactive shell."),
    "tables": ("sql", "List the views."),
    "describe": ("sql", "Show a view's columns."),
    "report": ("report", "Write all results as one web page to read and send, with a workbook."),
    "export": ("export", "Write genotypes, tables or GWAS results for other programs."),
    "vacuum": ("data", "Remove replaced data and superseded results from the disk."),
    "verify": ("safety", "Check every stored file against its checksum."),
    "backup": ("safety", "Make a consistent copy, while loads and runs go on."),
    "completion": ("completion", "Print the script that makes Tab complete commands, flags and traits."),
}
Directory = Annotated[
    Path | None,
    typer.Option(
        "-C", "--directory", help="The warehouse. Default: WAREHOUSE_DIR, else the nearest one upwards."
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")]
Scheduler = Annotated[
    str | None,
    typer.Option(
        metavar="ADDRESS", help="Spread scans, SNP pairs and folds over this Dask scheduler's workers."
    ),
]
console = Console()


def root_of(context: typer.Context, directory: Path | None) -> Path:
    from warehouse.store.project import find_root

    return find_root(directory or context.obj)
