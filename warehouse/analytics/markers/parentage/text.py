"""Summary and methods text for checks of pedigrees."""

import polars as pl

from warehouse.analytics.shared.text import TOP_ROWS, Methods, Run, Tables, shown
from warehouse.analytics.shared.text.filtering import marker_methods
from warehouse.errors import count, listing

COLUMNS = ("accession", "role", "parent", "verdict", "error_rate", "trio_rate", "likeliest", "n_fitting")


def summary(tables: Tables) -> str:
    rows = tables("parentage")
    recorded = rows.drop_nulls("parent")
    tally = recorded.group_by("verdict", "reason").len("parents").sort("verdict", "reason")
    text = (
        f"{count(len(recorded), 'recorded parent')} of {count(len(rows) // 2, 'accession')} "
        f"(view parentage):\n{shown(tally, 'verdict', 'parents', 'reason')}"
    )
    failed = rows.filter(pl.col("verdict").is_in(["rejected", "doubtful"]))
    if len(failed):
        worst = failed.sort("accession", "role")
        worst = worst.sort("verdict", "error_rate", descending=True, maintain_order=True)
        text += f"\n\nThe worst:\n{shown(worst.head(TOP_ROWS), *COLUMNS)}"
    if n := rows.filter(verdict="untested")["likeliest"].count():
        text += f"\n\nThe column likeliest also names {count(n, 'parent')} where none could be tested."
    return text


def changes(before: Tables, after: Tables) -> list[str]:
    old, new = (
        set(tables("parentage").filter(verdict="rejected").select("accession", "role").rows())
        for tables in (before, after)
    )
    changed = {"Now rejected": new - old, "No longer rejected": old - new}
    return [
        f"{title}: {listing(f'the {role} of {name}' for name, role in sorted(sides))}."
        for title, sides in changed.items()
        if sides
    ]


def methods(run: Run, tables: Tables) -> Methods:
    rows = tables("parentage")
    basis = ""
    if run.options["max_error"] is None:
        basis = " (a fifth of the way from the estimated rate of true parents to that of unrelated pairs)"
    return (
        f"{marker_methods(run)} The recorded parents of {count(len(rows) // 2, 'accession')} were checked by "
        "Mendelian errors. A parent was consistent if it and the offspring were opposite homozygotes at no "
        f"more than {rows['max_error'][0]:.2%} of SNPs{basis}, and rejected at over twice that limit "
        "(binomial p < 0.001). Trios were allowed three times as many errors. The likeliest parent was the "
        "genotyped accession with the lowest error rate within those limits."
    ), []
