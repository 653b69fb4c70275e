"""Summary and methods text for a trait's distribution and outliers."""

import polars as pl

from warehouse.analytics.shared.text import MAX_TRAITS_IN_FULL, TOP_ROWS, Methods, Run, Tables, shown
from warehouse.errors import count

ROSNER = "Rosner B (1983) Technometrics 25:165-172."
FIGURES = ("n_plots", "n_accessions", "mean", "sd", "cv", "min", "median", "max", "n_flagged")
FLAG_COLUMNS = ("trait", "trial", "plot", "accession", "value", "expected", "score", "verdict")
MAX_ROWS = 20
TIED = "(tied)"
VERDICTS = {
    "outlier": 'does not fit its trial. To exclude: warehouse exclude --outliers --reason "..."',
    "undecided": "plots of an accession disagree, and the data cannot tell which is wrong.",
    "unreplicated": "extreme, but the accession's only plot in the trial, so it may be real.",
}


def overall(tables: Tables, view: str) -> pl.DataFrame:
    return tables(view).filter(pl.col("trial").is_null()).sort("trait", maintain_order=True)


def classes(tables: Tables) -> pl.DataFrame:
    """Return the classes over all trials: ordinal ones in their order, others from the commonest."""
    rows = overall(tables, "frequencies").drop_nulls("n_accessions")
    rows = rows.sort("trait", pl.col("category").is_null(), "low", -pl.col("n_plots"), "category")
    return rows.with_columns(pl.col("category").fill_null(TIED))


def summary(tables: Tables) -> str:
    traits, counted, parts = overall(tables, "descriptives"), classes(tables), []
    if len(numeric := traits.drop_nulls("mean")):
        parts.append(shown(numeric, "trait", *FIGURES))
    if len(traits) <= MAX_TRAITS_IN_FULL:
        trials = tables("descriptives").drop_nulls(["trial", "mean"]).sort("trait", "trial")
        trials = trials.filter(pl.len().over("trait") > 1)
        for (trait,), trait_rows in trials.group_by("trait", maintain_order=True):
            parts.append(_first(f"{trait} by trial", trait_rows, "descriptives", "trial", *FIGURES))
        for (trait,), trait_rows in counted.group_by("trait", maintain_order=True):
            columns = ("category", "n_plots", "plot_share", "n_accessions", "accession_share")
            parts.append(_first(f"Classes of {trait}", trait_rows, "frequencies", *columns))
    elif len(counted := counted.filter(pl.col("category") != TIED)):
        counted = counted.sort("trait", -pl.col("n_plots"), "category")
        rows = counted.group_by("trait", maintain_order=True).agg(
            n_classes=pl.len(), commonest=pl.first("category"), plot_share=pl.max("plot_share")
        )
        parts.append("Classes (all are in the view frequencies):\n" + shown(rows, *rows.columns))
    if numeric["n_flagged"].count():
        parts.append(_outliers(tables("outliers")))
    return "\n\n".join(parts)


def _first(title: str, rows: pl.DataFrame, view: str, *columns: str) -> str:
    more = f", {MAX_ROWS} of {len(rows):,} (all are in the view {view})" if len(rows) > MAX_ROWS else ""
    return f"{title}{more}:\n{shown(rows.head(MAX_ROWS), *columns)}"


def _outliers(flags: pl.DataFrame) -> str:
    if flags.is_empty():
        return "No outlier was found."
    worst = flags.sort(-pl.col("score").abs().round(6), "trait", "trial", "accession", "plot_id")
    lines = [
        f"Flagged {count(len(flags), 'value')}, and dropped none. The most extreme (see the view outliers):",
        shown(worst.head(TOP_ROWS), *FLAG_COLUMNS),
        "",
    ]
    numbers = {verdict: len(flags.filter(verdict=verdict)) for verdict in VERDICTS}
    lines += [f"{verdict} ({n:,}): {VERDICTS[verdict]}" for verdict, n in numbers.items() if n]
    return "\n".join(lines)


def changes(before: Tables, after: Tables) -> list[str]:
    old, new = (overall(tables, "descriptives").row(0, named=True) for tables in (before, after))
    text = f"Plots {old['n_plots']:,} to {new['n_plots']:,}"
    if None not in (old["mean"], new["mean"]):
        flagged = [len(tables("outliers")) for tables in (before, after)]
        text += f"; mean {old['mean']:.4g} to {new['mean']:.4g}; flagged {flagged[0]:,} to {flagged[1]:,}"
    return [text + "."]


def methods(run: Run, tables: Tables) -> Methods:
    row = overall(tables, "descriptives").row(0, named=True)
    text = (
        f"{run.trait} was described on {count(row['n_plots'], 'record')} of "
        f"{count(row['n_accessions'], 'accession')}."
    )
    if row["type"] != "numeric":
        text += " Each plot was counted in its most frequent class, and each accession in that of its plots."
    if row["n_flagged"] is None:
        return text, []
    text += (
        " Outliers were detected by the generalized extreme studentized deviate test (Rosner 1983), at a "
        f"family-wise level of {run.options['alpha']:g} per trial, on the residuals of each trial's model "
        "with accessions fixed and any replicates, blocks, rows and columns random. An accession with one "
        f"plot was compared with the whole trial. The test flagged {count(row['n_flagged'], 'value')}, and "
        "the statistics include all flagged values."
    )
    return text, [ROSNER]
