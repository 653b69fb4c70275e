"""Simulates the example: outbred clones from three gene pools, and three years of trials at two sites.

`python -m warehouse.example.simulate` writes its files again. It draws from numpy's `RandomState`,
whose stream is frozen, so every release of numpy gives the same files.
"""

import gzip
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

SEED = 2021
CLONES, CHROMOSOMES, SNPS_EACH, CHROMOSOME_BP = 360, 18, 220, 30_000_000
POOLS, PARENTS_PER_POOL, ANCESTORS = 3, 24, 9
YEARS, LOCATIONS, REPS, BLOCK_SIZE, ENTRIES = (2021, 2022, 2023), ("North", "South"), 2, 12, 216
PLANTED_SHARES = {16: 0.30, 14: 0.15}  # of the genetic variance of hcn, by chromosome
# Each trait's mean, and the variances of clones, clones by trial, trials, replicates, blocks and plots.
TRAITS = {"hcn": (5.6, 1.3, 0.3, 0.2, 0.05, 0.08, 0.6), "dry_matter": (33.0, 6.0, 2.0, 4.0, 0.4, 0.6, 4.0)}


@dataclass(frozen=True)
class Example:
    vcf: str
    trials: str
    planted: list[str]
    genetic_values: dict[str, NDArray[np.float64]]


def simulate(seed: int = SEED) -> Example:
    random = np.random.RandomState(seed)
    clones = [f"SIM{number:03}" for number in range(1, CLONES + 1)]
    pools = random.randint(POOLS, size=CLONES)
    parents = pools * PARENTS_PER_POOL + random.randint(PARENTS_PER_POOL, size=(2, CLONES))
    records, planted = [], []
    major, polygenic = np.zeros(CLONES), np.zeros((len(TRAITS), CLONES))
    for chrom in range(1, CHROMOSOMES + 1):
        dosages = _chromosome(random, parents)
        positions = np.cumsum(random.randint(1, 2 * CHROMOSOME_BP // SNPS_EACH, SNPS_EACH))
        effects = random.normal(size=(len(TRAITS), 40))
        polygenic += effects @ dosages[random.choice(SNPS_EACH, 40, replace=False)]
        if chrom in PLANTED_SHARES:
            site = random.choice(np.flatnonzero(abs(dosages.mean(axis=1) - 1) < 0.3))
            planted.append(f"S{chrom}_{positions[site]}")
            major += np.sqrt(PLANTED_SHARES[chrom]) * _standardized(dosages[site])
        missing = random.random_sample(dosages.shape) < random.beta(0.5, 14, (SNPS_EACH, 1))
        genotypes = np.array(["0/0", "0/1", "1/1", "./."])[np.where(missing, 3, dosages)]
        for pos, calls in zip(positions, genotypes, strict=True):
            ref, alt = random.choice(list("ACGT"), 2, replace=False)
            records.append(
                "\t".join([f"{chrom}\t{pos}\tS{chrom}_{pos}\t{ref}\t{alt}\t.\tPASS\t.\tGT", *calls])
            )
    rest = np.sqrt(1 - sum(PLANTED_SHARES.values()))
    genetic = {"hcn": major + rest * _standardized(polygenic[0]), "dry_matter": _standardized(polygenic[1])}
    header = [
        "##fileformat=VCFv4.2",
        f"##source=SIMULATED by warehouse.example.simulate with seed {seed}; these are not real plants",
        f"##planted=hcn:{','.join(planted)}",
        *(f"##contig=<ID={chrom}>" for chrom in range(1, CHROMOSOMES + 1)),
        '##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">',
        "\t".join(["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT", *clones]),
    ]
    return Example("\n".join([*header, *records, ""]), _trials(random, clones, genetic), planted, genetic)


def _standardized(values: NDArray[np.number]) -> NDArray[np.float64]:
    return np.asarray((values - values.mean()) / values.std(), np.float64)


def _recombine(
    random: np.random.RandomState, sources: NDArray[np.int64], options: NDArray[np.int64], crossovers: float
) -> NDArray[np.int64]:
    """Make one haplotype per row of `options`, as a mosaic of the source haplotypes that the row lists."""
    is_crossover = random.random_sample((len(options), SNPS_EACH)) < crossovers / SNPS_EACH
    stretch: NDArray[np.int64] = np.cumsum(is_crossover, axis=1)
    picks = np.take_along_axis(options, random.randint(options.shape[1], size=stretch.shape), axis=1)
    return sources[np.take_along_axis(picks, stretch, axis=1), np.arange(SNPS_EACH)]


def _chromosome(random: np.random.RandomState, parents: NDArray[np.int64]) -> NDArray[np.int64]:
    """Return (SNPs, clones) dosages. Each pool descends from an overlapping set of ancestral haplotypes."""
    has_alt = random.random_sample((ANCESTORS, SNPS_EACH)) < random.beta(1.4, 2.6, SNPS_EACH)
    ancestors = has_alt.astype(np.int64)
    pool = np.repeat(np.arange(POOLS), 2 * PARENTS_PER_POOL)
    founders = _recombine(random, ancestors, (pool[:, None] * 3 + np.arange(6)) % ANCESTORS, 5)
    mother, father = (_recombine(random, founders, 2 * side[:, None] + np.arange(2), 3) for side in parents)
    return (mother + father).T


def _trials(random: np.random.RandomState, clones: list[str], genetic: dict[str, NDArray[np.float64]]) -> str:
    means, *variances = np.array(list(TRAITS.values())).T
    clone_sd, *sds = np.sqrt(variances)
    merit = means + clone_sd * np.array([genetic[trait] for trait in TRAITS]).T

    def noise(term: int, count: int) -> NDArray[np.float64]:
        return np.asarray(sds[term] * random.normal(size=(count, len(TRAITS))))

    lines = [
        "SIMULATED data: not real plants",
        ",".join(["trial,year,location,rep,block,plot,accession", *TRAITS]),
    ]
    for index, year in enumerate(YEARS):
        entries = np.arange(ENTRIES) + index * (CLONES - ENTRIES) // (len(YEARS) - 1)
        for location in LOCATIONS:
            in_trial = merit + noise(0, CLONES) + noise(1, 1)
            for rep in range(1, REPS + 1):
                order, block = random.permutation(entries), np.arange(ENTRIES) // BLOCK_SIZE
                values = in_trial[order] + noise(2, 1) + noise(3, block.max() + 1)[block] + noise(4, ENTRIES)
                is_lost = random.random_sample(values.shape) < 0.05
                cells = np.where(is_lost, "", np.char.mod("%.1f", values))
                for plot, clone in enumerate(order):
                    design = f"{location}{year},{year},{location},{rep},{block[plot] + 1}"
                    lines.append(",".join([design, str(1000 * rep + plot + 1), clones[clone], *cells[plot]]))
    return "\n".join([*lines, ""])


if __name__ == "__main__":
    example, folder = simulate(), Path(__file__).parent
    (folder / "simulated_genotypes.vcf.gz").write_bytes(gzip.compress(example.vcf.encode(), mtime=0))
    (folder / "simulated_trials.csv").write_text(example.trials, encoding="utf-8", newline="\n")
