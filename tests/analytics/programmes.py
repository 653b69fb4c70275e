"""Simulates the plots of a clonal breeding programme under selection, and scores BLUPs against the truth.

Each year the best tested clones are crossed. Their progeny pass through three stages of trials beside the
checks, and only the best go on. Genotypes interact with locations, years and trials. Each trial has its own
error variance and field trend. Values are in units of the founders' genetic standard deviation.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from warehouse.analytics.shared.trials import blup_fit, model
from warehouse.analytics.shared.trials.blue_model import with_fixed_accession
from warehouse.analytics.shared.trials.formula import parse_formula
from warehouse.analytics.shared.trials.plot_data import VALUE, Inputs
from warehouse.analytics.trials.blue import analysis as blue
from warehouse.analytics.trials.blup import analysis as blup

STAGES = (("CET", 1.0, 1, 1), ("PYT", 0.25, 2, 3), ("UYT", 0.08, 3, 6))  # share kept, replicates, sites
FIRST_YEAR, COLUMNS, FOUNDERS, PARENTS = 2011, 12, 60, 16
BY_LOCATION, BY_YEAR, BY_TRIAL, ERROR, TREND = 0.45, 0.4, 0.4, 1.4, 0.8


@dataclass(frozen=True)
class Programme:
    years: int = 9
    cohort: int = 150
    locations: int = 6
    checks: int = 4
    years_of_gain: tuple[int, ...] = tuple(range(99))  # in the other years, parents are new founders
    are_checks_marked: bool = True
    lost_years: int = 0  # at the start, whose records are missing
    additive_sd: float = 1.0  # √2 for inbred lines, and √½ for tetraploids
    dominance_sd: float = 0.0  # of a part of each value that is not inherited


def simulate(programme, seed):
    """Return the plots, and each bred clone's `cohort` and `truth`."""
    rng, rows = np.random.default_rng(seed), []
    values = list(rng.normal(size=(FOUNDERS, 3)))  # the mean, and two factors that locations load on
    cohorts, scores = [None] * FOUNDERS, {}
    loadings = rng.normal(size=(programme.locations, 2))
    loadings = (loadings - loadings.mean(axis=0)) / (loadings.std(axis=0) + 1e-9)
    checks, parents, stages = list(range(programme.checks)), list(range(FOUNDERS)), [[], [], []]

    n_clones = FOUNDERS + programme.years * programme.cohort
    dominance = np.random.default_rng([seed, 1]).normal(0, programme.dominance_sd, n_clones)

    def best(clones, count):
        return sorted(clones, key=lambda clone: -np.mean(scores[clone]))[:count]

    for year in range(programme.years):
        pool = np.array(values)[parents] if year - 1 in programme.years_of_gain else rng.normal(size=(999, 3))
        families = pool[rng.integers(len(pool), size=(programme.cohort, 2))].mean(axis=1)
        new = list(range(len(values), len(values) + programme.cohort))
        values += list(families + rng.normal(0, 0.5**0.5, families.shape))
        cohorts += [FIRST_YEAR + year] * programme.cohort
        stages = [new, *(best(stages[i], round(STAGES[i + 1][1] * programme.cohort)) for i in (0, 1))]
        genetic, level = np.array(values) * programme.additive_sd, rng.normal()
        genetic[:, 0] += dominance[: len(values)]
        by_year = rng.normal(0, BY_YEAR, len(values))
        for number, (clones, (stage, _, replicates, sites)) in enumerate(zip(stages, STAGES, strict=True)):
            sites = rng.choice(programme.locations, min(sites, programme.locations), replace=False)
            for site in sites if clones else ():
                merit = genetic[:, 0] + BY_LOCATION * genetic[:, 1:] @ loadings[site] + by_year
                trial = _grow(rng, clones, checks, replicates, level + merit)
                means = trial.filter(pl.col("clone") >= FOUNDERS).group_by("clone").agg(pl.mean("y"))
                for clone, score in means.with_columns(pl.col("y") - pl.mean("y") + number).rows():
                    scores.setdefault(clone, []).append(score)
                names = {"trial": f"{stage}{year}-{site}", "year": FIRST_YEAR + year, "location": f"L{site}"}
                rows.append(trial.with_columns(**{key: pl.lit(name) for key, name in names.items()}))
        parents = best(stages[1] + stages[2] or stages[0], PARENTS)

    name, is_check = pl.format("G{}", "clone"), (pl.col("clone") < FOUNDERS) & programme.are_checks_marked
    plots = pl.concat(rows).filter(pl.col("year") >= FIRST_YEAR + programme.lost_years)
    truth = pl.DataFrame({"cohort": cohorts, "truth": genetic[:, 0]}).with_row_index("clone")
    return (
        plots.with_columns(accession=name, is_check=is_check).drop("clone"),
        truth.drop_nulls().select("cohort", "truth", accession=name),
    )


def _grow(rng, clones, checks, replicates, merit):
    """One trial. Where there is one replicate, each block of four rows has all the checks."""
    size, shuffled = 4 * COLUMNS - len(checks), rng.permutation(clones).tolist()
    blocks = [clones + checks] * replicates
    if replicates == 1:
        blocks = [shuffled[start : start + size] + checks for start in range(0, len(clones), size)]
    clone = np.concatenate([rng.permutation(block) for block in blocks])
    block = np.repeat(np.arange(len(blocks)), [len(block) for block in blocks])
    row, col = np.divmod(np.arange(len(clone)), COLUMNS)
    down, across = (np.linalg.cholesky(0.75 ** abs(np.c_[:n] - np.r_[:n])) for n in (row[-1] + 1, COLUMNS))
    trend = TREND * down @ rng.normal(size=(len(down), COLUMNS)) @ across.T
    y = (merit + rng.normal(0, BY_TRIAL, len(merit)))[clone] + rng.normal(0, 0.3, len(blocks))[block]
    y += rng.normal() + np.exp(rng.normal(0, 0.4)) * (trend[row, col] + rng.normal(0, ERROR, len(y)))
    rep, block = (block * 0, block) if replicates == 1 else (block, block * 0)
    return pl.DataFrame(
        {"clone": clone, "y": y, "rep": rep + 1, "block": block + 1, "row": row + 1, "col": col + 1}
    )


def as_inputs(plots, formula=None):
    """Return what an analysis would read, from a table of plots with the trait `y`."""
    missing = {name: pl.lit(None, pl.String) for name in model.DESIGN if name not in plots.columns}
    if "is_check" in missing:
        missing["is_check"] = pl.lit(False)
    return Inputs(plots.rename({"y": VALUE}).with_columns(**missing), formula and parse_formula(formula), [])


def fit(plots, formula=None, **options):
    """Run `blup` without a warehouse."""
    return blup.compute(blup_fit.BlupOptions(**options), "y", as_inputs(plots, formula))


def design_of(plots):
    """Return the formula of the design's terms alone."""
    return model.design_formula(as_inputs(plots).plots, [], [])


def fit_blues(plots, *, has_one_variance=False, **options):
    """Run `blue` without a warehouse, and return the means across all trials."""
    formula = str(with_fixed_accession(design_of(plots))) if has_one_variance else None
    result = blue.compute(blue.Options(**options), "y", as_inputs(plots, formula))
    return result.tables["blues"].filter(pl.col("environment").is_null())


def score_blues(blues, truth):
    variance = 1 / pl.col("weight")
    return score(
        blues.with_columns(
            blup="blue", deregressed="blue", pev=variance, error_variance=variance, reliability=1
        ),
        truth,
    )


def score(blups, truth):
    """Compare the BLUPs of the bred clones with the truth. Errors are taken about their mean."""
    rows = blups.join(truth, "accession")
    estimate, true, cohort = rows.select("blup", "truth", "cohort").to_numpy().T
    years = cohort - cohort.mean()
    known = rows.filter(pl.col("reliability") > 0)
    errors = (known["deregressed"] - known["truth"]).to_numpy()
    weights = 1 / known["error_variance"].to_numpy()
    spread = errors - np.average(errors, weights=weights) if len(known) else np.nan
    return {
        "correlation": np.corrcoef(estimate, true)[0, 1],
        "trend": years @ estimate / (years @ years) if years.any() else np.nan,
        "true_trend": years @ true / (years @ years) if years.any() else np.nan,
        "mse": np.var(estimate - true),
        "pev": rows["pev"].mean(),
        "weighted_error": np.mean(weights * spread**2),
    }
