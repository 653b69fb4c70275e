"""Null p-values of `meta` and of joint scans, and planted G×E loci, on the maize DROPS genotypes.

Run as: python benchmarks/accuracy/meta.py GENOTYPES.vcf.gz [TRAITS]
"""

import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import polars as pl

from warehouse import Listener, Warehouse
from warehouse.stats.general import p_values
from warehouse.stats.scan import meta
from warehouse.stats.scan.association import Trait, scan_traits
from warehouse.stats.scan.scanner import Method

ENVIRONMENTS, EVERY = 4, 10  # one SNP in EVERY is used
METHOD = Method(mixed=True, loco=False, exact=False, pcs=0, coding="additive")


def read_dosages(path: str) -> np.ndarray:
    with tempfile.TemporaryDirectory() as folder:
        Warehouse.init(folder)
        warehouse = Warehouse(folder, listener=Listener())
        warehouse.load(Path(path))
        query = f"select list(dosage order by sample) from genotype_calls where variant_id % {EVERY} = 0"
        rows = warehouse.sql(f"{query} group by variant_id order by variant_id")
    dosages = np.array(rows.to_series().to_list(), float)
    return dosages[np.abs(dosages.mean(axis=1) - 1) < 0.7]


def scanned(dosages: np.ndarray, y: np.ndarray, covariates: np.ndarray, method: Method = METHOD):
    def fetch(rows, dtype):
        return dosages[rows].astype(dtype), np.full(len(rows), 2, np.uint8)

    scans = scan_traits(fetch, [np.arange(len(dosages))], [Trait(values) for values in y], covariates, method)
    found = [vars(tests) for _, tests, _ in scans]
    return SimpleNamespace(**{name: np.array([tests[name] for tests in found]) for name in found[0]})


def rates(case: str, p: np.ndarray) -> dict[str, object]:
    return {"case": case} | {f"p < {level}": np.nanmean(p < level) for level in (0.05, 0.001)}


def environments(
    dosages: np.ndarray, genetic: np.ndarray, rng: np.random.Generator
) -> list[dict[str, object]]:
    """The trials have 100%, 100%, 80% and 60% of the lines. Each trait is also given one G×E locus."""
    (n_traits, n), rows = genetic.shape, []
    loci = rng.integers(len(dosages), size=n_traits)
    planted = 0.45 * dosages[loci] / dosages[loci].std(axis=1, keepdims=True)
    fits = []
    for share, sign in zip((1, 1, 0.8, 0.6), (1, -1, 0, 0), strict=True):
        kept = np.sort(rng.permutation(n)[: int(share * n)])
        y = genetic + rng.normal(size=genetic.shape) * rng.uniform(0.7, 1.2)
        fits.append(
            scanned(dosages[:, kept], np.vstack([y, y + sign * planted])[:, kept], np.empty((0, len(kept))))
        )
    effects, errors = (np.stack([getattr(fit, name) for fit in fits], axis=-1) for name in ("effect", "se"))
    for form in ("correlated", "plain"):
        p = {"fixed": [], "random": [], "Q": []}
        for y, se in zip(effects, errors, strict=True):
            pairs = [[meta.null_correlation(a, b) for a in (y / se).T] for b in (y / se).T]
            fit = meta.combine(
                y, se, meta.made_definite(np.array(pairs)) if form == "correlated" else np.eye(ENVIRONMENTS)
            )
            p["fixed"].append(10 ** -p_values.normal_neg_log10_p(fit.effect / fit.se))
            p["random"].append(10 ** -p_values.normal_neg_log10_p(fit.random_effect / fit.random_se))
            p["Q"].append(10 ** -meta.chi2_neg_log10_p(fit.q, np.full(len(y), ENVIRONMENTS - 1)))
        rows += [rates(f"{form}, {test}", np.array(own[:n_traits])) for test, own in p.items()]
        found = np.array(p["Q"][n_traits:])[np.arange(n_traits), loci] < 0.05 / len(dosages)
        print(f"{form}: {found.sum()} of {n_traits} G×E loci pass Bonferroni")
    return rows


def joint(dosages: np.ndarray, genetic: np.ndarray, rng: np.random.Generator) -> list[dict[str, object]]:
    """The panels are the halves of the first principal component, and their means differ by 3."""
    first = np.linalg.svd(dosages - dosages.mean(axis=1, keepdims=True), full_matrices=False)[2][0]
    panel = (first > np.median(first)).astype(float)
    y = genetic + rng.normal(size=genetic.shape) + 3 * panel
    cases = {"joint, pooled": np.empty((0, len(panel))), "joint, panel fitted": panel[None]}
    return [rates(case, 10 ** -scanned(dosages, y, own).neg_log10_p) for case, own in cases.items()]


def main(path: str, n_traits: str = "100") -> None:
    rng, dosages = np.random.default_rng(1), read_dosages(path)
    z = (dosages - dosages.mean(axis=1, keepdims=True)) / dosages.std(axis=1, keepdims=True)
    genetic = rng.normal(size=(int(n_traits), len(z))) @ z / np.sqrt(len(z))
    print(f"{len(z):,} SNPs")
    print(pl.DataFrame(environments(dosages, genetic, rng) + joint(dosages, genetic, rng)))


if __name__ == "__main__":
    main(*sys.argv[1:])
