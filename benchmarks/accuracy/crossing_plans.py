"""Gain and inbreeding over ten generations of genomic selection, by the rule that chooses the crosses.

    python -m benchmarks.accuracy.crossing_plans SEEDS [CROSSES] [PROGENY]

A diploid has 10 chromosomes of 100 cM, each with 60 SNPs and 20 unseen QTL. Every generation is genotyped
and has one phenotype, with a heritability of 0.3 among the founders. Ridge regression on the last three
generations gives the marker effects. Both rules allow four crosses per parent, and mates related by at most
0.2 among their generation.
"""

import sys
from functools import partial

import numpy as np

from warehouse.stats.crosses.plans import Candidates, default_rate, frontier, optimal_plan
from warehouse.stats.crosses.variance import SnpBlock, f1_variances, linkage_with_next, selection_intensity
from warehouse.stats.population.robust_relationship import robust_relationships, robust_sums

CHROMOSOMES, LOCI, GENERATIONS, HERITABILITY = 10, 80, 10, 0.3
CHROMS, CM = np.repeat(np.arange(CHROMOSOMES), LOCI), np.tile(np.linspace(0, 100, LOCI), CHROMOSOMES)
IS_SNP = np.arange(len(CM)) % 4 != 1


def gametes(rng, haplotypes, linkage):
    """Return one gamete of each row of (individuals, 2, loci), with crossovers as Haldane's function has."""
    crossovers = rng.random((len(haplotypes), len(linkage)), np.float32) < (1 - np.roll(linkage, 1)) / 2
    return np.where(np.logical_xor.accumulate(crossovers, axis=1), haplotypes[:, 0], haplotypes[:, 1])


def progeny(rng, haplotypes, pairs, linkage):
    return np.stack([gametes(rng, haplotypes[side], linkage) for side in pairs.T], axis=1)


def founders(rng, size, linkage):
    """Twenty generations of random mating among 60 individuals give linkage disequilibrium."""
    haplotypes = (rng.random((60, 2, len(linkage))) < rng.uniform(0.1, 0.9, len(linkage))).astype(np.int8)
    for n in [60] * 20 + [size]:
        haplotypes = progeny(rng, haplotypes, rng.integers(60, size=(n, 2)), linkage)
    return haplotypes


def choose(haplotypes, effects, n_crosses, *, selected, rate):
    """Plan as `select` does. A `rate` of None is its default, and 1 is no limit."""
    x, n = haplotypes.sum(axis=1).T.astype(float), len(haplotypes)
    means, ploidy = x.mean(axis=1), np.full(len(x), 2, np.uint8)
    centred = x - means[:, None]
    coancestry = centred.T @ centred / (means * (2 - means)).sum()
    roots = np.sqrt(coancestry.diagonal())
    related = np.fmax(coancestry / np.outer(roots, roots), robust_relationships(robust_sums(x, ploidy)))
    phase, linkage = (haplotypes[:, 0] - haplotypes[:, 1]).T, linkage_with_next(CHROMS[IS_SNP], CM[IS_SNP])
    variances, _ = f1_variances([SnpBlock(effects[:, None], linkage, ploidy, x, means, phase, x[:, :1])])
    merit = effects @ centred
    values = np.add.outer(merit, merit) / 2 + selection_intensity(selected) * np.sqrt(variances[0])
    candidates = Candidates(values, related <= 0.2, *np.ones((2, n), bool), n_crosses, 4, n)
    if rate == 1:
        return candidates.with_equal_seeds(candidates.best_pairs)
    known = frontier(candidates, coancestry)
    limit = rate or default_rate(coancestry, known)  # the mean coancestry is zero
    return optimal_plan(candidates, coancestry, limit, known)


RULES = {
    "best mid-parent values": partial(choose, selected=1, rate=1),
    "default": partial(choose, selected=0.1, rate=None),
}


def simulate(seed, rule, n_crosses=20, size=400, generations=GENERATIONS):
    """Return each generation's true gain in the founders' genetic SDs, and share of heterozygosity lost."""
    rng, linkage = np.random.default_rng(seed), linkage_with_next(CHROMS, CM)
    haplotypes, true_effects = founders(rng, size, linkage), rng.normal(size=len(CM)) * ~IS_SNP
    true_effects /= (haplotypes.sum(axis=1) @ true_effects).std()
    start = haplotypes.mean(axis=(0, 1))
    penalty = (2 * start * (1 - start))[IS_SNP].sum() * (1 - HERITABILITY) / HERITABILITY
    products, history = [], []
    for _ in range(generations):
        x = haplotypes.sum(axis=1) - 2 * haplotypes.mean(axis=(0, 1))
        y = x @ true_effects + rng.normal(0, (1 / HERITABILITY - 1) ** 0.5, size)
        products = [*products[-2:], (x[:, IS_SNP].T @ x[:, IS_SNP], x[:, IS_SNP].T @ y)]
        left, right = map(sum, zip(*products, strict=True))
        effects = np.linalg.solve(left + penalty * np.eye(len(left)), right)
        plan = rule(haplotypes[:, :, IS_SNP], effects, n_crosses)
        haplotypes = progeny(rng, haplotypes, plan.pairs.repeat(plan.seeds, axis=0), linkage)
        p = haplotypes.mean(axis=(0, 1))
        history.append((2 * (p - start) @ true_effects, 1 - p @ (1 - p) / (start @ (1 - start))))
    return np.array(history)


def main(n_seeds, n_crosses=20, size=400):
    seeds, reference = range(100, 100 + n_seeds), None
    print("rule: gain after 1, 5 and 10 generations; difference from the first rule ± SE; inbreeding")
    for name, rule in RULES.items():
        runs = np.array([simulate(seed, rule, n_crosses, size) for seed in seeds])
        reference = runs if reference is None else reference
        difference = (runs - reference)[:, -1, 0]
        error = difference.std(ddof=1) / n_seeds**0.5
        gains, inbreeding = runs.mean(axis=0)[[0, 4, 9], 0].round(2), runs[:, -1, 1].mean()
        print(f"{name}: {gains}; {difference.mean():+.2f} ± {error:.2f}; {inbreeding:.3f}", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
