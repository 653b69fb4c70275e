"""Compares `effects` with bcftools csq, in its local mode."""

import gzip
import random

import polars as pl
from Bio import SeqIO

from tests.reference_files import fasta_text, random_bases, variants_text
from tests.support import peer, write
from warehouse.analytics.genes.effects.analysis import effects_of
from warehouse.analytics.genes.effects.tables import RANKS
from warehouse.analytics.shared.genes.orientation import oriented_alleles
from warehouse.genetics.genome import Genome
from warehouse.loaders.genes.parse import read_models

FROM_VCF = {"dataset": "d", "ref_is_genome": None, "is_stranded": True, "is_oriented": True}
SIZES = {"snp": (1, 1), "mnp": (2, 4), "insertion": (1, 1), "deletion": (2, 7), "complex": (3, 8)}  # of REF


def genome_of(sequences):
    lengths = {name: len(bases) for name, bases in sequences.items()}
    return Genome(None, lengths, lambda chrom, start, end: sequences[chrom][max(start, 1) - 1 : end])


def effects(variants, features, sequences, flank=0, **dataset):
    """The rows for (chrom, pos, ref, alt), whose variant_id counts from 1."""
    schema = {"chrom": pl.String, "pos": pl.Int64, "ref": pl.String, "alt": pl.String}
    rows = pl.DataFrame(variants, schema, orient="row").with_row_index("variant_id", 1)
    genome = genome_of(sequences)
    alleles = oriented_alleles(rows.with_columns(variant=pl.lit("v")), genome, FROM_VCF | dataset, [])
    return effects_of(alleles, features, genome, flank)


def planted(features, sequences, n, kind, seed=1):
    """Random left-aligned variants in coding genes, half within 10 bases of an exon's or CDS's end."""
    rng, found = random.Random(seed), set()
    parts = features.filter(pl.col("feature") != "gene", biotype="protein_coding")
    parts = parts.select("chrom", "start_pos", "end_pos").rows()
    while len(found) < n:
        chrom, start, end = rng.choice(parts)
        pos = rng.choice([rng.randint(start, end), rng.choice([start, end]) + rng.randint(-10, 10)])
        size = rng.randint(*SIZES[kind])
        ref = sequences[chrom][pos - 1 : pos - 1 + size]
        if kind in ("insertion", "deletion"):
            alt = ref[:1] + (random_bases(rng, rng.randint(1, 6)) if kind == "insertion" else "")
        else:
            alt = "".join(rng.choice("ACGT".replace(base, "")) for base in ref)
        if kind == "complex":  # as FreeBayes joins close changes, with the bases between them
            alt = alt[:1] + random_bases(rng, rng.randint(0, 2)) + ref[rng.randint(1, 2) : -1] + alt[-1:]
        if pos > 0 and len(ref) == size and set(ref) <= set("ACGT") and ref[-1] != alt[-1]:
            found.add((chrom, pos, ref, alt))
    return sorted(found)


def ensembl_text(features):
    """Coding transcripts in the dialect that csq needs. Each is its own gene, so that all terms name it."""
    lines = []
    for (name,), rows in features.drop_nulls("transcript").group_by("transcript", maintain_order=True):
        parts = {kind: rows.filter(feature=kind).select("start_pos", "end_pos", "phase").rows()
                 for kind in ("transcript", "exon", "cds")}  # fmt: skip
        if not parts["cds"]:
            continue
        chrom, strand, (span,) = rows["chrom"][0], rows["strand"][0], parts["transcript"]
        first, last, parent = parts["cds"][0][0], parts["cds"][-1][1], f"Parent=transcript:{name}"
        left, right = ["five_prime_UTR", "three_prime_UTR"][:: -1 if strand == "-" else 1]
        records = [
            ("gene", *span, f"ID=gene:{name};Name={name};biotype=protein_coding"),
            ("mRNA", *span, f"ID=transcript:{name};Parent=gene:{name};biotype=protein_coding"),
            *(("exon", *exon, parent) for exon in parts["exon"]),
            *(("CDS", *cds, parent) for cds in parts["cds"]),
            *((left, a, min(b, first - 1), None, parent) for a, b, _ in parts["exon"] if a < first),
            *((right, max(a, last + 1), b, None, parent) for a, b, _ in parts["exon"] if b > last),
        ]
        for kind, start, end, phase, more in records:
            lines.append(
                f"{chrom}\t.\t{kind}\t{start}\t{end}\t.\t{strand}\t{'.' if phase is None else phase}\t{more}"
            )
    return "\n".join([*lines, ""])


def csq(folder, variants, gff, sequences):
    """Return a row per variant_id and gene, with csq's terms and amino-acid change."""
    header = [f"##contig=<ID={name}>" for name in sequences]
    header.append('##FORMAT=<ID=GT,Number=1,Type=String,Description="">')
    (folder / "csq.fa.fai").unlink(missing_ok=True)
    fasta = write(folder / "csq.fa", fasta_text(sequences))
    vcf = write(folder / "csq.vcf", variants_text(variants, header=header))
    rows = []
    for line in peer("bcftools", "csq", "-l", "-s", "-", "-f", fasta, "-g", gff, vcf).splitlines():
        if "BCSQ=" in line and not line.startswith("#"):
            cells = line.split("\t")
            for entry in cells[7].partition("BCSQ=")[2].split(","):
                terms, gene, *more = entry.split("|")
                rows.append((int(cells[2][1:]), gene, terms.lstrip("*"), more[3] if more[3:] else None))
    schema = {"variant_id": pl.UInt32, "transcript": pl.String, "csq": pl.String, "csq_change": pl.String}
    return pl.DataFrame(rows, schema, orient="row")


def _united(rows, column, keys):
    def spelt(texts):
        terms = {term for text in texts for term in text.split("&")} - {"NMD_transcript"}
        return "&".join(sorted(terms, key=lambda term: RANKS.get(term, len(RANKS))))

    united = rows.group_by(keys).agg(column, pl.exclude(column).drop_nulls().first())
    return united.with_columns(pl.Series(column, map(spelt, united[column].to_list()), pl.String))


def compared(folder, variants, features, sequences):
    """Our rows on coding transcripts and csq's, side by side.

    csq says "intron" once a record, and only if it has nothing else to say, so other such rows are left out.
    """
    gff, keys = write(folder / "csq.gff", ensembl_text(features)), ["variant_id", "transcript"]
    theirs = _united(csq(folder, variants, gff, sequences), "csq", keys)
    ours = effects(variants, features, sequences).join(features.filter(feature="cds"), "transcript", "semi")
    rows = ours.join(theirs, keys, "full", coalesce=True)
    is_unsaid = pl.col("csq").is_null() & pl.col("csq").is_not_null().any().over("variant_id")
    return rows.filter(~(is_unsaid & pl.col("consequences").eq_missing("intron")))


def compared_case(folder, case):
    """Each allele of a folder of variant-effect-cases, with the terms of all transcripts together."""
    (gff,), (fasta,) = case.glob("*.gff"), case.glob("*.fa")
    sequences, variants = sequences_of(fasta), set()
    for vcf in case.glob("*.vcf"):
        records = [line.split("\t") for line in vcf.read_text().splitlines() if line and line[0] != "#"]
        variants |= {(r[0], int(r[1]), r[3], alt) for r in records for alt in r[4].split(",") if alt != r[3]}
    variants = sorted(variants)
    ours = effects(variants, read_models(gff).features, sequences)
    is_mild = pl.col("consequence").is_in(["intron", "non_coding"])
    ours = _united(ours.filter(~is_mild | is_mild.all().over("variant_id")), "consequences", "variant_id")
    theirs = _united(csq(folder, variants, gff, sequences), "csq", "variant_id").drop("transcript")
    return ours.join(theirs, "variant_id", "left").with_columns(pl.col("csq").fill_null("intergenic"))


def sequences_of(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt") as file:
        return {record.id: str(record.seq).upper() for record in SeqIO.parse(file, "fasta")}


def as_csq_spells():
    """A substitution of one amino acid, from A123T to 123A>123T, and from A123A to 123A."""
    old, new = (pl.col("protein_change").str.slice(at, 1) for at in (0, -1))
    before = pl.format("{}{}", "protein_pos", old)
    return pl.when(old == new).then(before).otherwise(pl.format("{}>{}{}", before, "protein_pos", new))
