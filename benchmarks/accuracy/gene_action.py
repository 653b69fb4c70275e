"""False hits and power of each coding, on the genotypes of a polyploid panel.

    python -m benchmarks.accuracy.gene_action WAREHOUSE [TRAITS]

WAREHOUSE is a folder with one dataset loaded. Its default filters choose the SNPs. Null traits have polygenes
of 40%, and are scanned without LOCO, under which polygenes are real signal. The others have no polygenes, and
are scanned as by default. A planted SNP explains 15%, and has at least 20 accessions in its smaller class.
"""

import sys

import numpy as np
import polars as pl

import warehouse
from benchmarks.accuracy.planted_panels import scaled
from warehouse.stats.general import p_values
from warehouse.stats.population.kinship import centre, standardize
from warehouse.stats.scan import calibration, codings
from warehouse.stats.scan.association import Trait, scan_traits
from warehouse.stats.scan.effective_tests import effective_tests, highest_correlations
from warehouse.stats.scan.gene_action import TRIED
from warehouse.stats.scan.scanner import Method

MIN_COUNT, ALPHA = 10, 0.05
SHAPES = {"lognormal": np.exp, "0/1, 10% ones": lambda z: 1.0 * (z > np.quantile(z, 0.9))}


class Panel:
    def __init__(self, folder):
        calls = warehouse.Warehouse(folder).sql(
            "select chrom, pos, variant_id, list(dosage::double order by sample) as doses, max(ploidy) as k "
            "from genotype_calls where variant_id in (select variant_id from filtered_snps) "
            "group by all order by chrom, pos, variant_id"
        )
        self.doses = np.array(calls["doses"].to_list(), np.float64)
        self.ploidy = calls["k"].to_numpy().astype(np.uint8)
        rows = calls.with_row_index().group_by("chrom", maintain_order=True).agg(pl.col("index").cast(int))
        self.groups = [group.to_numpy() for group in rows["index"]]
        self.correlations = np.concatenate([highest_correlations([self.doses[g]]) for g in self.groups])

    def scan(self, traits, coding, *, loco=True, min_count=MIN_COUNT):
        """Return each trait's tests, and the threshold of -log10 p."""
        none = np.empty((0, self.doses.shape[1]))
        centred = self.doses.copy()
        centre(centred)
        chosen = calibration.choose(traits, none, lambda: [centred])
        given = [Trait(y, None, how) for y, how in zip(traits, chosen, strict=True)]
        method = Method(loco=loco, coding=coding, min_count=min_count)
        found = [tests for _, tests, _ in scan_traits(self.read, self.groups, given, none, method)]
        correlations = self.correlations[~np.isnan(found[0].neg_log10_p)] ** (
            1 if coding == "additive" else 2
        )
        return found, -np.log10(ALPHA / effective_tests(correlations, ALPHA))

    def read(self, rows, dtype):
        return self.doses[rows].astype(dtype), self.ploidy[rows]

    def print_null(self, label, traits, coding, **options):
        found, limit = self.scan(traits, coding, **options)
        hits = np.mean([np.nanmax(tests.neg_log10_p) > limit for tests in found])
        inflation = np.mean([p_values.inflation(10**-tests.neg_log10_p) for tests in found])
        print(f"{label}, {coding}: {hits:.1%} of {len(traits)} with a hit; λ {inflation:.2f}", flush=True)


def main(folder: str, n_traits: str = "400") -> None:
    panel, rng, size = Panel(folder), np.random.default_rng(1), int(n_traits)
    m, n = panel.doses.shape
    z = standardize(panel.doses.copy(), panel.ploidy)
    polygenic = [scaled(rng.normal(size=m) @ z, 0.4) + rng.normal(0, 0.6**0.5, n) for _ in range(size)]
    for coding in ("auto", *TRIED):
        if codings.lowest_ploidy(coding) <= panel.ploidy.max():
            panel.print_null("polygenes", polygenic, coding, loco=False)
    panel.print_null("normal", list(rng.normal(size=(size, n))), "auto")
    for shape, make in SHAPES.items():
        panel.print_null(shape, [make(rng.normal(size=n)) for _ in range(size // 4)], "auto")
    heavy = list(rng.standard_t(10, size=(size // 2, n)))
    for min_count in (1, MIN_COUNT):
        panel.print_null(f"t with 10 df, classes of {min_count}", heavy, "auto", min_count=min_count)
    for truth in ("additive", "simplex-alt", "duplex-alt"):
        terms = codings.code(panel.doses.copy(), panel.ploidy, truth, 20)
        centre(terms)
        snps = rng.choice(np.flatnonzero(terms.any(axis=1)), size // 4)
        traits = [scaled(terms[snp], 0.15) + rng.normal(0, 0.85**0.5, n) for snp in snps]
        for coding in ("additive", "auto"):
            found, limit = panel.scan(traits, coding)
            hits = [
                (tests, snp) for tests, snp in zip(found, snps, strict=True) if tests.neg_log10_p[snp] > limit
            ]
            named = sum(tests.best.coding[snp] == truth for tests, snp in hits if tests.best)
            print(
                f"{truth} locus, {coding}: found in {len(hits)} of {len(snps)}; named in {named}", flush=True
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
