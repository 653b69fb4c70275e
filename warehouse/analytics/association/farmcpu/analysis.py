"""Fits y = mean + covariates + pseudo-QTNs + SNP + e for each SNP, choosing the pseudo-QTNs in rounds."""

import functools
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import polars as pl

from warehouse.analytics.association.farmcpu.tables import TABLES
from warehouse.analytics.shared import common
from warehouse.analytics.shared.genotypes.panel import Panel
from warehouse.analytics.shared.scans import loci
from warehouse.analytics.shared.scans.inputs import Inputs, calibrations_of, covariates_of, gather, panel_of
from warehouse.analytics.shared.scans.options import ScanOptions
from warehouse.analytics.shared.scans.rows import calibration_notes, scan_notes, snp_rows, summary_row
from warehouse.analytics.shared.scans.targets import result_names
from warehouse.errors import DataError, count
from warehouse.genetics.arrays import Floats
from warehouse.genetics.chromosomes import BIN
from warehouse.notes import info, warning
from warehouse.schema.analysis import Between, Result
from warehouse.stats.general import p_values
from warehouse.stats.linalg.marker_space import is_smaller
from warehouse.stats.scan import weights
from warehouse.stats.scan.association import null_model_of, scaled_residuals, summed_scanner
from warehouse.stats.scan.calibration import residuals
from warehouse.stats.scan.farmcpu import Markers, Search, confirmed, effects_beside, final_scan, search
from warehouse.stats.scan.scanner import Method, orthonormal

MAX_KINSHIP_ACCESSIONS = 20_000


@dataclass(frozen=True, kw_only=True)
class Options(ScanOptions):
    pcs: Annotated[int, "Principal components of the genotypes to fit as covariates.", Between(0, 100)] = 3
    qtn_p: Annotated[
        float,
        "The search keeps the pseudo-QTNs with a lower p-value.",
        Between(1e-12, 0.01),
    ] = 0.001
    max_rounds: Annotated[int, "Maximum number of rounds of choosing pseudo-QTNs.", Between(2, 100)] = 10


def compute(options: Options, trait: str, inputs: Inputs) -> Result:
    y, panel = inputs.y, panel_of(options, inputs)
    has_kinship = len(y) <= MAX_KINSHIP_ACCESSIONS or is_smaller(len(y), len(panel.snps))
    if options.pcs and not has_kinship:
        problem = f"{len(y):,} accessions exceed the limit of {MAX_KINSHIP_ACCESSIONS:,} for PCs."
        raise DataError(problem, fix="Choose fewer with --accessions, or use --pcs 0.")
    given = covariates_of(options, inputs, panel)
    (calibration,) = calibrations_of(options.transform, [inputs], panel, given)
    notes = inputs.notes + calibration_notes(inputs, calibration)
    method = Method(mixed=has_kinship, loco=False, pcs=options.pcs)
    scanner = summed_scanner(panel.dosages, panel.groups, (1, len(y)), method)
    fixed = scanner.fixed_effects(given)
    markers, variances, found = _search(options, panel, calibration.tested(y), fixed, inputs.errors)
    mixed_model = functools.cache(lambda: null_model_of(scanner, y, calibration, fixed, variances))
    qtns = confirmed(found.qtns, mixed_model, markers.n_snps)
    fit = final_scan(markers, calibration.tested(y), fixed[1:], qtns)
    if variances is not None:
        text = f"Weighted by precision, from {1 / variances.max():.2f} to {1 / variances.min():.2f}."
        notes.append(info("weighted", text))
    if calibration.saddlepoint:
        fitted = np.vstack([fixed[1:], markers.read(fit.qtns) / markers.roots])
        rest = residuals(calibration.tested(y), fitted)
        is_qtn = np.isin(np.arange(markers.n_snps), fit.qtns)
        scanner.allow_for_skew(fit.neg_log10_p, fit.score * is_qtn, calibration.tested(y))
        scanner.allow_for_skew(fit.neg_log10_p, fit.score * ~is_qtn, rest)
    effect, se = fit.effect, fit.se
    if calibration.scores is not None:
        effect, se = effects_beside(markers, y, fixed[1:], fit)
    z = np.sign(fit.score) * p_values.normal_deviates(fit.neg_log10_p)
    explained = np.minimum(effect**2 * markers.variances / y.var(), 1)
    results = snp_rows(panel, effect, se, fit.neg_log10_p, z, explained)
    results = results.with_columns(is_pseudo_qtn=np.isin(np.arange(len(results)), fit.qtns))
    leads = loci.find_leads(results, panel, options, mixed_model)
    summary = summary_row(results, inputs, panel, options.alpha) | loci.locus_totals(leads)
    summary |= {"weighted": variances is not None, "calibration": calibration.name}
    summary |= {"n_pseudo_qtns": len(fit.qtns), "n_rounds": found.n_rounds, "converged": found.converged}
    summary |= {"inflation": fit.inflation}
    notes += scan_notes(panel, results, leads)
    if not len(fit.qtns):
        notes.append(info("no_pseudo_qtns", "No SNP became a pseudo-QTN, so this is plain regression."))
    if not found.converged:
        text = f"The pseudo-QTNs were still changing after {count(found.n_rounds, 'round')}."
        notes.append(warning("not_converged", text))
    tables = {"farmcpu_results": results, "farmcpu_leads": leads, "farmcpu_summary": pl.DataFrame([summary])}
    if variances is not None:
        tables["farmcpu_weights"] = inputs.rows.select("accession", weight=pl.Series(1 / variances))
    return Result(tables, notes)


def _search(
    options: Options, panel: Panel, y: Floats, fixed: Floats, errors: Floats | None
) -> tuple[Markers, Floats | None, Search]:
    """Return the weighted markers, the residual variances (None if they are equal) and the search."""
    markers = _markers(panel, None)
    found = search(markers, y, fixed[1:], options.max_rounds, options.qtn_p)
    if errors is None:
        return markers, None, found
    # Fit the loci found so far. Otherwise their variance would count as error common to all accessions.
    with_loci = orthonormal(np.vstack([fixed, markers.read(found.qtns)]))
    (rest,), _ = scaled_residuals(y[None], with_loci, len(y) - len(with_loci) - 1)
    if (share := weights.equal_share(None, rest, with_loci, errors)) == 1:
        return markers, None, found
    variances = weights.residual_variances(errors, share)
    markers = _markers(panel, 1 / variances)
    return markers, variances, search(markers, y, fixed[1:], options.max_rounds, options.qtn_p)


def _markers(panel: Panel, precision: Floats | None) -> Markers:
    chrom = pl.col("chrom")
    bins = [name for name in panel.snps["chrom"].unique() if BIN.fullmatch(name)]
    places = panel.snps.select(chrom.rank("dense").cast(pl.Int64), pl.when(~chrom.is_in(bins)).then("pos"))
    positions, n = places["pos"].cast(pl.Float64).to_numpy(), len(panel.genotypes.samples)
    return Markers(panel.dosages, places["chrom"].to_numpy(), positions, n, precision)


REASON = "pseudo-QTNs must hold with kinship fitted, and other tests are corrected for inflation"
ANALYSIS = common.trait_analysis(
    Options, gather, compute, TABLES, revision=3, reason=REASON, traits=result_names
)
