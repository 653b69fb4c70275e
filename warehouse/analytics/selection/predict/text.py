"""Summary and methods text for predictions of breeding values."""

from typing import Any

import polars as pl

from warehouse.analytics.selection.predict.track_record import sentence
from warehouse.analytics.shared.text import MAX_TRAITS_IN_FULL, TOP_ROWS, Methods, Run, Tables, shown
from warehouse.analytics.shared.text.changes import rank_changes
from warehouse.analytics.shared.text.filtering import filtering_of
from warehouse.analytics.shared.text.rankings import best_first, better_of, end_of, with_checks_marked
from warehouse.analytics.shared.text.references import DEREGRESSION, VANRADEN
from warehouse.analytics.shared.text.relationships import pedigree_methods
from warehouse.analytics.shared.text.scans import PHENOTYPES
from warehouse.errors import count

LEGARRA = "Legarra A, Robert-Granié C, Manfredi E, Elsen JM (2008) Genetics 180:611-618."
TESTS = {
    ("accessions", "all"): "accessions (k-fold)",
    ("family", "all"): "a family",
    **{
        (scheme, tested): f"a {scheme}: {words}"
        for scheme in ("trial", "year")
        for tested, words in (
            ("all", "all its accessions"),
            ("seen", "those seen in others"),
            ("new", "those new"),
        )
    },
}
LEGEND = (
    "Predictive ability is the correlation with observed values that training never saw.\n"
    "Accuracy estimates the correlation with true genetic values: it takes off the errors that relatives\n"
    "grown together share, and divides by √heritability."
)


def overall(tables: Tables) -> pl.DataFrame:
    """Return the rows for all folds together, with `left_out` in words."""
    tests = pl.DataFrame([(*k, v) for k, v in TESTS.items()], ["scheme", "tested", "left_out"], orient="row")
    rows = tables("prediction_accuracy").filter(pl.col("fold").is_null())
    return tests.join(rows, ["scheme", "tested"], maintain_order="left")


def _records(row: dict[str, Any]) -> str:
    return "plots" if row["formula"] else PHENOTYPES[row["phenotype"]]


def _latest_verdicts(tables: Tables) -> list[dict[str, Any]]:
    """Return each result's last row of the track record, unless a warning already tells of it."""
    rows = tables("prediction_track_record").sort("trait", "predicted_by")
    rows = rows.unique("run_id", keep="last", maintain_order=True)
    return rows.filter(~pl.col("falls_short").fill_null(False)).to_dicts()


def summary(tables: Tables) -> str:
    summaries = tables("prediction_summary").sort("trait")
    scores = overall(tables).with_columns(pl.col(pl.Float64).round(3))
    if len(summaries) > MAX_TRAITS_IN_FULL:
        rows = summaries.join(scores.filter(scheme="accessions"), "run_id", "left", maintain_order="left")
        table = shown(rows, "trait", "n_training", "marker_h2", "predictive_ability", "accuracy")
        table = f"{table}\n{LEGEND} See prediction_accuracy." if len(scores) else table
        return "\n".join([table, *(f"{row['trait']}: {sentence(row)}" for row in _latest_verdicts(tables))])
    values, parts = tables("breeding_values"), []
    for row in summaries.to_dicts():
        snps, relationship = count(row["n_snps"], "SNP"), row["relationship"] or "markers"
        basis = {"markers": snps, "pedigree": "the pedigree", "both": f"the pedigree, {snps}"}[relationship]
        parts.append(
            f"{row['trait']}: {count(row['n_accessions'], 'accession')} predicted from "
            f"{basis} and the {_records(row)} of {row['n_training']:,}\n"
            f"{'Marker' if relationship == 'markers' else 'Additive'} heritability {row['marker_h2']:.2f}"
            f"{' (of one plot)' if row['formula'] else ''}; "
            f"genetic standard deviation {row['genetic_sd']:.4g}"
            + (
                ""
                if row["dominance_variance"] is None
                else f"; dominance variance {row['dominance_variance']:.4g}"
            )
            + (f"; all on the {row['transform']} scale" if row["transform"] else "")
        )
        parts += [sentence(found) for found in _latest_verdicts(tables) if found["run_id"] == row["run_id"]]
        if len(trait_scores := scores.filter(run_id=row["run_id"])):
            lines = [
                shown(
                    trait_scores,
                    "left_out",
                    "n_tested",
                    "predictive_ability",
                    "se",
                    "heritability",
                    "accuracy",
                )
            ]
            lines += [f"No accuracy where {p}." for p in trait_scores["problem"].drop_nulls().unique().sort()]
            parts.append("\n".join([*lines, LEGEND]))
        columns = ["source"] if relationship == "both" else []
        columns += [] if row["dominance_variance"] is None else ["total"]
        better = better_of(tables, row["trait"])
        best = best_first(values.filter(run_id=row["run_id"]), "gebv", better).head(TOP_ROWS)
        best = with_checks_marked(best, tables)
        parts.append(
            f"{end_of(better)} breeding values (all are in the view breeding_values):\n"
            + shown(best, "accession", "gebv", "predicted", "reliability", "observed", *columns)
        )
    if len(tables("environment_breeding_values")):
        parts.append("The values in each environment are in the view environment_breeding_values.")
    return "\n\n".join(parts)


def changes(before: Tables, after: Tables) -> list[str]:
    old, new = (tables("prediction_summary")["n_training"].item() for tables in (before, after))
    heading = f"Accessions in training {old:,} to {new:,}"
    was, now = (overall(t).filter(scheme="accessions")["predictive_ability"] for t in (before, after))
    if was.count() and now.count():
        heading += f"; predictive ability {was.item():.2f} to {now.item():.2f}"
    better = better_of(after, after("prediction_summary")["trait"].item())
    known = set(before("prediction_track_record").select("predicted_by", "n_tested").rows())
    verdicts = [
        sentence(r) for r in _latest_verdicts(after) if (r["predicted_by"], r["n_tested"]) not in known
    ]
    return [
        f"{heading}.",
        *verdicts,
        *rank_changes(before("breeding_values"), after("breeding_values"), "gebv", better),
    ]


def _model(run: Run, row: dict[str, Any]) -> Methods:
    options = run.options
    where = f" in {options['environment']}" if options["environment"] else ""
    is_genomic = row["relationship"] in ("markers", None)
    text = (
        f"Breeding values of {count(row['n_accessions'], 'accession')} were predicted by "
        f"{'GBLUP' if is_genomic else 'BLUP'} from the {_records(row)} of {run.trait}{where} "
        f"in {row['n_training']:,} of them, with "
    )
    if not is_genomic:
        relationships, references = pedigree_methods(run, row["relationship"], row["ploidy"])
        return f"{text}variances estimated by REML. {relationships}", references
    text += (
        f"the genomic relationship matrix of VanRaden (2008) on {count(row['n_snps'], 'SNP')} "
        f"({'imputed dosages' if row['dosages'] == 'DS' else 'called genotypes'}, missing calls at the SNP's "
        "mean) and variances estimated by REML."
    )
    return f"{filtering_of(run, row['dataset'])} {text}", [VANRADEN]


def methods(run: Run, tables: Tables) -> Methods:
    row, options = tables("prediction_summary").row(0, named=True), run.options
    model, references = _model(run, row)
    sentences = [model]
    if row["formula"]:
        sentences.append(
            f"The model was {row['formula']}, with the residual {row['residual']}. A breeding value was the "
            "sum of the terms with the additive relationship, averaged over their environments. The "
            f"observed values of cross-validation were {PHENOTYPES[row['phenotype']]}."
        )
    if row["dominance_variance"] is not None:
        sentences.append(
            "Total genetic values added dominance deviations from the markers"
            + ("." if row["formula"] else ", and a shrunken regression on genomic inbreeding.")
        )
    if row["is_weighted"]:
        sentences.append(
            "Each value's residual variance was its known error variance plus an estimated variance common "
            "to all, for the genetic effects that the relationships miss."
        )
    elif row["is_weighted"] is None and options["weighted"]:  # stored by revision 2
        sentences.append("Values were weighted by their precision (Garrick et al. 2009, with c = 0.1).")
        references.append(DEREGRESSION)
    if (row["n_trial_groups"] or 1) > 1:
        sentences.append(f"Each of {row['n_trial_groups']} unconnected groups of trials had its own mean.")
    scores = overall(tables).drop_nulls("predictive_ability")
    for score in scores.to_dicts():
        if score["scheme"] == "accessions":
            test = f"In {options['folds']}-fold cross-validation over accessions"
        else:
            test = {
                "all": f"With one {score['scheme']} left out at a time",
                "seen": "For its accessions that were also in training",
                "new": "For those that were not",
            }[score["tested"]]
        accuracy = "" if score["accuracy"] is None else f" and accuracy {score['accuracy']:.2f}"
        sentences.append(f"{test}, predictive ability was {score['predictive_ability']:.2f}{accuracy}.")
    if len(scores):
        sentences.append(
            "Each fold was predicted without its records. Predictive ability was the "
            "mean correlation of predicted and observed values within folds, and accuracy that divided by "
            "the square root of the observed values' heritability (Legarra et al. 2008)."
        )
        references.append(LEGARRA)
    if scores["shared_ability"].count():
        sentences.append(
            "Prediction error variances and accuracies allowed for the errors that cohorts share, and for "
            "the inherited response of relatives to the same locations, years and trials."
        )
    return " ".join(sentences), references
