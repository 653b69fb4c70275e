"""Compares variants' alleles with a genome's bases, to decide whether they share an assembly."""

from typing import Literal, NamedTuple

import polars as pl

from warehouse.genetics.genome import Genome, reverse_complement

WINDOW = 2**21
MAX_MISMATCH_SHARE = 0.1  # on another assembly, the base is neither allele at half the SNPs
MAX_CHROMOSOME_MISMATCH_SHARE = 0.25
MIN_INFORMATIVE = 20
PAIRS = {base: reverse_complement(base) for base in "ACGT"}
IS_PALINDROME = pl.col("ref").replace_strict(PAIRS, default="") == pl.col("alt")


class Verdict(NamedTuple):
    outcome: Literal["same", "stranded", "unclear", "other"]  # `stranded`: the same, but on either strand
    evidence: str


def with_fit(variants: pl.DataFrame, genome: Genome) -> pl.DataFrame:
    """Add `bases`, the genome's bases from `pos` on, and `fit`, the allele that they match.

    `fit` is ref, alt, complement (of an allele of a SNP) or none, and null where nothing can be compared.
    """
    rows = variants.with_columns(pl.col("ref", "alt").str.to_uppercase()).sort("chrom", "pos")
    alts = pl.col("alt").str.split(",")
    size = pl.max_horizontal(
        pl.col("ref").str.len_bytes(), alts.list.eval(pl.element().str.len_bytes()).list.max(), 1
    )
    places = rows.select("chrom", pl.col("pos").fill_null(0), size=size.cast(pl.Int64))
    windows = places.group_by("chrom", window=pl.col("pos") // WINDOW, maintain_order=True).agg(
        "pos", "size", last=(pl.col("pos") + pl.col("size")).max()
    )
    found: list[str] = []
    for chrom, _, positions, sizes, last in windows.iter_rows():
        first = max(positions[0], 1)
        text = genome.bases(chrom, first, last) if chrom in genome.lengths else ""
        found += [
            text[p - first : p - first + n] if p > 0 else "" for p, n in zip(positions, sizes, strict=True)
        ]
    rows = rows.with_columns(bases=pl.Series(found, dtype=pl.String))
    bases, ref = pl.col("bases"), pl.col("ref")
    at_ref = bases.str.head(ref.str.len_bytes())
    complement = bases.replace_strict(PAIRS, default="")
    is_comparable = ref.str.contains("^[ACGT]+$") & at_ref.str.contains("^[ACGT]+$")
    is_comparable &= pl.col("alt").ne_missing("B")  # beside B, A is the name of an allele rather than a base
    return rows.with_columns(
        fit=pl.when(~is_comparable.fill_null(False) | (at_ref.str.len_bytes() < ref.str.len_bytes()))
        .then(None)
        .when(at_ref == ref)
        .then(pl.lit("ref"))
        .when(alts.list.contains(at_ref) | alts.list.contains(bases))
        .then(pl.lit("alt"))
        .when((complement == ref) | alts.list.contains(complement))
        .then(pl.lit("complement"))
        .otherwise(pl.lit("none"))
    )


def judge(fitted: pl.DataFrame, *, may_be_reversed: bool) -> Verdict:
    """Decide from the result of `with_fit`. If the strand is unknown, only A/T and C/G SNPs are evidence."""
    rows = fitted.drop_nulls("fit").with_columns(is_off=pl.col("fit").is_in(["complement", "none"]))
    if may_be_reversed:  # the REF of an indel may then differ from the genome too
        rows = rows.filter(pl.col("bases").str.len_bytes() == 1)
    if not (evidence := _contradiction(rows)):
        return Verdict("same", "")
    if not may_be_reversed:
        return Verdict("other", evidence)
    informative = rows.filter(IS_PALINDROME)
    if len(informative) < MIN_INFORMATIVE:
        return Verdict("unclear", evidence)
    return Verdict("other" if _contradiction(informative) else "stranded", evidence)


def _contradiction(rows: pl.DataFrame) -> str | None:
    n_off, where = rows["is_off"].sum(), ""
    if not (n_off > MAX_MISMATCH_SHARE * len(rows) and n_off >= min(2, len(rows))):
        is_off = (pl.len() >= MIN_INFORMATIVE) & (pl.mean("is_off") > MAX_CHROMOSOME_MISMATCH_SHARE)
        rows = rows.filter(is_off.over("chrom"))
        if rows.is_empty():
            return None
        rows = rows.filter(chrom=rows["chrom"][0])
        where = f" on {rows['chrom'][0]}"
    off = rows.filter("is_off")
    chrom, pos, ref, bases = off.select("chrom", "pos", "ref", "bases").row(0)
    return (
        f"at {len(off):,} of {len(rows):,} variants checked{where}, the genome has none of the alleles "
        f"({chrom}:{pos} has REF {ref[:20]}, and the genome {bases[: len(ref)][:20]})"
    )
