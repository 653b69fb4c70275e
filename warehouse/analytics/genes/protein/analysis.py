"""Finds a protein's membrane helices from its hydrophobicity, and scores its mutations against homologues.

Helices come from a sliding window, not from TMHMM. Scores come from alignment columns, not from SIFT.
Changes of stability are predicted, and loaded ones (ddg) and SIFT values are shown beside them.
"""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from warehouse.analytics.genes.protein import mutations, stability
from warehouse.analytics.genes.protein.options import Options
from warehouse.analytics.genes.protein.tables import TABLES
from warehouse.analytics.shared import common
from warehouse.analytics.shared.proteins import homologues
from warehouse.analytics.shared.proteins.alignment import align
from warehouse.analytics.shared.proteins.coding import check_reading_frame, coding_calls
from warehouse.analytics.shared.proteins.homologues import Proteins, Query
from warehouse.errors import DataError, UsageError, listing
from warehouse.genetics.arrays import Floats
from warehouse.notes import Note, info, warning
from warehouse.schema.analysis import Read, Reader, Result
from warehouse.schema.study_values import NothingFoundError
from warehouse.stats.genes import alignments, membrane
from warehouse.stats.genes.alignments import AMINO_ACIDS
from warehouse.stats.genes.stability import Substitutions, substitutions_of

MIN_HOMOLOGUES = 3  # a column is scored only if this many homologues have a residue in it
SIGNAL_REACH = 35  # a signal peptide's hydrophobic core ends within so many residues


class Inputs(NamedTuple):
    proteins: Proteins
    predictions: pl.DataFrame
    esm_folder: Path | None


def gather(options: Options, _: str, read: Reader) -> Inputs:
    if not options.subject:
        raise UsageError("No protein is named.", fix="Give --gene NAME, or --protein NAME for a loaded one.")
    proteins = homologues.read_proteins(options, read)
    return Inputs(proteins, read(Read("variant_predictions")), stability.read_folder(options, read))


def compute(options: Options, _: str, inputs: Inputs) -> Result:
    query, notes = inputs.proteins.query, list[Note]()
    assert query
    if not query.sequence:
        raise DataError(f"{query.name} begins with a stop.", fix="Check that the gene models fit the genome.")
    changes = _mutations(query, options, inputs, notes)
    residues, helices = _membrane(query.sequence, notes)
    columns, frequencies = _conservation(query, inputs.proteins.candidates, options, notes)
    residues = residues.with_columns(**columns)
    names = changes.filter(mutations.IS_SUBSTITUTION)["protein_change"].unique().sort()
    substitutions = substitutions_of(names.to_list())
    model = stability.language_model(options, inputs.esm_folder, notes) if len(names) else None
    scores, record = stability.predict(substitutions, query.sequence, frequencies, model, notes)
    scores = scores.with_columns(names, profile_score=_profile_scores(substitutions, frequencies))
    changes = changes.join(scores, "protein_change", "left")
    # An allele that changes the start codon makes no protein, whose stability could be predicted.
    keeps_start = pl.col("variant").is_null() | ~pl.col("protein_change").str.contains("^M1[A-Z]$")
    changes = changes.with_columns(pl.when(keeps_start).then(pl.col("predicted_ddg", "ddg_model")))
    changes = changes.join(residues.select("position", "helix", "conservation"), "position", "left")
    tables = {
        "protein_residues": residues,
        "protein_helices": helices,
        "protein_mutations": changes.sort("position", "protein_change", "variant"),
        "protein_models": record if len(names) else record.clear(),
    }
    protein = pl.lit(query.name)
    return Result({name: rows.with_columns(protein=protein) for name, rows in tables.items()}, notes)


def _mutations(query: Query, options: Options, inputs: Inputs, notes: list[Note]) -> pl.DataFrame:
    """Return the changes that accessions carry, that --mutation names, or that have a loaded ΔΔG."""
    mutations.check_requested(options.mutation, query)
    changes, gene = pl.DataFrame(schema=mutations.COLUMNS), inputs.proteins.gene
    if gene:
        check_reading_frame(gene, notes)
        changes = mutations.observed_mutations(gene.cds, coding_calls(gene, options, notes))
    names = query.name, gene.transcript.gene if gene else query.name
    ddg = mutations.loaded_scores(inputs.predictions, "ddg", query.sequence, notes, names)
    sift = mutations.loaded_scores(inputs.predictions, "sift", query.sequence, notes, names)
    requested = pl.Series("protein_change", options.mutation, pl.String)
    for rows in (requested.to_frame(), ddg):
        changes = changes.join(rows, "protein_change", "full", coalesce=True)
    changes = changes.join(sift, "protein_change", "left").with_columns(
        position=pl.col("protein_change").str.extract(r"(\d+)").cast(pl.Int64),
        is_requested=pl.col("protein_change").is_in(requested.implode()),
    )
    return changes.filter(pl.col("position") <= len(query.sequence) + 1)


def _membrane(protein: str, notes: list[Note]) -> tuple[pl.DataFrame, pl.DataFrame]:
    profile, half = membrane.tendency_profile(protein), membrane.WINDOW // 2
    centres, numbers = np.array(membrane.helix_centres(profile), np.int64), np.zeros(len(protein), np.int64)
    for number, centre in enumerate(centres, 1):
        numbers[centre - half : centre + half + 1] = number
    if len(centres) and centres[0] + half < SIGNAL_REACH:
        notes.append(info("signal_peptide", "Helix 1 is near the N-terminus, and may be a signal peptide."))
    residues = {
        "position": np.arange(len(protein)) + 1,
        "residue": list(protein),
        "tendency": pl.Series(profile, nan_to_null=True),
        "helix": pl.Series(numbers).replace(0, None),
    }
    helices = {
        "helix": np.arange(len(centres)) + 1,
        "first_residue": centres + 1 - half,
        "last_residue": centres + 1 + half,
        "tendency": profile[centres],
        "is_strong": profile[centres] >= membrane.STRONG,
    }
    return pl.DataFrame(residues), pl.DataFrame(helices)


def _conservation(
    query: Query, candidates: pl.DataFrame | None, options: Options, notes: list[Note]
) -> tuple[dict[str, pl.Series | pl.Expr], Floats]:
    """Return columns of `protein_residues`, and the frequencies, which are 0 where homologues are few."""
    aligned, aligner = [query.sequence], None
    if candidates is None:
        notes.append(info("no_homologues", "To score conservation, name a protein set with --homologues."))
    else:
        try:
            found = set(homologues.find_homologues(query, candidates, options, notes)["sequence"])
        except NothingFoundError:
            found = set()
        if len(others := sorted(found - {query.sequence})) < MIN_HOMOLOGUES:
            text = f"Conservation is not scored, because it needs {MIN_HOMOLOGUES} distinct homologues. "
            text += f"{query.name} has {len(others)} in {listing(options.homologues)}."
            notes.append(warning("too_few_homologues", text))
        else:
            aligned, aligner = align([query.sequence, *others], notes, is_protein=True)
    codes = alignments.encode(aligned, AMINO_ACIDS)[:, np.array(list(aligned[0])) != "-"]
    present = (codes[1:] != alignments.UNKNOWN).sum(axis=0)
    frequencies = np.zeros((len(present), len(AMINO_ACIDS)))
    if (enough := present >= MIN_HOMOLOGUES).any():
        frequencies[enough] = alignments.column_frequencies(codes)[enough]
    scores = np.where(enough, alignments.conservation(frequencies), np.nan)
    columns: dict[str, pl.Series | pl.Expr] = {
        "n_homologues": pl.Series(present),
        "conservation": pl.Series(scores, nan_to_null=True),
        "aligner": pl.lit(aligner, pl.String),
    }
    return columns, frequencies


def _profile_scores(changes: Substitutions, frequencies: Floats) -> pl.Series:
    logs = np.full(frequencies.shape, np.nan)
    if (is_scored := frequencies.any(axis=1)).any():
        logs[is_scored] = alignments.log_profile(frequencies[is_scored])
    return pl.Series(logs[changes.places, changes.new] - logs[changes.places, changes.old], nan_to_null=True)


ANALYSIS = replace(
    common.joint_analysis(Options, gather, compute, TABLES, revision=4, reason="it predicts stability"),
    fallbacks=stability.FALLBACKS,
)
