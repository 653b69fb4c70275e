"""The command that lists possible errors in the data."""

from pathlib import Path
from typing import Annotated

import typer

from warehouse.checks import CATALOGUE
from warehouse.cli.commands import console
from warehouse.cli.scripts import print_json
from warehouse.errors import UsageError, count
from warehouse.text.quoting import quoted


def check(
    root: Path,
    only: Annotated[
        list[str] | None, typer.Option(metavar="CHECK", help=f"Run only this: {', '.join(CATALOGUE)}.")
    ] = None,
    show_all: Annotated[bool, typer.Option("--all", help="Show every finding, not ten per check.")] = False,
    synonyms: Annotated[Path | None, "Write the suggested synonyms to this .xlsx or .csv file."] = None,
    strict: Annotated[bool, "Exit with status 1 if there is a warning."] = False,
    as_json: bool = False,
) -> None:
    """It changes nothing: names are joined only by synonyms that you load."""
    from warehouse.checks import output, run
    from warehouse.export.tables import write_file
    from warehouse.export.target import check_target

    if synonyms:
        check_target(root, synonyms)
        if synonyms.suffix.lower() not in (".csv", ".xlsx"):
            raise UsageError(f"The format of {synonyms} is unclear.", fix="Use the extension .xlsx or .csv.")
        if synonyms.exists():
            raise UsageError(f"{synonyms} exists already.", fix="Remove it, or name another file.")
    findings = run.check(root, console, [*only, "near_matches"] if only and synonyms else only or ())
    if synonyms and (n_rows := sum(bool(finding.synonym_of) for finding in findings)):
        write_file({"synonyms": output.synonym_table(findings)}, synonyms.suffix.lower()[1:], synonyms)
        written, path = count(n_rows, "suggested synonym"), quoted(str(synonyms))
        console.say(f"Wrote {written}. Remove the wrong ones, then: warehouse load {path}")
    elif synonyms:
        console.say("There is no synonym to suggest, so no file was written.")
    if as_json:
        print_json(list(map(vars, findings)))
    else:
        print(output.as_text(findings, show_all=show_all))
    if strict and any(finding.level == "warning" for finding in findings):
        raise typer.Exit(1)
