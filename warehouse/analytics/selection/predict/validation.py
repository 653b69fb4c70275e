"""Cross-validation: which records each fold leaves out, and how well the others predict them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from warehouse.analytics.selection.predict.phenotypes import LeftOut, Phenotypes, labels_of
from warehouse.analytics.selection.predict.scores import MIN_TESTED, NO_RANKING, score, with_accuracy
from warehouse.analytics.selection.predict.training import Predictor, Trained
from warehouse.errors import DataError, count
from warehouse.execution.parallel import spread
from warehouse.execution.progress import tracked
from warehouse.notes import Note, info, warning
from warehouse.stats.mixed.shared_errors import SharedErrors

N_SAMPLED = 32  # of a fold's accessions, to find the part of its predictive ability that is shared error
MAX_FAMILIES = 30
COLUMNS = {"scheme": pl.String, "fold": pl.String, "tested": pl.String, "n_tested": pl.Int64}
COLUMNS |= dict.fromkeys(
    ["predictive_ability", "se", "shared_ability", "heritability", "accuracy"], pl.Float64
)
COLUMNS |= {"problem": pl.String}


@dataclass(frozen=True)
class Fold:
    scheme: str
    name: str
    observed: pl.DataFrame  # accession, value, trial_group and place
    heritability: float | None  # of the observed values
    left_out: LeftOut


def accession_folds(
    recorded: list[str], whole: Trained, heritability: float, k: int, seed: int
) -> Iterator[Fold]:
    """Yield k random folds. They depend on which accessions have records, never on the values."""
    numbers = np.random.default_rng(seed).permutation(len(recorded)) % k
    for number in range(k):
        left_out = LeftOut("accession", tuple(pl.Series(recorded).filter(numbers == number)))
        yield Fold(
            "accessions", str(number + 1), whole.rows.filter(~left_out.is_kept), heritability, left_out
        )


def family_folds(
    phenotypes: Phenotypes, families: pl.DataFrame, whole: Trained, heritability: float, notes: list[Note]
) -> Iterator[Fold]:
    sizes = families.join(whole.rows, "accession", "semi")["family"].value_counts()
    names = sizes.filter(pl.col("count") >= MIN_TESTED).sort("count", "family", descending=[True, False])
    if names.is_empty():
        text = f"Cannot leave a family out: none has {MIN_TESTED} accessions with {phenotypes.trait}."
        notes.append(warning("no_families", text))
    elif len(names) > MAX_FAMILIES:
        notes.append(
            info("largest_families", f"Tested the {MAX_FAMILIES} largest of {len(names):,} families.")
        )
    for family in names["family"].head(MAX_FAMILIES).sort():
        left_out = LeftOut("accession", tuple(families.filter(family=family)["accession"].sort()))
        observed = whole.rows.filter(~left_out.is_kept)
        yield Fold("family", family, observed, phenotypes.heritability(observed, heritability), left_out)


def plot_folds(
    scheme: str, phenotypes: Phenotypes, predictor: Predictor, notes: list[Note]
) -> Iterator[Fold]:
    """Leave out each trial or each year, as `scheme` says."""
    plots = phenotypes.plots.plots if phenotypes.plots else phenotypes.views["plot_values"].clear()
    entries = plots.select("accession", fold=labels_of(scheme)).drop_nulls()
    if entries["fold"].n_unique() < 2:
        text = f"Cannot leave a {scheme} out: {phenotypes.trait} is not from several {scheme}s."
        notes.append(warning(f"single_{scheme}", text))
        return
    if phenotypes.kind == "blue":
        text = f"With a {scheme} left out, the BLUEs of the others came from the default model."
        notes.append(info("folds_use_default_model", text))
    sizes = predictor.placed(entries.unique())["fold"].value_counts()
    names = sizes.filter(pl.col("count") >= MIN_TESTED)["fold"].sort()
    if small := entries["fold"].n_unique() - len(names):
        text = f"Did not test {count(small, scheme)} with under {MIN_TESTED} accessions to predict."
        notes.append(info(f"small_{scheme}s", text))
    for name in names:
        left_out = LeftOut(scheme, (name,))
        values, heritability = phenotypes.of_left_out(left_out)
        yield Fold(scheme, name, predictor.placed(values), heritability, left_out)


def validate(
    phenotypes: Phenotypes,
    folds: list[Fold],
    predictor: Predictor,
    whole: Trained,
    shared: SharedErrors | None,
    notes: list[Note],
) -> dict[str, pl.DataFrame]:
    variances = whole.genetic_variance, whole.common_variance

    def predict(number: int) -> pl.DataFrame | DataError:
        fold = folds[number]
        try:
            trained = predictor.train(phenotypes, [], fold.left_out, variances)
        except DataError as error:
            return error
        places = fold.observed["place"].to_numpy()
        return fold.observed.select(
            "accession",
            "trial_group",
            scheme=pl.lit(fold.scheme),
            fold=pl.lit(fold.name),
            is_seen=pl.col("accession").is_in(trained.seen.to_list()),
            gebv=trained.gebv.values[places],
            total=trained.total.values[places] if trained.total else pl.lit(None, pl.Float64),
            observed="value",
            shared_covariance=pl.lit(_shared_covariance(shared, whole, trained, fold), pl.Float64),
        )

    scores, predictions = [], []
    results = spread(predict, range(len(folds)))
    for fold, rows in zip(tracked(folds, "Cross-validating"), results, strict=True):
        about = {"scheme": fold.scheme, "fold": fold.name, "heritability": fold.heritability}
        if isinstance(rows, DataError):
            scores.append(about | {"tested": "all", "n_tested": 0, "problem": rows.message})
            continue
        predictions.append(rows.drop("trial_group", "shared_covariance"))
        rows = rows.with_columns(gebv=pl.coalesce("total", "gebv"))  # observed values include dominance
        groups = {"all": rows, "seen": rows.filter("is_seen"), "new": rows.filter(is_seen=False)}
        for tested in ["all"] if fold.left_out.column == "accession" else groups:
            if len(groups[tested]):
                scores.append(about | {"tested": tested} | score(groups[tested]))
    if failed := [row for row in scores if not row["n_tested"]]:
        first = failed[0]
        noun = "fold" if first["scheme"] == "accessions" else first["scheme"]
        text = (
            f"{len(failed):,} of {count(len(folds), 'fold')} could not be fitted. Without "
            f"{noun} {first['fold']}: {first['problem']}"
        )
        notes.append(warning("folds_failed", text))
    by_fold = pl.DataFrame(scores, COLUMNS)
    overall = [_overall(folds_alike) for folds_alike in by_fold.partition_by("scheme", "tested")]
    return {
        "prediction_accuracy": with_accuracy(pl.concat([pl.DataFrame(overall, COLUMNS), by_fold])),
        "held_out_predictions": pl.concat(predictions) if predictions else pl.DataFrame(),
    }


def _shared_covariance(
    shared: SharedErrors | None, whole: Trained, trained: Trained, fold: Fold
) -> float | None:
    """Return the covariance of predicted and observed values that is due to the errors that they share."""
    if not shared or fold.left_out.column != "accession" or not len(fold.observed):
        return None
    is_kept, places = whole.rows.select(fold.left_out.is_kept).to_series(), fold.observed["place"].to_numpy()
    return shared.covariance_in_fold(
        lambda values: trained.predicted_from(trained.total or trained.gebv, values)[:, places],
        np.flatnonzero(is_kept),
        np.flatnonzero(~is_kept),
        N_SAMPLED,
    )


def _overall(scores: pl.DataFrame) -> dict[str, Any]:
    """Average the folds by size. One correlation over all would be biased by the folds' differing means."""
    row = scores.select("scheme", "tested").row(0, named=True)
    scores = scores.filter(pl.col("predictive_ability").is_not_null() | (pl.col("problem") == NO_RANKING))
    if scores.is_empty():
        return row | {"n_tested": 0, "problem": "no fold could be tested"}
    n, abilities = scores["n_tested"].to_numpy(), scores["predictive_ability"].fill_null(0).to_numpy()
    mean, shares = np.average(abilities, weights=n), n / n.sum()
    row |= {"n_tested": int(n.sum()), "predictive_ability": float(mean)}
    if scores["shared_ability"].count():
        row["shared_ability"] = float(np.average(scores["shared_ability"].fill_null(0), weights=n))
    if len(n) > 1:
        row["se"] = float(np.sqrt(np.square(shares * (abilities - mean)).sum() * len(n) / (len(n) - 1)))
    known = scores.drop_nulls("heritability")
    if 2 * known["n_tested"].sum() >= n.sum():
        row["heritability"] = float(np.average(known["heritability"], weights=known["n_tested"]))
    return row
