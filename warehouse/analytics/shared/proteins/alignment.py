"""Aligns sequences, with MAFFT where it is installed."""

import io
import tempfile
from collections.abc import Sequence
from typing import Any

from warehouse.analytics.shared.proteins.programs import MAFFT, write_numbered
from warehouse.errors import DataError

MOST_LETTERS = 20_000
STAR = "pairwise alignment to one sequence"


def pairwise_aligner(mode: str, *, is_protein: bool) -> Any:
    """Return Biopython's aligner with the scores of BLASTP or of EMBOSS needle."""
    from Bio.Align import PairwiseAligner, substitution_matrices

    aligner = PairwiseAligner(mode=mode)
    aligner.substitution_matrix = substitution_matrices.load("BLOSUM62" if is_protein else "NUC.4.4")
    aligner.open_gap_score, aligner.extend_gap_score = (-12, -1) if is_protein else (-10, -0.5)
    return aligner


def scorable(sequence: str) -> str:
    """Spell as X the rare amino acids that BLOSUM62 lacks."""
    return sequence.translate(str.maketrans("JOU", "XXX"))


def align(sequences: Sequence[str], notes: list[str], *, is_protein: bool) -> tuple[list[str], str]:
    """Return the sequences with gaps, and what aligned them."""
    import Bio
    from Bio import SeqIO

    if (longest := max(map(len, sequences))) > MOST_LETTERS:
        problem = f"A sequence has {longest:,} letters; the limit for an alignment is {MOST_LETTERS:,}."
        raise DataError(problem, fix="Leave it out, or align proteins rather than bases.")
    if MAFFT.path is None:
        notes.append(
            f"Warning: MAFFT is not installed, so this is a {STAR}, which is poorer for distant ones. "
            "Install mafft and run with --force."
        )
        return star_alignment(sequences, is_protein=is_protein), f"{STAR} (Biopython {Bio.__version__})"
    with tempfile.TemporaryDirectory() as folder:
        kind = ["--amino", "--anysymbol"] if is_protein else ["--nuc"]
        text = MAFFT.run(
            folder, "--auto", "--quiet", "--inputorder", *kind, write_numbered(folder, sequences)
        )
    aligned = [str(record.seq).upper() for record in SeqIO.parse(io.StringIO(text), "fasta")]
    if [row.replace("-", "") for row in aligned] != list(sequences):
        raise DataError(
            "MAFFT did not return the sequences that it was given.", fix="Check its installation."
        )
    return aligned, MAFFT.version()


def star_alignment(sequences: Sequence[str], *, is_protein: bool) -> list[str]:
    """Align each sequence to the one of median length. Insertions share columns, but are not aligned."""
    aligner = pairwise_aligner("global", is_protein=is_protein)
    aligner.end_gap_score = -0.5
    centre = scorable(sorted(sequences, key=len)[len(sequences) // 2])
    rows = []
    for sequence in sequences:
        cells, at = [""] * (2 * len(centre) + 1), 0  # what comes before each letter of the centre, and at it
        for of_centre, own in aligner.align(centre, scorable(sequence))[0].indices.T.tolist():
            cells[at + (of_centre >= 0)] += sequence[own] if own >= 0 else "-"
            at += 2 * (of_centre >= 0)
        rows.append(cells)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["".join(cell.ljust(width, "-") for cell, width in zip(row, widths, strict=True)) for row in rows]
