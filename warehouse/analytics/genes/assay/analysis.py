"""Evaluates returned KASP calls: call rate, agreement with other genotypes, and prediction of traits."""

from dataclasses import dataclass, replace
from typing import Annotated, Any

import numpy as np
import polars as pl

from warehouse.analytics.genes.assay.tables import TABLES
from warehouse.analytics.shared import common
from warehouse.analytics.shared.genes.flanks import BASES, as_ordered, marker_name
from warehouse.analytics.shared.genotypes import matching
from warehouse.analytics.shared.genotypes.call_labels import labelled_calls
from warehouse.analytics.shared.genotypes.matching import REFUSALS, SAME_STRAND, Side, read_side
from warehouse.analytics.shared.trait_units import in_trait_units
from warehouse.analytics.shared.traits import chosen_traits
from warehouse.analytics.shared.values import ValueOptions, read_values
from warehouse.errors import DataError, UsageError, count, listing
from warehouse.execution.resources import check_memory
from warehouse.genetics.arrays import Floats
from warehouse.genetics.genotypes import Genotypes
from warehouse.notes import Note, info, warning
from warehouse.schema.analysis import Read, Reader, Result, ResultOf
from warehouse.schema.plot_choice import PlotChoice, PlotOptions
from warehouse.stats.general.leave_one_out import leave_one_out

MAX_MARKERS = 5000
MIN_ACCESSIONS = 10
MIN_ACCESSIONS_PER_MARKER = 5  # for all markers to be fitted together
MIN_CALL_RATE = MIN_CONCORDANCE = 0.9


@dataclass(frozen=True, kw_only=True)
class Options(ValueOptions, PlotOptions, common.ResultOptions):
    dataset: Annotated[
        str | None, "The dataset of returned calls. Default: the only KASP dataset.", ResultOf("impute")
    ] = None
    against: Annotated[
        str | None, "Dataset to compare with. Default: the only other one.", ResultOf("impute")
    ] = None
    same_strand: Annotated[bool, SAME_STRAND] = False
    trait: Annotated[tuple[str, ...], "Trait that the markers should predict; repeatable."] = ()
    gwas_name: Annotated[
        str | None,
        "The scan that chose the markers, whose accessions are left out of the prediction. Default: the "
        "trait's default scan or, if there is none, all its named scans.",
        ResultOf("gwas"),
    ] = None
    hold_out: Annotated[bool, "Leave out the accessions of the scan that chose the markers."] = True


@dataclass(frozen=True)
class Inputs:
    calls: Genotypes
    other: Genotypes | None
    sides: list[Side]  # of `other` and `calls`
    values: dict[str, pl.DataFrame]  # by trait
    notes: list[Note]


def gather(options: Options, _: str, read: Reader) -> Inputs:
    notes: list[Note] = []
    # If both datasets are named, do not read the list: loading another one then makes nothing stale.
    datasets = [] if options.dataset and options.against else read(Read("datasets")).to_dicts()
    kasp = [row["dataset"] for row in datasets if row["format"] == "kasp" and not row["is_imputed"]]
    if options.dataset is None and len(kasp) != 1:
        problem = f"There are {count(len(kasp), 'dataset')} of KASP calls."
        raise DataError(problem, fix="Load the laboratory's file, and name it with --dataset.")
    calls = read(Read("genotypes", dataset=options.dataset or kasp[0]))
    if len(calls.variants) > MAX_MARKERS:
        problem = f"{calls.dataset} has {len(calls.variants):,} markers; the limit is {MAX_MARKERS:,}."
        raise DataError(problem, fix="--dataset names the returned calls, and --against the other genotypes.")
    if options.against == calls.dataset:
        raise UsageError("--against names the returned calls themselves.", fix="Name the other genotypes.")
    rest = [row for row in datasets if row["dataset"] != calls.dataset]
    rest = [row for row in rest if not row["is_imputed"]] or rest
    others = [options.against] if options.against else [row["dataset"] for row in rest]
    other = read(Read("genotypes", dataset=others[0])) if len(others) == 1 else None
    if len(others) > 1:
        notes.append(info("choose_dataset", f"To compare the calls, give --against: {listing(others)}."))
    sides = [read_side(genotypes.dataset, read) for genotypes in (other, calls)] if other else []
    try:
        if sides:
            matching.check_comparable(*sides)
    except DataError as error:
        if options.against:
            raise
        other = None
        notes.append(warning("not_compared", f"The calls were not compared. {error.message} {error.fix}"))
    traits = chosen_traits(options.trait, (), read) if options.trait else []
    return Inputs(calls, other, sides, {t: _values(options, t, calls, read, notes) for t in traits}, notes)


def _values(options: Options, trait: str, calls: Genotypes, read: Reader, notes: list[Note]) -> pl.DataFrame:
    values = in_trait_units(read_values(options, trait, read, notes), notes)
    rows = values.rows.join(calls.samples, "accession", "semi")
    if not options.hold_out:
        return rows
    scans = [options.gwas_name]
    if not options.gwas_name:
        scans = sorted(read(Read("runs", trait=trait)).filter("is_current", analysis="gwas")["name"])
    for name in ["default"] if "default" in scans else scans:
        scanned = read(Read("gwas_phenotypes", trait=trait, name=name, plots=PlotChoice()))
        unseen = rows.join(scanned, "accession", "anti")
        text = (
            f"Left out {count(len(rows) - len(unseen), 'accession')} of the scan {name!r} of {trait}. "
            "Markers predict too well where they were found. If they came from elsewhere, add --no-hold-out."
        )
        notes.append(info("scan_held_out", text))
        rows = unseen
    return rows


def compute(options: Options, _: str, inputs: Inputs) -> Result:
    notes = list(inputs.notes)
    names = common.chosen_accessions(inputs.calls.samples, options.accessions, notes)["accession"]
    genotypes = inputs.calls.of_accessions(names.to_list())
    check_memory(20 * len(names) * len(genotypes.variants), f"Holding the calls of {len(names):,} accessions")
    calls = genotypes.calls(genotypes.variants["variant_id"].to_numpy())
    dosages, counts = calls.values(np.float64), calls.counts()
    markers = genotypes.variants.select(
        *("variant_id", "variant", "ref", "alt"),
        dataset=pl.lit(genotypes.dataset),
        n_accessions=len(names),
        call_rate=counts.n_called / len(names),
        alt_frequency=(pl.Series(counts.alt_count) / pl.Series(counts.allele_count)).fill_nan(None),
    )
    markers = markers.hstack(_agreement(options, inputs, names, dosages))
    for column, minimum in (("call_rate", MIN_CALL_RATE), ("concordance", MIN_CONCORDANCE)):
        if poor := markers.filter(pl.col(column) < minimum)["variant"].to_list():
            text = f"The {column.replace('_', ' ')} is below {minimum:g} for {listing(poor)}."
            notes.append(warning(f"low_{column}", text))
    predictions, classes = [], []
    for trait, rows in inputs.values.items():
        y = names.to_frame().join(rows, "accession", "left", maintain_order="left")["value"].to_numpy()
        for row, (variant, ref, alt) in enumerate(markers.select("variant", "ref", "alt").rows()):
            about = {"trait": trait, "variant": variant}
            predictions.append(about | _prediction(dosages[[row]], y))
            classes += [about | group for group in _classes(labelled_calls(calls, ref, alt, row), y)]
        if len(markers) > 1:
            predictions.append({"trait": trait, "variant": None} | _prediction(dosages, y))
    fits, means = (pl.DataFrame(records, infer_schema_length=None) for records in (predictions, classes))
    return Result({"assay_markers": markers, "assay_predictions": fits, "assay_class_means": means}, notes)


def _agreement(options: Options, inputs: Inputs, names: pl.Series, dosages: Floats) -> pl.DataFrame:
    schema = {"compared_dataset": pl.String, "compared_variant": pl.String, "is_swapped": pl.Boolean}
    schema |= {"n_compared": pl.Int64, "concordance": pl.Float64, "problem": pl.String}
    if inputs.other is None:
        return pl.DataFrame([{"problem": "no dataset to compare with"}] * len(dosages), schema)
    known, returned = inputs.sides
    ordered = replace(known, variants=_as_on_sheet(known.variants, returned.variants))
    matches = matching.match_variants(ordered, returned, same_strand=options.same_strand)
    pairs = {row["variant_id"]: row for row in matches.to_dicts()}
    is_shared = names.is_in(inputs.other.samples["accession"].implode()).to_numpy()
    other = inputs.other.of_accessions(names.filter(is_shared).to_list())

    def compare(variant_id: int, observed: Floats) -> dict[str, Any]:
        if (pair := pairs.get(variant_id)) is None or pair["refusal"]:
            return {"problem": REFUSALS[pair["refusal"]] if pair else "no variant of its name or position"}
        calls = other.calls(np.array([pair["known_id"]]))
        expected = calls.values(np.float64)[0]
        expected = calls.ploidy[0] - expected if pair["is_swapped"] else expected
        n = int(np.sum(~np.isnan(observed + expected)))
        name = known.variants.filter(variant_id=pair["known_id"])["variant"][0]
        row = {"compared_variant": name, "is_swapped": pair["is_swapped"], "n_compared": n}
        if not n:
            return row | {"problem": "no accession is called in both"}
        return row | {"concordance": np.sum(observed == expected) / n}

    rows = list(map(compare, returned.variants["variant_id"], dosages[:, is_shared]))
    return pl.DataFrame(rows, schema).with_columns(compared_dataset=pl.lit(other.dataset))


def _as_on_sheet(variants: pl.DataFrame, returned: pl.DataFrame) -> pl.DataFrame:
    """Give variants the names and alleles of an order sheet, which the returned calls have."""
    is_long = pl.col("ref").str.len_chars() + pl.col("alt").str.len_chars() > 2
    long = variants.filter(is_long).select("variant_id", "ref", "alt")
    rows = [(i, *as_ordered(0, *pair)[1:]) for i, *pair in long.rows() if all(map(BASES.fullmatch, pair))]
    variants = variants.update(pl.DataFrame(rows, long.schema, orient="row"), "variant_id")
    is_renamed = ~pl.col("variant").is_in(returned["variant"].implode())
    names = pl.col("variant").map_elements(marker_name, pl.String)
    return variants.with_columns(variant=pl.when(is_renamed).then(names).otherwise("variant"))


def _prediction(dosages: Floats, y: Floats) -> dict[str, Any]:
    """Regress y on dosages. One marker uses only called accessions; several get mean imputation."""
    is_called = ~np.isnan(dosages)
    kept = ~np.isnan(y) & is_called.any(axis=0)
    x, y = dosages[is_called[:, kept].any(axis=1)][:, kept], y[kept]
    row: dict[str, Any] = dict.fromkeys(["effect", "se", "p_value", "r2", "predicted_r2", "problem"])
    row["n_accessions"] = len(y)
    if len(y) < (needed := max(MIN_ACCESSIONS, MIN_ACCESSIONS_PER_MARKER * len(x))):
        return row | {"problem": f"under {needed} accessions have calls and a value"}
    fit = leave_one_out(np.nan_to_num(x - np.nanmean(x, axis=1, keepdims=True)), y)
    if fit is None:
        return row | {"problem": "the calls or the values do not vary"}
    row |= {"p_value": fit.p_value, "r2": fit.r2, "predicted_r2": fit.predicted_r2}
    return row | ({"effect": float(fit.effects[0]), "se": float(fit.errors[0])} if len(dosages) == 1 else {})


def _classes(calls: pl.DataFrame, y: Floats) -> list[dict[str, Any]]:
    rows = calls.with_columns(value=pl.Series(y, nan_to_null=True)).drop_nulls()
    groups = rows.group_by("dosage", "genotype")
    means = groups.agg(n_accessions=pl.len(), mean_value=pl.mean("value"), sd=pl.std("value"))
    return means.sort("dosage", "genotype").to_dicts()


REASON = "the scan's accessions are left out, and means are in trait units"
ANALYSIS = common.joint_analysis(Options, gather, compute, TABLES, revision=4, reason=REASON)
