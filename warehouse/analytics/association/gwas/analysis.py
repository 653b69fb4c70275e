"""Fits y = mean + covariates + SNP + g + e for each SNP, with var(g) proportional to genomic kinship."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

import polars as pl

from warehouse.analytics.association.gwas.gene_action import Thresholds, with_codings
from warehouse.analytics.association.gwas.tables import TABLES
from warehouse.analytics.shared.genotypes.held import held
from warehouse.analytics.shared.genotypes.panel import Panel
from warehouse.analytics.shared.scans import loci
from warehouse.analytics.shared.scans.inputs import (
    Inputs,
    calibrations_of,
    coding_of,
    covariates_of,
    gather,
    panel_of,
)
from warehouse.analytics.shared.scans.options import Options
from warehouse.analytics.shared.scans.rows import calibration_notes, scan_notes, snp_rows, summary_row
from warehouse.analytics.shared.scans.targets import result_names
from warehouse.errors import DataError
from warehouse.execution.parallel import cluster_size, spread
from warehouse.genetics.chromosomes import UNPLACED
from warehouse.notes import Note, info, warning
from warehouse.schema.analysis import Analysis, Outcomes, Result
from warehouse.stats.linalg.marker_space import is_smaller
from warehouse.stats.scan.association import Scan, Trait, scan_traits
from warehouse.stats.scan.conditional import TraitModel
from warehouse.stats.scan.scanner import BLOCK_CELLS, RESULT_BYTES
from warehouse.stats.scan.threads import SCANS_PER_CORE, side_by_side
from warehouse.stats.scan.weights import residual_variances

MAX_LEFT_OUT = 0.8  # share of the SNPs; the rest must still describe kinship
MAX_KINSHIP_ACCESSIONS = 20_000
MANY_SCANS = 10  # roughly the number of chromosomes in one scan


def compute(options: Options, inputs: Mapping[str, Inputs]) -> Outcomes:
    """Scan together the traits that have the same accessions, since they share SNPs and kinship."""
    if len(inputs) > 1 and not cluster_size():
        genotypes = held(next(iter(inputs.values())).genotypes)
        inputs = {trait: replace(given, genotypes=genotypes) for trait, given in inputs.items()}
    by_accessions: dict[object, dict[str, Inputs]] = defaultdict(dict)
    for trait, given in inputs.items():
        by_accessions[tuple(given.rows["accession"]), tuple(given.trial_groups)][trait] = given
    scans = list(by_accessions.values())

    def run_scan(number: int) -> Mapping[str, Result | DataError]:
        traits = scans[number]
        try:
            return _scan_together(options, traits)
        except DataError as error:
            if len(traits) == 1:
                return dict.fromkeys(traits, error)
        # Scan the traits separately, so that an error in one does not stop the others.
        return dict(
            outcome for trait, given in traits.items() for outcome in compute(options, {trait: given})
        )

    numbers = range(len(scans))
    if not cluster_size():
        found = side_by_side(run_scan, numbers, max(map(_scan_bytes, scans), default=0))
    elif len(scans) >= max(2, min(cluster_size(), MANY_SCANS)):  # enough whole scans to keep it busy
        found = spread(run_scan, numbers)
    else:  # the cluster gets their chromosomes
        found = map(run_scan, numbers)
    for outcomes in found:
        yield from outcomes.items()


def _scan_bytes(traits: dict[str, Inputs]) -> float:
    """Return a generous estimate of the memory of a scan on one core, with the kinships that it keeps."""
    first = next(iter(traits.values()))
    kinship_bytes = (50 + 4 * min(first.genotypes.variants["chrom"].n_unique(), 50)) * len(first.rows) ** 2
    cells = min(len(first.rows) * len(first.genotypes.variants), BLOCK_CELLS)
    n_results = (SCANS_PER_CORE + 3) * len(traits) * len(first.genotypes.variants)
    return kinship_bytes + 8 * cells + RESULT_BYTES * n_results


def _scan_together(options: Options, inputs: dict[str, Inputs]) -> dict[str, Result]:
    first = next(iter(inputs.values()))
    n, mixed = len(first.rows), options.model != "linear"
    panel = panel_of(options, first)
    if n > MAX_KINSHIP_ACCESSIONS and (mixed or options.pcs) and not is_smaller(n, len(panel.snps)):
        problem = f"{n:,} accessions exceed the limit of {MAX_KINSHIP_ACCESSIONS:,} for a kinship matrix."
        fix = "Choose fewer with --accessions, fewer SNPs than accessions with --snps, or --model linear."
        raise DataError(problem, fix=fix)
    groups, notes = panel.groups, []
    if (pooled := panel.snps.filter(group=UNPLACED)["chrom"].n_unique()) > 1:
        notes.append(info("scaffolds_pooled", f"The SNPs of {pooled:,} scaffolds and bins form one group."))
    loco = mixed and options.loco and max(map(len, groups)) <= MAX_LEFT_OUT * len(panel.snps)
    if mixed and options.loco and not loco:
        share = "All" if len(groups) == 1 else "Nearly all"
        text = f"{share} SNPs are on one chromosome, so the whole kinship was used instead of LOCO."
        notes.append(warning("loco_not_used", text))
    names, covariates = list(inputs), covariates_of(options, first, panel)
    calibrations = calibrations_of(options.transform, list(inputs.values()), panel, covariates)
    traits = [
        Trait(given.y, given.errors, how) for given, how in zip(inputs.values(), calibrations, strict=True)
    ]
    method = options.method(coding_of(options, panel), loco=loco)
    results, thresholds = {}, Thresholds(options, panel, method.coding)
    for index, found, model in scan_traits(panel.dosages, groups, traits, covariates, method):
        results[names[index]] = _result(options, inputs[names[index]], panel, found, model, thresholds, notes)
        del model  # frees its kinship before the next is made
    return {name: results[name] for name in names}


def _result(
    options: Options,
    inputs: Inputs,
    panel: Panel,
    found: Scan,
    model: TraitModel,
    thresholds: Thresholds,
    notes: list[Note],
) -> Result:
    results = snp_rows(panel, found.effect, found.se, found.neg_log10_p, found.z, found.variance_explained)
    method = model.scanner.method
    results = with_codings(results, found, method.coding)
    summary = summary_row(results, inputs, panel, options.alpha) | thresholds.adjustments(found)
    leads = loci.find_leads(results, panel, options, lambda: model, summary)
    summary |= loci.locus_totals(leads)
    summary |= {"model": options.model, "loco": method.loco, "coding": method.coding}
    summary |= {"marker_h2": found.marker_h2, "weighted": found.equal_share < 1}
    summary["calibration"] = model.calibration.name
    notes = inputs.notes + scan_notes(panel, results, leads) + notes
    notes += calibration_notes(inputs, model.calibration)
    tables = {
        "gwas_results": results,
        "gwas_leads": leads,
        "gwas_class_means": loci.class_means(leads, panel, inputs.y),
        "gwas_summary": pl.DataFrame([summary]),
        "gwas_phenotypes": inputs.rows.select("accession", "value", sample=panel.genotypes.samples["sample"]),
    }
    if inputs.errors is not None:
        weights = 1 / residual_variances(inputs.errors, found.equal_share)
        tables["gwas_weights"] = inputs.rows.select("accession", "error_variance", weight=weights)
        if found.equal_share < 1:
            text = (
                f"Weighted by precision, from {weights.min():.2f} to {weights.max():.2f}; "
                f"{found.equal_share:.0%} of the residual variance is the same for all accessions."
            )
            notes.append(info("weighted", text))
        elif options.weighted:
            notes.append(info("weights_equal", "The weights are all 1: the accessions are equally precise."))
    return Result(tables, notes)


ANALYSIS = Analysis(
    Options,
    gather,
    compute,
    writes=tuple(TABLES),
    revision=4,
    revision_reason="polyploids are tested under every gene action, and rare genotype classes are not tested",
    traits=result_names,
)
