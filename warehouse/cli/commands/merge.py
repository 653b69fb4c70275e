"""The command that makes one dataset of several."""

from typing import Annotated

import typer

from warehouse.cli.commands import AsJson, Directory, console, root_of
from warehouse.cli.scripts import print_json


def merge(
    context: typer.Context,
    datasets: Annotated[list[str], typer.Argument(help="Two or more. The first gives names and alleles.")],
    *,
    into: Annotated[str, typer.Option("--into", help="Name of the new dataset.")],
    all_variants: Annotated[
        bool, typer.Option("--all-variants", help="Keep every variant, not only those that all have.")
    ] = False,
    same_strand: Annotated[
        bool, typer.Option("--same-strand", help="All are on one strand, so match A/T and C/G sites too.")
    ] = False,
    fix_strand: Annotated[
        bool, typer.Option("--fix-strand", help="Match a site on the other strand, as T/C with A/G.")
    ] = False,
    replace: Annotated[bool, typer.Option("--replace", help="Overrule another merge of that name.")] = False,
    as_json: AsJson = False,
    directory: Directory = None,
) -> None:
    """Swapped REF and ALT are recoded, and the view merged_variants lists what is not matched.

    The merge is made again whenever one of its datasets changes, until `warehouse undo` takes it back.
    """
    from warehouse.commands.merge import merge_datasets

    choices = {"all_variants": all_variants, "same_strand": same_strand, "fix_strand": fix_strand}
    load_id = merge_datasets(root_of(context, directory), datasets, into, console, replace=replace, **choices)
    if as_json:
        print_json({"dataset": into, "load_id": load_id})
