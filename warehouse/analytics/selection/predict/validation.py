"""Cross-validation. Each fold's training values and variances are computed without the fold's plots."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from warehouse.analytics.selection.predict.phenotypes import LeftOut, Phenotypes, within_groups
from warehouse.analytics.selection.predict.training import Predictor, Trained
from warehouse.errors import DataError, count
from warehouse.execution.parallel import spread
from warehouse.execution.progress import tracked
from warehouse.notes import Note, info, warning
from warehouse.stats.mixed.gblup import correlation

MIN_TESTED = 5
MIN_HERITABILITY = 0.2  # below this, dividing by its square root mostly magnifies noise
NO_RANKING = "the relationships explain nothing in training, which counts as 0 in the mean"
COLUMNS = {"scheme": pl.String, "fold": pl.String, "tested": pl.String, "n_tested": pl.Int64}
COLUMNS |= dict.fromkeys(["predictive_ability", "se", "heritability", "accuracy"], pl.Float64)
COLUMNS |= {"problem": pl.String}


@dataclass(frozen=True)
class Fold:
    scheme: str
    name: str
    observed: pl.DataFrame  # accession, value, trial_group and place
    heritability: float | None  # of the observed values
    left_out: LeftOut


def accession_folds(
    phenotypes: Phenotypes, predictor: Predictor, whole: Trained, heritability: float, k: int, seed: int
) -> Iterator[Fold]:
    """Yield k random folds. They depend on which accessions have records, never on the values."""
    recorded = predictor.placed(phenotypes.views["plot_values"].select("accession").unique())["accession"]
    numbers = np.random.default_rng(seed).permutation(len(recorded)) % k
    for number in range(k):
        names = recorded.filter(numbers == number).to_list()
        observed = whole.rows.filter(pl.col("accession").is_in(names))
        yield Fold("accessions", str(number + 1), observed, heritability, LeftOut(names))


def trial_folds(phenotypes: Phenotypes, predictor: Predictor, notes: list[Note]) -> Iterator[Fold]:
    if phenotypes.plots is None or phenotypes.plots.plots["trial"].n_unique() < 2:
        text = f"Cannot leave a trial out: {phenotypes.trait} is not from several trials."
        notes.append(warning("single_trial", text))
        return
    if phenotypes.options.phenotype == "blue":
        text = "With a trial left out, the BLUEs of the others came from the default model."
        notes.append(info("folds_use_default_model", text))
    plots = phenotypes.plots.plots
    sizes = predictor.placed(plots.select("trial", "accession").unique())["trial"].value_counts()
    trials = sizes.filter(pl.col("count") >= MIN_TESTED)["trial"].sort()
    if small := plots["trial"].n_unique() - len(trials):
        text = f"Did not test {count(small, 'trial')} with under {MIN_TESTED} accessions to predict."
        notes.append(info("small_trials", text))
    for trial in trials:
        values, heritability = phenotypes.of_trial(trial)
        yield Fold(
            "trial",
            trial,
            predictor.placed(values).with_columns(trial_group=1),
            heritability,
            LeftOut(trial=trial),
        )


def validate(
    phenotypes: Phenotypes, folds: list[Fold], predictor: Predictor, notes: list[Note]
) -> dict[str, pl.DataFrame]:
    def predict(number: int) -> pl.DataFrame | DataError:
        fold = folds[number]
        try:
            trained = predictor.train(phenotypes, [], fold.left_out)
        except DataError as error:
            return error
        return fold.observed.select(
            "accession",
            "trial_group",
            scheme=pl.lit(fold.scheme),
            fold=pl.lit(fold.name),
            is_seen=pl.col("accession").is_in(trained.seen.to_list()),
            gebv=trained.gebv(fold.observed["place"].to_numpy()),
            observed="value",
        )

    scores, predictions = [], []
    results = spread(predict, range(len(folds)))
    for fold, rows in zip(tracked(folds, "Cross-validating"), results, strict=True):
        about = {"scheme": fold.scheme, "fold": fold.name, "heritability": fold.heritability}
        if isinstance(rows, DataError):
            scores.append(about | {"tested": "all", "n_tested": 0, "problem": rows.message})
            continue
        predictions.append(rows.drop("trial_group"))
        groups = {"all": rows, "seen": rows.filter("is_seen"), "new": rows.filter(is_seen=False)}
        for tested in groups if fold.scheme == "trial" else ["all"]:
            if len(groups[tested]):
                scores.append(about | {"tested": tested} | _score(groups[tested]))
    if failed := [score for score in scores if not score["n_tested"]]:
        first = failed[0]
        text = (
            f"{len(failed):,} of {count(len(folds), 'fold')} could not be fitted. Without "
            f"{'trial' if first['scheme'] == 'trial' else 'fold'} {first['fold']}: {first['problem']}"
        )
        notes.append(warning("folds_failed", text))
    by_fold = pl.DataFrame(scores, COLUMNS)
    overall = [_overall(folds_alike) for folds_alike in by_fold.partition_by("scheme", "tested")]
    return {
        "prediction_accuracy": _with_accuracy(pl.concat([pl.DataFrame(overall, COLUMNS), by_fold])),
        "held_out_predictions": pl.concat(predictions) if predictions else pl.DataFrame(),
    }


def _score(rows: pl.DataFrame) -> dict[str, Any]:
    """Compare within groups of trials, as the observed values of different groups have no common scale."""
    score: dict[str, Any] = {"n_tested": len(rows)}
    if len(rows) - rows["trial_group"].n_unique() + 1 < MIN_TESTED:
        return score | {"problem": f"under {MIN_TESTED} accessions were tested"}
    varies = rows.select((pl.n_unique("observed", "gebv").over("trial_group") > 1).any())
    if not varies["observed"].item():
        return score | {"problem": "the observed values are all equal"}
    if not varies["gebv"].item():
        return score | {"problem": NO_RANKING}
    gebv, observed = rows.select(within_groups("gebv"), within_groups("observed"))
    return score | {"predictive_ability": correlation(gebv.to_numpy(), observed.to_numpy())}


def _overall(scores: pl.DataFrame) -> dict[str, Any]:
    """Average the folds by size. One correlation over all would be biased by the folds' differing means."""
    row = scores.select("scheme", "tested").row(0, named=True)
    scores = scores.filter(pl.col("predictive_ability").is_not_null() | (pl.col("problem") == NO_RANKING))
    if scores.is_empty():
        return row | {"n_tested": 0, "problem": "no fold could be tested"}
    n, abilities = scores["n_tested"].to_numpy(), scores["predictive_ability"].fill_null(0).to_numpy()
    mean, shares = np.average(abilities, weights=n), n / n.sum()
    row |= {"n_tested": int(n.sum()), "predictive_ability": float(mean)}
    if len(n) > 1:
        row["se"] = float(np.sqrt(np.square(shares * (abilities - mean)).sum() * len(n) / (len(n) - 1)))
    known = scores.drop_nulls("heritability")
    if 2 * known["n_tested"].sum() >= n.sum():
        row["heritability"] = float(np.average(known["heritability"], weights=known["n_tested"]))
    return row


def _with_accuracy(scores: pl.DataFrame) -> pl.DataFrame:
    heritability = pl.col("heritability")
    problem = pl.coalesce(
        "problem",
        pl.when(heritability.is_null()).then(pl.lit("too few replicates to estimate heritability")),
        pl.when(heritability < MIN_HERITABILITY).then(pl.lit(f"heritability under {MIN_HERITABILITY}")),
    )
    accuracy = pl.when(problem.is_null()).then(pl.col("predictive_ability") / heritability.sqrt())
    return scores.with_columns(accuracy=accuracy, problem=problem)
