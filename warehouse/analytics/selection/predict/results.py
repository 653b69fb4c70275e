"""Turns a trained model into the tables and notes of a result, and cross-validates it."""

import numpy as np
import polars as pl

from warehouse.analytics.selection.predict import validation
from warehouse.analytics.selection.predict.inputs import Inputs, Options
from warehouse.analytics.selection.predict.phenotypes import within_groups
from warehouse.analytics.selection.predict.training import Predictor, Trained
from warehouse.analytics.shared.genotypes.panel import (
    Panel,
)
from warehouse.genetics.arrays import Floats
from warehouse.genetics.chromosomes import UNPLACED
from warehouse.notes import Note, info, warning
from warehouse.schema.analysis import Result

FEW_TRAINING = 50
CHANCE_ABILITY = 2.5  # divided by √n; about 1 in 30 traits of pure noise exceeds this ability


def result_of(
    options: Options,
    inputs: Inputs,
    predictor: Predictor,
    trained: Trained,
    panel: Panel | None,
    model_notes: list[Note],
) -> Result:
    """Return the result without marker effects."""
    phenotypes, notes, n = inputs.phenotypes, inputs.notes + model_notes, len(trained.seen)
    trait, n_groups = phenotypes.trait, trained.rows["trial_group"].n_unique()
    links = "markers" if inputs.relationship == "markers" else "relationships"
    gebv, pev, prior = trained.predictions()
    mean = trained.mean
    values = predictor.accessions.with_columns(
        gebv=gebv,
        predicted=mean + gebv,
        pev=pev,
        reliability=np.divide(prior - pev, prior, out=np.zeros(len(pev)), where=prior > 0),
        source=inputs.sources.source_of(predictor.accessions["accession"].to_list(), inputs.kind),
    )
    observed = trained.rows.select("accession", "weight", observed="value")
    marker_variance = prior[trained.places].mean()
    summary = {
        "relationship": inputs.relationship,
        "ploidy": inputs.sources.ploidy if inputs.sources.pedigrees else None,
        "dataset": panel.genotypes.dataset if panel else None,
        "phenotype": phenotypes.options.phenotype,
        "dosages": ("DS" if panel.with_ds else "GT") if panel else None,
        "is_weighted": trained.is_weighted,
        "formula": trained.model[0],
        "residual": trained.model[1],
        "transform": phenotypes.transform,
        "n_trial_groups": n_groups,
        "n_training": n,
        "n_accessions": len(values),
        "n_snps": len(panel.snps) if panel else 0,
        "mean": mean,
        "genetic_variance": trained.genetic_variance,
        "residual_variance": trained.residual_variance,
        "genetic_sd": float(np.sqrt(prior.mean())),
        "marker_h2": (marker_h2 := float(marker_variance / (marker_variance + trained.other_variance))),
    }
    errors = None if summary["phenotype"] == "blup" else phenotypes.errors(trained.rows)
    is_overfitted = marker_h2 > 0.99 or (errors is not None and trained.residual_variance < errors.mean() / 2)
    if n_groups > 1 and not inputs.plots:
        text = (
            f"The trials of {trait} fall into {n_groups} groups that share no accession. Each has "
            f"its own mean, so only the {links} compare them."
        )
        notes.append(info("unconnected_trials", text))
    if not marker_variance:
        text = f"The {links} explain none of {trait}, so every breeding value is zero."
        notes.append(warning("no_marker_variance", text))
    if is_overfitted and not phenotypes.weighted:
        text = f"The {links} fit even the errors of {trait}, so reliabilities are too high."
        notes.append(warning("overfitted", text))
    if panel and len(panel.groups) == 1 and UNPLACED not in panel.snps["group"]:
        notes.append(warning("one_chromosome", "All SNPs are on one chromosome, so they miss most genes."))
    if n < FEW_TRAINING:
        notes.append(warning("few_training", f"Predictions from only {n} training accessions are imprecise."))
    folds = _folds(
        options, inputs, predictor, trained, marker_h2, notes, _predicted_heritability(trained, gebv, pev)
    )
    tables = validation.validate(phenotypes, folds, predictor, notes)
    overall = tables["prediction_accuracy"].filter(pl.col("fold").is_null(), scheme="accessions")
    if len(overall.filter(pl.col("predictive_ability") <= CHANCE_ABILITY / np.sqrt(n))):
        text = f"Cross-validation does not show that the {links} predict {trait}."
        notes.append(warning("no_predictive_ability", text))
    tables["breeding_values"] = values.drop("place").join(observed, "accession", "left").sort("accession")
    tables["prediction_summary"] = pl.DataFrame([summary])
    return Result(tables, notes)


def _folds(
    options: Options,
    inputs: Inputs,
    predictor: Predictor,
    trained: Trained,
    marker_h2: float,
    notes: list[Note],
    predicted_h2: float,
) -> list[validation.Fold]:
    phenotypes, n = inputs.phenotypes, len(trained.rows)
    folds: list[validation.Fold] = []
    if options.folds and n < options.folds * validation.MIN_TESTED:
        text = (
            f"Not cross-validated, as {n:,} accessions are too few for {options.folds} folds of "
            f"{validation.MIN_TESTED}. Lower --folds."
        )
        notes.append(warning("not_cross_validated", text))
    elif options.folds:
        if (h2 := phenotypes.heritability(trained.rows)) is None:
            h2 = marker_h2
            text = "The errors are unknown, so accuracy uses marker_h2 as heritability."
            notes.append(info("unknown_errors", text))
        if inputs.relationship != "markers" or inputs.plots:
            h2 = max(h2, predicted_h2)
        folds += validation.accession_folds(phenotypes, predictor, trained, h2, options.folds, options.seed)
    if options.leave_trial_out:
        folds += validation.trial_folds(phenotypes, predictor, notes)
    is_from_blups = "blups" in phenotypes.views and not inputs.plots
    if folds and is_from_blups and phenotypes.plots and not phenotypes.plots.formula:
        text = "Cross-validation trained on BLUPs of the default model, without stages or trends."
        notes.append(info("folds_use_default_model", text))
    return folds


def _predicted_heritability(trained: Trained, gebv: Floats, pev: Floats) -> float:
    """Return the expected variance of the true values in training, as a share of the observed variance.

    It includes the gain over the generations, and holds even if the known errors are too large.
    """
    rows = trained.rows.with_columns(gebv=gebv[trained.places])
    explained, observed = rows.select(within_groups("gebv").var(), within_groups("value").var()).row(0)
    return min(1.0, float((explained + pev[trained.places].mean()) / observed))
