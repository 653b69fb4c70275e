"""A made-up pedigree with genes dropped down it, and the tabular method to compare with."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from tests.support import vcf_text, write


def tabular(parents):
    """A among the keys of `parents`, in which parents come before their offspring."""
    place = {name: i for i, name in enumerate(parents)}
    a = np.zeros((len(place), len(place)))
    for name, i in place.items():
        known = [place[parent] for parent in parents[name] if parent]
        a[i, :i] = a[:i, i] = a[known, :i].sum(axis=0) / 2
        a[i, i] = 1 + (a[known[0], known[1]] / 2 if len(known) == 2 else 0)
    return a


def single_step(a, genotyped, dosages):
    """H by inverting A⁻¹ + G⁻¹ − A₂₂⁻¹, from the (genotyped, SNPs) dosages."""
    p = dosages.mean(axis=0) / 2
    g = (dosages - 2 * p) @ (dosages - 2 * p).T / (2 * p @ (1 - p))
    block = np.ix_(genotyped, genotyped)
    slope = (a[block].diagonal().mean() - a[block].mean()) / (g.diagonal().mean() - g.mean())
    inverse = np.linalg.inv(a)
    weight = len(p) / (len(p) + 100)
    blended = weight * (a[block].mean() + slope * (g - g.mean())) + (1 - weight) * a[block]
    inverse[block] += np.linalg.inv(blended) - np.linalg.inv(a[block])
    return np.linalg.inv(inverse)


@dataclass
class Population:
    parents: dict  # sorted by name, which is also the order of birth
    dosages: np.ndarray  # (accessions, SNPs)
    truth: np.ndarray
    plots: pl.DataFrame  # of all generations but the founders and the last
    genotyped: np.ndarray  # the last two generations

    @property
    def names(self):
        return list(self.parents)

    def load(self, warehouse, folder, genotypes=True, plots=None):
        rows = [(name, *pair) for name, pair in reversed(self.parents.items())]
        pl.DataFrame(rows, dict.fromkeys(["accession", "female", "male"], pl.String), orient="row").write_csv(
            folder / "pedigree.csv"
        )
        (self.plots if plots is None else plots).write_csv(folder / "plots.csv")
        warehouse.load(folder / "plots.csv")
        warehouse.load(folder / "pedigree.csv")
        if genotypes:
            self.load_genotypes(warehouse, folder)
        return warehouse

    def load_genotypes(self, warehouse, folder, n_snps=None, n_chromosomes=10):
        calls = np.array(["0/0", "0/1", "1/1"])[self.dosages[self.genotyped, :n_snps].T]
        lines = [
            f"{i % n_chromosomes + 1} {i + 1} m{i} A G . . . GT {' '.join(c)}" for i, c in enumerate(calls)
        ]
        warehouse.load(write(folder / "snps.vcf", vcf_text([self.names[i] for i in self.genotyped], lines)))


def population(seed, size=60, generations=4, n_snps=240):
    """Each generation has eight parents from the one before. Some are selfed, and some fathers unrecorded."""
    rng = np.random.default_rng(seed)
    alleles = list(rng.random((20, 2, n_snps)) < rng.uniform(0.25, 0.75, n_snps))
    parents, pool = {f"C{i:03}": (None, None) for i in range(20)}, np.arange(20)
    for _ in range(generations):
        first = len(alleles)
        for pair in rng.choice(pool, (size, 2)):
            names = [f"C{i:03}" for i in pair]
            parents[f"C{len(alleles):03}"] = names[0], names[1] if rng.random() > 0.05 else None
            alleles.append(np.array([np.where(rng.random(n_snps) < 0.5, *alleles[i]) for i in pair]))
        pool = first + rng.choice(size, 8, replace=False)
    dosages = np.array(alleles).sum(axis=1)
    truth = dosages @ rng.normal(size=n_snps) / np.sqrt(0.46 * n_snps)
    tested = np.arange(20, len(truth) - size)
    plots = [
        (f"C{i:03}", f"T{trial}", rep, 20 + 3 * trial + truth[i] + rng.normal(0, sd))
        for trial, sd in enumerate([0.8, 1.2, 3.0])
        for rep in (1, 2)
        for i in tested
    ]
    plots = pl.DataFrame(plots, ["accession", "trial", "rep", "dm"], orient="row")
    return Population(parents, dosages, truth, plots, np.arange(len(truth) - 2 * size, len(truth)))
