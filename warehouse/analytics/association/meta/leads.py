"""The tests of `meta`, and its independent loci. A conditional test combines those of the single scans."""

import functools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from warehouse.analytics.association.meta.tables import TESTS
from warehouse.analytics.shared.scans import loci
from warehouse.analytics.shared.scans.follow_up import FollowedScan
from warehouse.analytics.shared.scans.options import LocusOptions
from warehouse.analytics.shared.scans.stored import Scans
from warehouse.genetics.arrays import Floats, Indices
from warehouse.stats.general import p_values
from warehouse.stats.scan.conditional import Candidates
from warehouse.stats.scan.meta import Combined, chi2_neg_log10_p, combine

LEAD_COLUMNS = ["threshold", "n_snps", "start_pos", "end_pos", "step"]
LEAD_COLUMNS += ["conditional_p_value", "conditional_neg_log10_p"]


def scores_of(fit: Combined, n_scans: Indices) -> dict[str, Floats]:
    """Return -log10 p of each test."""
    return {
        "fixed": p_values.normal_neg_log10_p(fit.effect / fit.se),
        "random": p_values.normal_neg_log10_p(fit.random_effect / fit.random_se),
        "heterogeneity": chi2_neg_log10_p(fit.q, n_scans - 1),
    }


class _ScanTests:
    """One scan's conditional tests of the candidate SNPs, with signs aligned to the combined alleles."""

    def __init__(self, scan: FollowedScan, home_ids: pl.Series, variants: pl.DataFrame) -> None:
        if scan.method.coding == "auto":  # its additive tests are combined
            scan = replace(scan, summary=scan.summary | {"coding": "additive"})
        panel = scan.panel()
        in_panel = panel.snps.select("variant_id").with_row_index("row").join(variants, "variant_id")
        found = home_ids.to_frame("home_id").with_row_index("place").join(in_panel, "home_id").sort("place")
        self.size, self.places = len(home_ids), found["place"].to_numpy()
        is_directed = scan.method.coding in ("additive", "diplo-additive")
        self.signs = np.where(found["is_swapped"].to_numpy() & is_directed, -1, 1)
        self.candidates = None
        if len(found):
            self.candidates = Candidates(scan.null_model(panel), found["row"].to_numpy().astype(np.int64))
            self.candidates.release_model()

    def z(self, given: Sequence[int]) -> Floats:
        z = np.full(self.size, np.nan)
        if self.candidates:
            present = np.flatnonzero(np.isin(self.places, given)).tolist()
            z[self.places] = self.signs * self.candidates.z(present)
        return z


def find_leads(
    options: LocusOptions,
    results: pl.DataFrame,
    found: Scans,
    followed: Sequence[FollowedScan],
    variants: pl.DataFrame,
    errors: Floats,
    widening: Floats,
    correlation: Floats,
) -> pl.DataFrame:
    """Return each test's leads. `errors` is (SNPs, scans); `widening` has the genomic-control factors."""
    n_values = sum(len(scan.phenotypes) for scan in found.scans)
    hits = {test: loci.find_hits(_of_test(results, test), options.alpha, n_values) for test in TESTS}
    rows = {test: table.filter("is_candidate")["row"].to_numpy() for test, (table, _) in hits.items()}
    union = np.unique(np.concatenate(list(rows.values())))
    home_ids = results["variant_id"][union]
    scans = [_ScanTests(scan, home_ids, variants) for scan in followed] if len(union) else []
    # Genomic control corrects for the polygenic signal that LOCO leaves. The whole kinship already fits it.
    se = errors[union] / widening

    def tests_given(test: str, given: Sequence[int]) -> Floats:
        places = np.searchsorted(union, rows[test])
        z = np.column_stack([scan.z(places[list(given)].tolist()) for scan in scans])
        effects, scores = (z * se)[places], np.full(len(places), np.nan)
        n_scans = np.count_nonzero(~np.isnan(effects), axis=1)
        if (kept := n_scans >= 2).any():
            fit = combine(effects[kept], se[places][kept], correlation)
            scores[kept] = scores_of(fit, n_scans[kept])[test]
        return scores

    genotypes = {}
    for dataset, whole in found.genotypes.items():
        scanned = pl.concat(scan.phenotypes for scan in found.scans if scan.dataset == dataset)
        samples = whole.samples.join(scanned, "accession", "semi", maintain_order="left")
        genotypes[dataset] = replace(whole, samples=samples)
    leads = pl.concat(
        loci.choose_leads(*hits[test], functools.partial(tests_given, test), genotypes, options).select(
            "variant_id", *LEAD_COLUMNS, test=pl.lit(test)
        )
        for test in TESTS
    )
    return leads.join(results, "variant_id", maintain_order="left")


def _of_test(results: pl.DataFrame, test: str) -> pl.DataFrame:
    scores = [pl.col(TESTS[test] + name).alias(name) for name in ("p_value", "neg_log10_p", "fdr")]
    return results.select("dataset", "variant_id", "chrom", "pos", *scores)
