"""Reads a dataset's genotypes and reference as inputs. File checksums serve as their fingerprints."""

import hashlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from warehouse.errors import DataError, listing, suggestion
from warehouse.genetics.arrays import Bytes, Integers
from warehouse.genetics.genotypes import Calls, Genotypes
from warehouse.schema.analysis import RawCalls
from warehouse.schema.settings import Filters
from warehouse.store import provenance, reference
from warehouse.store.calls import call_reader
from warehouse.store.catalog import Connection, beside, literal
from warehouse.store.inputs import Input, fingerprint_of, frame
from warehouse.store.phase import PhaseReader, phased_loads

VARIANTS = """select variant_id, variant, chrom, pos, ref, alt,
    coalesce(drop_reason in ('call_rate', 'maf'), true) as is_eligible from snp_qc"""


def chosen_dataset(connection: Connection, name: str | None) -> dict[str, Any]:
    """Return the row of a dataset and its load. The default is the only one that is not imputed or KASP."""
    query = "select * from datasets inner join stored.loads using (load_id) order by dataset"
    datasets = {row["dataset"]: row for row in frame(connection, query).to_dicts()}
    if not datasets:
        raise DataError("No genotypes are loaded.", fix="Load a VCF: warehouse load FILE.vcf.gz")
    raw = [dataset for dataset, row in datasets.items() if row["kind"] != "imputation"]
    # KASP calls validate markers of another dataset, whose results must stay usable when they arrive.
    raw = [dataset for dataset in raw if datasets[dataset]["format"] != "kasp"] or raw
    if name is None and len(raw) != 1:
        problem = f"There are {'several' if raw else 'only imputed'} datasets: {listing(datasets, 20)}."
        raise DataError(problem, fix="Choose with --dataset.")
    if name is not None and name not in datasets:
        raise DataError(f"There is no dataset {name!r}.", fix=suggestion(name, datasets, "datasets"))
    return datasets[name or raw[0]]


def genotypes_input(connection: Connection, filters: Filters, name: str | None) -> Input:
    dataset = chosen_dataset(connection, name)
    of_dataset = f"dataset = {literal(dataset['dataset'])}"
    # The query of the variants takes as long as all the others together, so it gets a second thread.
    with closing(beside(connection)) as other, ThreadPoolExecutor(1) as thread:
        variants = thread.submit(frame, other, f"{VARIANTS} where {of_dataset} order by variant_id")
        samples = frame(
            connection,
            "select accession, sample, slot, count(*) over (partition by accession) as n_samples "
            f"from samples where {of_dataset} and not is_excluded qualify is_used order by accession",
        )
        counts = _counts(connection, dataset) if len(samples) == dataset["n_samples"] else None
        ploidies = _mixed_ploidies(connection, dataset["load_id"]) if dataset["has_ds"] else None
        has_phase = dataset["load_id"] in phased_loads(connection)
        origins = _origins(connection, dataset["load_id"])
        exclusions = connection.execute(  # those in the parts of a merge too
            f"select exclusion_id, sample, {of_dataset} from stored.standing_exclusions semi join "
            f"(from stored.datasets where load_id in ({', '.join(map(str, origins))})) using (dataset)"
        ).fetchall()

    masks = {side for side in ("dp", "gq") if getattr(filters, f"min_{side}") and dataset[f"has_{side}"]}
    plain, imputed = (call_reader(connection, dataset["n_samples"], masks | s) for s in (set(), {"ds"}))

    def fetch(variant_ids: Integers, with_ds: bool) -> Calls:
        calls = (imputed if with_ds else plain)(variant_ids).masked(filters.min_dp, filters.min_gq)
        return calls if ploidies is None else calls.with_sample_ploidy(ploidies)

    genotypes = Genotypes(
        dataset["dataset"],
        dataset["has_ds"],
        filters.min_maf,
        filters.min_call_rate,
        samples,
        variants.result(),
        fetch,
        n_stored=dataset["n_samples"],
        stored_counts=counts,
        has_phase=has_phase,
        has_rounded_calls=dataset["has_rounded_calls"],
        fetch_phase=PhaseReader(connection, with_phase=has_phase),
    )
    # Results refer to variant_id, so a new load of identical calls is still a different input.
    identity = [dataset["load_id"], dataset["sha256"], vars(filters), samples.write_csv()]
    # Excluding a sample changes the site filters, even if it did not represent its accession.
    if excluded := {sample for _, sample, is_of_dataset in exclusions if is_of_dataset}:
        identity.append(sorted(excluded))
    if ploidies is not None:
        identity.append(ploidies.tolist())
    exclusion_ids = frozenset(number for number, *_ in exclusions)
    return Input(genotypes, fingerprint_of(identity), origins, exclusion_ids=exclusion_ids)


def _counts(connection: Connection, dataset: dict[str, Any]) -> pl.DataFrame:
    query = "select variant_id, n_called, alt_count, allele_count from stored.variant_counts"
    return frame(connection, f"{query} where load_id = {dataset['load_id']:d} order by variant_id")


def _mixed_ploidies(connection: Connection, load_id: int) -> Bytes | None:
    """Return the ploidy of each stored sample (0 if unknown), or None if all have the same."""
    query = f"select coalesce(ploidy, 0) from stored.sample_counts where load_id = {load_id:d} order by slot"
    ploidies = frame(connection, query).to_series().to_numpy().astype(np.uint8)
    return ploidies if len({*ploidies.tolist()} - {0}) > 1 else None


def _origins(connection: Connection, load_id: int) -> frozenset[int]:
    """Return a dataset's load, the loads that it was merged from, and the synonyms that it uses."""
    rows = connection.execute(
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


def raw_calls_input(connection: Connection, filters: Filters, source: Input) -> Input:
    """Return the input of an imputation. As that is slow, only filters that change its data count."""
    genotypes, where = source.value, f"where dataset = {literal(source.value.dataset)}"
    about = frame(connection, f"from datasets {where}").row(0, named=True)
    r2 = frame(connection, f"select variant_id, imputation_r2 as raw_r2 from variants {where}")
    variants = genotypes.variants.join(r2, "variant_id", maintain_order="left")
    masks = [getattr(filters, f"min_{side}") if about[f"has_{side}"] else 0 for side in ("dp", "gq")]
    digest = hashlib.sha256(provenance.as_json([masks, genotypes.samples.write_csv()]).encode())
    digest.update(variants.filter("is_eligible")["variant_id"].to_numpy().tobytes())
    raw = RawCalls(replace(genotypes, variants=variants), about["is_stranded"], about["is_oriented"])
    return replace(source, value=raw, fingerprint=digest.hexdigest())


def reference_input(connection: Connection, view: str, dataset: str | None) -> Input:
    """Return the `genome` or `gene_features` of a dataset's assembly."""
    found = reference.reference_of(connection, "genome" if view == "genome" else "genes", dataset)
    query = f"select * exclude (load_id) from stored.{view} where {found.test}"
    value = reference.open_genome(connection, found) if view == "genome" else frame(connection, query)
    identity = connection.execute(
        f"select sha256, options ->> 'chrom_map_sha256' from stored.loads where {found.test} order by all"
    ).fetchall()
    return Input(value, fingerprint_of(identity), frozenset(found.load_ids))
