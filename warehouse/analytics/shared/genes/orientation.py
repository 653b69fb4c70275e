"""Expresses a dataset's alleles relative to the forward strand of the genome."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from warehouse.errors import DataError, count
from warehouse.genetics.assembly_check import IS_PALINDROME, PAIRS, judge, with_fit
from warehouse.genetics.genome import Genome
from warehouse.notes import Note, info

VARIANT = ["variant_id", "variant", "chrom", "pos"]
MAX_CHECKED = 20_000


def may_be_reversed(dataset: Mapping[str, Any]) -> bool:
    return dataset["ref_is_genome"] is False or not dataset["is_stranded"]


def is_on_either_strand(variants: pl.DataFrame, genome: Genome, dataset: Mapping[str, Any]) -> bool:
    """Say whether alleles may be on the reverse strand. Raise if the variants do not fit the genome."""
    sample = variants.select(*VARIANT, "ref", "alt").gather_every(len(variants) // MAX_CHECKED + 1)
    return _is_either_strand(with_fit(sample, genome), dataset)


def _is_either_strand(fitted: pl.DataFrame, dataset: Mapping[str, Any]) -> bool:
    outcome, evidence = judge(fitted, may_be_reversed=may_be_reversed(dataset))
    if outcome in ("other", "unclear"):
        doubt = "is on another assembly" if outcome == "other" else "may be on another assembly or strand"
        raise DataError(
            f"The dataset {dataset['dataset']} {doubt} than the genome: {evidence}.",
            fix="Load the genome of its assembly, or its genotypes with alleles of the forward strand.",
        )
    return outcome == "stranded" or not dataset["is_stranded"]


def oriented_alleles(
    variants: pl.DataFrame, genome: Genome, dataset: Mapping[str, Any], notes: list[Note]
) -> pl.DataFrame:
    """Return a row per allele other than the genome's, with a `reason` if its effect cannot be found."""
    rows = with_fit(variants.select(*VARIANT, "ref", "alt"), genome)
    is_truncated = (pl.col("bases") != "") & pl.col("ref").str.starts_with(pl.col("bases"))
    is_truncated &= pl.col("bases").str.len_bytes() < pl.col("ref").str.len_bytes()  # by the chromosome end
    rows = rows.with_columns(
        fit=pl.when(is_truncated).then(pl.lit("ref")).otherwise("fit"),
        bases=pl.when(is_truncated).then("ref").otherwise("bases"),
    )
    is_either_strand = _is_either_strand(rows, dataset)
    fit, alleles = pl.col("fit"), pl.col("alleles")
    is_flipped = (fit == "complement") & is_either_strand
    is_known = (fit.is_in(["ref", "alt"]) | is_flipped).fill_null(False)
    given = pl.concat_str("ref", "alt", separator=",", ignore_nulls=True)
    genome_ref = pl.col("bases").str.head(pl.col("ref").str.len_bytes())
    is_ambiguous = (fit == "ref") & (pl.col("alt") == pl.col("bases")) & (pl.col("alt") != pl.col("ref"))
    rows = rows.with_columns(
        alleles=pl.when(is_flipped).then(given.str.replace_many(PAIRS)).otherwise(given).str.split(","),
        is_numbered=~(IS_PALINDROME.fill_null(False) & is_either_strand) & dataset["is_oriented"],
        reason=_reason(genome, is_known, is_ambiguous & may_be_reversed(dataset)),
    ).with_columns(
        ref=pl.when(~is_known)
        .then("ref")
        .when(alleles.list.contains(genome_ref))
        .then(genome_ref)
        .otherwise("bases")
    )
    if n := len(rows.filter(fit="alt")):
        text = f"At {count(n, 'variant')} the genome has ALT, so the effect of the dataset's REF is given."
        notes.append(info("alleles_swapped", text))
    if n := len(rows.filter(is_flipped)):
        text = f"The alleles of {count(n, 'variant')} were converted to the forward strand."
        notes.append(info("strand_flipped", text))
    rows = rows.with_columns(allele=pl.int_ranges(alleles.list.len()), n_alleles=alleles.list.len())
    rows = rows.explode("alleles", "allele").with_columns(alt=pl.when(alleles != pl.col("ref")).then(alleles))
    rows = rows.filter(pl.col("alt").is_not_null() | pl.col("variant_id").is_first_distinct())
    rows = rows.filter(pl.col("alt").is_not_null() | pl.col("variant_id").is_unique())
    no_bases = ~pl.col("alt").str.contains("^[ACGT]+$")
    return rows.select(
        *VARIANT,
        "ref",
        "alt",
        pl.when("is_numbered", pl.col("alt").is_not_null()).then("allele"),
        pl.coalesce(
            "reason",
            pl.when(pl.col("alt").is_null()).then(pl.lit("It has no allele but the genome's.")),
            pl.when(no_bases).then(pl.lit("The allele is not spelt in bases.")),
        ),
    )


def _reason(genome: Genome, is_known: pl.Expr, is_ambiguous: pl.Expr) -> pl.Expr:
    cases = {
        "It has no position.": pl.col("pos").fill_null(0) < 1,
        "The genome lacks its chromosome.": ~pl.col("chrom").is_in(list(genome.lengths)),
        "It lies past the end of the genome's sequence.": pl.col("bases") == "",
        "REF, or the genome there, is not spelt in A, C, G and T.": pl.col("fit").is_null(),
        "The genome has none of its alleles.": ~is_known,
        "Both alleles fit the genome, so it may be an insertion or a deletion.": is_ambiguous,
    }
    return pl.coalesce(pl.when(test).then(pl.lit(text)) for text, test in cases.items())
