"""Aligns sequences, with MAFFT where it is installed."""

import io
import tempfile
from collections.abc import Sequence
from typing import Any

from warehouse.analytics.shared.proteins.programs import MAFFT, write_numbered
from warehouse.errors import DataError
from warehouse.notes import Note, warning

MAX_LETTERS = 20_000
STAR = "pairwise alignment to one sequence"


def pairwise_aligner(mode: str, *, is_protein: bool) -> Any:
    """Return Biopython's aligner with the scores of BLASTP or of EMBOSS needle."""
    from Bio.Align import PairwiseAligner, substitution_matrices

    aligner = PairwiseAligner(mode=mode)
    aligner.substitution_matrix = substitution_matrices.load("BLOSUM62" if is_protein else "NUC.4.4")
    aligner.open_gap_score, aligner.extend_gap_score = (-12, -1) if is_protein else (-10, -0.5)
    return aligner


def scorable(sequence: str) -> str:
    """Replace the rare amino acids that BLOSUM62 lacks with X."""
    return sequence.translate(str.maketrans("JOU", "XXX"))


def align(sequences: Sequence[str], notes: list[Note], *, is_protein: bool) -> tuple[list[str], str]:
    """Return the sequences with gaps, and the name of the aligner."""
    import Bio
    from Bio import SeqIO

    if (longest := max(map(len, sequences))) > MAX_LETTERS:
        problem = f"A sequence has {longest:,} letters; the limit for an alignment is {MAX_LETTERS:,}."
        raise DataError(problem, fix="Leave it out, or align proteins rather than bases.")
    if MAFFT.path is None:
        text = f"MAFFT is not installed, so this is a {STAR}, which is less accurate for distant sequences."
        notes.append(warning("mafft_missing", f"{text} Install mafft and run with --force."))
        return star_alignment(sequences, is_protein=is_protein), f"{STAR} (Biopython {Bio.__version__})"
    with tempfile.TemporaryDirectory() as folder:
        kind = ["--amino", "--anysymbol"] if is_protein else ["--nuc"]
        out = MAFFT.run(folder, "--auto", "--quiet", "--inputorder", *kind, write_numbered(folder, sequences))
    aligned = [str(record.seq).upper() for record in SeqIO.parse(io.StringIO(out), "fasta")]
    if [row.replace("-", "") for row in aligned] != list(sequences):
        raise DataError("MAFFT returned other sequences than it was given.", fix="Check its installation.")
    return aligned, MAFFT.version()


def star_alignment(sequences: Sequence[str], *, is_protein: bool) -> list[str]:
    """Align each sequence to the one of median length. Insertions share columns, but are not aligned."""
    aligner = pairwise_aligner("global", is_protein=is_protein)
    aligner.end_gap_score = -0.5
    centre = scorable(sorted(sequences, key=len)[len(sequences) // 2])
    rows = []
    for sequence in sequences:
        cells, at = [""] * (2 * len(centre) + 1), 0  # what comes before each letter of the centre, and at it
        for in_centre, in_sequence in aligner.align(centre, scorable(sequence))[0].indices.T.tolist():
            cells[at + (in_centre >= 0)] += sequence[in_sequence] if in_sequence >= 0 else "-"
            at += 2 * (in_centre >= 0)
        rows.append(cells)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["".join(cell.ljust(width, "-") for cell, width in zip(row, widths, strict=True)) for row in rows]
