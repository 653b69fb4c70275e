"""Gives analyses the views that they ask for, each with a fingerprint of what it held."""

import dataclasses
import functools
import hashlib
from dataclasses import dataclass
from typing import Any

import polars as pl

from warehouse.errors import DataError, listing, suggestion
from warehouse.genotypes import Calls, Genotypes, Integers
from warehouse.schema.analysis import Read
from warehouse.schema.settings import Filters
from warehouse.store import provenance, reference
from warehouse.store.calls import call_reader
from warehouse.store.catalog import Connection, identifier, literal

ORIGINS = ("load_id", "load_ids", "run_id")  # say where rows came from, and are no part of what they hold

MEASURED = ("observations", "plot_values")
LATER_FILTERS = ("min_reproducibility", "mapped_only")  # while off, they leave format 1's results fresh


@dataclass(frozen=True)
class Input:
    value: Any
    fingerprint: str
    load_ids: frozenset[int]
    run_ids: frozenset[int] = frozenset()
    exclusion_ids: frozenset[int] = frozenset()


def frame(connection: Connection, query: str) -> pl.DataFrame:
    return pl.DataFrame(connection.sql(query))


def rows_of_runs(connection: Connection, view: str, run_ids: list[int]) -> pl.DataFrame:
    return frame(connection, f"from {view} where run_id in ({', '.join(map(str, run_ids))})")


class Inputs:
    """Reads each input once. Data read for one of `traits` is fetched for all of them in one query."""

    def __init__(self, connection: Connection, filters: Filters, traits: list[str]) -> None:
        self._connection, self._filters, self._traits = connection, filters, traits
        self._inputs: dict[Read, Input] = {}

    def get(self, read: Read) -> Input:
        if read not in self._inputs:
            if read.view == "genotypes":
                self._inputs[read] = self._genotypes(read.dataset)
            elif read.view == "genome" or (read.view == "gene_features" and read.dataset):
                self._inputs[read] = self._reference(read)
            else:
                self._fetch(read)
        return self._inputs[read]

    def forget(self, views: tuple[str, ...]) -> None:
        self._inputs = {read: held for read, held in self._inputs.items() if read.view not in views}

    def _fetch(self, read: Read) -> None:
        traits = self._traits if read.trait in self._traits and not read.name else [read.trait]
        given = {"name": [read.name], "attribute": [read.attribute], "trait": traits}
        given["dataset"] = [read.dataset if read.view in ("datasets", "sample_sources") else None]
        tests = [
            f"{c} in ({', '.join(map(literal, names))})" for c, names in given.items() if names != [None]
        ]
        rows = frame(self._connection, f"from {identifier(read.view)} where {' and '.join(tests) or 'true'}")
        held = [name for name in rows.columns if name not in ORIGINS]
        matrices = [name for name in held if rows.schema[name] == pl.List(pl.Float64)]
        plain = [name for name in held if name not in matrices]
        for trait in traits:
            # Sorting by content makes every result independent of the order of rows in the files.
            own = (rows if trait is None else rows.filter(trait=trait)).sort(plain)
            flat = pl.col(pl.List(pl.String)).list.join("\x1f")
            digest = hashlib.sha256(own.select(plain).with_columns(flat).write_csv().encode())
            for name in matrices:  # millions of numbers are too slow to spell out
                digest.update(own[name].explode().to_numpy().data)
            self._inputs[dataclasses.replace(read, trait=trait)] = Input(
                own.select(held),
                digest.hexdigest(),
                self._load_ids(own),
                frozenset(own["run_id"].unique() if "run_id" in own.columns else ()),
                frozenset(i for i, of in self._exclusions if read.view in MEASURED and trait in (of, None)),
            )

    def _reference(self, read: Read) -> Input:
        """Give the genome or gene models of a dataset's assembly. Their files' digests stand for them."""
        kind = "genome" if read.view == "genome" else "genes"
        found = reference.reference_of(self._connection, kind, read.dataset)
        value = (
            reference.open_genome(self._connection, found)
            if kind == "genome"
            else frame(
                self._connection, f"select * exclude (load_id) from stored.{read.view} where {found.test}"
            )
        )
        identity = self._connection.execute(
            f"select sha256, options ->> 'chrom_map_sha256' from stored.loads where {found.test} order by all"
        ).fetchall()
        fingerprint = hashlib.sha256(provenance.as_json(identity).encode()).hexdigest()
        return Input(value, fingerprint, frozenset(found.load_ids))

    @functools.cached_property
    def _exclusions(self) -> list[tuple[int, str]]:
        if not self._connection.execute("select 1 from stored.exclusions limit 1").fetchall():
            return []  # quicker than planning the next query
        query = "select distinct exclusion_id, trait from stored.excluded_measurements"
        return self._connection.execute(query).fetchall()

    def _load_ids(self, rows: pl.DataFrame) -> frozenset[int]:
        if "run_id" in rows.columns and len(rows):
            rows = rows_of_runs(self._connection, "stored.run_sources", rows["run_id"].unique().to_list())
        if "load_ids" in rows.columns:
            return frozenset(rows["load_ids"].explode().drop_nulls().unique())
        return frozenset(rows["load_id"].unique() if "load_id" in rows.columns else ())

    def _genotypes(self, name: str | None) -> Input:
        query = "select * from datasets inner join stored.loads using (load_id) order by dataset"
        datasets = {row["dataset"]: row for row in frame(self._connection, query).to_dicts()}
        if not datasets:
            raise DataError("No genotypes are loaded.", fix="Load a VCF: warehouse load FILE.vcf.gz")
        raw = [own for own, row in datasets.items() if row["kind"] != "imputation"]  # others must be named
        if name is None and len(raw) != 1:
            raise DataError(
                f"There are {'several' if raw else 'only imputed'} datasets: {listing(datasets, 20)}.",
                fix="Choose with --dataset.",
            )
        if name is not None and name not in datasets:
            raise DataError(f"There is no dataset {name!r}.", fix=suggestion(name, datasets, "datasets"))
        dataset = datasets[name or raw[0]]
        own = f"dataset = {literal(dataset['dataset'])}"
        samples = frame(
            self._connection,
            "select accession, sample, slot, count(*) over (partition by accession) as n_samples "
            f"from samples where {own} and not is_excluded qualify is_used order by accession",
        )
        variants = frame(
            self._connection,
            "select variant_id, variant, chrom, pos, ref, alt, "
            "coalesce(drop_reason in ('call_rate', 'maf'), true) as is_eligible "
            f"from snp_qc where {own} order by variant_id",
        )
        filters = self._filters
        masks = {side for side in ("dp", "gq") if getattr(filters, f"min_{side}") and dataset[f"has_{side}"]}
        plain, imputed = (
            call_reader(self._connection, dataset["n_samples"], masks | s) for s in (set(), {"ds"})
        )

        def fetch(variant_ids: Integers, with_ds: bool) -> Calls:
            return (imputed if with_ds else plain)(variant_ids).masked(filters.min_dp, filters.min_gq)

        genotypes = Genotypes(
            dataset["dataset"],
            dataset["has_ds"],
            filters.min_maf,
            filters.min_call_rate,
            samples,
            variants,
            fetch,
            whole=(len(samples), self._counts(dataset)) if len(samples) == dataset["n_samples"] else None,
        )
        # Results point at variant_id, so another load of equal calls is another input.
        thresholds = {name: v for name, v in vars(filters).items() if v or name not in LATER_FILTERS}
        identity = [dataset["load_id"], dataset["sha256"], thresholds, samples.write_csv()]
        excluded = self._connection.execute(
            f"select distinct sample from stored.standing_exclusions where {own}"
        ).fetchall()
        if excluded:  # they count towards the site filters even where they stand for no accession
            identity.append(sorted(sample for (sample,) in excluded))
        fingerprint = hashlib.sha256(provenance.as_json(identity).encode()).hexdigest()
        origins = self._origins(dataset["load_id"])
        bearing = self._connection.execute(  # those in the parts of a merge too
            "select exclusion_id from stored.standing_exclusions semi join "
            f"(from stored.datasets where load_id in ({', '.join(map(str, origins))})) using (dataset)"
        ).fetchall()
        return Input(genotypes, fingerprint, origins, exclusion_ids=frozenset(i for (i,) in bearing))

    def _counts(self, dataset: dict[str, Any]) -> pl.DataFrame:
        return frame(
            self._connection,
            "select variant_id, n_called, alt_count, allele_count from stored.variant_counts "
            f"where load_id = {dataset['load_id']:d} order by variant_id",
        )

    def _origins(self, load_id: int) -> frozenset[int]:
        """Return a dataset's load, those that it was made of, and those that renamed its accessions."""
        rows = self._connection.execute(
            """
            with recursive parts as (
                select $1::bigint as load_id
                union select part_load_id from stored.merge_parts inner join parts using (load_id)
            )
            select load_id from parts
            union select load_id from synonyms
            where synonym in (select accession from stored.samples where load_id = $1)
            """,
            [load_id],
        ).fetchall()
        return frozenset(number for (number,) in rows)
