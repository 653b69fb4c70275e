"""Assigns accessions to cohorts, and decides which of them follow the genetic trend.

A cohort is the accessions of one year of origin. Checks, undated accessions and material that is older than
the records are off the trend. Those that entered the trials in the same year share a mean. One mean for all
of them would bias the differences between years wherever later checks are better or worse than earlier ones.
"""

import re

import polars as pl

from warehouse.analytics.shared.traits import attribute_names, read_variable
from warehouse.errors import DataError, count, listing
from warehouse.notes import Note, info, warning
from warehouse.schema.analysis import Reader

VARIABLES = ("origin_year", "cohort", "off_trend")  # the columns that `with_cohorts` adds
ON_TREND = "-"  # a level of off_trend that sorts before the years
YEAR = r"(?:^|\D)(1[89]\d\d|2[01]\d\d)(?:\D|$)"  # alone, or in a date or a season such as 2019/20
ORIGIN = re.compile(
    r"(?i)yor|(year|yr)[\W_]*(of[\W_]*)?(release|origin|cross)(d|ed|ing)?|(release|origin|cross(ing)?)[\W_]*(year|yr)"
)
CHECK_NAME = r"(?i)^(local[\W_]*)?(check|chk|control)[\W_]*\d*$"
MIN_YEARS_OF_OLD = 5


def trial_year() -> pl.Expr:
    return pl.coalesce(pl.col("year").cast(pl.Int64, strict=False), _year_in(pl.col("season")))


def _year_in(text: pl.Expr) -> pl.Expr:
    return text.cast(pl.String).str.replace(r"^(\d+)\.\d+$", "${1}").str.extract(YEAR).cast(pl.Int64)


def read_origins(name: str | None, entries: pl.DataFrame, read: Reader) -> tuple[str, pl.DataFrame] | None:
    """Return the name and rows of the column with years of origin, if one is named or can be found.

    An attribute is found by its name. It must give a year for most accessions.
    """
    if name:
        return name, read_variable(name, read)[1]
    for found in filter(ORIGIN.fullmatch, sorted(attribute_names(read))):
        rows = read_variable(found, read)[1]
        dated = rows.filter(_year_in(pl.col("value")).is_not_null()).join(entries, "accession", "semi")
        if 2 * dated["accession"].n_unique() > entries["accession"].n_unique():
            return found, rows
    return None


def _years_of_origin(name: str, rows: pl.DataFrame, notes: list[Note]) -> pl.DataFrame:
    """Return `accession` and `origin` from the `accession` and `value` of a column of years or dates."""
    rows = rows.with_columns(origin=_year_in(pl.col("value")))
    invalid = rows.filter(pl.col("origin").is_null())["value"].drop_nulls().unique().sort()
    if not rows["origin"].count():
        raise DataError(
            f"{name} contains no years. Its values include {listing(invalid, 3)}.",
            fix="Years need four digits.",
        )
    notes.append(info("origin_column", f"Took the years of origin from {name}."))
    if len(invalid):
        text = f"Values of {name} that are not years count as undated: {listing(invalid, 3)}."
        notes.append(info("origin_not_year", text))
    origins = rows.drop_nulls("origin").group_by("accession").agg(pl.min("origin"), n=pl.n_unique("origin"))
    if len(several := origins.filter(pl.col("n") > 1)["accession"].sort()):
        text = f"{name} has several years for {listing(several, 3)}. Used the earliest."
        notes.append(warning("several_origins", text))
    return origins.drop("n")


def date_accessions(
    entries: pl.DataFrame, origins: tuple[str, pl.DataFrame] | None, notes: list[Note]
) -> pl.DataFrame:
    """Return each accession's `cohort`, `first_year` and `kind`. Only those of the kind "bred" have a cohort.

    `entries` has the accession, year, season and is_check of each plot. Without `origins`, as from
    `read_origins`, an accession's year of origin is that of its first plot.
    """
    entries = entries.select(pl.col("accession").cast(pl.String), "is_check", year=trial_year())
    years = entries["year"].drop_nulls()
    accessions = entries.group_by("accession").agg(
        first_year=pl.min("year"),
        n_years=pl.col("year").drop_nulls().n_unique(),
        is_check=pl.col("is_check").any() & (pl.len() > 1),  # a single plot links nothing
    )
    is_check, is_old, origin = pl.col("is_check"), pl.lit(False), pl.col("first_year")
    if years.n_unique() < 2:
        origin = pl.lit(years.first() or 0, pl.Int64)
    else:
        is_check |= pl.col("accession").str.contains(CHECK_NAME)
        if origins:
            accessions = accessions.join(_years_of_origin(*origins, notes), "accession", "left")
            origin = pl.col("origin")
        # An accession tested from the first year and in most years is an old variety, unless most are.
        is_first = (pl.col("first_year") == years.min()) & (origin == years.min())
        stayed = is_first & (pl.col("n_years") > max(years.n_unique() / 2, MIN_YEARS_OF_OLD - 1))
        is_old = stayed & (2 * stayed.sum() < is_first.sum())
    kind = pl.when(is_check | is_old).then(pl.lit("check")).when(origin.is_null()).then(pl.lit("undated"))
    accessions = accessions.with_columns(kind=kind.otherwise(pl.lit("bred")))
    return accessions.select("accession", "kind", "first_year", cohort=pl.when(kind.is_null()).then(origin))


def with_cohorts(plots: pl.DataFrame, dates: pl.DataFrame) -> pl.DataFrame:
    """Add `cohort`, `origin_year`, which counts from the first cohort, and the factor `off_trend`."""
    entered = pl.col("first_year").cast(pl.String).fill_null("undated")
    dates = dates.select(
        pl.col("accession").cast(plots["accession"].dtype, strict=False),
        "cohort",
        off_trend=pl.when(pl.col("cohort").is_null()).then(entered).otherwise(pl.lit(ON_TREND)),
    )
    plots = plots.join(dates, "accession", "left", maintain_order="left")
    return plots.with_columns(origin_year=(pl.col("cohort") - pl.min("cohort")).fill_null(0).cast(pl.Float64))


def off_trend_notes(plots: pl.DataFrame, dates: pl.DataFrame) -> list[Note]:
    analysed = dates.filter(pl.col("accession").is_in(plots["accession"].unique().cast(pl.String).implode()))
    return [
        info(
            "off_trend",
            f"Kept {count(len(names), noun)} off the trend, with separate means: {listing(names)}.",
        )
        for kind, noun in (("check", "check"), ("undated", "undated accession"))
        if len(names := analysed.filter(kind=kind)["accession"].sort())
    ]
