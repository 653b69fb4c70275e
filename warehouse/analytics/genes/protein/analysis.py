"""Finds a protein's membrane helices from its hydrophobicity, and scores its mutations against homologues.

Helices come from a sliding window, not from TMHMM. Scores come from alignment columns, not from SIFT.
Stability (ddg) and SIFT values are shown if they have been loaded.
"""

import numpy as np
import polars as pl

from warehouse.analytics.genes.protein import mutations
from warehouse.analytics.genes.protein.tables import TABLES
from warehouse.analytics.shared import common
from warehouse.analytics.shared.proteins import homologues
from warehouse.analytics.shared.proteins.alignment import align
from warehouse.analytics.shared.proteins.coding import check_reading_frame, coding_calls
from warehouse.analytics.shared.proteins.homologues import HomologueOptions, Proteins, Query
from warehouse.errors import DataError, UsageError
from warehouse.genetics.arrays import Floats
from warehouse.notes import Note, info, warning
from warehouse.schema.analysis import Read, Reader, Result
from warehouse.stats.genes import alignments, membrane
from warehouse.stats.genes.alignments import AMINO_ACIDS

Inputs = tuple[Proteins, pl.DataFrame]
MIN_HOMOLOGUES = 3  # a column is scored only if this many homologues have a residue in it
SIGNAL_REACH = 35  # a signal peptide's hydrophobic core ends within so many residues


def gather(options: HomologueOptions, _: str, read: Reader) -> Inputs:
    if not options.subject:
        raise UsageError("No protein is named.", fix="Give --gene NAME, or --protein NAME for a loaded one.")
    return homologues.read_proteins(options, read), read(Read("variant_predictions"))


def compute(options: HomologueOptions, _: str, inputs: Inputs) -> Result:
    (proteins, predictions), notes = inputs, list[Note]()
    query, gene = proteins.query, proteins.gene
    assert query
    if not query.sequence:
        raise DataError(f"{query.name} begins with a stop.", fix="Check that the gene models fit the genome.")
    changes = pl.DataFrame(schema=mutations.COLUMNS)
    if gene:
        check_reading_frame(gene, notes)
        changes = mutations.observed_mutations(gene.cds, coding_calls(gene, options, notes))
    residues, helices = _membrane(query.sequence, notes)
    columns, profile = _conservation(query, proteins.candidates, options, notes)
    residues = residues.with_columns(**columns)
    names = query.name, gene.transcript.gene if gene else query.name
    ddg = mutations.loaded_scores(predictions, "ddg", query.sequence, notes, names)
    sift = mutations.loaded_scores(predictions, "sift", query.sequence, notes, names)
    changes = changes.join(ddg, "protein_change", "full", coalesce=True).join(sift, "protein_change", "left")
    number = pl.col("protein_change").str.extract(r"(\d+)").cast(pl.Int64)
    changes = changes.with_columns(position=number).filter(number <= len(query.sequence) + 1)
    scores = pl.Series([_score(change, profile) for change in changes["protein_change"]], dtype=pl.Float64)
    changes = changes.with_columns(profile_score=scores)
    changes = changes.join(residues.select("position", "helix", "conservation"), "position", "left")
    tables = {
        "protein_residues": residues,
        "protein_helices": helices,
        "protein_mutations": changes.sort("position", "protein_change", "variant"),
    }
    protein = pl.lit(query.name)
    return Result({name: rows.with_columns(protein=protein) for name, rows in tables.items()}, notes)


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
    query: Query, candidates: pl.DataFrame | None, options: HomologueOptions, notes: list[Note]
) -> tuple[dict[str, pl.Series | pl.Expr], Floats]:
    """Return columns of `protein_residues`, and the log profile, which is NaN where homologues are few."""
    from Bio.Align import substitution_matrices

    aligned, aligner = [query.sequence], None
    if candidates is None:
        notes.append(info("no_homologues", "To score conservation, name a protein set with --homologues."))
    else:
        found = homologues.find_homologues(query, candidates, options, notes)
        if len(others := sorted(set(found["sequence"]) - {query.sequence})) < MIN_HOMOLOGUES:
            text = f"Conservation is not scored, because it needs {MIN_HOMOLOGUES} distinct homologues."
            notes.append(warning("too_few_homologues", text))
        else:
            aligned, aligner = align([query.sequence, *others], notes, is_protein=True)
    codes = alignments.encode(aligned, AMINO_ACIDS)[:, np.array(list(aligned[0])) != "-"]
    present = (codes[1:] != alignments.UNKNOWN).sum(axis=0)
    scores, profile = np.full(len(present), np.nan), np.full((len(present), len(AMINO_ACIDS)), np.nan)
    if (enough := present >= MIN_HOMOLOGUES).any():
        blosum, frequencies = substitution_matrices.load("BLOSUM62"), alignments.column_frequencies(codes)
        half_bits = np.array([[blosum[a][b] for b in AMINO_ACIDS] for a in AMINO_ACIDS])
        scores[enough] = alignments.conservation(frequencies)[enough]
        profile[enough] = alignments.log_profile(frequencies, half_bits)[enough]
    columns: dict[str, pl.Series | pl.Expr] = {
        "n_homologues": pl.Series(present),
        "conservation": pl.Series(scores, nan_to_null=True),
        "aligner": pl.lit(aligner, pl.String),
    }
    return columns, profile


def _score(change: str, profile: Floats) -> float | None:
    match = mutations.SUBSTITUTION.fullmatch(change)
    if not match or not {match[1], match[3]} <= set(AMINO_ACIDS):
        return None
    logs = profile[int(match[2]) - 1]
    score = logs[AMINO_ACIDS.index(match[3])] - logs[AMINO_ACIDS.index(match[1])]
    return None if np.isnan(score) else float(score)


ANALYSIS = common.joint_analysis(HomologueOptions, gather, compute, TABLES, revision=3)
