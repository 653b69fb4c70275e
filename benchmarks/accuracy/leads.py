"""The significant leads of the default scan in simulated full-sib families, and the gain from weights.

    python -m benchmarks.accuracy.leads [TRAITS]

A lead is true if it is on the chromosome of a planted locus, within 10 Mb.
"""

import sys

import numpy as np

from benchmarks.accuracy.planted_panels import reader, scaled
from warehouse.stats.general import p_values
from warehouse.stats.scan import stepwise
from warehouse.stats.scan.association import Trait, scan_traits
from warehouse.stats.scan.clump import r2_with_lead
from warehouse.stats.scan.conditional import Candidates
from warehouse.stats.scan.scanner import Method

CHROMOSOMES, SNPS_EACH, WINDOW = 18, 150, 50  # a chromosome has 30 Mb and 1.2 Morgans; the window is 10 Mb
CHROM = np.repeat(np.arange(CHROMOSOMES), SNPS_EACH)


def families(rng, n_families, size):
    n, m = n_families * size, len(CHROM)
    founders = rng.random((n_families, 2, 2, m)) < rng.uniform(0.2, 0.8, m)
    crossover = np.where(np.arange(m) % SNPS_EACH, 1.2 / SNPS_EACH, 0.5)
    strands = np.cumsum(rng.random((n, 2, 1, m)) < crossover, axis=3) % 2
    return np.take_along_axis(founders[np.arange(n) % n_families], strands, axis=2).sum(axis=(1, 2)).T


def is_near(snps, snp):
    return (CHROM[snps] == CHROM[snp]) & (np.abs(snps - snp) <= WINDOW)


def significant_leads(dosages, tests, model):
    p, m = 10**-tests.neg_log10_p, len(dosages)
    limits = 0.05 / m, 0.05 * np.sum(p_values.false_discovery_rates(p) <= 0.05) / m, 1 / m
    if not len(hits := np.flatnonzero(p <= max(limits))):
        return hits
    candidates, x = Candidates(model, hits), dosages[hits].astype(np.float32)
    leads = stepwise.choose_leads(
        tests.neg_log10_p[hits],
        lambda given: p_values.normal_neg_log10_p(candidates.z(given)),
        lambda lead: np.where(is_near(hits, hits[lead]), r2_with_lead(x, x[lead]), np.nan),
        np.arange(len(hits)),
        stepwise.Thresholds(*limits, p_values.inflation(p)),
        clump_r2=0.1,
    )
    return hits[[lead.hit for lead in leads if lead.threshold != "suggestive"]]


def report(case, dosages, traits, planted):
    groups, rows = np.split(np.arange(len(CHROM)), CHROMOSOMES), []
    none = np.empty((0, dosages.shape[1]))
    for index, tests, model in scan_traits(reader(dosages), groups, traits, none, Method()):
        leads, snps = significant_leads(dosages, tests, model), planted[index]
        found = sum(is_near(leads, snp).any() for snp in snps)
        share = model.joint_shares(leads)[-1] if len(leads) else 0
        rows.append([p_values.inflation(10**-tests.neg_log10_p), len(leads), found, share])
    print(
        case, dict(zip(("λ", "leads", "true", "share"), np.mean(rows, axis=0).round(2).tolist(), strict=True))
    )


def main(n_traits: str = "20") -> None:
    rng, size = np.random.default_rng(1), int(n_traits)

    def traits_of(dosages, n_loci, of_loci, polygenic):
        common = np.flatnonzero(np.abs(dosages.mean(axis=1) - 1) < 0.5)
        planted = [rng.choice(common, n_loci, replace=False) for _ in range(size)]
        values = [
            sum(scaled(dosages[snp], of_loci / n_loci) for snp in snps)
            + scaled(rng.normal(size=len(dosages)) @ dosages, polygenic)
            + rng.normal(size=dosages.shape[1]) * np.sqrt(1 - of_loci - polygenic)
            for snps in planted
        ]
        return values, planted

    for case, shape, loci in (
        ("12 families, one locus of 30%", (12, 30), (1, 0.3, 0.2)),
        ("6 families, polygenes only", (6, 120), (0, 0, 0.8)),
        ("6 large families, polygenes only", (6, 300), (0, 0, 0.95)),
        ("6 families, polygenes and one locus of 15%", (6, 120), (1, 0.15, 0.65)),
    ):
        dosages = families(rng, *shape)
        values, planted = traits_of(dosages, *loci)
        report(case, dosages, [Trait(y) for y in values], planted)
    dosages = families(rng, 40, 10)
    errors = 4 / np.where(rng.random(dosages.shape[1]) < 0.7, 1, 13)
    for case, loci in (("4 loci", (4, 0.8, 0.1)), ("no genetic variance in the markers", (0, 0, 0))):
        values, planted = traits_of(dosages, *loci)
        values = [y + rng.normal(size=len(y)) * np.sqrt(errors) for y in values]
        report(f"1 or 13 plots, {case}, unweighted", dosages, [Trait(y) for y in values], planted)
        report(f"1 or 13 plots, {case}, weighted", dosages, [Trait(y, errors) for y in values], planted)


if __name__ == "__main__":
    main(*sys.argv[1:])
