"""Summary and methods text for the decisions to advance, retest or drop."""

import polars as pl

from warehouse.analytics.shared.text import Methods, Run, Tables, shown
from warehouse.analytics.shared.text.changes import moves
from warehouse.analytics.shared.text.index import index_methods
from warehouse.analytics.shared.text.rankings import CHECK_MARK
from warehouse.errors import count, listing

MAX_SHOWN, MAX_RETESTS_SHOWN, MAX_TRAITS_SHOWN = 30, 5, 4
MAX_HEADING = 18


def summary(tables: Tables) -> str:
    rows, traits = tables("advancement").sort("rank", nulls_last=True), tables("advancement_traits")
    advanced, retested = rows.filter("is_advanced"), rows.filter(decision="retest")
    columns = ("trait", "weight", "levels", "check_mean", "candidate_mean", "advanced_mean")
    parts = [
        f"Of {count(len(rows), 'candidate')}, advance {len(advanced):,}, retest {len(retested):,} and drop "
        f"{len(rows) - len(advanced) - len(retested):,}.{_against_checks(advanced, tables)}",
        shown(traits, *(column for column in columns if traits[column].count())),
    ]
    if len(advanced):
        first = f"The first {MAX_SHOWN} to advance" if len(advanced) > MAX_SHOWN else "To advance"
        parts.append(f"{first}:\n{_ranking(advanced.head(MAX_SHOWN), tables)}")
    if len(retested):
        likeliest = retested.sort("p_deserving", descending=True, nulls_last=True, maintain_order=True)
        parts.append(f"First to retest:\n{shown(likeliest.head(MAX_RETESTS_SHOWN), 'accession', 'reason')}")
    parts.append("Every decision, with its reason: warehouse export advancement -o advancement.xlsx")
    return "\n\n".join(parts)


def _against_checks(advanced: pl.DataFrame, tables: Tables) -> str:
    n_below = len(advanced.filter(pl.col("merit") < 0))
    if not n_below or tables("advancement_checks").is_empty():
        return ""
    return f"\nThe merit is below the mean of the checks for {n_below:,} of those that advance."


def _ranking(advanced: pl.DataFrame, tables: Tables) -> str:
    """Show the accessions among the checks, with a column for each of the main traits."""
    checks = tables("advancement_checks").with_columns(label=pl.col("accession") + CHECK_MARK)
    rows = pl.concat([advanced.with_columns(label="accession"), checks], how="diagonal_relaxed")
    rows = rows.sort("merit", descending=True, maintain_order=True)
    rows = rows.with_columns(pl.col("merit").round(2).replace(-0.0, 0.0))
    traits = tables("advancement_traits").sort(
        pl.col("levels").is_null(), -pl.col("weight").abs(), maintain_order=True
    )["trait"][:MAX_TRAITS_SHOWN]
    columns = {"rank": rows["rank"], "accession": rows["label"], "merit": rows["merit"]}
    legend: list[str] = []
    for trait in traits:
        is_plain = len(trait) <= MAX_HEADING and trait not in (*columns, "caution")
        heading = trait if is_plain else f"[{len(legend) + 1}]"
        legend += [f"{heading} is {trait}."] if heading != trait else []
        values = tables("check_comparisons").filter(trait=trait)
        values = rows.select("accession").join(values, "accession", "left", maintain_order="left")
        columns[heading] = pl.Series(
            map(_cell, values["adjusted_mean", "percent_of_checks", "p_better"].rows())
        )
    if rows["caution"].count():
        columns["caution"] = rows["caution"]
    if len(checks):
        legend.append(
            "Beside each adjusted mean are its share of the checks, and its chance p of beating them."
        )
    return "\n".join([shown(pl.DataFrame(columns), *columns), *legend])


def _cell(values: tuple[float | None, ...]) -> str:
    mean, percent, p = values
    if mean is None:
        return "-"
    parts = [
        f"{mean:#.4g}".rstrip("."),
        percent is not None and f"{percent:3.0f}%",
        p is not None and f"p {p:.2f}",
    ]
    return " ".join(part for part in parts if part)


def changes(before: Tables, after: Tables) -> list[str]:
    return [
        moves(
            f"list to {decision}", *(run("advancement").filter(decision=decision) for run in (before, after))
        )
        for decision in ("advance", "retest")
    ]


def methods(run: Run, tables: Tables) -> Methods:
    rows, checks = tables("advancement"), tables("advancement_checks")["accession"].sort()
    index, cited = index_methods(run, tables("advancement_traits"))
    text = f"The BLUPs of {count(len(rows), 'candidate')} were predicted from all their trials. {index}"
    if len(checks):
        text += (
            f" Each was compared with the mean of the checks ({listing(checks, 20)}). The probability of "
            "beating that mean was taken from the normal distribution of the difference's prediction error."
        )
    n_advanced, n_retested = (len(rows.filter(decision=decision)) for decision in ("advance", "retest"))
    text += (
        f" The best {n_advanced:,} were advanced, and {n_retested:,} near misses or incompletely measured "
        "candidates were kept for a further test."
    )
    return text, cited
