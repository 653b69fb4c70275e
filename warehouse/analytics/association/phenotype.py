"""Chooses the one value per accession that a scan tests, and its covariates."""

import numpy as np
import polars as pl

from warehouse.analytics import common
from warehouse.analytics.association.options import Options
from warehouse.analytics.traits import find_variable
from warehouse.errors import DataError, count
from warehouse.schema.analysis import Read, Reader
from warehouse.stats.gls import Floats


def read_phenotype(options: Options, trait: str, read: Reader, notes: list[str]) -> tuple[str, pl.DataFrame]:
    """Return the kind of phenotype, and its `accession` and `value`."""
    rows = read(Read("plot_values", trait=trait))
    plots, given = rows.filter(pl.col("trial").is_not_null()), rows.filter(pl.col("trial").is_null())
    is_replicated = plots["accession"].n_unique() < len(plots)
    kind = options.phenotype
    if kind == "auto":
        kind = "deregressed" if is_replicated else "value"
    if len(plots) and len(given):
        used = "the table's values" if kind == "value" else "the plots; --phenotype value uses the table"
        notes.append(f"Warning: {trait} has both plots and a table of one value per accession. Used {used}.")
    if kind == "value":
        if given.is_empty() and (is_replicated or plots["trial"].n_unique() > 1):
            reason = "several plots per accession" if is_replicated else "trials that share no accession"
            fix = "Use its BLUPs, load trials that link them, or load a table of one value per accession."
            raise DataError(f"{trait} has {reason}, so its values cannot be compared as they are.", fix=fix)
        return kind, (given if len(given) else plots).select("accession", "value")
    blups = read(Read("blups", trait=trait, name=options.blup_name))
    reliable = blups.filter(pl.col("reliability") >= options.min_reliability, pl.col("reliability") > 0)
    if reliable.is_empty():
        raise DataError(
            f"No BLUP of {trait} has a reliability of {options.min_reliability:g}: its genetic variance is "
            "zero or nearly so.",
            fix="See variance_components, or lower --min-reliability.",
        )
    if unreliable := len(blups) - len(reliable):
        limit = f"reliability under {options.min_reliability:g}"
        notes.append(f"Left out {count(unreliable, 'accession')} whose BLUP of {trait} has {limit}.")
    return kind, reliable.select("accession", value=kind)


def read_covariate(options: Options, trait: str, name: str, read: Reader, notes: list[str]) -> pl.DataFrame:
    """Return a covariate's `accession` and `value`: numbers, or text for a factor."""
    kind, stored = find_variable(name, read)
    if kind == "trait":
        if stored == trait:
            raise DataError(
                f"{trait} cannot be its own covariate.", fix="Name the traits to test with --trait."
            )
        own = Options(blup_name=options.blup_name, min_reliability=options.min_reliability)
        return read_phenotype(own, stored, read, notes)[1]
    rows: pl.DataFrame = read(Read("accession_attributes", attribute=stored))
    if rows.is_empty():
        fix = "A covariate of a scan belongs to the accession. Put one of plots in the formula of `blup`."
        raise DataError(f"{stored} differs between the plots of each accession.", fix=fix)
    return rows.select("accession", value=common.as_numbers(rows["value"]))


def covariate_rows(values: pl.Series) -> Floats:
    """Return a number as one row, and a factor as a row for each class but the first."""
    if values.dtype != pl.String:
        return values.to_numpy()[None]
    return values.to_dummies(drop_first=True).to_numpy().T.astype(np.float64).reshape(-1, len(values))
