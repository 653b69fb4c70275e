"""Chooses the one value per accession that a scan tests, and its covariates."""

import dataclasses

import numpy as np
import polars as pl

from warehouse.analytics.shared.genotypes.panel import read_genotypes
from warehouse.analytics.shared.scans import targets
from warehouse.analytics.shared.scans.options import ScanOptions, bare_name
from warehouse.analytics.shared.scans.targets import MIN_ACCESSIONS, Target
from warehouse.analytics.shared.traits import read_variable
from warehouse.analytics.shared.values import ValueOptions, Values, read_values
from warehouse.errors import DataError, count, listing
from warehouse.genetics.arrays import Floats
from warehouse.notes import Note, info, warning
from warehouse.schema.analysis import Read, Reader

CLASS = "class"  # the kind of phenotype of a categorical trait
SOURCE = "sample_source"  # the covariate that distinguishes the panels or batches of a dataset


def read_phenotype(options: ScanOptions, target: Target, read: Reader, notes: list[Note]) -> Values:
    """Read one value per accession. For a class, the rows have `category` and no error variance."""
    trait = target.trait
    if target.is_categorical:
        numeric_only = [*vars(ValueOptions()), "each_environment"]
        given = [name for name in numeric_only if getattr(options, name) != getattr(ScanOptions(), name)]
        if options.weighted:
            given.append("weighted")
        if given:
            fix = f"Leave out --{given[0].replace('_', '-')}."
            raise DataError(f"{trait} is categorical, and is scanned by each accession's class.", fix=fix)
        classes = targets.read_classes(trait, read, notes)
        return Values(CLASS, classes.with_columns(value=(pl.col("category") == target.part).cast(pl.Float64)))
    if options.each_environment and target.part is None:
        problem = f"No environment of {trait} has {MIN_ACCESSIONS} genotyped accessions that differ."
        raise DataError(problem, fix="Leave out --each-environment.")
    if options.each_environment and (skipped := targets.unusable_trials(options, target, read)):
        text = f"Did not scan {listing(skipped, 3)}: too few genotyped accessions differ there."
        notes.append(info("environments_not_scanned", text))
    found = read_values(dataclasses.replace(options, environment=target.part), trait, read, notes)
    uses_blups = found.kind in ("deregressed", "blup") and target.part is None
    uses_blues = found.kind not in ("value", "mean") and not uses_blups
    for result, is_used in (("blup", uses_blups), ("blue", uses_blues)):
        if not is_used and getattr(options, f"{result}_name") != "default":
            problem = f"{trait} is tested by its values, not by {result.upper()}s."
            problem = problem if found.kind == "value" else f"This scan reads no result of {result}."
            raise DataError(problem, fix=f"Leave out --{result}-name.")
    return found


def with_precision(trait: str, rows: pl.DataFrame, notes: list[Note]) -> pl.DataFrame:
    """Keep the rows that can be weighted."""
    known = rows.drop_nulls("error_variance")
    if not known["error_variance"].sum():
        fix = "Weights need replicated plots. Leave out --weighted."
        raise DataError(f"The precision of the values of {trait} is not known.", fix=fix)
    if lacking := len(rows) - len(known):
        text = f"Left out {count(lacking, 'accession')} whose precision is not known."
        notes.append(warning("precision_unknown", text))
    return known


def check_class(options: ScanOptions, target: Target, rows: pl.DataFrame, notes: list[Note]) -> None:
    classes, size = rows["category"], int(rows["value"].sum())
    rare = targets.rare_classes(classes, options.min_class_size)
    if not size or target.part in rare:
        raise targets.too_rare(f"{target.part} cannot be scanned", classes, options.min_class_size)
    text = f"Coded {target.part} as 1 ({size:,} accessions) and the rest as 0 ({len(rows) - size:,})."
    notes.append(info("class_coded", text))
    if rare:
        sizes = listing(f"{name} ({size:,})" for name, size in rare.items())
        text = f"Classes smaller than --min-class-size are not scanned, and are coded as 0: {sizes}."
        notes.append(info("rare_classes", text))


def read_covariate(
    options: ScanOptions, trait: str, name: str, read: Reader, notes: list[Note]
) -> pl.DataFrame:
    """Return a covariate's `accession` and `value`: numbers, or text for a factor."""
    as_factor = bare_name(name) != name
    if bare_name(name).casefold() == SOURCE:
        return _sources(options, read)
    covariate_trait, rows = read_variable(bare_name(name), read, [SOURCE])
    if covariate_trait == trait:
        raise DataError(f"{trait} cannot be its own covariate.", fix="Name the traits to test with --trait.")
    if covariate_trait and not as_factor:
        value_options = ValueOptions(blup_name=options.blup_name, min_reliability=options.min_reliability)
        return read_values(value_options, covariate_trait, read, notes).rows.select("accession", "value")
    rows = rows.select("accession", "value").unique().filter(pl.col("accession").is_unique())
    if rows.is_empty():
        fix = "A scan needs one value per accession. Put a covariate of plots in the formula of `blup`."
        raise DataError(f"{name} differs between the plots of each accession.", fix=fix)
    return rows.cast({"value": pl.String}) if as_factor else rows


def _sources(options: ScanOptions, read: Reader) -> pl.DataFrame:
    """Return each accession with the names of the files that its sample's calls came from."""
    genotypes = read_genotypes(options, read)
    files = read(Read("sample_sources", dataset=genotypes.dataset))
    files = files.join(genotypes.samples, "sample", "semi")
    sources = pl.col("source").unique().sort().str.join(", ")
    rows: pl.DataFrame = files.group_by("accession").agg(value=sources)
    if rows["value"].n_unique() == 1:
        problem = f"All samples of {genotypes.dataset} come from the same files."
        raise DataError(problem, fix=f"{SOURCE} is for a dataset made by `merge` or `load --join`.")
    return rows


def covariate_rows(values: pl.Series) -> Floats:
    """Return a numeric covariate as one row, or a factor as one row per level except the first."""
    if values.dtype != pl.String:
        return values.to_numpy()[None]
    return values.to_dummies(drop_first=True).to_numpy().T.astype(np.float64).reshape(-1, len(values))
