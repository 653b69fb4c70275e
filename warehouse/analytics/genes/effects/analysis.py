"""Predicts the consequence of each allele for each transcript that it overlaps. No filters apply."""

import itertools
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

import polars as pl

from warehouse.analytics.genes.effects.consequences import Change, Model, change_of
from warehouse.analytics.genes.effects.tables import IMPACTS, RANKS, TABLES
from warehouse.analytics.shared import common
from warehouse.analytics.shared.genes.orientation import oriented_alleles
from warehouse.analytics.shared.genes.reference import read_features, read_genome
from warehouse.analytics.shared.genes.transcripts import Transcript, transcripts_of
from warehouse.analytics.shared.genotypes.panel import DatasetOption
from warehouse.errors import DataError, count, listing
from warehouse.genetics.genome import Genome
from warehouse.genetics.genotypes import Genotypes
from warehouse.notes import Note, warning
from warehouse.schema.analysis import Between, Read, Reader, Result

MAX_VARIANTS = 5_000_000
MAX_SHORT_ALLELE = 100  # bases; longer alleles are compared with every transcript
EFFECT_COLUMNS = {
    "index": pl.UInt32,
    "gene": pl.String,
    "transcript": pl.String,
    "is_primary": pl.Boolean,
    "consequences": pl.String,
    "cds_pos": pl.Int64,
    "protein_pos": pl.Int64,
    "protein_change": pl.String,
    "codon_change": pl.String,
    "distance": pl.Int64,
    "doubt": pl.String,
}
NO_MODELS = "No gene model lies on its chromosome."
Row = tuple[Any, ...]


@dataclass(frozen=True, kw_only=True)
class Options:
    name: Annotated[str, "Name of the result. Use different names to keep several results."] = "default"
    dataset: DatasetOption = None
    flank: Annotated[int, "Bases that count as upstream or downstream of a gene.", Between(0, 20_000)] = 2000


class Inputs(NamedTuple):
    genotypes: Genotypes
    dataset: dict[str, Any]
    features: pl.DataFrame
    genome: Genome


def gather(options: Options, _: str, read: Reader) -> Inputs:
    genotypes: Genotypes = read(Read("genotypes", dataset=options.dataset))
    dataset = read(Read("datasets", dataset=genotypes.dataset)).row(0, named=True)
    if dataset["is_dominant"]:
        raise DataError(f"{genotypes.dataset} scores presence or absence, so it has no alleles.")
    if len(genotypes.variants) > MAX_VARIANTS:
        problem = f"{genotypes.dataset} has more than the limit of {MAX_VARIANTS:,} variants."
        raise DataError(problem, fix="Load the chromosomes or regions of interest as a separate dataset.")
    return Inputs(genotypes, dataset, read_features(genotypes, read), read_genome(genotypes, read))


def compute(options: Options, _: str, inputs: Inputs) -> Result:
    notes: list[Note] = []
    alleles = oriented_alleles(inputs.genotypes.variants, inputs.genome, inputs.dataset, notes)
    rows = effects_of(alleles, inputs.features, inputs.genome, options.flank)
    unknown = rows.filter("is_most_severe", consequence="unknown")
    if len(unknown) == len(inputs.genotypes.variants):
        raise DataError(
            f"No consequence can be predicted. {unknown['reason'].mode().sort()[0]}",
            fix=f"The dataset has {listing(unknown['chrom'].unique().sort())}; the genome "
            f"{listing(inputs.genome.lengths)}; the gene models "
            f"{listing(inputs.features['chrom'].unique().sort())}. Load with --chrom-map to rename them.",
        )
    for reason, n in unknown["reason"].value_counts().sort("reason").rows():
        text = f"The consequence of {count(n, 'variant')} is unknown. {reason}"
        notes.append(warning("consequence_unknown", text))
    doubted = rows.filter(pl.col("consequence") != "unknown").drop_nulls("reason")["transcript"]
    if len(doubted := doubted.unique().sort()):
        notes.append(warning("internal_stop", f"The gene model of {listing(doubted)} has an internal stop."))
    return Result({"variant_effects": rows.with_columns(dataset=pl.lit(inputs.genotypes.dataset))}, notes)


def effects_of(alleles: pl.DataFrame, features: pl.DataFrame, genome: Genome, flank: int) -> pl.DataFrame:
    """Add consequences to the rows that `oriented_alleles` returns."""
    has_models = pl.col("chrom").is_in(features["chrom"].unique().implode())
    reason = pl.coalesce("reason", pl.when(~has_models).then(pl.lit(NO_MODELS)))
    alleles = alleles.with_columns(reason).with_row_index()
    by_chrom = alleles.filter(pl.col("reason").is_null()).partition_by("chrom", as_dict=True)
    frames = [pl.DataFrame(schema=EFFECT_COLUMNS)]
    models = transcripts_of(_with_bare_genes(features))
    for chrom, transcripts in itertools.groupby(models, lambda transcript: transcript.chrom):
        if (chrom,) in by_chrom:
            found = _on_chromosome(by_chrom[(chrom,)], list(transcripts), genome, flank)
            frames.append(pl.DataFrame(list(found), EFFECT_COLUMNS, orient="row"))
    rest = pl.when(pl.col("reason").is_null()).then(pl.lit("intergenic")).otherwise(pl.lit("unknown"))
    rows = alleles.join(pl.concat(frames), "index", "left")
    rows = rows.with_columns(pl.col("consequences").fill_null(rest), reason=pl.coalesce("reason", "doubt"))
    consequence = pl.col("consequences").str.extract("^([^&]+)")
    rows = rows.with_columns(
        consequence=consequence,
        impact=consequence.replace_strict(IMPACTS, default=None),
        rank=consequence.replace_strict(RANKS, default=len(RANKS)),
        is_other=~pl.col("is_primary"),
    ).sort("variant_id", "rank", "is_other", "distance", "transcript", "gene", "index")
    rows = rows.with_columns(is_most_severe=pl.col("variant_id").is_first_distinct())
    is_bare = pl.col("transcript").str.starts_with("\0")
    rows = rows.with_columns(pl.when(~is_bare).then(pl.col("transcript", "is_primary")))
    return rows.drop("index", "doubt", "rank", "is_other")


def _with_bare_genes(features: pl.DataFrame) -> pl.DataFrame:
    """Give a gene without transcripts, such as a pseudogene, a temporary transcript of one exon."""
    bare = features.filter(feature="gene").join(features.drop_nulls("transcript"), "gene", "anti")
    bare = bare.with_columns(feature=pl.lit("exon"), transcript="\0" + pl.col("gene"), is_primary=True)
    return pl.concat([features, bare])


def _on_chromosome(
    alleles: pl.DataFrame, transcripts: list[Transcript], genome: Genome, flank: int
) -> Iterator[Row]:
    changes = sorted(
        (Change(pos, pos, alt) if len(ref) == len(alt) == 1 else change_of(pos, ref, alt), index)
        for index, pos, ref, alt in alleles.select("index", "pos", "ref", "alt").iter_rows()
    )
    long = [item for item in changes if item[0].end - item[0].start > MAX_SHORT_ALLELE]
    changes = [item for item in changes if item[0].end - item[0].start <= MAX_SHORT_ALLELE]
    starts = [change.start for change, _ in changes]

    def within(first: int, last: int) -> list[tuple[Change, int]]:
        near = changes[bisect_left(starts, first - MAX_SHORT_ALLELE) : bisect_right(starts, last)]
        return [item for item in near + long if item[0].end >= first and item[0].start <= last]

    touching: set[int] = set()
    transcripts = sorted(transcripts, key=lambda transcript: transcript.exons[0])
    for transcript in transcripts:
        if inside := within(transcript.exons[0][0], transcript.exons[-1][1]):
            touching.update(index for _, index in inside)
            yield from _transcript_effects(transcript, genome, inside)
    for transcript in transcripts:
        if transcript.is_primary and transcript.strand:
            first, last = transcript.exons[0][0], transcript.exons[-1][1]
            sides = ("upstream", "downstream")[:: -1 if transcript.strand == "-" else 1]
            names = (transcript.gene, transcript.name, True)
            for change, index in within(first - flank, last + flank):
                if index not in touching:
                    distance = max(first - change.end, change.start - last)
                    yield index, *names, sides[change.start > last], None, None, None, None, distance, None


def _transcript_effects(
    transcript: Transcript, genome: Genome, changes: list[tuple[Change, int]]
) -> Iterator[Row]:
    names = (transcript.gene, transcript.name, transcript.is_primary)
    if problem := _model_problem(transcript, genome):
        yield from ((index, *names, "unknown", None, None, None, None, None, problem) for _, index in changes)
        return
    model = Model(transcript, genome)
    for change, index in changes:
        terms, *places = model.effect(change)
        yield index, *names, "&".join(sorted(terms, key=RANKS.__getitem__)), *places, None, model.doubt


def _model_problem(transcript: Transcript, genome: Genome) -> str | None:
    cds = transcript.cds
    if transcript.strand is None and (cds or len(transcript.exons) > 1):
        return "The transcript lies on no one strand."
    if cds and cds[-1][1] > genome.lengths[transcript.chrom]:
        return "The transcript runs past the end of the genome's sequence."
    if any(start <= end for (_, end), (start, _) in itertools.pairwise(cds)):
        return "The transcript's coding stretches overlap."
    return None


REASON = "indels and longer substitutions at the ends of exons follow the sequence that they give"
ANALYSIS = common.joint_analysis(Options, gather, compute, TABLES, revision=3, reason=REASON)
