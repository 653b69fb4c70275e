"""One function per command. The catalogue holds strings, so that only the command called is imported.

A function with the parameter `root` also gets the flags -C and --json: see `flags.with_common_flags`.
"""

from typing import Annotated

import typer

from warehouse.cli.console import Console

# Each command's module, which has a function of the command's name, and its summary.
CATALOGUE = {
    "init": ("data", "Make a warehouse."),
    "load": ("data", "Load genotypes, trials, passports or synonyms: all files or none."),
    "ingest": ("data", "Load new and changed sources, skipping bad files. Suitable for cron."),
    "merge": ("data", "Merge genotype datasets, matching variants by position and alleles."),
    "check": ("check", "List the names, values and samples that may be wrong."),
    "exclude": ("decisions", "Exclude observations, trials or samples, or restore them."),
    "accept": ("decisions", "Accept suspect values for analysis, or revoke an acceptance."),
    "undo": ("decisions", "Undo a load."),
    "list": ("decisions", "Make, show or drop a named list of accessions."),
    "status": ("results", "Show what is loaded, and which results are stale."),
    "refresh": ("results", "Recompute the stale results, and report what changed."),
    "history": ("results", "List loads, runs, undos and exclusions."),
    "explain": ("results", "Trace a result to its files and options, with a methods paragraph."),
    "plot": ("sharing", "Draw stored results again, as PNG, SVG or PDF."),
    "drop": ("results", "Remove a result from the views."),
    "sql": ("sql", "Run a read-only query, or start an interactive shell."),
    "tables": ("sql", "List the views and table macros."),
    "describe": ("sql", "Show the columns of a view or table macro."),
    "report": ("sharing", "Write all results as one web page, with an Excel workbook."),
    "export": ("sharing", "Write genotypes, tables or GWAS results for other programs."),
    "vacuum": ("maintenance", "Remove replaced data and superseded results from the disk."),
    "verify": ("maintenance", "Check every stored file against its checksum."),
    "backup": ("maintenance", "Make a consistent copy, even during loads and runs."),
    "completion": ("maintenance", "Print a shell script for Tab completion."),
}
SCHEDULER_HELP = "Run scans, SNP pairs and folds on this Dask scheduler."
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help=SCHEDULER_HELP)]
console = Console()
