"""Reads a table of SIFT scores, changes in stability or other predictions, by variant or substitution."""

import dataclasses
from pathlib import Path

import polars as pl

from warehouse.errors import InputError, count
from warehouse.loaders.predictions.detect import PREDICTION_FIELDS, is_prediction
from warehouse.loaders.predictions.substitutions import SUBSTITUTION, one_letter
from warehouse.loaders.predictions.vcf import COLUMNS, SITE, gene_name, sift_verdict
from warehouse.loaders.shared.annotation.table import Table, bare_name, open_table
from warehouse.notes import Note, info
from warehouse.schema.annotation_options import AnnotationOptions

SIFT_CUTOFF = 0.05
NEEDED = (
    "Predictions need a column of scores (sift_score, ddg, or method with score), and chrom, pos, ref and "
    "alt, or a variant's name, or a gene with a substitution such as A123T."
)


def read_predictions(path: Path, options: AnnotationOptions) -> tuple[Table, pl.DataFrame, list[Note]]:
    """Return the table, the rows of `variant_predictions` with their `line` and `variant`, and notes."""
    table = open_table(path, options, PREDICTION_FIELDS, is_prediction, NEEDED)
    subjects = _subjects(table)
    scores = ["sift", "ddg", "score"] if "method" in table.roles else ["sift", "ddg"]
    judged = pl.concat(_predictions_of(table, subjects, role) for role in scores if role in table.roles)
    rows = judged.filter(pl.col("score").is_not_null() | pl.col("prediction").is_not_null())
    if rows.is_empty():
        raise InputError(f"{path}: no row has a score or a verdict.", fix=NEEDED)
    notes = list(table.sheet.notes)
    if n_empty := len(subjects) - rows["line"].n_unique():
        text = f"Left out {count(n_empty, 'row')} without a score or a verdict."
        notes.append(info("rows_left_out", text))
    return table, rows.unique([*COLUMNS, "variant"], keep="first", maintain_order=True), notes


def _subjects(table: Table) -> pl.DataFrame:
    """Return the variant or substitution that each row describes."""
    roles = table.roles
    if "alt_aa" not in roles and {"protein_change", "ref_aa"} <= roles.keys():
        is_residue = table.text("protein_change").str.contains(r"^\D+$").all()
        roles["alt_aa" if is_residue else "protein_change"] = roles.pop("protein_change")
    if "chrom" not in roles and "aa_pos" not in roles and "pos" in roles:
        roles["aa_pos"] = roles.pop("pos")
    texts = ("chrom", "ref", "alt", "variant", "gene", "gene_name", "transcript", "protein_change", "ref_aa")
    rows = pl.DataFrame([*map(table.text, (*texts, "alt_aa")), *map(table.position, ("pos", "aa_pos"))])
    rows = rows.with_columns(
        pl.col("ref", "alt").str.to_uppercase(),
        line=table.sheet.lines,
        gene=gene_name(pl.col("gene_name"), pl.col("gene")),
        transcript=bare_name(pl.col("transcript")),
        protein_change=one_letter(pl.coalesce("protein_change", pl.concat_str("ref_aa", "aa_pos", "alt_aa"))),
    )
    has_site = rows.select(pl.all_horizontal(pl.col(SITE).is_not_null())).to_series()
    is_bare = ~has_site & rows["variant"].is_null()
    change = rows["protein_change"]
    table.sheet.refuse(is_bare & change.is_null(), "the row names no variant and no substitution", NEEDED)
    problem, fix = "the substitution {} cannot be read", "Write it as A123T or p.Ala123Thr."
    table.sheet.refuse(is_bare & ~change.str.contains(SUBSTITUTION), problem, fix, change)
    is_orphan = is_bare & rows["gene"].is_null() & rows["transcript"].is_null()
    table.sheet.refuse(is_orphan, "the substitution names no gene", "Add a column `gene` or `transcript`.")
    problem, fix = "ALT is {}, which is several alleles", "Give each ALT allele its own row."
    table.sheet.refuse(rows["alt"].str.contains(","), problem, fix, rows["alt"])
    return rows.with_columns(pl.when(~is_bare).then(name).alias(name) for name in SITE)


def _predictions_of(table: Table, subjects: pl.DataFrame, role: str) -> pl.DataFrame:
    methods = table.filled("method").str.to_lowercase() if role == "score" else pl.lit(role)
    has_verdict = role != "ddg" or "sift" not in table.roles
    verdicts = table if has_verdict else dataclasses.replace(table, roles={})
    rows = subjects.with_columns(
        method=methods, score=table.number(role), prediction=verdicts.text("prediction")
    )
    is_sift, score = pl.col("method") == "sift", pl.col("score")
    is_odd = rows.select(is_sift & ~score.is_between(0, 1)).to_series()
    table.sheet.refuse(is_odd, "the SIFT score {} is not between 0 and 1", "Correct it.", rows["score"])
    deleterious, tolerated = pl.lit("deleterious"), pl.lit("tolerated")
    by_score = pl.when(score < SIFT_CUTOFF).then(deleterious).when(score >= 0).then(tolerated)
    stated = sift_verdict(pl.col("prediction")).str.extract(r"^((deleterious|tolerated).*)")
    verdict = pl.when(is_sift).then(stated.fill_null(by_score)).otherwise("prediction")
    return rows.with_columns(prediction=verdict).select("line", "variant", *COLUMNS)
