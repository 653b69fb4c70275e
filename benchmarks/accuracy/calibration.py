"""False hits and power of the default scan for traits that are not normal, beside `--transform none`.

    python -m benchmarks.accuracy.calibration GENOTYPES [TRAITS]

GENOTYPES is a VCF. Null traits have no genetic variance. A planted SNP explains 10% or 50% of a normal
liability, from which each kind of trait is made. The large locus has a rare allele, so it skews the trait.
"""

import sys
from pathlib import Path

import numpy as np
from scipy import stats

from benchmarks.accuracy.planted_panels import read_genotypes, reader, scaled
from warehouse.stats.scan import calibration
from warehouse.stats.scan.association import Trait, scan_traits
from warehouse.stats.scan.scanner import Method

KINDS = {
    "normal": lambda z: z,
    "lognormal": np.exp,
    "counts": lambda z: stats.nbinom.ppf(stats.norm.cdf(z), 1, 0.4),
    "scores, 85% ones": lambda z: 1.0 + np.searchsorted(stats.norm.ppf([0.85, 0.92, 0.96, 0.985]), z),
    "0/1, 6% ones": lambda z: (z > np.quantile(z, 0.94)).astype(float),
}


def tests_of(panel, traits, transform):
    """Return -log10 p as (traits, SNPs), and the number of traits that were calibrated."""
    dosages, none = panel["dosages"], np.empty((0, len(traits[0])))
    groups = [np.flatnonzero(panel["chrom"] == chrom) for chrom in np.unique(panel["chrom"])]

    def blocks():
        return (
            block - block.mean(axis=1, keepdims=True, dtype=np.float32)
            for block in np.array_split(dosages, 5)
        )

    chosen = calibration.choose(traits, none, blocks, transform)
    given = [Trait(y, None, how) for y, how in zip(traits, chosen, strict=True)]
    found = [tests.neg_log10_p for _, tests, _ in scan_traits(reader(dosages), groups, given, none, Method())]
    return np.array(found), sum(how.name != "none" for how in chosen)


def main(source: str, n_traits: str = "60") -> None:
    panel, rng, size = read_genotypes(Path(source).resolve()), np.random.default_rng(1), int(n_traits)
    dosages = panel["dosages"]
    limit, frequency = -np.log10(0.05 / len(dosages)), dosages.mean(axis=1) / 2
    for kind, make in KINDS.items():
        traits = [make(rng.normal(size=dosages.shape[1])) for _ in range(size)]
        for transform in ("none", "auto"):
            found, n_calibrated = tests_of(panel, traits, transform)
            hits = np.sum(np.nanmax(found, axis=1) > limit)
            print(
                f"null, {kind}, {transform}: {hits} of {size} with a hit; {n_calibrated} calibrated",
                flush=True,
            )
    for kind, share, low, high in (
        ("normal", 0.1, 0.2, 0.8),
        ("normal", 0.5, 0.05, 0.15),
        ("lognormal", 0.1, 0.2, 0.8),
    ):
        snps = rng.choice(np.flatnonzero((frequency > low) & (frequency < high)), size // 2)
        noise = rng.normal(size=(len(snps), dosages.shape[1])) * np.sqrt(1 - share)
        traits = [
            KINDS[kind](scaled(dosages[snp], share) + rest) for snp, rest in zip(snps, noise, strict=True)
        ]
        for transform in ("none", "auto", "rank"):
            found, n_calibrated = tests_of(panel, traits, transform)
            at_snp = found[np.arange(len(snps)), snps]
            print(
                f"{share:.0%} locus, {kind}, {transform}: found in {np.sum(at_snp > limit)} of {len(snps)}, "
                f"median -log10 p {np.median(at_snp):.1f}; {n_calibrated} calibrated",
                flush=True,
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
