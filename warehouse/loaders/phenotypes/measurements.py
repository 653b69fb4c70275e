"""Turns a table's cells into observations, each by its trait's type."""

from dataclasses import dataclass, field

import polars as pl

from warehouse.errors import count, listing
from warehouse.loaders.shared.ambiguity import Flags
from warehouse.loaders.shared.headers import WORDS, key
from warehouse.loaders.shared.table.content import COMPACT_DATE, WRITTEN_DATE
from warehouse.loaders.shared.table.roles import ONTOLOGY_TRAIT, is_breedbase, match_names
from warehouse.loaders.shared.table.sheet import Sheet
from warehouse.loaders.shared.table.traits import is_text, name_traits
from warehouse.loaders.shared.table.values import is_number, parse_dates, parse_numbers, without_missing
from warehouse.notes import Note, info, warning
from warehouse.schema.table_options import TableOptions

DAY_OF_YEAR = "day of year"
MAX_CODES = 5  # that one answer declares missing
TIMESTAMP = r",\s*(\d{4}-\d\d-\d\d).*$"  # Breedbase can put one after a value


@dataclass(frozen=True)
class Known:
    """The stored traits and labels, so that a new file gets the same spellings and types."""

    traits: dict[str, str | None]  # their ontology ids
    categorical: set[str]
    labels: dict[str, list[str]]  # of trial_name and location
    ordinal: dict[str, list[str]] = field(default_factory=dict)  # the levels in order, if they are words
    untyped: set[str] = field(default_factory=set)  # in a dictionary that gives no type, and not measured


def read_observations(
    sheet: Sheet,
    rows: pl.DataFrame,
    options: TableOptions,
    known: Known,
    is_field_book: bool,
    notes: list[Note],
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the traits and observations of rows that have a cell's `text` and its header as `trait`."""
    headers = rows["trait"].unique(maintain_order=True).to_list()
    named = name_traits(headers, known.traits)
    may_repeat = is_breedbase(sheet.cells.columns)
    is_class = {h for h in headers if named[h][0] in known.categorical} | match_names(
        options.categorical, headers
    )
    if joined := [h for h in headers if ONTOLOGY_TRAIT.fullmatch(h) or (may_repeat and h not in is_class)]:
        rows = _split_repeats(sheet, rows, joined, options.missing)
    if is_field_book:
        rows = rows.with_columns(pl.col("text").str.replace(r"^([\d.]+)%$", "${1}"))
    types = _types(sheet, rows, {header: name for header, (name, _) in named.items()}, options, known, notes)
    levels = {
        h: words for h in headers if types[h] == "ordinal" and (words := known.ordinal.get(named[h][0]))
    }
    is_category = pl.col("trait").is_in([header for header in headers if types[header] == "categorical"])
    numbers = rows.filter(~is_category & ~pl.col("trait").is_in(list(levels)))
    numbers = _without_percent_signs(_without_no_data(numbers, notes), notes)
    numbers, dated = _dates_as_days(sheet, numbers, options.date_format, notes)
    if is_field_book:
        numbers = _without_words(numbers, notes)
    _ask_about_words(sheet, numbers, options)
    parts = [
        numbers.with_columns(value=parse_numbers(sheet, numbers, options.decimal)),
        rows.filter(is_category).with_columns(category="text"),
        *(_ranked(sheet, rows.filter(pl.col("trait") == header), words) for header, words in levels.items()),
    ]
    observations = pl.concat(parts, how="diagonal").select(
        pl.col("trait").replace({header: name for header, (name, _) in named.items()}),
        *("plot_id", "level", "unit", "date", "value", "category", "line"),
    )
    traits = pl.DataFrame(
        [
            (name, types[header], DAY_OF_YEAR if header in dated else None, id_)
            for header, (name, id_) in named.items()
        ],
        dict.fromkeys(["trait", "type", "unit", "ontology_id"], pl.String),
        orient="row",
    )
    return traits, observations.sort("trait", "line")


def _types(
    sheet: Sheet,
    rows: pl.DataFrame,
    names: dict[str, str],
    options: TableOptions,
    known: Known,
    notes: list[Note],
) -> dict[str, str]:
    """Return each header's type: the declared one, or else the stored one, or else a guess from its cells."""
    categorical, ordinal, numeric = (
        match_names(spellings, list(names))
        for spellings in (options.categorical, options.ordinal, options.numeric)
    )
    stored_numeric = known.traits.keys() - known.categorical - known.untyped
    texts = rows.select("trait", "text").filter(pl.col("text").cast(pl.Float64, strict=False).is_null())
    doubtful, types, guessed = set(texts["trait"].unique()), {}, []
    for header, name in names.items():
        if header in categorical and name in stored_numeric:
            problem = f"{header} is declared categorical, but is a numeric trait in files loaded before"
            raise sheet.error(sheet.header_line, problem, "Give the column another name with --rename.")
        if header in categorical or name in known.categorical:
            types[header] = "categorical"
        elif header in ordinal or name in known.ordinal:
            types[header] = "ordinal"
        elif header in numeric or name in stored_numeric or header not in doubtful:
            types[header] = "numeric"
        elif is_text(rows.filter(pl.col("trait") == header)["text"]):
            types[header] = "categorical"
            guessed.append(name)
        else:
            types[header] = "numeric"
    if guessed:
        text = f"These traits are categorical, as their values are not numbers: {listing(guessed, 20)}."
        notes.append(info("categorical_traits", text))
    return types


def _dates_as_days(
    sheet: Sheet, rows: pl.DataFrame, date_format: str | None, notes: list[Note]
) -> tuple[pl.DataFrame, list[str]]:
    """Return the rows with dates as days of the year, and the traits that have dates.

    The count goes on past 365 in a trial whose dates span the new year.
    """
    is_date = pl.col("text").str.contains(f"{COMPACT_DATE}|{WRITTEN_DATE}")
    long = rows.filter(pl.col("text").str.len_bytes() >= len("1/5/24")).filter(is_date)
    if long.is_empty():
        return rows, []
    shares = rows.join(long, "trait", "semi").group_by("trait").agg(share=is_date.mean())
    traits = sorted(shares.filter(pl.col("share") > 0.5)["trait"])
    parts = [rows.filter(~pl.col("trait").is_in(traits))]
    for trait in traits:
        part = rows.filter(trait=trait)
        days = parse_dates(
            sheet, part["text"].str.replace(r"^(\d{8})[.,]0+$", "${1}"), part["line"], date_format
        )
        new_year = pl.col("day").min().over("trial").dt.truncate("1y")
        text = ((pl.col("day") - new_year).dt.total_days() + 1).cast(pl.String)
        parts.append(part.with_columns(day=days).with_columns(text=text).drop("day"))
    if traits:
        notes.append(
            info("dates_as_days", f"The dates of {listing(traits, 8)} are stored as days of the year.")
        )
    return pl.concat(parts), traits


def _is_word(cells: pl.Series) -> pl.Series:
    return ~cells.str.contains(r"\d")


def _without_no_data(rows: pl.DataFrame, notes: list[Note]) -> pl.DataFrame:
    """Leave out cells such as `*` and `Sin dato`. Only among numbers are they sure to mean missing."""
    words = rows["text"].filter(_is_word(rows["text"])).unique().sort()
    if not (codes := [word for word in words if (key(word) or word) in WORDS["no_data"]]):
        return rows
    notes.append(info("missing_codes", f"Among numbers, {listing(map(repr, codes))} is read as missing."))
    return rows.filter(~pl.col("text").is_in(codes))


def _without_percent_signs(rows: pl.DataFrame, notes: list[Note]) -> pl.DataFrame:
    """Read 35% as 35 if all the values of its trait have the sign. Otherwise 0.35 could mean the same."""
    has_sign = pl.col("text").str.ends_with("%")
    if not rows.select(has_sign.any()).item():
        return rows
    traits = sorted(rows.filter(has_sign.all().over("trait"))["trait"].unique())
    if traits:
        notes.append(info("percentages", f"The values of {listing(traits, 8)} are percentages: 35% is 35."))
    bare = pl.when(pl.col("trait").is_in(traits)).then(pl.col("text").str.strip_chars_end("% \u00a0"))
    return rows.with_columns(text=bare.otherwise("text"))


def _ask_about_words(sheet: Sheet, rows: pl.DataFrame, options: TableOptions) -> None:
    if (words := rows.filter(_is_word(rows["text"]))).is_empty():
        return
    trait, word, line = words.sort("line").select("trait", "text", "line").row(0)
    codes = words.filter(trait=trait)["text"].unique(maintain_order=True).head(MAX_CODES).to_list()
    meaning = f"{' and '.join(map(repr, codes))} {'mean' if len(codes) > 1 else 'means'}"
    readings: dict[str, Flags] = {f"{meaning} that nothing was measured": {"missing": codes}}
    if not match_names([*options.numeric, *options.ordinal], [trait]):
        if trait in sheet.cells.columns:
            readings["The column is a label, not a trait"] = {"attribute": [trait]}
        readings["The trait's values are categories, not amounts"] = {"categorical": [trait]}
    problem = f"{trait} is {word!r}, which is not a number. If it is a typing error, correct the cell"
    raise sheet.doubt(problem, readings, "If it is a code for a missing value, give --missing CODE.", line)


def _without_words(rows: pl.DataFrame, notes: list[Note]) -> pl.DataFrame:
    """Leave out stray words instead of refusing them, as every later Field Book export would repeat them."""
    is_word = ~is_number(rows["text"])
    words = rows.filter(is_word).sort("line").group_by("trait", maintain_order=True)
    for trait, n, line, cell in words.agg(pl.len(), pl.first("line"), pl.first("text")).rows():
        text = f"Left out {count(n, 'cell')} where {trait} is not a number (first on line {line}: {cell!r})."
        notes.append(warning("words_left_out", text))
    return rows.filter(~is_word)


def _ranked(sheet: Sheet, rows: pl.DataFrame, levels: list[str]) -> pl.DataFrame:
    ranks = {level.lower(): rank for rank, level in enumerate(levels, 1)}
    value = pl.col("text").str.to_lowercase().replace_strict(ranks, default=None, return_dtype=pl.Float64)
    rows = rows.with_columns(value=value)
    if len(unknown := rows.filter(pl.col("value").is_null())):
        first = unknown.row(0, named=True)
        problem = f"{first['trait']} is {first['text']!r}, which is none of its levels"
        fix = "Correct the cell, or add the level to the trait dictionary."
        raise sheet.error(first["line"], f"{problem} ({listing(levels, 12)})", fix)
    return rows.with_columns(category=pl.Series(levels).gather(rows["value"].cast(pl.Int64) - 1))


def _split_repeats(
    sheet: Sheet, rows: pl.DataFrame, traits: list[str], codes: tuple[str, ...]
) -> pl.DataFrame:
    """Split Breedbase's cells, which join repeated `value,timestamp` items with bars, into rows."""
    is_joined = pl.col("trait").is_in(traits) & pl.col("text").str.contains(rf"\||{TIMESTAMP}")
    joined = rows.filter(is_joined).with_columns(pl.col("text").str.split("|")).explode("text")
    dates = parse_dates(sheet, joined["text"].str.extract(TIMESTAMP), joined["line"], None)
    texts = joined["text"].str.replace(TIMESTAMP, "").str.strip_chars().replace("", None)
    texts = without_missing(texts, codes)
    joined = joined.with_columns(date=pl.coalesce(dates, "date"), text=texts).drop_nulls("text")
    return pl.concat([rows.filter(~is_joined), joined])
