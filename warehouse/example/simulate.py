"""Simulates the example: three cohorts of outbred clones, and three years of trials at two sites.

The first cohort descends from three gene pools, and each later one from the best of the cohort before it.
`python -m warehouse.example.simulate` writes the files again. It draws from numpy's `RandomState`,
whose stream is frozen, so every release of numpy gives the same files.
"""

import gzip
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.random import RandomState
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

SEED = 2021
CHROMOSOMES, SNPS_EACH, CHROMOSOME_BP, CHROMOSOME_CM, QTL_EACH = 18, 220, 30_000_000, 150, 40
POOLS, FOUNDERS_PER_POOL, ANCESTORS, ANCESTRAL_CM = 3, 24, 9, 500
COHORTS = {2021: 216, 2022: 72, 2023: 72}  # the number of new clones in each year's trials
FAMILY_SIZE, SELECTION_ERROR = 6, 1.0  # of the later cohorts; the error is in genetic standard deviations
LOCATIONS, REPS, BLOCK_SIZE, ENTRIES = ("North", "South"), 2, 12, 216
CHECKS = ("SIM150", "SIM160", "SIM170", "SIM200")  # they are in every trial
# By chromosome, the position of a locus of hcn and its share of the genetic variance.
PLANTED = {16: (1_613_987, 0.30), 14: (11_394_854, 0.15)}
# Each trait's mean, and the variances of clones, clones by trial, trials, replicates, blocks and plots.
TRAITS = {
    "hcn": (6.6, 1.3, 0.3, 0.2, 0.05, 0.08, 0.6),
    "dry_matter": (33.0, 6.0, 2.0, 4.0, 0.4, 0.6, 4.0),
    "fresh_yield": (28.0, 12.0, 5.0, 9.0, 1.0, 2.0, 10.0),
}
ERRORS = {("South2022", 1): (18, 6.0), ("North2023", 2): (40, 5.0)}  # a plot of a replicate, its error in hcn
SELECTION_WEIGHTS = (0.0, 0.6, 0.8)
DICTIONARY = """trait,unit,better,formula
hcn,,lower,
dry_matter,%,higher,
fresh_yield,t/ha,higher,
dry_yield,t/ha,higher,fresh_yield * dry_matter / 100
"""
CLONES = [f"SIM{number:03}" for number in range(1, sum(COHORTS.values()) + 1)]


@dataclass(frozen=True)
class Example:
    files: dict[str, str]  # the text of each, by name
    planted: list[str]
    genetic_values: dict[str, Floats]  # in standard deviations of the first cohort


def simulate(seed: int = SEED) -> Example:
    random = RandomState(seed)
    positions = np.cumsum(random.randint(1, 2 * CHROMOSOME_BP // SNPS_EACH, (CHROMOSOMES, SNPS_EACH)), axis=1)
    sites = [(c - 1, int(np.searchsorted(positions[c - 1], pos))) for c, (pos, _) in PLANTED.items()]
    for site, (position, _) in zip(sites, PLANTED.values(), strict=True):
        positions[site] = position
    founders = _founders(random, sites)
    first, *later = COHORTS.values()
    pools = random.randint(POOLS, size=first)
    mothers = random.randint(FOUNDERS_PER_POOL, size=first)
    fathers = (mothers + random.randint(1, FOUNDERS_PER_POOL, first)) % FOUNDERS_PER_POOL
    parents = pools[:, None] * FOUNDERS_PER_POOL + np.column_stack([mothers, fathers])
    haplotypes = _cross(random, founders, parents)
    pedigree = [[f"FOUNDER{number + 1:02}" for number in pair] for pair in parents]
    effects, start = _effects(random, haplotypes.sum(axis=1), sites), 0
    for size in later:
        merit = _genetic_values(haplotypes[start:].sum(axis=1), effects) @ SELECTION_WEIGHTS
        ranked = start + np.argsort(-merit - SELECTION_ERROR * random.normal(size=len(merit)))
        pairs = random.permutation(ranked[: 2 * size // FAMILY_SIZE]).reshape(-1, 2)
        parents, start = np.repeat(pairs, FAMILY_SIZE, axis=0), len(haplotypes)
        haplotypes = np.concatenate([haplotypes, _cross(random, haplotypes, parents)])
        pedigree += [[CLONES[number] for number in pair] for pair in parents]
    genetic = _genetic_values(haplotypes.sum(axis=1), effects)
    genetic -= genetic[:first].mean(axis=0)
    planted = sorted(f"S{chrom}_{position}" for chrom, (position, _) in PLANTED.items())
    lines = (",".join([clone, *pair]) for clone, pair in zip(CLONES, pedigree, strict=True))
    files = {
        "simulated_genotypes.vcf.gz": _vcf(random, haplotypes, positions, seed, planted),
        "simulated_trials.csv": _trials(random, genetic),
        "simulated_pedigree.csv": "\n".join(["accession,female,male", *lines, ""]),
        "simulated_map.csv.gz": _genetic_map(positions),
        "simulated_traits.csv": DICTIONARY,
    }
    return Example(files, planted, dict(zip(TRAITS, genetic.T, strict=True)))


def _recombine(random: RandomState, sources: Integers, options: Integers, length_cm: float) -> Integers:
    """Make one haplotype per row of `options`, as a mosaic of the source haplotypes that the row lists."""
    shape, n_options = (len(options), CHROMOSOMES, SNPS_EACH), options.shape[1]
    is_crossover = random.random_sample(shape) < length_cm / 100 / SNPS_EACH
    steps = is_crossover * random.randint(1, n_options, shape)
    steps[..., 0] = random.randint(n_options, size=shape[:2])
    picks = np.take_along_axis(options[:, None], np.cumsum(steps, axis=2) % n_options, axis=2)
    return np.take_along_axis(sources, picks, axis=0)


def _founders(random: RandomState, sites: list[tuple[int, int]]) -> Integers:
    """Return (founders, 2, chromosomes, SNPs). Each pool descends from an overlapping set of haplotypes."""
    shape = (CHROMOSOMES, SNPS_EACH)
    ancestors = (random.random_sample((ANCESTORS, *shape)) < random.beta(1.4, 2.6, shape)).astype(np.int64)
    for chrom, site in sites:  # the planted alleles are common
        ancestors[:, chrom, site] = random.permutation(ANCESTORS) % 2
    pool = np.repeat(np.arange(POOLS), 2 * FOUNDERS_PER_POOL)
    options = (pool[:, None] * 3 + np.arange(6)) % ANCESTORS
    return _recombine(random, ancestors, options, ANCESTRAL_CM).reshape(-1, 2, *shape)


def _cross(random: RandomState, plants: Integers, parents: Integers) -> Integers:
    """Return the haplotypes of one offspring for each row of `parents`, the mother's first."""
    sources = plants.reshape(-1, CHROMOSOMES, SNPS_EACH)
    options = 2 * parents.reshape(-1, 1) + np.arange(2)
    return _recombine(random, sources, options, CHROMOSOME_CM).reshape(-1, *plants.shape[1:])


def _effects(random: RandomState, dosages: Integers, sites: list[tuple[int, int]]) -> Floats:
    """Return (chromosomes, SNPs, traits), scaled to genetic variances of about 1 among `dosages`."""
    shape = (CHROMOSOMES, SNPS_EACH, len(TRAITS))
    effects = random.normal(size=shape) * (random.random_sample(shape) < QTL_EACH / SNPS_EACH)
    effects /= _genetic_values(dosages, effects).std(axis=0)
    effects[..., 0] *= np.sqrt(1 - sum(share for _, share in PLANTED.values()))
    for (chrom, site), (_, share) in zip(sites, PLANTED.values(), strict=True):
        effects[chrom, site, 0] = np.sqrt(share) / dosages[:, chrom, site].std()
    return effects


def _genetic_values(dosages: Integers, effects: Floats) -> Floats:
    return np.tensordot(dosages, effects, axes=2)


def _vcf(
    random: RandomState, haplotypes: Integers, positions: Integers, seed: int, planted: list[str]
) -> str:
    lines = [
        "##fileformat=VCFv4.2",
        f"##source=SIMULATED by warehouse.example.simulate with seed {seed}; these are not real plants",
        f"##planted=hcn:{','.join(planted)}",
        *(f"##contig=<ID={chrom}>" for chrom in range(1, CHROMOSOMES + 1)),
        '##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">',
        "\t".join(["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT", *CLONES]),
    ]
    codes = 2 * haplotypes[:, 0] + haplotypes[:, 1]
    is_missing = random.random_sample(codes.shape) < random.beta(0.5, 14, positions.shape)
    calls = np.array(["0|0", "0|1", "1|0", "1|1", "./."])[np.where(is_missing, 4, codes)]
    for (index, site), pos in np.ndenumerate(positions):
        chrom, (ref, alt) = index + 1, random.choice(list("ACGT"), 2, replace=False)
        fields = f"{chrom}\t{pos}\tS{chrom}_{pos}\t{ref}\t{alt}\t.\tPASS\t.\tGT"
        lines.append("\t".join([fields, *calls[:, index, site].tolist()]))
    return "\n".join([*lines, ""])


def _genetic_map(positions: Integers) -> str:
    lines = (
        f"S{index + 1}_{pos},{index + 1},{site * CHROMOSOME_CM / SNPS_EACH:.2f},{pos}"
        for (index, site), pos in np.ndenumerate(positions)
    )
    return "\n".join(["marker,chrom,cm,bp", *lines, ""])


def _trials(random: RandomState, genetic: Floats) -> str:
    """Each year's trials have the latest clones, so the first cohort leaves in the order of its names."""
    means, *variances = np.array(list(TRAITS.values())).T
    clone_sd, *sds = np.sqrt(variances)

    def noise(term: int, count: int) -> Floats:
        return np.asarray(sds[term] * random.normal(size=(count, len(TRAITS))))

    lines = [
        "SIMULATED data: not real plants",
        ",".join(["trial,year,location,rep,block,plot,accession,entry_type", *TRAITS]),
    ]
    for year, n_bred in zip(COHORTS, np.cumsum(list(COHORTS.values())), strict=True):
        entries = np.arange(n_bred - ENTRIES, n_bred)
        for location in LOCATIONS:
            in_trial = means + clone_sd * genetic + noise(0, len(CLONES)) + noise(1, 1)
            for rep in range(1, REPS + 1):
                order, block = random.permutation(entries), np.arange(ENTRIES) // BLOCK_SIZE
                values = in_trial[order] + noise(2, 1) + noise(3, block.max() + 1)[block] + noise(4, ENTRIES)
                place, error = ERRORS.get((f"{location}{year}", rep), (1, 0))
                values[place - 1, 0] += error
                is_lost = random.random_sample(values.shape) < 0.05
                cells = np.where(is_lost, "", np.char.mod("%.1f", values))
                for plot, clone in enumerate(CLONES[number] for number in order):
                    design = f"{location}{year},{year},{location},{rep},{block[plot] + 1}"
                    entry = [str(1000 * rep + plot + 1), clone, "check" if clone in CHECKS else "test"]
                    lines.append(",".join([design, *entry, *cells[plot]]))
    return "\n".join([*lines, ""])


if __name__ == "__main__":
    for name, text in simulate().files.items():
        data = gzip.compress(text.encode(), mtime=0) if name.endswith(".gz") else text.encode()
        (Path(__file__).parent / name).write_bytes(data)
