"""Splices a transcript's coding sequence out of the genome, and translates it."""

from dataclasses import dataclass

import polars as pl

from warehouse.genetics.genome import Genome, reverse_complement, translate

Stretch = tuple[int, int]  # first and last position


@dataclass(frozen=True)
class Transcript:
    name: str
    gene: str
    chrom: str
    strand: str | None  # None if unknown, or if its parts lie on both
    is_primary: bool
    exons: tuple[Stretch, ...]  # in the genome's order
    cds: tuple[Stretch, ...]  # in the same order, without the bases before the first whole codon
    phase: int  # the number of those bases

    def coding_sequence(self, genome: Genome) -> str:
        """Return the spliced bases from 5' to 3', with the stop codon."""
        bases = "".join([genome.bases(self.chrom, start, end) for start, end in self.cds])
        return reverse_complement(bases) if self.strand == "-" else bases

    def protein(self, genome: Genome) -> str:
        return translate(self.coding_sequence(genome)).removesuffix("*")

    def cds_position(self, pos: int) -> int | None:
        """Return the place of a genome position in the coding sequence, from 1."""
        before = 0
        for start, end in reversed(self.cds) if self.strand == "-" else self.cds:
            if start <= pos <= end:
                return before + (end - pos if self.strand == "-" else pos - start) + 1
            before += end - start + 1
        return None


def transcripts_of(features: pl.DataFrame) -> list[Transcript]:
    """Return the transcripts among rows of `gene_features`, by chromosome and name."""
    kind = pl.col("feature")
    rows = (
        features.drop_nulls("transcript")
        .sort("start_pos", "end_pos")
        .group_by("chrom", "transcript")
        .agg(
            pl.first("gene"),
            pl.when(pl.col("strand").n_unique() == 1).then(pl.first("strand")),
            pl.col("is_primary").any(),
            *(
                pl.col(column).filter(kind == part).alias(f"{part}_{column}")
                for part in ("exon", "cds")
                for column in ("start_pos", "end_pos")
            ),
            pl.col("phase").filter(kind == "cds").fill_null(0),
        )
        .sort("chrom", "transcript")
    )
    found = []
    for chrom, name, gene, strand, is_primary, starts, ends, cds_starts, cds_ends, phases in rows.iter_rows():
        phase = phases[-1 if strand == "-" else 0] if phases else 0
        cds = _trimmed(list(zip(cds_starts, cds_ends, strict=True)), phase, strand)
        exons = tuple(zip(starts, ends, strict=True))
        found.append(Transcript(name, gene, chrom, strand, is_primary, exons or cds, cds, phase))
    return found


def _trimmed(cds: list[Stretch], phase: int, strand: str | None) -> tuple[Stretch, ...]:
    at = -1 if strand == "-" else 0
    for _ in range(phase):
        if cds:
            start, end = cds[at]
            cds[at] = (start, end - 1) if strand == "-" else (start + 1, end)
            if start == end:
                del cds[at]
    return tuple(cds)
