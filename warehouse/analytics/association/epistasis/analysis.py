"""Fits y = mean + covariates + SNP 1 + SNP 2 + their product + g + e for each pair, and tests the product.

var(g) is proportional to genomic kinship. Only the best pairs are stored.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

import numpy as np
import polars as pl

from warehouse.analytics.association.epistasis import pairs as pair_tables
from warehouse.analytics.association.epistasis.tables import TABLES
from warehouse.analytics.shared import common
from warehouse.analytics.shared.genotypes.panel import Panel
from warehouse.analytics.shared.genotypes.regions import parse_region
from warehouse.analytics.shared.scans import null_model
from warehouse.analytics.shared.scans.inputs import Inputs, calibrations_of, covariates_of
from warehouse.analytics.shared.scans.options import CalibratedOptions
from warehouse.analytics.shared.scans.rows import calibration_notes
from warehouse.errors import DataError, UsageError, count
from warehouse.execution.parallel import cluster_size
from warehouse.execution.resources import check_memory
from warehouse.genetics.arrays import Floats, Indices
from warehouse.notes import Note, info, warning
from warehouse.schema.analysis import Between, Reader, Result
from warehouse.stats.general import p_values
from warehouse.stats.scan import pair_tests, saddlepoint
from warehouse.stats.scan.pair_search import Found, Pairs, Search, peak_bytes, search_pairs, with_screen

# An exact test costs accessions², and a screened one up to 18 × accessions, in floating-point operations.
SCREENED_FROM = 1e11  # pairs × accessions²
MAX_EXACT, MAX_SCREENED = 5e14, 5e13  # pairs × accessions², and pairs × accessions; some CPU hours
MAX_RANKED = 5_000_000  # pairs whose p-values are all held, for an exact FDR
OVERFLOW = 10  # times --keep
INFLATED = 1.15  # λ


@dataclass(frozen=True, kw_only=True)
class Options(CalibratedOptions):
    region: Annotated[
        tuple[str, ...], "Pair only the SNPs of this CHROM or CHROM:START-END; repeatable."
    ] = ()
    variant: Annotated[tuple[str, ...], "Test only pairs that have this variant; repeatable."] = ()
    pairs: Annotated[
        Literal["all", "within", "between", "named"],
        "Pairs within or between chromosomes, or named: those of one --variant with another.",
    ] = "all"
    min_class_size: Annotated[
        int, "Minimum accessions in each combination of the two SNPs' low and high dosages.", Between(1)
    ] = 5
    alpha: Annotated[float, "Level of the Bonferroni and FDR thresholds.", Between(1e-12, 1)] = 0.05
    keep: Annotated[
        int, "Store the pairs with p up to this number divided by the number of pairs.", Between(1, 100_000)
    ] = 2000
    screen: Annotated[bool, "Screen a large search, and fit only the pairs that may be stored."] = True
    seed: Annotated[int, "Seed of the sample of pairs that sets the screen and λ.", Between(0)] = 1


def gather(options: Options, trait: str, read: Reader) -> Inputs:
    if options.pairs == "named" and (len(options.variant) < 2 or options.region):
        raise UsageError("--pairs named needs --variant at least twice, and no --region.")
    return null_model.gather(options, trait, read)


def _choose_pairs(options: Options, panel: Panel) -> tuple[Indices, Pairs]:
    """Return the panel's rows in search order: the named variants first, then the others by position."""
    named = sorted({null_model.row_of(panel, variant) for variant in options.variant})
    snps = panel.snps.with_row_index().with_columns(number=pl.col("chrom").rank("dense").cast(pl.Int64))
    others = snps.filter(~pl.col("index").is_in(named) & pl.lit(options.pairs != "named"))
    if options.region:
        inside = [parse_region(text, panel.genotypes).of(others) for text in options.region]
        others = pl.concat(inside).unique("index")
    rows = np.array([*named, *others.sort("number", "pos", "index")["index"]], np.int64)
    scope = "all" if options.pairs == "named" else options.pairs
    pairs = Pairs(snps["number"].to_numpy()[rows], len(named) or len(rows), scope)
    if not len(pairs):
        raise DataError("There is no such pair of SNPs.", fix="Check --region, --variant and --pairs.")
    return rows, pairs


def _check_size(options: Options, n_pairs: int, n: int) -> None:
    each = MAX_SCREENED / n if options.screen else MAX_EXACT / n**2
    if n_pairs > (limit := int(each * max(1, cluster_size()))):
        raise DataError(
            f"{n_pairs:,} pairs exceed the limit of {limit:,} for {n:,} accessions"
            f"{'' if options.screen else ' with --no-screen'}.",
            fix="Choose fewer with --region or --variant, or with --snps and a set from `run prune`. "
            "With --scheduler, the limit holds for each thread of the cluster.",
        )


def _fdr(scores: Floats, n_tested: int) -> Floats:
    """Return an upper bound on the FDR of the best p-values among `n_tested`."""
    return (p_values.false_discovery_rates(10**-scores) * n_tested / max(len(scores), 1)).clip(max=1)


def _allowing_for_skew(
    found: Found, scores: Floats, freedom: int, dosages: Callable[[Indices], Floats], null: null_model.Null
) -> tuple[Found, Floats]:
    """Keep the pairs that have `scores`, ranked by the weaker of that score and the saddlepoint test."""
    scores = scores.copy()
    far = np.flatnonzero(scores > 1.5)
    for part in np.array_split(far, 1 + len(far) * max(len(null.y), 1000) // 2**20) if len(far) else []:
        first, second = dosages(found.first[part]), dosages(found.second[part])
        terms = pair_tests.products_beside_main_effects(first, second)
        z = np.sqrt(found.share[part] * (freedom + 1))
        scores[part] = np.fmin(scores[part], saddlepoint.neg_log10_p(z, terms * null.variances**-0.5, null.y))
    order = np.argsort(-scores, kind="stable")
    ranked = found._replace(first=found.first[order], second=found.second[order], share=found.share[order])
    return ranked, scores[order]


def compute(options: Options, trait: str, inputs: Inputs) -> Result:
    panel, n = null_model.panel_of(options, inputs), len(inputs.rows)
    rows, pairs = _choose_pairs(options, panel)
    _check_size(options, len(pairs), n)
    max_p, max_kept = min(options.keep / len(pairs), 1), OVERFLOW * options.keep
    is_screened = options.screen and len(pairs) * n**2 > SCREENED_FROM and max_p < 1
    ranks_all = not is_screened and len(pairs) <= MAX_RANKED
    needed = max(60 * n**2, peak_bytes(n, len(rows), len(pairs) if ranks_all else max_kept))
    check_memory(needed, f"A search of {count(len(pairs), 'pair')} in {n:,} accessions")
    kinship = null_model.kinship_sum(panel, np.arange(len(panel.snps))) / len(panel.snps)
    covariates = covariates_of(options, inputs, panel)
    (calibration,) = calibrations_of(options.transform, [inputs], panel, covariates)
    null = null_model.prepare_null(options, inputs, panel, kinship, calibration.tested(inputs.y))
    model = in_units = pair_tests.fit_null(kinship, null.y / null.y.std(), null.fixed, null.variances)
    if calibration.scores is not None:
        values = (inputs.y - inputs.y.mean()) / inputs.y.std()
        in_units = pair_tests.fit_null(kinship, values, null.fixed, null.variances)
    genetic, freedom = in_units.ratio * kinship.diagonal().mean(), model.freedom - 3
    del kinship
    singles, lengths = pair_tables.single_tests(panel, model)

    def dosages(snps: Indices) -> Floats:
        return np.asarray(panel.dosages(rows[snps], np.float64)[0])

    search = Search(model, pairs, options.min_class_size, pair_tests.share_at(max_p, freedom), max_kept)
    if ranks_all:
        search = replace(search, share=0, max_kept=len(pairs))
    else:
        screened, sample = with_screen(search, dosages, lengths[rows], options.seed)
        search = screened if is_screened else search
    found = search_pairs(search, dosages)
    if not found.n_tested:
        raise DataError(
            f"None of {count(len(pairs), 'pair')} can be tested: each lacks {options.min_class_size} "
            "accessions in some combination of genotypes, or is collinear with the covariates.",
            fix="Lower --min-class-size, or choose commoner SNPs that are not in LD.",
        )
    scores = pair_tests.neg_log10_p(found.share, freedom)
    null_scores = scores if ranks_all else pair_tests.neg_log10_p(sample, freedom)
    if calibration.saddlepoint:
        found, scores = _allowing_for_skew(found, scores[:max_kept], freedom, dosages, null)
    fdr = _fdr(scores, found.n_tested)
    n_bonferroni = int(np.sum(scores >= -np.log10(options.alpha / found.n_tested)))
    n_fdr = int(np.sum(fdr <= options.alpha))
    n_stored = min(max(int(np.sum(scores >= -np.log10(max_p))), n_bonferroni, n_fdr), max_kept)
    summary = null_model.summary_columns(inputs, panel, null) | {
        "calibration": calibration.name,
        "n_snps": len(rows),
        "n_pairs": len(pairs),
        "n_tested": found.n_tested,
        "n_refitted": found.n_refitted if search.screen else None,
        "n_stored": n_stored,
        "complete_to_p": 10 ** -scores[max_kept - 1] if n_stored == max_kept else max_p,
        "bonferroni_p": options.alpha / found.n_tested,
        "n_bonferroni": n_bonferroni,
        "n_fdr": n_fdr,
        "fdr_is_exact": len(scores) == found.n_tested,
        "lambda_gc": p_values.inflation(10**-null_scores) if len(null_scores) >= 100 else None,
        "marker_h2": genetic / (genetic + 1),
    }
    ends = np.sort(rows[np.array([found.first, found.second])[:, :n_stored]], axis=0)
    tests = pl.DataFrame({"neg_log10_p": scores[:n_stored], "fdr": fdr[:n_stored]})
    thresholds = ["bonferroni"] * n_bonferroni + ["fdr"] * (n_fdr - n_bonferroni) + [None] * n_stored
    tests = tests.with_columns(threshold=pl.Series(thresholds[:n_stored], dtype=pl.String))
    notes = inputs.notes + panel.notes + calibration_notes(inputs, calibration)
    notes += _notes(options, summary, found)
    tables = {"epistasis_summary": pl.DataFrame([summary])}
    if n_stored:
        scale = float(inputs.y.std())
        stored = pair_tables.pair_rows(panel, model, in_units, singles, ends, tests, scale, notes)
        means = pair_tables.class_means(stored, panel, inputs.rows["value"].to_numpy())
        tables |= {"epistasis_pairs": stored, "epistasis_class_means": means}
    return Result(tables, notes)


def _notes(options: Options, summary: dict[str, Any], found: Found) -> list[Note]:
    notes = []
    if untested := summary["n_pairs"] - found.n_tested:
        text = (
            f"Did not test {count(untested, 'pair')} with under {options.min_class_size} accessions in some "
            "combination of low and high dosages, or collinear with the covariates."
        )
        notes.append(info("pairs_untested", text))
    if summary["n_stored"] < found.n_tested and (
        summary["n_fdr"] > summary["n_stored"]
        or (not summary["fdr_is_exact"] and summary["n_fdr"] >= 0.9 * summary["n_stored"] > 0)
    ):
        text = "More pairs pass the FDR than are stored. Raise --keep, or use --condition."
        notes.append(warning("pairs_not_stored", text))
    if (summary["lambda_gc"] or 0) > INFLATED and found.n_tested >= 10_000:
        text = f"The tests are inflated (λ = {summary['lambda_gc']:.2f}), so the p-values are too small."
        notes.append(warning("inflated", f"{text} If a strong locus is the cause, give it as --condition."))
    return notes


REASON = "values are weighted by precision, and skewed traits are calibrated"
ANALYSIS = common.trait_analysis(
    Options, gather, compute, TABLES, revision=2, reason=REASON, traits=null_model.result_names
)
