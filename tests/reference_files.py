"""A made-up genome with gene models and variants, whose proteins are known."""

import itertools
import random
from dataclasses import dataclass
from pathlib import Path

from Bio.Seq import reverse_complement, translate

from tests.support import vcf_text, write

SENSE = [c for c in map("".join, itertools.product("ACGT", repeat=3)) if translate(c) != "*"]


@dataclass(frozen=True)
class Gene:
    name: str  # its transcript is NAME.1
    chrom: str
    strand: str
    exons: list  # (first, last), in the genome's order
    cds: list
    protein: str  # without the stop

    @property
    def coding_positions(self):
        """The genome position of each base of the coding sequence, from 5' to 3'."""
        positions = [pos for start, end in self.cds for pos in range(start, end + 1)]
        return positions[::-1] if self.strand == "-" else positions


@dataclass(frozen=True)
class Reference:
    sequences: dict
    genes: list
    fasta: Path
    gff: Path
    vcf: Path


def random_bases(rng, n):
    return "".join(rng.choices("ACGT", k=n))


def fasta_text(sequences, width=60):
    return "".join(
        f">{name}\n" + "".join(f"{text[at : at + width]}\n" for at in range(0, len(text), width))
        for name, text in sequences.items()
    )


def _gene(rng, name, chrom, strand, before):
    """Three exons, with untranslated ends of 30 bases and introns that may split codons."""
    coding = "ATG" + "".join(rng.choices(SENSE, k=98)) + rng.choice(["TAA", "TAG", "TGA"])
    cuts = [0, rng.randrange(60, 120), rng.randrange(180, 240), len(coding)]
    text, cds = random_bases(rng, 30), []
    for start, end in itertools.pairwise(cuts):
        cds.append((len(text) + 1, len(text) + end - start))
        text += coding[start:end] + (f"GT{random_bases(rng, 76)}AG" if end < len(coding) else "")
    text += random_bases(rng, 30)
    if strand == "-":
        text, cds = reverse_complement(text), [(len(text) + 1 - b, len(text) + 1 - a) for a, b in cds[::-1]]
    cds = [(before + start, before + end) for start, end in cds]
    exons = [(before + 1, cds[0][1]), cds[1], (cds[2][0], before + len(text))]
    return text, Gene(name, chrom, strand, exons, cds, translate(coding)[:-1])


def gff_text(genes):
    lines = ["##gff-version 3"]
    for gene in genes:
        span, mrna = (gene.exons[0][0], gene.exons[-1][1]), f"{gene.name}.1"
        rows = [
            ("gene", *span, ".", f"ID={gene.name}"),
            ("mRNA", *span, ".", f"ID={mrna};Parent={gene.name}"),
        ]
        rows += [("exon", *exon, ".", f"Parent={mrna}") for exon in gene.exons]
        done = 0
        for start, end in gene.cds[:: -1 if gene.strand == "-" else 1]:
            rows.append(("CDS", start, end, -done % 3, f"Parent={mrna}"))
            done += end - start + 1
        lines += [
            f"{gene.chrom}\t.\t{k}\t{a}\t{b}\t.\t{gene.strand}\t{p}\t{more}" for k, a, b, p, more in rows
        ]
    return "\n".join([*lines, ""])


def variants_text(variants, samples=("A", "B"), header=(), seed=0):
    """A VCF of (chrom, pos, ref, alt), named v1, v2..., with random calls."""
    rng = random.Random(seed)
    records = [
        f"{chrom} {pos} v{number} {ref} {alt} . . . GT "
        + " ".join(rng.choices(["0/0", "0/1", "1/1"], k=len(samples)))
        for number, (chrom, pos, ref, alt) in enumerate(variants, 1)
    ]
    return vcf_text(samples, records, header=header)


def write_reference(folder, *, seed=1, n_chroms=2, n_genes=4, n_snps=60, n_samples=20):
    """Write genome.fa, genes.gff3 and panel.vcf. Counts are per chromosome; strands alternate.

    Chromosomes are Chr01..., genes G1_1, G1_2..., samples S001..., and SNPs v1...
    """
    rng, sequences, genes, variants = random.Random(seed), {}, [], []
    for number in range(1, n_chroms + 1):
        chrom, bases = f"Chr{number:02}", random_bases(rng, 500)
        for index in range(n_genes):
            text, gene = _gene(rng, f"G{number}_{index + 1}", chrom, "+-"[index % 2], len(bases))
            bases += text + random_bases(rng, 500)
            genes.append(gene)
        sequences[chrom] = bases
        for pos in sorted(rng.sample(range(1, len(bases) + 1), n_snps)):
            variants.append((chrom, pos, bases[pos - 1], rng.choice("ACGT".replace(bases[pos - 1], ""))))
    samples = [f"S{number:03}" for number in range(1, n_samples + 1)]
    folder.mkdir(exist_ok=True)
    return Reference(
        sequences,
        genes,
        write(folder / "genome.fa", fasta_text(sequences)),
        write(folder / "genes.gff3", gff_text(genes)),
        write(folder / "panel.vcf", variants_text(variants, samples, seed=seed)),
    )
