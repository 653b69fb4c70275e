"""Simulated traits on three trials of 40 accessions in two replicates: sound ones, and ones with a fault."""

import numpy as np
import polars as pl

N_TRIALS, N_ACCESSIONS, N_COLUMNS = 3, 40, 10
TRIAL = np.repeat(np.arange(N_TRIALS), 2 * N_ACCESSIONS)
PLOT = np.tile(np.arange(2 * N_ACCESSIONS), N_TRIALS)
_LAYOUT = np.random.default_rng(0)
ACCESSION = np.concatenate([_LAYOUT.permutation(N_ACCESSIONS) for _ in range(2 * N_TRIALS)])
ROW, COL = PLOT // N_COLUMNS, PLOT % N_COLUMNS
FIRST = TRIAL == 0
PATCH = FIRST & (ROW < 2) & (COL < 3)


def latent(rng, heritability=0.5):
    """Return plot values with a variance of one within trials."""
    genetic = rng.normal(size=N_ACCESSIONS)[ACCESSION] * np.sqrt(heritability)
    error = rng.normal(size=len(TRIAL)) * np.sqrt(1 - heritability)
    return genetic + error + rng.normal(0, 0.5, N_TRIALS)[TRIAL]


def dry_matter(rng):
    return 30 + 3 * latent(rng)


def root_yield(rng):
    return (20 + 6 * latent(rng)).clip(0.5)


def scores(rng):
    return 1.0 + np.digitize(latent(rng), [1.1, 1.6, 2.0, 2.5])


def counts(rng, pressure=1):
    return rng.poisson(pressure * np.exp(0.5 + latent(rng))).astype(float)


def severity(rng):
    return 5 * np.exp(0.4 * latent(rng))


SOUND = {
    "normal": dry_matter,
    "heavy tails": lambda rng: 30 + 1.5 * latent(rng) + 1.5 * rng.standard_t(4, len(TRIAL)),
    "centred": latent,
    "lognormal": lambda rng: 10 * np.exp(latent(rng)),
    "counts": counts,
    "scores, mostly ones": scores,
    "zero-inflated": lambda rng: (latent(rng) > 0.8) * rng.gamma(0.7, 20, len(TRIAL)),
    "percentages to 100": lambda rng: (100 / (1 + np.exp(1.5 - 2 * latent(rng)))).round(),
    "hot spot in counts": lambda rng: counts(rng) + PATCH * rng.poisson(60, len(TRIAL)),
    "hot spot in severity": lambda rng: severity(rng) * np.where(PATCH, 12, 1),
    "epidemic trial": lambda rng: counts(rng, np.where(FIRST, 15, 1)),
    "drought trial": lambda rng: root_yield(rng) * np.where(FIRST, 0.2, 1),
    "severe drought trial": lambda rng: np.where(FIRST, 2.5 * np.exp(0.6 * latent(rng)), root_yield(rng)),
    "no heritability": lambda rng: 30 + 3 * latent(rng, 0),
    "steep field trend": lambda rng: dry_matter(rng) + FIRST * PLOT * 0.5,
    "exceptional clone": lambda rng: dry_matter(rng) * np.where(ACCESSION == 7, 3, 1),
    "dead clone": lambda rng: dry_matter(rng) * (ACCESSION != 7),
}


def in_cells(trait, n_cells, change):
    def make(rng):
        values, cells = trait(rng), rng.choice(len(TRIAL), n_cells, replace=False)
        values[cells] = change(values[cells])
        return values, cells

    return make


def in_trial(trait, change):
    def make(rng):
        values = trait(rng)
        values[FIRST] = change(values[FIRST])
        return values, np.flatnonzero(FIRST)

    return make


FAULTY = {
    "dry matter, cell x10": in_cells(dry_matter, 1, lambda v: v * 10),
    "dry matter, cell /10": in_cells(dry_matter, 1, lambda v: v / 10),
    "dry matter, five cells x10": in_cells(dry_matter, 5, lambda v: v * 10),
    "yield, cell x10": in_cells(root_yield, 1, lambda v: v * 10),
    "yield, cell x100": in_cells(root_yield, 1, lambda v: v * 100),
    "score of 55": in_cells(scores, 1, lambda v: 55),
    "dry matter, 3 codes 99": in_cells(dry_matter, 3, lambda v: 99),
    "yield, 60 codes 999": in_cells(root_yield, 60, lambda v: 999),
    "counts, 10 codes -9": in_cells(counts, 10, lambda v: -9),
    "centred, 3 codes -99": in_cells(latent, 3, lambda v: -99),
    "dry matter, 12 zeros": in_cells(dry_matter, 12, lambda v: 0),
    "dry matter, trial x10": in_trial(dry_matter, lambda v: v * 10),
    "dry matter, trial /100": in_trial(dry_matter, lambda v: v / 100),
    "yield, trial x10": in_trial(root_yield, lambda v: v * 10),
    "yield, trial /10": in_trial(root_yield, lambda v: v / 10),
    "yield, trial x1000": in_trial(root_yield, lambda v: v * 1000),
    "yield, trial sorted": in_trial(root_yield, np.sort),
    "counts, trial sorted": in_trial(counts, np.sort),
    "scores, trial sorted": in_trial(scores, np.sort),
}
CASES = [*SOUND, *FAULTY]


def planted_table(cases, seeds):
    """Return a table with a trait per case and seed, and the trait, trial and plot of each planted fault."""
    trials, plots = [f"T{trial}" for trial in TRIAL], [str(101 + plot) for plot in PLOT]
    columns = {
        "trial": trials,
        "plot": plots,
        "rep": PLOT // N_ACCESSIONS + 1,
        "row": ROW + 1,
        "col": COL + 1,
    }
    columns["accession"] = [f"G{accession}" for accession in ACCESSION]
    truth = []
    for case in cases:
        for seed in seeds:
            rng, trait = np.random.default_rng([CASES.index(case), seed]), f"t{CASES.index(case)}_{seed}"
            values, cells = FAULTY[case](rng) if case in FAULTY else (SOUND[case](rng), [])
            columns[trait] = values.round(3)
            truth += [(trait, trials[cell], plots[cell]) for cell in cells]
    return pl.DataFrame(columns), pl.DataFrame(truth, ["trait", "trial", "plot"], orient="row")


def score(suspects, table, truth):
    """Return for each case the share of planted faults that are found, and of sound values that are lost."""
    key = ["trait", "trial", "plot"]
    cells = table.unpivot(pl.selectors.matches(r"^t\d"), index=["trial", "plot"], variable_name="trait")
    cells = cells.join(truth.with_columns(is_fault=True), key, "left")
    cells = cells.join(suspects.select(*key, is_suspect=True), key, "left").fill_null(False)
    number = pl.col("trait").str.extract(r"t(\d+)").cast(pl.Int64)
    is_fault, is_suspect = pl.col("is_fault"), pl.col("is_suspect")
    return cells.group_by(case=number.replace_strict(dict(enumerate(CASES))), maintain_order=True).agg(
        found=is_suspect.filter(is_fault).mean(), lost=is_suspect.filter(~is_fault).mean()
    )
