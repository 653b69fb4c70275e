"""The inputs and the null model of `partition` and `epistasis`, which are built like those of a scan."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from warehouse.analytics.shared.genotypes.panel import Panel
from warehouse.analytics.shared.genotypes.regions import named_variants
from warehouse.analytics.shared.scans import inputs, targets
from warehouse.analytics.shared.scans.inputs import Inputs
from warehouse.analytics.shared.scans.options import ModelOptions, ScanOptions
from warehouse.errors import DataError
from warehouse.genetics.arrays import Floats, Indices
from warehouse.schema.analysis import Reader
from warehouse.stats.population.kinship import KinshipSum, centre, standardize
from warehouse.stats.scan import weights
from warehouse.stats.scan.scanner import orthonormal

MIN_FREEDOM = 20
MAX_ACCESSIONS = 8000
BLOCK_CELLS = 2**22


@dataclass(frozen=True)
class Null:
    y: Floats  # centred
    fixed: Floats  # (effects, accessions), orthonormal
    variances: Floats  # of the residuals, with mean 1


def _scan_options(options: ModelOptions) -> ScanOptions:
    return ScanOptions(**{field.name: getattr(options, field.name) for field in fields(ModelOptions)})


def result_names(options: ModelOptions, read: Reader) -> list[str]:
    return targets.result_names(_scan_options(options), read)


def gather(options: ModelOptions, trait: str, read: Reader) -> Inputs:
    if (target := targets.known_target(trait, read)).is_categorical:
        raise DataError(f"{target.trait} is categorical.", fix="This model is for numeric traits.")
    return inputs.gather(_scan_options(options), trait, read)


def panel_of(options: ModelOptions, given: Inputs) -> Panel:
    if (n := len(given.rows)) > MAX_ACCESSIONS:
        problem = f"{n:,} accessions exceed the limit of {MAX_ACCESSIONS:,}."
        raise DataError(problem, fix="Choose fewer with --accessions.")
    return inputs.panel_of(options, given)


def blocks(panel: Panel, rows: Indices) -> list[Indices]:
    return np.array_split(rows, -(-len(rows) * len(panel.genotypes.samples) // BLOCK_CELLS))


def centred(panel: Panel, rows: Indices) -> Floats:
    x = np.asarray(panel.dosages(rows, np.float64)[0], np.float64)
    centre(x)
    return x


def kinship_sum(panel: Panel, rows: Indices, dtype: type = np.float64) -> Floats:
    """Return Z'Z of the SNPs in `rows`, which is their kinship matrix times their number."""
    total = KinshipSum(np.float64)
    for block in blocks(panel, rows):
        total.add(standardize(*panel.dosages(block, dtype)))
    return total.matrix()


def prepare_null(options: ModelOptions, given: Inputs, panel: Panel, kinship: Floats, y: Floats) -> Null:
    """Build the fixed effects and weights. `kinship` must be that of all the panel's SNPs."""
    y, rows = y - y.mean(), [np.ones(len(y)), inputs.covariates_of(options, given, panel)]
    if options.pcs:
        rows.append(np.linalg.eigh(kinship)[1][:, -options.pcs :].T)
    fixed = orthonormal(np.vstack(rows))
    if len(y) - len(fixed) < MIN_FREEDOM:
        problem = f"{len(y):,} accessions are too few: this model needs {len(fixed) + MIN_FREEDOM}."
        raise DataError(problem, fix="Load more, or use fewer covariates.")
    if (y - fixed @ y @ fixed).std() < 1e-7 * y.std():
        raise DataError("The covariates leave nothing of the trait to explain.", fix="Use fewer covariates.")
    if (errors := given.errors) is None:
        return Null(y, fixed, np.ones(len(y)))
    return Null(y, fixed, weights.residual_variances(errors, weights.equal_share(kinship, y, fixed, errors)))


def summary_columns(given: Inputs, panel: Panel, null: Null) -> dict[str, Any]:
    """Return the columns that the summaries of both analyses have."""
    return {
        "dataset": panel.genotypes.dataset,
        "phenotype": given.phenotype,
        "dosages": "DS" if panel.with_ds else "GT",
        "n_accessions": len(given.rows),
        "weighted": bool(np.ptp(null.variances) > 0),
    }


def row_of(panel: Panel, variant: str) -> int:
    variant_id = named_variants(panel.genotypes, [variant])["variant_id"][0]
    rows = (panel.snps["variant_id"] == variant_id).arg_true()
    if rows.is_empty():
        fix = "Lower --min-maf or --min-call-rate, or leave out --snps."
        raise DataError(f"{variant} does not pass the filters among these accessions.", fix=fix)
    return int(rows[0])
