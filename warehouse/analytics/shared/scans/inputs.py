"""What enters a scan: the accessions, their values and genotypes, and the covariates."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from warehouse.analytics.shared import common
from warehouse.analytics.shared.genotypes.panel import (
    BLOCK_CELLS,
    Panel,
    build_panel,
    genotyped,
    read_genotypes,
)
from warehouse.analytics.shared.scans import phenotype
from warehouse.analytics.shared.scans.options import ModelOptions, Options, ScanOptions
from warehouse.analytics.shared.scans.targets import MIN_ACCESSIONS, known_target
from warehouse.analytics.shared.traits import how_fitted
from warehouse.errors import DataError, UsageError, count
from warehouse.genetics.arrays import Floats, Matrix
from warehouse.genetics.genotypes import Genotypes
from warehouse.notes import Note, info, warning
from warehouse.schema.analysis import Reader
from warehouse.stats.population.kinship import centre
from warehouse.stats.scan import calibration, codings
from warehouse.stats.scan.calibration import Calibration, Transform
from warehouse.stats.scan.codings import Coding

MAX_AUTO_PLOIDY = 12  # a higher ploidy is that of pooled samples, whose doses are not genotypes


@dataclass(frozen=True)
class Inputs:
    genotypes: Genotypes
    phenotype: str
    rows: pl.DataFrame  # the rows of `Values`, with a numbered column for each covariate
    notes: list[Note]
    is_weighted: bool = False

    @property
    def y(self) -> Floats:
        return self.rows["value"].cast(pl.Float64).to_numpy()

    @property
    def errors(self) -> Floats | None:
        """The error variances of the values, if they are to be weighted."""
        return self.rows["error_variance"].to_numpy() if self.is_weighted else None

    @property
    def trial_groups(self) -> pl.Series:
        groups = self.rows.get_column("trial_group", default=pl.repeat(1, len(self.rows), eager=True))
        return groups.cast(pl.String)


def gather(options: ScanOptions, trait: str, read: Reader) -> Inputs:
    if isinstance(options, Options) and options.exact and options.model == "linear":
        raise UsageError("--exact applies to the mixed model only.", fix="Plain regression is always exact.")
    if isinstance(options, Options) and options.exact and options.coding in codings.FACTORS:
        problem = f"--exact applies to a coding with one effect, and {options.coding} has several."
        raise UsageError(problem, fix="Leave out --exact.")
    if options.weighted and options.phenotype == "blup":
        problem = "BLUPs are already shrunk by their precision, so they cannot be weighted."
        raise UsageError(problem, fix="Use --phenotype deregressed, or leave out --weighted.")
    notes: list[Note] = []
    genotypes = read_genotypes(options, read)
    target = known_target(trait, read)
    found = phenotype.read_phenotype(options, target, read, notes)
    rows = genotyped(common.chosen_accessions(found.rows, options.accessions, notes), genotypes, trait, notes)
    if options.weighted:
        rows = phenotype.with_precision(trait, rows, notes)
    for index, name in enumerate(options.covariate):
        covariate = phenotype.read_covariate(options, target.trait, name, read, notes)
        before = len(rows)
        rows = rows.join(covariate.rename({"value": str(index)}), "accession", maintain_order="left")
        if len(rows) < before:
            text = f"Left out {count(before - len(rows), 'accession')} without a single value of {name}."
            notes.append(warning("covariate_missing", text))
    if len(rows) < MIN_ACCESSIONS:
        problem = f"Only {count(len(rows), 'accession')} can be analysed for {trait}."
        raise DataError(
            " ".join([problem, *map(str, notes)]), fix="Load more, or check that their names match."
        )
    notes += [how_fitted(name, rows[str(index)]) for index, name in enumerate(options.covariate)]
    if found.kind == phenotype.CLASS:
        phenotype.check_class(options, target, rows, notes)
    common.check_varies(trait, rows["value"], "genotyped accessions")
    if not options.trial_groups:
        rows = rows.drop("trial_group", strict=False)
    is_known = found.kind not in (phenotype.CLASS, "blup") and bool(rows["error_variance"].sum())
    is_weighted = is_known and options.weighted is not False
    if is_weighted:  # a value of unknown precision counts as the least precise
        rows = rows.with_columns(pl.col("error_variance").fill_null(pl.max("error_variance")))
    inputs = Inputs(genotypes, found.kind, rows, notes, is_weighted)
    if (n_groups := inputs.trial_groups.n_unique()) > 1:
        text = f"Fitted a mean for each of the {n_groups:,} groups of trials that share no accession."
        notes.append(info("trial_groups_fitted", text))
    return inputs


def panel_of(options: ModelOptions, inputs: Inputs) -> Panel:
    genotypes = inputs.genotypes.of_accessions(inputs.rows["accession"].to_list())
    if not isinstance(options, Options):
        return build_panel(genotypes, options)
    panel = build_panel(genotypes, options, needs_calls=options.coding not in ("auto", "additive"))
    return replace(panel, fills_with_mode=options.model == "gwaspoly")


def coding_of(options: ModelOptions, panel: Panel) -> Coding:
    """Return the coding that a scan uses. It is `auto` only if several are tried."""
    if not isinstance(options, Options):
        return "additive"
    if options.coding == "auto":
        return "auto" if 2 < panel.ploidy <= MAX_AUTO_PLOIDY and not options.exact else "additive"
    if panel.ploidy < (needed := codings.lowest_ploidy(options.coding)):
        problem = f"--coding {options.coding} needs a ploidy of at least {needed}, not {panel.ploidy}."
        raise DataError(problem, fix="Choose another --coding, or load the genotypes with their dosages.")
    return options.coding


def covariates_of(options: ModelOptions, inputs: Inputs, panel: Panel) -> Floats:
    """Return --covariate, --condition and the trial groups as (covariates, accessions), without PCs."""
    rows = inputs.rows
    covariates = [phenotype.covariate_rows(rows[str(index)]) for index in range(len(options.covariate))]
    if inputs.trial_groups.n_unique() > 1:
        covariates.append(phenotype.covariate_rows(inputs.trial_groups))
    covariates += [_conditioning_rows(options, panel, variant) for variant in options.condition]
    return np.vstack([np.empty((0, len(rows))), *covariates])


def calibrations_of(
    transform: Transform, traits: Sequence[Inputs], panel: Panel, covariates: Floats
) -> list[Calibration]:
    """Choose the calibration of each trait. The traits must have the same accessions."""

    def snp_blocks() -> Iterator[Matrix]:
        step = max(1, BLOCK_CELLS // covariates.shape[1])
        for start in range(0, len(panel.snps), step):
            values = panel.dosages(np.arange(start, min(start + step, len(panel.snps))), np.float32)[0]
            centre(values)
            yield values

    chosen = calibration.choose([inputs.y for inputs in traits], covariates, snp_blocks, transform)
    return [
        Calibration(saddlepoint=True) if inputs.phenotype == phenotype.CLASS else found
        for inputs, found in zip(traits, chosen, strict=True)
    ]


def _conditioning_rows(options: ModelOptions, panel: Panel, variant: str) -> Floats:
    """Return the centred dosages of a --condition variant, and any other terms that the scan would test.

    The variant need not pass the filters.
    """
    ids = panel.genotypes.variants.filter(variant=variant)["variant_id"].to_numpy()
    if not len(ids):
        fix = "Spell it as in the `variant` column of gwas_results."
        raise DataError(f"{panel.genotypes.dataset} has no variant {variant!r}.", fix=fix)
    values, ploidy = replace(panel, snps=pl.DataFrame({"variant_id": ids})).dosages(
        np.arange(len(ids)), np.float64
    )
    if isinstance(options, Options) and (coding := coding_of(options, panel)) != "additive":
        coding = "general" if coding == "auto" else coding
        terms = codings.coding_columns(values, ploidy, coding, options.min_genotype_count)
        values = np.vstack([values, *terms])
    centre(values)
    if np.ptp(values[0]) < 1e-9:
        raise DataError(f"{variant} does not vary among the analysed accessions.", fix="Choose another.")
    return np.asarray(values, np.float64)
