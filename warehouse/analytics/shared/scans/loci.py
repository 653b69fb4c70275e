"""Groups the SNPs that pass a threshold into independent loci, each with a lead SNP."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from warehouse.analytics.shared.genotypes.panel import BLOCK_CELLS, Panel
from warehouse.analytics.shared.scans.options import LocusOptions
from warehouse.analytics.shared.scans.rows import threshold_columns
from warehouse.genetics.arrays import Floats
from warehouse.genetics.chromosomes import BIN
from warehouse.genetics.genotypes import MISSING, Genotypes
from warehouse.stats.general import p_values
from warehouse.stats.scan import stepwise
from warehouse.stats.scan.clump import r2_with_lead
from warehouse.stats.scan.conditional import Candidates, TraitModel

MAX_CANDIDATE_CELLS, MIN_CANDIDATES = 2**22, 200  # the cells are SNPs × accessions
CANDIDATE_BIN = 1_000_000  # base pairs


def find_hits(
    results: pl.DataFrame, alpha: float, n_values: int, limits: Mapping[str, Any] | None = None
) -> tuple[pl.DataFrame, stepwise.Thresholds]:
    """Return the SNPs that pass a threshold, the strongest first, with `row` and `is_candidate`.

    Each candidate is tested again on `n_values` phenotype values. If there are too many hits for that,
    the best of each megabase become the candidates, so that one wide peak does not displace the others.
    `limits` are the scan's `threshold_columns`, if it has adjusted them.
    """
    limits = limits or threshold_columns(results["p_value"], results["fdr"], alpha)
    largest = limits["bonferroni_p"], limits["fdr_p"] or 0.0, limits["suggestive_p"]
    thresholds = stepwise.Thresholds(*largest, limits["lambda_gc"])
    hits = results.with_row_index("row").filter(pl.col("p_value") <= max(largest))
    hits = hits.sort("neg_log10_p", descending=True, maintain_order=True)
    place = pl.int_range(pl.len()).over("chrom", pl.col("pos") // CANDIDATE_BIN)
    limit = max(MIN_CANDIDATES, MAX_CANDIDATE_CELLS // n_values)
    return hits.with_columns(is_candidate=place.rank("ordinal") <= limit), thresholds


def choose_leads(
    hits: pl.DataFrame,
    thresholds: stepwise.Thresholds,
    tests_given: Callable[[Sequence[int]], Floats],
    genotypes: Mapping[str, Genotypes],
    options: LocusOptions,
    *,
    with_ds: bool = False,
) -> pl.DataFrame:
    """Return the lead SNPs in the order in which they were chosen. See `stepwise` for `tests_given`."""
    ids, positions = hits["variant_id"].to_numpy(), hits["pos"].cast(pl.Float64).to_numpy()

    def r2_with(lead: int) -> Floats:
        dataset, chrom = hits.select("dataset", "chrom").row(int(lead))
        is_near = np.array((hits["dataset"] == dataset) & (hits["chrom"] == chrom), np.bool_)
        if not BIN.fullmatch(chrom):  # SNPs without positions count as near each other
            is_near &= ~(np.abs(positions - positions[lead]) > 1000 * options.clump_kb)
        source, near = genotypes[dataset], np.flatnonzero(is_near)
        (dosages,) = source.calls(ids[[lead]], with_ds=with_ds).values(np.float32)
        r2 = np.full(len(hits), np.nan)
        for block in np.array_split(near, min(len(near), 1 + len(near) * len(dosages) // BLOCK_CELLS)):
            others = source.calls(ids[block], with_ds=with_ds).values(np.float32)
            r2[block] = r2_with_lead(others, dosages)
        return r2

    candidates, scores = np.flatnonzero(hits["is_candidate"].to_numpy()), hits["neg_log10_p"].to_numpy()
    leads = []
    if len(hits):
        leads = stepwise.choose_leads(scores, tests_given, r2_with, candidates, thresholds, options.clump_r2)
    spans = [hits["pos"].filter(lead.members) for lead in leads]
    conditional = np.array([lead.conditional_neg_log10_p for lead in leads], np.float64)
    return hits[np.array([lead.hit for lead in leads], np.int64)].with_columns(
        threshold=pl.Series([lead.threshold for lead in leads], dtype=pl.String),
        n_snps=pl.Series([len(span) for span in spans], dtype=pl.Int64),
        start_pos=pl.Series([span.min() for span in spans], dtype=pl.Int64),
        end_pos=pl.Series([span.max() for span in spans], dtype=pl.Int64),
        step=pl.int_range(1, pl.len() + 1),
        conditional_p_value=10**-conditional,
        conditional_neg_log10_p=conditional,
    )


def find_leads(
    results: pl.DataFrame,
    panel: Panel,
    options: LocusOptions,
    model: Callable[[], TraitModel],
    limits: Mapping[str, Any] | None = None,
) -> pl.DataFrame:
    """Return a scan's leads. `results` is in the panel's order; `model` is called only if there are hits."""
    hits, thresholds = find_hits(results, options.alpha, len(panel.genotypes.samples), limits)
    rows = hits.filter("is_candidate")["row"].to_numpy().astype(np.int64)
    candidates = Candidates(model(), rows) if len(rows) else None

    def tests_given(places: Sequence[int]) -> Floats:
        return p_values.normal_neg_log10_p(candidates.z(places)) if candidates else np.empty(0)

    genotypes = {panel.genotypes.dataset: panel.genotypes}
    leads = choose_leads(hits, thresholds, tests_given, genotypes, options, with_ds=panel.with_ds)
    chosen = leads["row"].to_numpy().astype(np.int64)
    shares = candidates.model.joint_shares(chosen) if candidates and len(chosen) else np.empty(0)
    return leads.drop("row", "is_candidate").with_columns(joint_variance_explained=shares)


def locus_totals(leads: pl.DataFrame) -> dict[str, Any]:
    """Return a summary's columns about the significant loci."""
    significant = leads.filter(pl.col("threshold") != "suggestive")
    share = leads["joint_variance_explained"][significant["step"][-1] - 1] if len(significant) else 0.0
    return {"n_loci": len(significant), "loci_variance_explained": share}


def class_means(leads: pl.DataFrame, panel: Panel, y: Floats) -> pl.DataFrame:
    rows = []
    for block in leads.iter_slices(max(1, BLOCK_CELLS // len(y))):
        calls = panel.genotypes.calls(block["variant_id"].to_numpy())
        ploidies = np.broadcast_to(calls.call_ploidy, calls.dosage.shape).astype(np.int64)
        described = block.select("dataset", "variant_id", "variant", "other_allele", "effect_allele").rows()
        for (*keys, ref, alt), dosages, ploidy in zip(described, calls.dosage, ploidies, strict=True):
            classes = ploidy * 256 + dosages
            for code in np.unique(classes[dosages != MISSING]).tolist():
                size, dosage = divmod(code, 256)
                genotype = "/".join([ref] * (size - dosage) + [alt] * dosage)
                rows.append(
                    (*keys, dosage, genotype, int(np.sum(classes == code)), y[classes == code].mean())
                )
    schema = {"dataset": pl.String, "variant_id": pl.Int64, "variant": pl.String, "dosage": pl.Int64}
    schema |= {"genotype": pl.String, "n_accessions": pl.Int64, "mean_value": pl.Float64}
    return pl.DataFrame(rows, schema, orient="row")
