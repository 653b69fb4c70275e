"""Times FA1 × G on simulated trials of the shape for which ASReml's makers give 182 seconds.

Run as: python benchmarks/factor_analytic.py
"""

import time

import numpy as np

from warehouse.stats.mixed.design import Fixed, FixedDesign
from warehouse.stats.mixed.engine.covariances.genomic import additive_features
from warehouse.stats.mixed.engine.covariances.relationships import Features
from warehouse.stats.mixed.engine.covariances.structures import Diagonal, FactorAnalytic
from warehouse.stats.mixed.engine.fit import fit_model
from warehouse.stats.mixed.engine.model import Model, RandomTerm, Residual

TRIALS, LINES, RECORDS, SNPS = 24, 884, 12_354, 3_000


def main():
    rng = np.random.default_rng(1)
    founders = rng.random((40, SNPS)) < rng.uniform(0.1, 0.9, SNPS)
    parents = rng.integers(40, size=(2, LINES, 1))
    dosages = 2.0 * founders[np.where(rng.random((LINES, SNPS)) < 0.5, *parents), np.arange(SNPS)]
    markers = additive_features(dosages, 2)
    # Each line that is in a trial has two plots there.
    trial, line = np.divmod(np.repeat(rng.choice(TRIALS * LINES, RECORDS // 2, replace=False), 2), LINES)
    loadings, effects = (
        rng.uniform(0.3, 1, TRIALS),
        markers @ rng.standard_normal((len(markers.T), TRIALS + 1)),
    )
    y = effects[line, -1] * loadings[trial] + effects[line, trial] / 2
    y += rng.standard_normal(RECORDS) * rng.lognormal(0, 0.3, TRIALS)[trial]

    start = time.process_time()
    term = RandomTerm(line, FactorAnalytic(TRIALS, 1), trial, relationship=Features(markers))
    fit = fit_model(Model(y, FixedDesign([Fixed(trial)]), [term], Residual(Diagonal(TRIALS), trial)))
    found = fit.parameters.structures[0].principal_loadings[:, 0]
    print(f"{time.process_time() - start:.0f} CPU seconds and {fit.optimum.iterations} iterations.")
    print(f"The loadings correlate {np.corrcoef(found, loadings)[0, 1]:.2f} with the true ones.")


if __name__ == "__main__":
    main()
