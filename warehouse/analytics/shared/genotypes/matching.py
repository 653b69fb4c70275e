"""Matches the variants of two datasets, and finds those with swapped or complemented alleles."""

from dataclasses import dataclass

import polars as pl

from warehouse.errors import DataError, count
from warehouse.genetics.alleles import ASSAYS, MAX_AT_ONE_POSITION, assembly_key, compare_alleles
from warehouse.genetics.chromosomes import match_chromosomes
from warehouse.notes import Note, info
from warehouse.schema.analysis import Read, Reader

MAX_FLIPS = 0.01  # if a larger share of matches is complemented, the files are not on the same strand
MIN_EVIDENCE = 20  # mismatched variants needed to conclude that the assemblies differ
SAME_STRAND = "The datasets are on one strand, so their A/T and C/G SNPs can be matched."
RECODINGS = {"swapped": "with REF and ALT swapped", "complemented": "on the other strand"}
REFUSALS = {
    "ambiguous_strand": "A/T or C/G on an unknown strand (see --same-strand)",
    "ambiguous_indel": "either a swap or another indel",
    "other_alleles": "other alleles",
    "other_marker": "another marker at that place",
    "repeated": "several records fit",
}


@dataclass(frozen=True)
class Side:
    dataset: str
    assembly: str | None
    ploidy: int | None
    format: str
    is_dominant: bool
    is_stranded: bool
    is_oriented: bool
    variants: pl.DataFrame  # as in `Genotypes`


def read_side(dataset: str, read: Reader) -> Side:
    variants = read(Read("genotypes", dataset=dataset)).variants
    row = read(Read("datasets", dataset=dataset)).row(0, named=True)
    return Side(**{key: row[key] for key in Side.__annotations__ if key in row}, variants=variants)


def check_comparable(one: Side, other: Side) -> None:
    both = f"{one.dataset} and {other.dataset}"
    if len({assembly_key(side.assembly) for side in (one, other) if side.assembly}) > 1:
        problem = f"{both} are on different assemblies, {one.assembly!r} and {other.assembly!r}."
        fix = "Lift one over. If both names mean one assembly, load again with --assembly NAME."
        raise DataError(problem, fix=fix)
    if unoriented := [side.dataset for side in (one, other) if not side.is_oriented]:
        fix = "Load it again with a --marker-map that has the alleles."
        raise DataError(
            f"{both} cannot be aligned: the counted allele of {unoriented[0]} is unknown.", fix=fix
        )
    if one.is_dominant != other.is_dominant:
        raise DataError(f"One of {both} has dominant markers.", fix="Compare markers of one kind.")
    if one.ploidy != other.ploidy:
        fix = "Their dosages are not comparable. If a ploidy is wrong, load again with --ploidy."
        raise DataError(f"{both} have the ploidies {one.ploidy} and {other.ploidy}.", fix=fix)


def match_variants(known: Side, new: Side, *, same_strand: bool) -> pl.DataFrame:
    """Return a row for each variant of `new` at the place of a known one.

    It has `variant_id`, `known_id`, `is_swapped`, `is_complemented` and, unless they match, a `refusal`.
    Variants are paired by position or, if either has no position, by name.
    """
    check_comparable(known, new)
    old, added = _described(known), _described(new)
    chrom_names = match_chromosomes(added["chrom"].unique(), old["chrom"].unique())
    added = added.with_columns(pl.col("chrom").replace(chrom_names))
    by_place = added.filter("is_placed").join(old.filter("is_placed"), ["chrom", "pos"], coalesce=False)
    by_name = added.join(old, "variant", coalesce=False)
    are_placed = pl.col("is_placed") & pl.col("is_placed_right")
    moved = by_name.filter(are_placed, pl.col("pos") != pl.col("pos_right"))
    if len(moved) >= max(MIN_EVIDENCE, len(by_place)):
        raise _other_assembly(known, new, f"{len(moved):,} variants of one name are at different positions")
    pairs = pl.concat([by_place, by_name.filter(~are_placed)])
    pairs = pairs.with_columns(is_named=pl.col("variant") == pl.col("variant_right"))
    is_one_assay = known.format == new.format and new.format in ASSAYS
    compared = _compare_pairs(pairs, same_strand, is_one_assay)
    matched = compared.filter(pl.col("refusal").is_null())
    are_forward = known.is_stranded and new.is_stranded and not same_strand
    if are_forward and matched["is_complemented"].sum() <= MAX_FLIPS * len(matched):
        compared = _compare_pairs(pairs, True, is_one_assay)
    if (wrong := len(compared.filter(refusal="other_alleles"))) >= max(MIN_EVIDENCE, len(compared) / 2):
        evidence = f"{wrong:,} of {len(compared):,} shared variants have other alleles"
        raise _other_assembly(known, new, evidence)
    # A position does not identify a marker that has no allele letters, or a DArT marker.
    needs_name = pl.col("alleles").str.starts_with("<") | (known.format == new.format == "dart")
    refusal = pl.when(needs_name & ~pl.col("is_named")).then(pl.lit("other_marker")).otherwise("refusal")
    return _one_to_one(compared.with_columns(refusal=refusal))


def _other_assembly(known: Side, new: Side, evidence: str) -> DataError:
    problem = f"{known.dataset} and {new.dataset} seem to be on different assemblies: {evidence}."
    return DataError(problem, fix="Lift one over, and load it again.")


def _described(side: Side) -> pl.DataFrame:
    is_placed = pl.col("pos").is_not_null() & (pl.len().over("chrom", "pos") <= MAX_AT_ONE_POSITION)
    alleles = pl.concat_str("ref", "alt", separator=",", ignore_nulls=True)
    is_placed &= not side.is_dominant
    return side.variants.select("variant_id", "variant", "chrom", "pos", alleles=alleles, is_placed=is_placed)


def _compare_pairs(pairs: pl.DataFrame, is_one_strand: bool, is_one_assay: bool) -> pl.DataFrame:
    kinds, verdicts = pairs.select("alleles_right", "alleles", "is_named").unique(), []
    for known, new, is_named in kinds.rows():
        is_sure = is_one_strand or (is_one_assay and is_named)
        verdict = compare_alleles(known, new, is_one_strand=is_sure, fix_strand=True)
        old, aligned = known.split(","), verdict.aligned.split(",")
        is_swapped = aligned[0] != old[0]
        # A dosage counts all ALT alleles together.
        differs = verdict.merged.count(",") > 1 and (is_swapped or set(old) != set(aligned))
        refusal = verdict.refusal or ("other_alleles" if differs else None)
        verdicts.append((refusal, is_swapped, verdict.aligned != new))
    schema = pl.Schema({"refusal": pl.String, "is_swapped": pl.Boolean, "is_complemented": pl.Boolean})
    return pairs.join(kinds.hstack(pl.DataFrame(verdicts, schema, orient="row")), kinds.columns)


def _one_to_one(pairs: pl.DataFrame) -> pl.DataFrame:
    """If several records fit, accept a pair only if it is the only one that also shares a name."""
    fits = pl.col("refusal").is_null()
    is_match, is_named = fits, fits & pl.col("is_named")
    for side in ("variant_id", "variant_id_right"):
        is_match &= (fits.sum().over(side) == 1) | (is_named & (is_named.sum().over(side) == 1))
    pairs = pairs.with_columns(refusal=pl.when(~is_match).then(pl.col("refusal").fill_null("repeated")))
    pairs = pairs.sort("variant_id", "refusal", "variant_id_right")
    best = pairs.unique("variant_id", keep="first", maintain_order=True)
    return best.select("variant_id", "is_swapped", "is_complemented", "refusal", known_id="variant_id_right")


def describe_matches(known: str, new: str, pairs: pl.DataFrame) -> Note:
    matched = pairs.filter(pl.col("refusal").is_null())
    recoded = [f", {n:,} {words}" for kind, words in RECODINGS.items() if (n := matched[f"is_{kind}"].sum())]
    refused = [f"{n:,}: {why}" for kind, why in REFUSALS.items() if (n := len(pairs.filter(refusal=kind)))]
    text = f"Matched {count(len(matched), 'variant')} of {new} with {known}{''.join(recoded)}."
    return info("variants_matched", f"{text} Not matched: {'; '.join(refused)}." if refused else text)
