"""A table of the report, and its compression for the page. assets/scripts/data.js unpacks it."""

import base64
import functools
import gzip
import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl

from warehouse.errors import count, listing

DIGITS = 6
PART_BYTES = 450_000  # the usual limit of a table from which the page builds its views
SMALL_BYTES = 20_000  # cutting a smaller table would gain too little
IDS = ("run_id", "load_id", "load_ids", "variant_id", "variant_id_1", "variant_id_2", "plot_id")


@dataclass(frozen=True)
class Table:
    """The page marks rows whose column `stale` is true, and adds the warnings of the result in `run_id`."""

    title: str
    rows: pl.DataFrame
    about: str = ""
    meanings: Mapping[str, str] = field(default_factory=dict)
    total: int = 0  # number of rows before any were left out
    kept: str = "the first"  # describes the rows that are kept if the table is cut
    source: str = ""  # the command that gives all rows
    left_out: str = ""  # a sentence on what else was left out
    digits: int = DIGITS
    sort: Mapping[str, bool] = field(default_factory=dict)  # display order: column -> descending
    cut_by: tuple[str, str] | None = None  # the key and the noun that were given to `within`

    @property
    def is_cut(self) -> bool:
        return len(self.rows) < self.total

    @property
    def is_stale(self) -> bool:
        return "stale" in self.rows.columns and self.rows["stale"].any()

    @functools.cached_property
    def packed(self) -> str:
        rows = self.rows
        if keys := [column for column in self.sort if column in rows.columns]:
            descending = [self.sort[column] for column in keys]
            rows = rows.sort(keys, descending=descending, nulls_last=True, maintain_order=True)
        columns = [
            _column(column, self.meanings.get(column.name), self.digits)
            for column in rows
            if column.name != "stale" or self.is_stale
        ]
        text = (
            f'{{"length":{len(rows)},"total":{max(self.total, len(rows))},"columns":[{",".join(columns)}]}}'
        )
        return base64.b64encode(gzip.compress(text.encode(), 6, mtime=0)).decode()

    def head(self, n_rows: int) -> "Table":
        if len(self.rows) <= n_rows:
            return self
        return replace(self, rows=self.rows.head(n_rows), total=max(self.total, len(self.rows)))

    def within(self, n_bytes: int, key: str, noun: str, min_row_bytes: int = 1) -> "Table":
        """Leave out the rows of the last values of `key` until the table fits, and say which."""
        keys = self.rows[key].unique(maintain_order=True)
        table = whole = replace(self, cut_by=(key, noun))
        n_kept, share = len(keys), n_bytes / max(min_row_bytes * len(self.rows), 1)
        while n_kept and (share < 1 or (share := n_bytes / len(table.packed)) < 1):
            n_kept, share = min(n_kept - 1, int(n_kept * share)), 1
            rest = keys[n_kept:]
            note = f"To keep the file small, this leaves out {count(len(rest), noun)}: {listing(rest)}."
            rows = self.rows.filter(pl.col(key).is_in(keys[:n_kept].to_list()))
            table = replace(whole, rows=rows, left_out=f"{self.left_out} {note}".strip())
        return table


def within_total(parts: dict[str, Table], n_bytes: int, spared: str) -> dict[str, Table]:
    """If the parts are too large together, shrink by one share all that can be cut, except `spared`."""
    sizes = {name: len(part.packed) for name, part in parts.items()}
    cuts = {name: part.cut_by for name, part in parts.items() if part.cut_by and name != spared}
    if (excess := sum(sizes.values()) - n_bytes) <= 0:
        return parts
    share = max(0, 1 - excess / sum(sizes[name] for name in cuts))
    large = (name for name in cuts if sizes[name] > SMALL_BYTES)
    return parts | {name: parts[name].within(int(share * sizes[name]), *cuts[name]) for name in large}


def _column(column: pl.Series, meaning: str | None, digits: int) -> str:
    """Return a column as JSON. Text becomes its levels and the steps between codes, which compress well."""
    about: dict[str, Any] = {"name": column.name, "meaning": meaning}
    if isinstance(column.dtype, pl.List):
        column = column.cast(pl.List(pl.String)).list.join("; ")
    if column.dtype.is_float():
        about["kind"], key, items = "real", "values", _numbers(column, digits)
    elif column.dtype.is_integer() or column.dtype == pl.Boolean:
        about["kind"], key, items = "whole" if column.dtype.is_integer() else "flag", "values", column
    else:
        column = column.cast(pl.String)
        levels = column.drop_nulls().unique(maintain_order=True)
        codes = column.cast(pl.Enum(levels)).to_physical().cast(pl.Int64).fill_null(-1)
        about |= {"kind": "text", "levels": levels.to_list()}
        key, items = "steps", codes - codes.shift(fill_value=0)
    # polars writes the long array several times faster than the module json does.
    array = items.cast(pl.String).fill_null("null").str.join(",").item()
    return f'{json.dumps(about, separators=(",", ":")).removesuffix("}")},"{key}":[{array}]}}'


def _numbers(column: pl.Series, digits: int) -> pl.Series:
    """Round to at most six digits, which a 32-bit float prints without noise unless they are extreme."""
    column = column.cast(pl.Float64).fill_nan(None)
    texts = column.round_sig_figs(digits).cast(pl.Float32).cast(pl.String)
    extreme = ((column != 0) & ~column.abs().is_between(1e-30, 1e9)).arg_true()
    exact = [
        f'"{json.dumps(value)}"' if math.isinf(value) else f"{value:.{digits}g}" for value in column[extreme]
    ]
    return texts.scatter(extreme, exact) if exact else texts


def tidy(rows: pl.DataFrame) -> pl.DataFrame:
    """Drop internal IDs and empty columns."""
    return rows.select(col for col in rows if col.name not in IDS and col.null_count() < max(len(rows), 1))


def export_command(view: str) -> str:
    return f"warehouse export {view} -o {view}.csv"
