"""The inputs of runs, where a run can make a dataset.

An imputed dataset is a load of the kind imputation, and has the name of the result of `impute` that made it.
"""

import functools
import hashlib
from dataclasses import replace
from pathlib import Path

import polars as pl

from warehouse.errors import DataError
from warehouse.schema.analysis import RawCalls, Read
from warehouse.schema.results import RESULTS
from warehouse.schema.settings import Filters
from warehouse.store import provenance
from warehouse.store.catalog import Connection, literal
from warehouse.store.inputs import Input, Inputs, frame
from warehouse.store.manifest import sha256_of


def imputed_datasets(connection: Connection) -> dict[str, int]:
    """Return the load of each."""
    query = "select options ->> 'dataset', load_id from loads where kind = 'imputation' and is_current"
    return dict(connection.execute(query).fetchall())


class RunInputs(Inputs):
    """Adds two reads to the views: `file`, the path in `name`, and `raw_calls`, a dataset to impute."""

    def __init__(self, root: Path, connection: Connection, filters: Filters, traits: list[str]) -> None:
        super().__init__(connection, filters, traits)
        self._root = root

    def renewed(self, traits: list[str] | None = None) -> "RunInputs":
        """Return inputs that have read nothing yet."""
        return RunInputs(self._root, self._connection, self._filters, traits or self._traits)

    def get(self, read: Read) -> Input:
        if read not in self._inputs:
            if read.view == "file":
                self._inputs[read] = self._file(self._root / (read.name or ""))
            elif read.view == "raw_calls":
                self._inputs[read] = self._raw_calls(read.dataset)
            else:
                self._inputs[read] = self._apart_from_imputed(read, super().get(read))
        return self._inputs[read]

    @functools.cached_property
    def _imputed(self) -> dict[str, int]:
        return imputed_datasets(self._connection)

    def _apart_from_imputed(self, read: Read, held: Input) -> Input:
        """Rows about imputed datasets make nothing stale. A run that uses one follows its result instead."""
        rows = held.value
        if (
            read.view in RESULTS
            or read.dataset in self._imputed
            or "dataset" not in getattr(rows, "columns", ())
        ):
            return held
        raw = rows.filter(~pl.col("dataset").is_in(list(self._imputed)).fill_null(False))
        if len(raw) == len(rows):
            return held
        text = raw.with_columns(pl.col(pl.List(pl.String)).list.join("\x1f")).write_csv()  # as in `_fetch`
        digest = hashlib.sha256(text.encode()).hexdigest()
        return replace(held, fingerprint=digest, load_ids=held.load_ids - set(self._imputed.values()))

    def _file(self, path: Path) -> Input:
        if not path.is_file():
            raise DataError(f"{path}: there is no such file.", fix="Correct the path, or put the file back.")
        return Input(path, sha256_of(path), frozenset())

    def _raw_calls(self, name: str | None) -> Input:
        """Imputing is slow, so a threshold counts only if it changes the variants or calls that it gets."""
        if name in self._imputed:
            raise DataError(
                f"{name} is imputed already.", fix="Give --dataset the one that it was made from."
            )
        held = self.get(Read("genotypes", dataset=name))
        genotypes, own = held.value, f"where dataset = {literal(held.value.dataset)}"
        about = frame(self._connection, f"from datasets {own}").row(0, named=True)
        r2 = frame(self._connection, f"select variant_id, imputation_r2 as raw_r2 from variants {own}")
        variants = genotypes.variants.join(r2, "variant_id", maintain_order="left")
        masks = [getattr(self._filters, f"min_{side}") * about[f"has_{side}"] for side in ("dp", "gq")]
        digest = hashlib.sha256(provenance.as_json([masks, genotypes.samples.write_csv()]).encode())
        digest.update(variants.filter("is_eligible")["variant_id"].to_numpy().tobytes())
        raw = RawCalls(replace(genotypes, variants=variants), about["is_stranded"], about["is_oriented"])
        return replace(held, value=raw, fingerprint=digest.hexdigest())
