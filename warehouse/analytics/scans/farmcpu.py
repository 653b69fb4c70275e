"""Fits y = mean + covariates + pseudo-QTNs + SNP + e for each SNP, choosing the pseudo-QTNs in rounds."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
import polars as pl

from warehouse.analytics import common
from warehouse.analytics.association import loci
from warehouse.analytics.association.inputs import Inputs, covariates_of, gather, panel_of
from warehouse.analytics.association.options import ScanOptions
from warehouse.analytics.association.phenotype import CLASS
from warehouse.analytics.association.tables import sample_notes, snp_rows, summary_row, untested_notes
from warehouse.analytics.association.targets import result_names
from warehouse.analytics.panel import Panel
from warehouse.chromosomes import BIN
from warehouse.errors import DataError, count
from warehouse.schema.analysis import Analysis, Between, Result
from warehouse.stats import weights
from warehouse.stats.farmcpu import Markers, farmcpu
from warehouse.stats.gls import Floats
from warehouse.stats.scan import scaled_residuals
from warehouse.stats.scanner import Method, Scanner, orthonormal

MOST_PC_ACCESSIONS = 20_000
INFLATED = 1.3  # λ


@dataclass(frozen=True, kw_only=True)
class Options(ScanOptions):
    pcs: Annotated[int, "Principal components of the genotypes to fit as covariates.", Between(0, 100)] = 3
    qtn_p: Annotated[
        float,
        "A pseudo-QTN stays with a p-value under this. Lower gives fewer false loci.",
        Between(1e-12, 0.01),
    ] = 0.001
    max_rounds: Annotated[int, "Most scans to make while the pseudo-QTNs change.", Between(2, 100)] = 10


def compute(options: Options, trait: str, inputs: Inputs) -> Result:
    y = inputs.rows["value"].cast(pl.Float64).to_numpy()
    if options.pcs and len(y) > MOST_PC_ACCESSIONS:
        problem = f"{len(y):,} accessions are past the limit of {MOST_PC_ACCESSIONS:,} for PCs."
        raise DataError(problem, fix="Choose fewer with --accessions, or use --pcs 0.")
    panel = panel_of(options, inputs)
    notes = inputs.notes + panel.notes + sample_notes(panel)
    scanner = Scanner(panel.dosages, panel.groups, (1, len(y)), Method(loco=False, pcs=options.pcs))
    if options.pcs:
        scanner.sum_kinship()
    covariates = scanner.fixed_effects(covariates_of(options, inputs.rows, panel))[1:]
    markers = _markers(panel, None)
    fit = farmcpu(markers, y, covariates, options.max_rounds, options.qtn_p)
    if options.weighted:
        # Without the loci found so far, their variance would pass for error that is alike in all.
        fixed = orthonormal(np.vstack([np.ones(len(y)), covariates, markers.read(fit.qtns)]))
        markers = _markers(panel, _weights(y, fixed, inputs.rows["error_variance"].to_numpy(), notes))
        fit = farmcpu(markers, y, covariates, options.max_rounds, options.qtn_p)
    if inputs.phenotype == CLASS:
        scanner.allow_for_skew(fit.neg_log10_p, fit.score, float(y.mean()))
    explained = np.minimum(fit.effect**2 * markers.variances / y.var(), 1)
    results = snp_rows(panel, fit.effect, fit.se, fit.neg_log10_p, explained)
    results = results.with_columns(is_pseudo_qtn=np.isin(np.arange(len(results)), fit.qtns))
    summary = summary_row(results, inputs, panel, options.alpha)
    summary |= {"n_pseudo_qtns": len(fit.qtns), "n_rounds": fit.n_rounds, "converged": fit.converged}
    notes += untested_notes(results)
    if not len(fit.qtns):
        notes.append("No SNP is strong enough to become a pseudo-QTN, so this is plain regression.")
    if not fit.converged:
        notes.append(f"Warning: the pseudo-QTNs were still changing after {count(fit.n_rounds, 'round')}.")
    if summary["lambda_gc"] > INFLATED:
        notes.append(
            f"Warning: λ is {summary['lambda_gc']:.2f}. FarmCPU fits no kinship, so relatedness may explain "
            "hits: raise --pcs, and compare with `run gwas`."
        )
    tables = {
        "farmcpu_results": results,
        "farmcpu_leads": loci.find_leads(results, panel, options, summary["n_snps"]),
        "farmcpu_summary": pl.DataFrame([summary]),
    }
    return Result(tables, notes)


def _weights(y: Floats, fixed: Floats, errors: Floats, notes: list[str]) -> Floats:
    (residuals,), _ = scaled_residuals(y[None], fixed, len(y) - len(fixed) - 1)
    precision = 1 / weights.residual_variances(errors, weights.equal_share(None, residuals, fixed, errors))
    notes.append(f"Weights run from {precision.min():.2f} to {precision.max():.2f}.")
    return precision


def _markers(panel: Panel, precision: Floats | None) -> Markers:
    chrom = pl.col("chrom")
    bins = [name for name in panel.snps["chrom"].unique() if BIN.fullmatch(name)]
    places = panel.snps.select(chrom.rank("dense").cast(pl.Int64), pl.when(~chrom.is_in(bins)).then("pos"))
    positions, n = places["pos"].cast(pl.Float64).to_numpy(), len(panel.genotypes.samples)
    return Markers(panel.dosages, places["chrom"].to_numpy(), positions, n, precision)


ANALYSIS = Analysis(
    Options,
    gather,
    common.each_trait(compute),
    writes=("farmcpu_results", "farmcpu_leads", "farmcpu_summary"),
    revision=1,
    traits=result_names,
)
