"""Looks up a scan's lead SNPs in other results, other traits, or each environment."""

from dataclasses import dataclass
from itertools import product
from typing import Annotated, Any

import numpy as np
import polars as pl

from warehouse.analytics.association.replicate.tables import TABLES, Replication
from warehouse.analytics.shared import common
from warehouse.analytics.shared.rows import table_of
from warehouse.analytics.shared.scans import stored
from warehouse.analytics.shared.scans.stored import Scans, StoredScan, Threshold
from warehouse.errors import DataError, UsageError, listing
from warehouse.genetics.chromosomes import BIN
from warehouse.notes import Note, info, warning
from warehouse.schema.analysis import Between, Needs, Read, Reader, Result, ResultOf
from warehouse.stats.scan.codings import FACTORS

MAX_LOOKUPS = 20_000
MIN_R = 0.3  # correlation between a lead and a nearby SNP, for their directions to be compared
SUMMARY_COLUMNS = ("dataset", "n_accessions", "n_snps", "lambda_gc", "bonferroni_p", "suggestive_p", "fdr_p")
DOTS_ALONG, DOTS_UP = 120, 60  # per chromosome; a stored track keeps one SNP for each


@dataclass(frozen=True, kw_only=True)
class Options(stored.ScansOptions):
    gwas_name: Annotated[str, "The --name of the scan with the hits.", ResultOf("gwas")] = "default"
    other_name: Annotated[
        tuple[str, ...], "Look in the scan of this --name; repeatable.", ResultOf("gwas")
    ] = ()
    other_trait: Annotated[
        tuple[str, ...], "Look in the scan of this trait, or TRAIT@ENVIRONMENT; repeatable."
    ] = ()
    each_environment: Annotated[bool, "Look in the scan of each environment.", Needs("two trials")] = False
    threshold: Annotated[Threshold, "The weakest threshold that a lead SNP must pass to be a hit."] = "fdr"
    window_kb: Annotated[float, "Also test the best SNP within this many kb of a hit.", Between(0)] = 500.0


@dataclass(frozen=True)
class Inputs:
    found: Scans  # the first is that of the hits
    leads: pl.DataFrame
    notes: list[Note]


def gather(options: Options, trait: str, read: Reader) -> Inputs:
    notes: list[Note] = []
    by_environment = options.each_environment or bool(options.environment)
    traits = dict.fromkeys(stored.stored_trait_name(name, read) for name in options.other_trait) or [trait]
    wanted = list(product(traits, options.other_name or [options.gwas_name]))
    if wanted == [(trait, options.gwas_name)] and not by_environment:
        fix = "Give --other-name NAME, --other-trait TRAIT or --each-environment."
        raise UsageError("No other scan is named in which to look up the hits.", fix=fix)
    scans = [stored.read_scan(trait, options.gwas_name, read)]
    for other_trait, name in wanted:
        if by_environment:
            others = stored.read_environments(options, other_trait, name, read, notes)
        else:
            others = [stored.read_scan(other_trait, name, read)]
        scans += [scan for scan in others if scan.label != scans[0].label]
    if len(scans) == 1:
        raise DataError(
            " ".join(["There is no other scan.", *map(str, notes)]), fix="Lower --min-accessions."
        )
    leads = read(Read("gwas_leads", trait=trait, name=options.gwas_name))
    return Inputs(stored.with_genotypes(scans, read), leads, notes)


def compute(options: Options, _: str, inputs: Inputs) -> Result:
    found, notes = inputs.found, list(inputs.notes)
    first, *others = found.scans
    hits = stored.passing(inputs.leads, options.threshold).sort("variant_id")
    if len(hits) * len(others) > MAX_LOOKUPS:
        problem = f"{len(hits):,} hits in {len(others):,} scans exceed {MAX_LOOKUPS:,} look-ups."
        raise DataError(problem, fix="Use --threshold bonferroni, or fewer scans.")
    if hits.is_empty():
        notes.append(info("no_hits", f"No lead passes --threshold {options.threshold}. Only plots are made."))
    variants = stored.common_variants(found, options.same_strand, notes)
    results = [stored.aligned(scan, variants) for scan in found.scans]
    shared = [len(first.shared_with(scan)) for scan in found.scans]
    if sharing := [f"{scan.label} ({n:,})" for scan, n in zip(others, shared[1:], strict=True) if n]:
        text = f"Accessions of {first.label} are also in {listing(sharing, 3)}, where a false hit can repeat."
        notes.append(warning("shared_accessions", f"{text} Agreement there is not independent replication."))
    if recoded := [scan.label for scan in others if scan.coding != first.coding]:
        problem = f"The coding of {listing(recoded)} differs from that of {first.label}."
        raise DataError(problem, fix="Scan with one --coding.")
    rows = [
        _look_up(options, hit, aligned, variants, found, scan, len(hits))
        | {"scan": scan.label, "n_shared": n}
        for hit in hits.to_dicts()
        for scan, aligned, n in zip(others, results[1:], shared[1:], strict=True)
    ]

    summaries = [
        {key: scan.summary[key] for key in SUMMARY_COLUMNS}
        | {"scan": scan.label, "place": place, "n_shared": n}
        for place, (scan, n) in enumerate(zip(found.scans, shared, strict=True))
    ]
    tracks = [_thinned(aligned, hits).with_columns(place=place) for place, aligned in enumerate(results)]
    tables = {
        "replications": table_of(Replication, rows),
        "replication_scans": pl.DataFrame(summaries, infer_schema_length=None),
        "replication_tracks": pl.concat(tracks),
    }
    return Result(tables, notes)


def _look_up(
    options: Options,
    hit: dict[str, Any],
    results: pl.DataFrame,
    variants: pl.DataFrame,
    found: Scans,
    scan: StoredScan,
    n_hits: int,
) -> dict[str, Any]:
    row = {key: hit[key] for key in ("dataset", "variant_id", "variant", "chrom", "pos", "effect_allele")}
    row |= {"hit_effect": hit["effect"], "hit_neg_log10_p": hit["neg_log10_p"]}
    if len(same := results.filter(home_id=hit["variant_id"]).drop_nulls("effect")):
        test = same.row(0, named=True)
        row |= {key: test[key] for key in ("effect", "se", "p_value", "effect_allele_frequency")}
        row["adjusted_p"] = min(1.0, test["p_value"] * n_hits)
        if not {test["coding"], hit["coding"]} & set(FACTORS):  # a factor has no direction
            row["is_same_direction"] = test["z_score"] * hit["z_score"] > 0
    near = results.clear()
    if hit["pos"] is not None and not BIN.fullmatch(hit["chrom"]):
        distance = (pl.col("pos") - hit["pos"]).abs()
        near = results.filter(distance <= 1000 * options.window_kb, chrom=hit["chrom"])
    row["n_in_window"] = len(near)
    if len(near):
        best = near.row(near["neg_log10_p"].arg_max() or 0, named=True)
        row |= {f"best_{key}": best[key] for key in ("variant", "pos", "p_value")}
        row["best_adjusted_p"] = min(1.0, best["p_value"] * len(near) * n_hits)
        row["best_r"] = r = _linkage(hit["variant_id"], best["home_id"], variants, found, scan)
        is_directed = scan.coding == "additive" and not {best["coding"], hit["coding"]} & set(FACTORS)
        if r and abs(r) >= MIN_R and best["z_score"] is not None and is_directed:
            row["is_best_same_direction"] = r * best["z_score"] * hit["z_score"] > 0
    return row | {"verdict": _verdict(row, options.alpha)}


def _linkage(one: int, other: int, variants: pl.DataFrame, found: Scans, scan: StoredScan) -> float | None:
    """Return the correlation of two variants' ALT alleles, in this scan or else in the first scan."""
    if one == other:
        return 1.0
    for source in (scan, found.scans[0]):
        pair = variants.filter(pl.col("home_id").is_in([one, other]), dataset=source.dataset)
        if len(pair) == 2:
            genotypes = found.genotypes[source.dataset].of_accessions(
                source.phenotypes["accession"].to_list()
            )
            dosages = genotypes.calls(pair["variant_id"].to_numpy()).values(np.float64)
            dosages = dosages[:, ~np.isnan(dosages).any(axis=0)]
            if dosages.size and np.ptp(dosages, axis=1).all():
                return float(np.corrcoef(dosages)[0, 1] * (-1) ** int(pair["is_swapped"].sum()))
    return None


def _verdict(row: dict[str, Any], alpha: float) -> str:
    if "adjusted_p" in row and row["adjusted_p"] <= alpha:
        return "replicated" if row.get("is_same_direction", True) else "opposite"
    if "best_adjusted_p" in row and row["best_adjusted_p"] <= alpha:
        return "nearby" if row.get("is_best_same_direction", True) else "opposite"
    return "not replicated" if "adjusted_p" in row or row["n_in_window"] else "untested"


def _thinned(results: pl.DataFrame, hits: pl.DataFrame) -> pl.DataFrame:
    """Keep one SNP per point of the plot, and also the hits, SNPs with p < 0.001 and the last-ranked SNP."""
    score, along = pl.col("neg_log10_p"), pl.col("pos").fill_null(pl.int_range(pl.len()))
    ranked = results.sort("neg_log10_p", descending=True, maintain_order=True).with_row_index("rank", 1)
    spot = pl.struct(
        "chrom",
        x=along * DOTS_ALONG // (along.max().over("chrom") + 1),
        y=(score * DOTS_UP / score.max().clip(6)).floor(),
    )
    is_hit = pl.col("home_id").is_in(hits["variant_id"].implode())
    kept = ranked.filter(spot.is_first_distinct() | is_hit | (pl.col("rank") == len(ranked)) | (score > 3))
    return kept.select("variant_id", "variant", "chrom", "pos", "neg_log10_p", "rank")


REASON = "directions are those of the tests, which can use ranks"
ANALYSIS = common.trait_analysis(
    Options, gather, compute, TABLES, revision=3, reason=REASON, traits=stored.scanned_traits
)
