"""Turns text cells into numbers and dates, and refuses those that could be read in two ways."""

import datetime
import re
from collections.abc import Iterable

import polars as pl

from warehouse.loaders.shared.table.sheet import Sheet

MISSING_CODES = ("na", "n/a", "nan", "null", ".", "-", "#n/a", "<na>")
LOOKS_NUMERIC = r"^[-+−]?[.,]?\d[\d.,' \u00a0\u202f]*([eE][-+]?\d+)?$"
DOTTED_DATE = r"^(\d\d?\.\d\d?\.(\d\d|\d{4})|\d{4}\.\d\d?\.\d\d?)$"
WITH_UNIT = r"(?i)^[<>~≤≥$€£]? ?[-+−]?[.,]?\d[\d.,]*\s?(%|[mk]?g|[cm]?m|(t|kg)/ha|ppm|[*?€])?$"
ONE_GROUP = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"
# For each decimal mark, the patterns of a plain number and of one with thousands separators.
PLAIN = {mark: rf"^[-+]?(\d+[{mark}]?\d*|[{mark}]\d+)([eE][-+]?\d+)?$" for mark in ".,"}
GROUPED = {
    mark: rf"^[-+]?[1-9]\d{{0,2}}([{other}' \u00a0\u202f]\d{{3}})+([{mark}]\d+)?$"
    for mark, other in (".,", ",.")
}
TIME_OF_DAY = re.compile(r"[T_ ]\d{1,2}:\d\d.*$")
DATE_FORMATS = (
    "%Y-%m-%d",
    "%Y-%B-%d",
    "%Y-%b-%d",
    "%Y%m%d",
    "%d-%b-%Y",
    "%d-%B-%Y",
    "%d-%b-%y",
    "%d%b%Y",
    "%b-%d-%Y",
    "%B-%d-%Y",
)
DAY_FIRST, MONTH_FIRST = ("%d-%m-%Y", "%d-%m-%y"), ("%m-%d-%Y", "%m-%d-%y")


def without_missing(cells: pl.Series, codes: Iterable[str] = ()) -> pl.Series:
    """Replace the codes for missing values by null. A numeric code such as -9 also matches -9.0."""
    declared, cell = [code.casefold() for code in codes], pl.first()
    is_missing = cell.str.to_lowercase().is_in([*MISSING_CODES, *declared])
    if declared and (numbers := pl.Series(declared).cast(pl.Float64, strict=False).drop_nulls().to_list()):
        values = cell.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
        is_missing |= values.is_in(numbers).fill_null(False)
    return cells.to_frame().select(pl.when(~is_missing).then(cell)).to_series()


def looks_numeric(cells: pl.Series) -> pl.Series:
    """Return which cells are meant as numbers, including unreadable ones such as 35% and <0.1."""
    is_number = cells.str.contains(LOOKS_NUMERIC) | cells.str.contains(WITH_UNIT)
    return is_number & ~cells.str.contains(DOTTED_DATE)


def is_number(cells: pl.Series) -> pl.Series:
    """Return which cells can be read as numbers, with either decimal mark."""
    texts = cells.str.replace("−", "-", literal=True)
    return _fits(texts, ".") | _fits(texts, ",")


def _fits(cells: pl.Series, mark: str) -> pl.Series:
    return cells.str.contains(f"{PLAIN[mark]}|{GROUPED[mark]}")


def parse_numbers(sheet: Sheet, rows: pl.DataFrame, decimal: str | None) -> pl.Series:
    """Parse the column `text`. The rows also need `trait` and `line`, for errors."""
    if sheet.name is None:
        return _numbers(sheet, rows, decimal)
    # A workbook's numeric cells always have a decimal point. Only text cells can have a comma.
    is_text = rows["text"].str.contains(",", literal=True)
    numbers = pl.repeat(None, len(rows), dtype=pl.Float64, eager=True)
    for chosen, mark in ((~is_text, "."), (is_text, decimal)):
        numbers.scatter(chosen.arg_true(), _numbers(sheet, rows.filter(chosen), mark))
    return numbers


def _numbers(sheet: Sheet, rows: pl.DataFrame, decimal: str | None) -> pl.Series:
    texts = rows["text"].str.replace("−", "-", literal=True)
    distinct = texts.unique()
    mark = decimal or _decimal_mark(sheet, rows, texts, distinct)
    fitting = distinct.filter(_fits(distinct, mark))
    plain = fitting.str.replace_all(rf"[^\d{mark}eE+-]", "").str.replace(",", ".", literal=True)
    values = plain.cast(pl.Float64, strict=False)
    numbers = texts.replace_strict(fitting, values, default=None, return_dtype=pl.Float64).cast(pl.Float64)
    if len(bad := rows.filter(~numbers.is_finite().fill_null(False))):
        first = bad.sort("line").row(0, named=True)
        raise sheet.error(
            first["line"],
            f"{first['trait']} is {first['text']!r}, which is not a number"
            + (f" with the decimal mark {mark!r}" if re.match(LOOKS_NUMERIC, first["text"]) else ""),
            "Write a bare number, or leave the cell empty if there is no measurement. If it is a code for "
            "a missing value, give --missing CODE; if the column is text, --attribute NAME or "
            "(for a trait) --categorical NAME.",
        )
    if not decimal:
        grouped = fitting.filter(fitting.str.contains(ONE_GROUP) & ~fitting.str.contains(mark, literal=True))
        if len(grouped):
            _check_thousands(sheet, rows.with_columns(size=numbers.abs(), grouped=texts.is_in(list(grouped))))
    return numbers


def _check_thousands(sheet: Sheet, rows: pl.DataFrame) -> None:
    """Refuse 1,234 among values such as 1.5, where it is more likely a typing error than a thousand."""
    size, grouped = pl.col("size"), pl.col("grouped")
    usual = size.filter(~grouped & (size > 0)).median().over("trait")
    if len(doubtful_rows := rows.filter(grouped & (size > usual * 1000**0.5))):
        raise _unclear_mark(sheet, doubtful_rows)


def _unclear_mark(sheet: Sheet, rows: pl.DataFrame) -> Exception:
    first = rows.sort("line").row(0, named=True)
    problem = f"{first['trait']} is {first['text']!r}, which could have decimals or thousands"
    fix = "Correct the cell, or give the decimal mark: --decimal . or --decimal ,"
    readings = {"The decimal mark is a point": {"decimal": "."}, "It is a comma": {"decimal": ","}}
    return sheet.doubt(problem, readings, fix, first["line"])


def _decimal_mark(sheet: Sheet, rows: pl.DataFrame, texts: pl.Series, distinct: pl.Series) -> str:
    """Return the decimal mark that more of the file's numbers imply. A value such as 1,234 fits both."""
    point, comma = _fits(distinct, "."), _fits(distinct, ",")
    for_point, for_comma = (point & ~comma).sum(), (comma & ~point).sum()
    if for_point or for_comma:
        return "." if for_point >= for_comma else ","
    doubtful = "," if sheet.separator != ";" else "[.,]"  # semicolons hint at decimal commas
    if len(unclear := rows.filter(texts.str.contains(doubtful) & _fits(texts, "."))):
        raise _unclear_mark(sheet, unclear)
    return "."


def parse_dates(sheet: Sheet, cells: pl.Series, lines: pl.Series, date_format: str | None) -> pl.Series:
    """Return the date of each cell. The order of day and month is decided once for the whole column."""
    if cells.null_count() == len(cells):
        return pl.Series(cells.name, dtype=pl.Date).extend_constant(None, len(cells))
    texts = cells.drop_nulls().unique(maintain_order=True).to_list()

    def read(text: str, formats: Iterable[str]) -> datetime.date | None:
        tidy = re.sub(r"[-/., ]+", "-", TIME_OF_DAY.sub("", text))
        attempts = [(text, date_format), (TIME_OF_DAY.sub("", text), date_format)] if date_format else []
        if tidy.isdecimal() and len(tidy) != len("20240331"):
            formats = ()  # strptime takes 310324 for a day of the year 3103
        for spelling, form in [*attempts, *((tidy, form) for form in formats)]:
            try:
                return datetime.datetime.strptime(spelling, form).date()
            except (ValueError, re.error):
                continue
        return None

    fix = "Write dates as 2024-03-31, or give their format, such as --date-format %d/%m/%Y. "
    fix += "If the column has no dates, give its name with --attribute or, for a trait, --numeric."
    orders = [()] if date_format else [DAY_FIRST, MONTH_FIRST]
    readings = [[read(text, DATE_FORMATS + order) for text in texts] for order in orders]
    complete = [dates for dates in readings if None not in dates]
    if not complete:
        text = texts[max(dates.index(None) for dates in readings)]
        raise sheet.error(lines.filter(cells == text)[0], f"the date {text!r} cannot be read", fix)
    for text, one, other in zip(texts, complete[0], complete[-1], strict=True):
        if one != other:
            mark, year = re.findall(r"\D+", text)[0], "%Y" if re.search(r"\d{4}", text) else "%y"
            answers = {
                f"It is {one:%d %B %Y}": {"date_format": mark.join(["%d", "%m", year])},
                f"It is {other:%d %B %Y}": {"date_format": mark.join(["%m", "%d", year])},
            }
            problem = f"the date {text!r} could have the day or the month first"
            raise sheet.doubt(problem, answers, fix, lines.filter(cells == text)[0])
    return cells.replace_strict(texts, complete[0], default=None, return_dtype=pl.Date)
