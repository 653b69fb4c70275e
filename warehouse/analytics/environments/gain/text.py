"""Summary and methods text for genetic gain."""

import polars as pl

from warehouse.analytics.shared.text import MAX_TRAITS_IN_FULL, Methods, Run, Tables, shown
from warehouse.errors import count

TRENDS = "Piepho HP, Laidig F, Drobek T, Meyer U (2014) Theoretical and Applied Genetics 127:1009-1018."
COLUMNS = ("trait", "trend", "slope", "se", "low", "high", "percent", "p_value", "n_years")


def summary(tables: Tables) -> str:
    gains = tables("gains").sort("trait", "trend")
    if gains["trait"].n_unique() > MAX_TRAITS_IN_FULL:
        gains = gains.filter(trend="genetic")
    return f"Change per year, in trait units and %, with 95% limits (view gains):\n{shown(gains, *COLUMNS)}"


def changes(before: Tables, after: Tables) -> list[str]:
    old, new = (tables("gains").filter(trend="genetic").row(0, named=True) for tables in (before, after))
    return [f"Genetic gain per year {old['slope']:.3g} to {new['slope']:.3g} (SE {new['se']:.2g})."]


def methods(run: Run, tables: Tables) -> Methods:
    row = tables("gains").filter(trend="genetic").row(0, named=True)
    years = tables("gain_years").filter(pl.col("trend") != "genetic")["year"].sort()
    origin = f"given by {row['origin']}" if row["origin"] else "the year of their first trial"
    return (
        f"Genetic and non-genetic trends of {run.trait} from {years[0]} to {years[-1]} were estimated "
        "together (after Piepho et al. 2014), by REML on plot values with the model "
        f"{row['formula']}. The genetic trend was the slope on the year of origin of "
        f"{count(row['n_accessions'], 'accession')}, which was "
        f"{origin}; a cohort is the accessions of one such year. Checks and undated accessions "
        "were excluded from the trend, and had a separate mean for each year of first testing. "
        "Confidence limits used Student's t with the number of years minus two as degrees of freedom. "
        "Percentages refer to the fitted value of the oldest cohort in the first year.",
        [TRENDS],
    )
