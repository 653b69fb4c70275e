"""Structures with genomic relationships: four traits of wheat, and FA1 over 24 simulated trials."""

from functools import cache, partial

import inputs
import numpy as np
import polars as pl
from checks import Agreement
from measure import Job, Side, call

TRAITS = ["env1", "env2", "env4", "env5"]
TRIALS, LINES, RECORDS, SNPS = 24, 884, 12_354, 3_000


def loaded(work, data, plots, lines, dosages):
    """A warehouse with these plots, and a (lines, markers) matrix of dosages."""
    files = inputs.new_folder(work, data, "files")
    plots.write_csv(files / "plots.csv")
    markers = pl.DataFrame(dosages.T.astype(int), list(lines), orient="row")
    markers.select(pl.format("M{}", pl.row_index()).alias("marker"), pl.all()).write_csv(
        files / "dosages.csv"
    )
    folder = inputs.new_warehouse(work, data, "loaded", files / "plots.csv")
    call(inputs.WAREHOUSE, "-C", folder, "load", files / "dosages.csv", "--format", "matrix", "--ploidy", 2)
    return folder


@cache
def wheat(work, data):
    folder, name = inputs.SHARED / "data" / data, pl.format("L{}", "line")
    plots = pl.read_csv(folder / "yields.csv").select(*TRAITS, accession=name, trial=pl.lit("CIMMYT"))
    markers = pl.read_csv(folder / "markers.csv.gz")
    return loaded(work, data, plots, markers.select(name).to_series(), 2 * markers.drop("line").to_numpy())


def similar_values(ours, peer):
    """The traits borrow from each other in only one of the fits, so the values are alike but not equal."""
    query = "select trait, accession, gebv from breeding_values"
    both = inputs.table(ours, query).join(inputs.table(peer, query), ["trait", "accession"])
    lowest = both.group_by("trait").agg(r=pl.corr("gebv", "gebv_right"))["r"].min()
    return Agreement(both.height == 599 * len(TRAITS) and lowest > 0.8, f"r ≥ {lowest:.2f} in each trait")


def four_traits(work, data):
    predict, prepare = ["run", "predict", "--folds", 0, "--no-plots"], partial(wheat, work, data)
    apart = Side("traits apart", inputs.us(prepare, *predict).command, prepare)
    together = inputs.us(prepare, *predict, "--formula", f"{' + '.join(TRAITS)} ~ (1|G(accession))")
    return Job([apart], together, similar_values)


@cache
def simulated(work, data):
    rng = np.random.default_rng(1)
    founders = rng.random((40, SNPS)) < rng.uniform(0.1, 0.9, SNPS)
    parents = rng.integers(40, size=(2, LINES, 1))
    dosages = 2.0 * founders[np.where(rng.random((LINES, SNPS)) < 0.5, *parents), np.arange(SNPS)]
    effects = (dosages - dosages.mean(axis=0)) @ rng.standard_normal((SNPS, TRIALS + 1))
    effects /= effects.std(axis=0)
    # Each line that is in a trial has two plots there.
    trial, line = np.divmod(np.repeat(rng.choice(TRIALS * LINES, RECORDS // 2, replace=False), 2), LINES)
    y = 20 + effects[line, -1] * rng.uniform(0.3, 1, TRIALS)[trial] + effects[line, trial] / 2
    y += rng.standard_normal(RECORDS) * rng.lognormal(0, 0.3, TRIALS)[trial]
    names = np.char.add("L", np.arange(LINES).astype(str))
    columns = {"trial": np.char.add("T", trial.astype(str)), "accession": names[line], "yield": y}
    return loaded(work, data, pl.DataFrame(columns | {"rep": 1 + np.arange(RECORDS) % 2}), names, dosages)


def factor_analytic(work, data):
    model = ["--formula", "y ~ trial + fa(trial|G(accession), 1)", "--residual", "by(trial)"]
    ours = inputs.us(partial(simulated, work, data), "run", "blup", "--trait", "yield", *model, "--no-plots")
    return Job([], ours, None)
