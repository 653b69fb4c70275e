"""Summarises a plot's repeated measurements: the first, last, lowest, highest, or the area under them."""

import polars as pl

MAX_DAYS_APART = 3  # between the plots of one round of scoring
MAX_SHARE_APART = 0.1  # of the time from the first round to the last


def over_dates(function: str, measurements: pl.DataFrame) -> pl.DataFrame:
    """Return `plot_id` and `value`, from rows of `observations`.

    A day's value is the mean of its measurements of the whole plot or, without any, of its plants.
    """
    value, is_whole = pl.col("value"), pl.col("unit").is_null()
    days = (
        measurements.sort("plot_id", "date", "unit", "value")
        .group_by("trial", "plot_id", day=pl.col("date").cast(pl.Int32), maintain_order=True)
        .agg(pl.coalesce(value.filter(is_whole).mean(), value.mean()))
    )
    if function == "audpc":
        return _areas(days.drop_nulls("day"))
    if function in ("first", "last"):  # a value without a date counts only if the plot has no other
        days = days.filter(pl.col("day").is_not_null() | (pl.len().over("plot_id") == 1))
    summaries = {"first": value.first(), "last": value.last(), "min": value.min(), "max": value.max()}
    return days.group_by("plot_id").agg(summaries[function])


def _areas(days: pl.DataFrame) -> pl.DataFrame:
    """Return the trapezoid areas, in units times days, over the period in which most of a trial was scored.

    A plot that misses an end of the period has no area, since a shorter curve would look more resistant.
    """
    day, value = pl.col("day"), pl.col("value")
    periods = (
        days.group_by("trial", "plot_id")
        .agg(start=day.min(), end=day.max())
        .filter(pl.col("start") < pl.col("end"))
        .group_by("trial")
        .agg(pl.col("start").quantile(0.5, "lower"), pl.col("end").quantile(0.5, "higher"))
    )
    start, end = pl.col("start"), pl.col("end")
    slack = (MAX_SHARE_APART * (end - start)).clip(upper_bound=MAX_DAYS_APART)
    return (
        days.join(periods, "trial", nulls_equal=True, maintain_order="left")
        .filter(day.is_between(start - slack, end + slack))
        .filter(day.min().over("plot_id") <= start + slack, day.max().over("plot_id") >= end - slack)
        .group_by("plot_id")
        .agg(((value + value.shift()) / 2 * day.diff()).sum())
    )
