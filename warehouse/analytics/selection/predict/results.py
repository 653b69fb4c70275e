"""Turns a trained model into the tables and notes of a result, and cross-validates it."""

from functools import partial

import numpy as np
import polars as pl

from warehouse.analytics.selection.predict import track_record, validation
from warehouse.analytics.selection.predict.inputs import Inputs
from warehouse.analytics.selection.predict.options import Options
from warehouse.analytics.selection.predict.phenotypes import Phenotypes, within_groups
from warehouse.analytics.selection.predict.scores import MIN_TESTED
from warehouse.analytics.selection.predict.training import Estimates, Predictor, Trained
from warehouse.genetics.chromosomes import UNPLACED
from warehouse.notes import Note, info, warning
from warehouse.schema.analysis import Result
from warehouse.stats.mixed.shared_errors import SharedErrors

FEW_TRAINING = 50
CHANCE_ABILITY = 2.5  # divided by √n; about 1 in 30 traits of pure noise exceeds this ability


def result_of(
    options: Options,
    inputs: Inputs,
    phenotypes: Phenotypes,
    predictor: Predictor,
    trained: Trained,
    notes: list[Note],
) -> Result:
    """Return the result without marker effects."""
    panel, plot_fit, n, mean = predictor.panel, trained.plot_fit, len(trained.seen), trained.mean()
    trait, n_groups = phenotypes.trait, trained.rows["trial_group"].n_unique()
    links = "markers" if inputs.relationship == "markers" else "relationships"
    shared = _shared_errors(phenotypes, predictor, trained)
    additive = _values_table(trained.gebv, trained, shared)
    genetic = _values_table(trained.total, trained, shared) if trained.total else additive
    totals = (genetic if trained.total else genetic.clear(len(genetic))).select(total="gebv", total_pev="pev")
    values = predictor.accessions.hstack(additive).hstack(totals)
    values = values.with_columns(
        predicted=mean + genetic["gebv"],
        source=inputs.sources.source_of(values["accession"].to_list(), inputs.kind),
    )
    places, prior = trained.rows["place"].to_numpy(), additive["prior"].to_numpy()
    marker_variance, of_all_terms = prior[places].mean(), genetic["prior"].to_numpy()[places].mean()
    plot_variance = marker_variance + plot_fit.other_variance if plot_fit else 0
    summary = {
        "relationship": inputs.relationship,
        "marker_weight": predictor.marker_weight,
        "ploidy": inputs.sources.ploidy if inputs.kind != "G" else None,
        "dataset": panel.genotypes.dataset if panel else None,
        "phenotype": phenotypes.options.phenotype,
        "dosages": ("DS" if panel.with_ds else "GT") if panel else None,
        "is_weighted": trained.is_weighted,
        "formula": plot_fit and plot_fit.formula,
        "residual": plot_fit and plot_fit.residual,
        "transform": phenotypes.transform,
        "n_trial_groups": n_groups,
        "n_training": n,
        "n_accessions": len(values),
        "n_snps": len(panel.snps) if panel else 0,
        "mean": mean,
        "genetic_variance": trained.genetic_variance,
        "dominance_variance": trained.dominance_variance,
        "residual_variance": trained.residual_variance,
        "genetic_sd": float(np.sqrt(prior @ trained.gebv.base_shares)),
        "marker_h2": (
            marker_h2 := float(marker_variance / (plot_variance or of_all_terms + trained.residual_variance))
        ),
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
    if phenotypes.errors(trained.rows) is None and (options.folds or options.leave_family_out):
        notes.append(
            info("unknown_errors", "The errors are unknown, so accuracy uses the model's heritability.")
        )
    heritability = phenotypes.heritability(trained.rows, marker_h2)
    heritability = max(heritability, _predicted_heritability(trained.rows.hstack(genetic[places])))
    folds = _folds(options, inputs, phenotypes, predictor, trained, heritability, notes)
    tables = validation.validate(phenotypes, folds, predictor, trained, shared, notes)
    overall = tables["prediction_accuracy"].filter(pl.col("fold").is_null(), scheme="accessions")
    if len(overall.filter(pl.col("predictive_ability") <= CHANCE_ABILITY / np.sqrt(n))):
        text = f"Cross-validation does not show that the {links} predict {trait}."
        notes.append(warning("no_predictive_ability", text))
    observed = trained.rows.select("accession", "weight", observed="value")
    n_records = phenotypes.views["plot_values"].group_by("accession").len("n_records")
    values = (
        values.drop("place", "prior", "unexplained")
        .join(observed, "accession", "left")
        .join(n_records, "accession", "left")
    )
    tables["breeding_values"] = values.with_columns(pl.col("n_records").fill_null(0)).sort("accession")
    tables["prediction_summary"] = pl.DataFrame([summary])
    tables |= plot_fit.tables() if plot_fit else {}
    return Result(tables | track_record.judge(inputs.earlier, phenotypes, heritability, notes), notes)


def _shared_errors(phenotypes: Phenotypes, predictor: Predictor, trained: Trained) -> SharedErrors | None:
    """Interactions are taken to be inherited as far as the values' own genetic variance is."""
    if not (phenotypes.error_sources and trained.is_weighted and trained.genetic_variance):
        return None
    accessions, places = trained.rows["accession"], trained.rows["place"].to_numpy()
    exposures, cohorts = (
        phenotypes.error_sources.exposures(accessions),
        phenotypes.error_sources.cohorts(accessions),
    )
    if not (exposures.any() or cohorts.any()):
        return None
    genetic = trained.gebv.variances[1][places].mean() + trained.common_variance
    scale = trained.genetic_variance / (genetic + (trained.dominance_variance or 0))
    return SharedErrors(exposures * np.sqrt(scale), partial(predictor.kinship_times, places), cohorts)


def _values_table(estimates: Estimates, trained: Trained, shared: SharedErrors | None) -> pl.DataFrame:
    """Return the columns of `Estimates.table`, and `unexplained`: the true variance beyond that of gebv."""
    table = estimates.table()
    if not shared:
        return table.with_columns(unexplained="pev")
    pev, reliability = table["pev"].to_numpy(), table["reliability"].to_numpy()
    added = shared.added_pev(partial(trained.predicted_from, estimates), pev, reliability)
    # Shared errors pass for genetic differences, so true values spread less than the predictions suggest.
    return estimates.table(added).with_columns(unexplained=(pev - added).clip(min=0))


def _folds(
    options: Options,
    inputs: Inputs,
    phenotypes: Phenotypes,
    predictor: Predictor,
    trained: Trained,
    heritability: float,
    notes: list[Note],
) -> list[validation.Fold]:
    folds: list[validation.Fold] = []
    if (n := len(trained.rows)) < options.folds * MIN_TESTED:
        text = (
            f"Not cross-validated, as {n:,} accessions are too few for {options.folds} folds of "
            f"{MIN_TESTED}. Lower --folds."
        )
        notes.append(warning("not_cross_validated", text))
    elif options.folds:
        folds += validation.accession_folds(
            inputs.recorded, trained, heritability, options.folds, options.seed
        )
    if inputs.families is not None:
        folds += validation.family_folds(phenotypes, inputs.families, trained, heritability, notes)
    for scheme in options.plot_schemes:
        folds += validation.plot_folds(scheme, phenotypes, predictor, notes)
    return folds


def _predicted_heritability(rows: pl.DataFrame) -> float:
    """Return the expected variance of the true values in training, as a share of the observed variance.

    It includes the gain over the generations, and holds even if the known errors are too large.
    """
    explained, observed = rows.select(within_groups("gebv").var(), within_groups("value").var()).row(0)
    return min(1.0, float((explained + rows["unexplained"].to_numpy().mean()) / observed))
