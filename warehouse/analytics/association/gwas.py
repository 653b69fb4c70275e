"""Fits y = mean + covariates + SNP + g + e for each SNP, with var(g) proportional to genomic kinship."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np
import polars as pl

from warehouse.analytics.association import loci
from warehouse.analytics.association.inputs import Inputs, covariates_of, gather, panel_of
from warehouse.analytics.association.options import Options
from warehouse.analytics.association.phenotype import (
    CLASS,
)
from warehouse.analytics.association.tables import sample_notes, snp_rows, summary_row, untested_notes
from warehouse.analytics.association.targets import result_names
from warehouse.analytics.panel import Panel
from warehouse.chromosomes import UNPLACED
from warehouse.errors import DataError
from warehouse.parallel import cluster_size, spread
from warehouse.schema.analysis import Analysis, Outcomes, Result
from warehouse.stats.marker_space import is_smaller
from warehouse.stats.scan import Scan, scan
from warehouse.stats.scanner import Method
from warehouse.stats.weights import residual_variances

MOST_LEFT_OUT = 0.8  # share of the SNPs; the rest must still describe kinship
MOST_KINSHIP_ACCESSIONS = 20_000
MANY_SCANS = 10  # about as many as one scan has chromosomes


def compute(options: Options, inputs: Mapping[str, Inputs]) -> Outcomes:
    """Scan together the traits that have the same accessions, since they share SNPs and kinship.

    Weights make the kinship a trait's own.
    """
    by_accessions = defaultdict(dict)  # type: ignore[var-annotated]
    for trait, own in inputs.items():
        by_accessions[trait if options.weighted else tuple(own.rows["accession"])][trait] = own
    scans = list(by_accessions.values())

    def of_scan(number: int) -> Mapping[str, Result | DataError]:
        alike = scans[number]
        try:
            return _scan_together(options, alike)
        except DataError as error:
            if len(alike) == 1:
                return dict.fromkeys(alike, error)
        # One trait may be the cause, and must not take the others with it.
        return dict(outcome for trait, own in alike.items() for outcome in compute(options, {trait: own}))

    # A cluster takes whole scans if those keep it busy, and else the chromosomes of each.
    is_whole = len(scans) >= max(2, min(cluster_size(), MANY_SCANS))
    for outcomes in (spread if is_whole else map)(of_scan, range(len(scans))):
        yield from outcomes.items()


def _scan_together(options: Options, inputs: dict[str, Inputs]) -> dict[str, Result]:
    first = next(iter(inputs.values()))
    n, mixed = len(first.rows), options.model == "mixed"
    panel = panel_of(options, first)
    if n > MOST_KINSHIP_ACCESSIONS and (mixed or options.pcs) and not is_smaller(n, len(panel.snps)):
        problem = f"{n:,} accessions are past the limit of {MOST_KINSHIP_ACCESSIONS:,} for a kinship matrix."
        fix = "Choose fewer with --accessions, fewer SNPs than accessions with --snps, or --model linear."
        raise DataError(problem, fix=fix)
    groups, notes = panel.groups, list(panel.notes)
    if (pooled := panel.snps.filter(group=UNPLACED)["chrom"].n_unique()) > 1:
        notes.append(f"The SNPs of {pooled:,} scaffolds and unplaced bins form one group.")
    loco = mixed and options.loco and max(map(len, groups)) <= MOST_LEFT_OUT * len(panel.snps)
    if mixed and options.loco and not loco:
        most = "all" if len(groups) == 1 else "nearly all"
        notes.append(f"Warning: {most} SNPs are on one chromosome, so the whole kinship was used, not LOCO.")
    notes += sample_notes(panel)
    y = np.array([own.rows["value"].to_numpy() for own in inputs.values()])
    method = Method(mixed=mixed, loco=loco, exact=options.exact, pcs=options.pcs, coding=options.coding)
    found = scan(
        panel.dosages,
        groups,
        y,
        covariates_of(options, first.rows, panel),
        method,
        errors=first.rows["error_variance"].to_numpy() if options.weighted else None,
        binary=[index for index, own in enumerate(inputs.values()) if own.phenotype == CLASS],
    )
    return {
        trait: _result(options, own, panel, loco, Scan(*(a[index] for a in vars(found).values())), notes)
        for index, (trait, own) in enumerate(inputs.items())
    }


def _result(
    options: Options, inputs: Inputs, panel: Panel, loco: bool, found: Scan, notes: list[str]
) -> Result:
    results = snp_rows(panel, found.effect, found.se, found.neg_log10_p, found.variance_explained)
    summary = summary_row(results, inputs, panel, options.alpha)
    summary |= {"model": options.model, "loco": loco, "coding": options.coding}
    summary["marker_h2"] = float(found.marker_h2)
    notes = inputs.notes + notes + untested_notes(results)
    leads = loci.find_leads(results, panel, options, summary["n_snps"])
    tables = {
        "gwas_results": results,
        "gwas_leads": leads,
        "gwas_class_means": loci.class_means(leads, panel, inputs.rows["value"].to_numpy()),
        "gwas_summary": pl.DataFrame([summary]),
        "gwas_phenotypes": inputs.rows.select("accession", "value", sample=panel.genotypes.samples["sample"]),
    }
    if options.weighted:
        tables["gwas_weights"] = _weights(inputs.rows, float(found.equal_share), notes)
    return Result(tables, notes)


def _weights(rows: pl.DataFrame, equal_share: float, notes: list[str]) -> pl.DataFrame:
    weights = 1 / residual_variances(rows["error_variance"].to_numpy(), equal_share)
    notes.append(
        f"Weights run from {weights.min():.2f} to {weights.max():.2f}; {equal_share:.0%} of the residual "
        "variance is alike for all accessions."
        if equal_share < 1
        else "The weights are all 1: the residuals of less precise values are no larger than the others."
    )
    return rows.select("accession", "error_variance", weight=weights)


ANALYSIS = Analysis(
    Options,
    gather,
    compute,
    writes=(
        "gwas_results",
        "gwas_leads",
        "gwas_class_means",
        "gwas_summary",
        "gwas_phenotypes",
        "gwas_weights",
    ),
    revision=2,
    traits=result_names,
)
