"""Matches the variants of several parts by position and alleles. A set of matched variants is a `row`."""

import re
from collections.abc import Sequence

import polars as pl

from warehouse.errors import DataError
from warehouse.genetics.alleles import ASSAYS, MAX_AT_ONE_POSITION, Verdict, compare_alleles
from warehouse.genetics.chromosomes import natural_key
from warehouse.loaders.merging.parts import Part, Recipe
from warehouse.store.catalog import Connection
from warehouse.store.inputs import frame

# Stricter than in chromosomes.py: SL2.50ch01 and SL4.0ch01 are of different assemblies, and must not match.
PREFIX = re.compile(r"^(chr(omosome|om)?[_ -]?|(ch|s)(?=\d))?0*(?=.)")


def chromosome_keys(names_by_part: Sequence[Sequence[str]]) -> dict[str, str]:
    """Give `1`, `chr01` and `S1` the same key, unless one part uses two of these spellings."""
    keys = {name: PREFIX.sub("", name.casefold()) for names in names_by_part for name in names}
    clashes = set()
    for names in names_by_part:
        seen: dict[str, str] = {}
        clashes |= {keys[name] for name in names if seen.setdefault(keys[name], name) != name}
    return {name: f"\t{name}" if key in clashes else key for name, key in keys.items()}


def read_variants(connection: Connection, parts: Sequence[Part]) -> pl.DataFrame:
    """Return the variants of all parts in order, each with the key `place` on which it is matched."""
    numbers = {part.load_id: number for number, part in enumerate(parts)}
    variants = frame(
        connection,
        "select * from stored.variants left join stored.variant_details using (load_id, variant_id) "
        f"where load_id in ({', '.join(map(str, numbers))})",
    )
    variants = variants.with_columns(part=pl.col("load_id").replace_strict(numbers))
    variants = variants.sort("part", "variant_id")
    keys = chromosome_keys(variants.group_by("part").agg(pl.col("chrom").unique())["chrom"].to_list())
    chrom_key = pl.col("chrom").replace_strict(keys, return_dtype=pl.Categorical)
    variants = variants.with_columns(chrom_key=chrom_key)
    name = pl.col("variant").str.replace(r"(#\d+)+$", "")
    pos, alt = pl.col("pos").fill_null(0), pl.col("alt").fill_null(".")
    made_up = pl.format("{}:{}:{}:{}", "chrom", pos, "ref", alt)
    variants = variants.with_columns(
        id=pl.when(name != made_up).then(name),
        alleles=pl.concat_str("ref", "alt", separator=",", ignore_nulls=True),
        crowd=pl.len().over("part", "chrom_key", "pos"),
    )
    is_crowded = pl.col("crowd").max().over("chrom_key", "pos") > MAX_AT_ONE_POSITION
    is_by_id = pl.col("pos").is_null() | parts[0].is_dominant
    position = pl.format("{}\t{}", "chrom_key", "pos")
    by_position = pl.when(is_crowded).then(position + "\t" + pl.col("id")).otherwise(position)
    place = pl.when(is_by_id).then("id").otherwise(by_position)
    return variants.with_columns(place=place.rank("dense")).drop("crowd", "load_id")


def match_variants(variants: pl.DataFrame, parts: Sequence[Part], recipe: Recipe) -> pl.DataFrame:
    """Add each variant's `row`, its `aligned` alleles, the row's `merged` ones, and any `refusal`.

    A row is identified by the variant_id of its first variant. A variant without a match starts a new row.
    """
    rows = variants.clear().select("place", row="variant_id", row_id="id", row_part="part", known="alleles")
    placed = []
    for batch in variants.select("part", "variant_id", "place", "id", "alleles").partition_by("part"):
        part = parts[batch["part"][0]]
        verdicts = _best(_judge(batch.join(rows, on="place"), part, parts, recipe))
        if len(verdicts) and (verdicts["refusal"] == "unoriented").fill_null(False).all():
            unoriented = next(p for p in (part, *parts) if not p.is_oriented)
            raise DataError(
                f"It is not known which allele {unoriented.label} counts, so its variants cannot be matched.",
                fix="Load it with a map that names the alleles, or keep it as a separate dataset.",
            )
        batch = batch.join(verdicts, on="variant_id", how="left", maintain_order="left")
        fresh = batch.filter(pl.col("row").is_null())
        fresh = fresh.select("place", row="variant_id", row_id="id", row_part="part", known="alleles")
        rows = rows.update(batch.drop_nulls("row").select("row", known="merged"), on="row")
        rows = pl.concat([rows, fresh])
        row, aligned = pl.coalesce("row", "variant_id"), pl.coalesce("aligned", "alleles")
        placed.append(batch.select("refusal", row=row, aligned=aligned))
    matched = variants.hstack(pl.concat(placed))
    return matched.join(rows.select("row", merged="known"), on="row", maintain_order="left")


def _judge(pairs: pl.DataFrame, part: Part, parts: Sequence[Part], recipe: Recipe) -> pl.DataFrame:
    """Add a verdict to each pair of a variant and a row. Each distinct combination is judged once."""

    def verdict(known: str, new: str, row_part: int, is_same_id: bool) -> Verdict:
        other = parts[row_part]
        if not (part.is_oriented and other.is_oriented):
            return Verdict("unoriented", 10)
        # Many reports give all the SNPs of a tag the position of the tag.
        if part.format == other.format == "dart" and not is_same_id:
            return Verdict("other_marker", 14)
        is_one_assay = is_same_id and part.format == other.format and part.format in ASSAYS
        is_one_strand = recipe.same_strand or is_one_assay or (part.is_stranded and other.is_stranded)
        return compare_alleles(known, new, is_one_strand=is_one_strand, fix_strand=recipe.fix_strand)

    pairs = pairs.with_columns(is_same_id=(pl.col("id") == pl.col("row_id")).fill_null(False))
    kinds = pairs.select("known", "alleles", "row_part", "is_same_id").unique()
    schema = pl.Schema({"refusal": pl.String, "rank": pl.Int64, "aligned": pl.String, "merged": pl.String})
    verdicts = pl.DataFrame([tuple(verdict(*kind)) for kind in kinds.iter_rows()], schema, orient="row")
    return pairs.join(kinds.hstack(verdicts), on=kinds.columns)


def _best(pairs: pl.DataFrame) -> pl.DataFrame:
    """Match a variant and a row only if each is the other's single best candidate."""
    pairs = pairs.with_columns(rank=2 * pl.col("rank") + ~pl.col("is_same_id"))
    is_match = pl.col("refusal").is_null()
    for side in ("variant_id", "row"):
        is_match &= (pl.col("rank") == pl.col("rank").min().over(side)) & (pl.len().over(side, "rank") == 1)
    pairs = pairs.with_columns(is_match=is_match).sort("rank").unique("variant_id", keep="first")
    return pairs.select(
        "variant_id",
        pl.when("is_match").then(pl.col("row", "aligned", "merged")).name.keep(),
        refusal=pl.when(~pl.col("is_match")).then(pl.col("refusal").fill_null("repeated")),
    )


def merged_sites(members: pl.DataFrame) -> pl.DataFrame:
    """Return one line per row in genome order, with its first variant's name and the worst quality scores."""
    spelling = pl.col("chrom").first().over("chrom_key")
    fullest = pl.col("n_alleles", "is_snp", "is_indel").get(pl.col("n_alleles").arg_max())
    has_failed = pl.col("filter").str.to_uppercase() != "PASS"
    sites = (
        members.with_columns(chrom=spelling, failure=pl.when(has_failed).then("filter"))
        .group_by("row", maintain_order=True)
        .agg(
            pl.col("variant", "chrom", "pos", "merged").first(),
            fullest,
            pl.col("quality", "ar2", "dr2", "reproducibility").min(),
            pl.col("n_alignments", "failure", "filter").max(),
        )
    )
    order = sorted(sites["chrom"].unique(), key=lambda c: (natural_key(PREFIX.sub("", c.casefold())), c))
    alleles = pl.col("merged").str.splitn(",", 2).struct.rename_fields(["ref", "alt"]).struct.unnest()
    sites = sites.with_columns(alleles, filter=pl.coalesce("failure", "filter")).drop("merged", "failure")
    return sites.sort(pl.col("chrom").cast(pl.Enum(order)), "pos", nulls_last=True, maintain_order=True)
