"""What enters a scan: the accessions, their values and genotypes, and the covariates."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from warehouse.analytics import common
from warehouse.analytics.association.options import Options, ScanOptions
from warehouse.analytics.association.phenotype import (
    CLASS,
    check_class,
    covariate_rows,
    read_covariate,
    read_phenotype,
    with_precision,
)
from warehouse.analytics.association.targets import LEAST_ACCESSIONS, known_target
from warehouse.analytics.panel import Panel, build_panel, genotyped, read_genotypes
from warehouse.analytics.traits import how_fitted
from warehouse.errors import DataError, UsageError, count
from warehouse.genotypes import Genotypes
from warehouse.schema.analysis import Reader
from warehouse.stats.gls import Floats
from warehouse.stats.kinship import centre


@dataclass(frozen=True)
class Inputs:
    genotypes: Genotypes
    phenotype: str
    rows: pl.DataFrame  # those of `Values`, and a numbered column per covariate
    notes: list[str]


def gather(options: ScanOptions, trait: str, read: Reader) -> Inputs:
    if isinstance(options, Options) and options.exact and options.model == "linear":
        raise UsageError("--exact applies to the mixed model only.", fix="Plain regression is always exact.")
    if options.weighted and options.phenotype == "blup":
        fix = "Use --phenotype deregressed, or leave out --weighted."
        raise UsageError(
            "BLUPs are already shrunk by their precision, and cannot be weighted by it.", fix=fix
        )
    notes: list[str] = []
    genotypes = read_genotypes(options, read)
    target = known_target(trait, read)
    found = read_phenotype(options, target, read, notes)
    rows = genotyped(common.chosen_accessions(found.rows, options.accessions, notes), genotypes, trait, notes)
    if options.weighted:
        rows = with_precision(trait, rows, notes)
    for index, name in enumerate(options.covariate):
        covariate = read_covariate(options, target.trait, name, read, notes).rename({"value": str(index)})
        before, rows = len(rows), rows.join(covariate, "accession", maintain_order="left")
        if len(rows) < before:
            notes.append(
                f"Warning: left out {count(before - len(rows), 'accession')} without one value of {name}."
            )
    if len(rows) < LEAST_ACCESSIONS:
        problem = f"Only {count(len(rows), 'accession')} can be analysed for {trait}."
        raise DataError(" ".join([problem, *notes]), fix="Load more, or check that their names match.")
    notes += [how_fitted(name, rows[str(index)]) for index, name in enumerate(options.covariate)]
    if found.kind == CLASS:
        check_class(options, target, rows, notes)
    common.check_varies(trait, rows["value"], "genotyped accessions")
    return Inputs(genotypes, found.kind, rows, notes)


def panel_of(options: ScanOptions, inputs: Inputs) -> Panel:
    genotypes = inputs.genotypes.of_accessions(inputs.rows["accession"].to_list())
    is_recoded = isinstance(options, Options) and options.coding != "additive"
    return build_panel(genotypes, options, needs_calls=is_recoded)


def covariates_of(options: ScanOptions, rows: pl.DataFrame, panel: Panel) -> Floats:
    """Return --covariate and --condition as (covariates, accessions), without intercept or PCs."""
    covariates = [covariate_rows(rows[str(index)]) for index in range(len(options.covariate))]
    covariates += [_conditioning_row(panel, variant) for variant in options.condition]
    return np.vstack([np.empty((0, len(rows))), *covariates])


def _conditioning_row(panel: Panel, variant: str) -> Floats:
    """Any variant of the dataset will do, also one that the filters drop."""
    ids = panel.genotypes.variants.filter(variant=variant)["variant_id"].to_numpy()
    if not len(ids):
        fix = "Spell it as in the `variant` column of gwas_results."
        raise DataError(f"{panel.genotypes.dataset} has no variant {variant!r}.", fix=fix)
    values = panel.genotypes.calls(ids, with_ds=panel.with_ds).values(np.float64)
    centre(values)
    if np.ptp(values) < 1e-9:
        raise DataError(
            f"{variant} does not vary among the analysed accessions.", fix="Condition on another."
        )
    return values
