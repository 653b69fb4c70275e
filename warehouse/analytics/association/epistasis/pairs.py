"""Describes the pairs that `epistasis` stores: their effects, cautions and genotype means."""

import numpy as np
import polars as pl

from warehouse.analytics.shared.genotypes.call_labels import labelled_calls
from warehouse.analytics.shared.genotypes.panel import Panel
from warehouse.analytics.shared.scans.null_model import BLOCK_CELLS, blocks, centred
from warehouse.errors import listing
from warehouse.genetics.arrays import Floats, Indices
from warehouse.genetics.chromosomes import BIN
from warehouse.notes import Note, info
from warehouse.stats.scan import pair_tests
from warehouse.stats.scan.pair_search import halves, prepared, smallest_class
from warehouse.stats.scan.pair_tests import Model, unit_rows

MAX_LOCI, LOCUS_CANDIDATES = 20, 2000
LINKED_BP, LINKED_R2 = 10_000_000, 0.1  # as in the clumps of `gwas`
WEAKENED = 2 / 3  # of -log10 p; a pair that keeps less in a stricter test gets a caution
CLUMPED_PAIRS, MAX_LEADS, LEADS_WITH_MEANS = 2000, 100, 20


def single_tests(panel: Panel, model: Model) -> tuple[Floats, Floats]:
    """Return the -log10 p of each SNP alone, and x'Px / x'x, which is low if kinship explains the SNP."""
    parts = []
    for rows in blocks(panel, np.arange(len(panel.snps))):
        x = centred(panel, rows)
        white = model.whiten_centred(x)
        lengths = np.vecdot(white, white) / np.vecdot(x, x).clip(min=1e-30)
        parts.append([pair_tests.single_scores(model, white), lengths])
    scores, lengths = np.hstack(parts)
    return scores, lengths


def _strong_loci(panel: Panel, model: Model, singles: Floats, notes: list[Note]) -> Floats:
    rows = np.argsort(-singles, kind="stable")[:LOCUS_CANDIDATES]
    max_loci = min(MAX_LOCI, model.freedom // 20)
    chosen, basis = pair_tests.select_loci(
        model, centred(panel, rows), min(1 / len(singles), 0.001), max_loci
    )
    if chosen:
        names = listing(panel.snps["variant"].gather(rows[chosen]), MAX_LOCI)
        notes.append(info("loci_fitted", f"Tested the stored pairs again, given the best loci: {names}."))
    return basis


def _refitted(panel: Panel, model: Model, in_units: Model, loci: Floats, ends: Indices) -> pl.DataFrame:
    used, places = np.unique(ends, return_inverse=True)
    first, second = places.reshape(2, -1)
    values = panel.dosages(used, np.float64)[0]
    x, units = prepared(in_units, values)
    fits = pair_tests.fit_pairs(in_units, x, units, first, second)
    checks = pair_tests.check_pairs(model, loci, x, first, second)
    plain = unit_rows(x)
    columns = {
        "effect": fits.effect,
        "se": np.sqrt(fits.residual / (model.freedom - 3) / fits.information),
        "r2": np.vecdot(plain[first], plain[second]) ** 2,
        "smallest_class": smallest_class(*halves(values), first, second),
        "adjusted_neg_log10_p": checks.adjusted,
        "leave_one_neg_log10_p": checks.without_one,
        "robust_neg_log10_p": checks.robust,
    }
    return pl.DataFrame(columns, nan_to_null=True)


def pair_rows(
    panel: Panel,
    model: Model,
    in_units: Model,
    singles: Floats,
    ends: Indices,
    tests: pl.DataFrame,
    scale: float,
    notes: list[Note],
) -> pl.DataFrame:
    """Build `epistasis_pairs`. `ends` is (2, pairs) of panel rows, and `tests` has each pair, best first.

    `model` is fitted to the tested values. Effects come from `in_units`, and are multiplied by `scale`.
    """
    loci = _strong_loci(panel, model, singles, notes)
    order = np.lexsort(ends // max(1, BLOCK_CELLS // 4 // len(model.y)))  # so that a part has few SNPs
    parts = np.array_split(order, -(-len(order) * len(model.y) // BLOCK_CELLS))
    fits = pl.concat(_refitted(panel, model, in_units, loci, ends[:, part]) for part in parts)
    fits, single = fits[np.argsort(order)], pl.Series(singles, nan_to_null=True)
    snps = panel.snps.select("variant_id", "variant", "chrom", "pos", effect_allele="alt", neg_log10_p=single)
    sides = [snps[rows].select(pl.all().name.suffix(f"_{side}")) for side, rows in enumerate(ends, 1)]
    score, bins = pl.col("neg_log10_p"), [name for name in snps["chrom"].unique() if BIN.fullmatch(name)]
    is_near = (pl.col("pos_1") - pl.col("pos_2")).abs().le(LINKED_BP).fill_null(False)
    same = pl.col("chrom_1") == pl.col("chrom_2")
    is_unplaced = pl.col("chrom_1").is_in(bins) | pl.col("chrom_2").is_in(bins)
    caution = (
        pl.when(pl.col("adjusted_neg_log10_p").fill_null(0) < WEAKENED * score)
        .then(pl.lit("single loci"))
        .when(pl.col("leave_one_neg_log10_p").fill_null(0) < WEAKENED * score)
        .then(pl.lit("one accession"))
        .when(pl.col("robust_neg_log10_p").fill_null(0) < WEAKENED * score)
        .then(pl.lit("unequal variances"))
        .when((same & is_near & ~is_unplaced) | ((same | is_unplaced) & (pl.col("r2") >= LINKED_R2)))
        .then(pl.lit("linked"))
    )
    rows = pl.DataFrame([column for frame in (*sides, tests, fits) for column in frame]).with_columns(
        pl.col("effect", "se") * scale,
        dataset=pl.lit(panel.genotypes.dataset),
        pair=pl.int_range(1, pl.len() + 1),
        p_value=10**-score,
        caution=caution,
    )
    return _with_clumps(panel, rows, ends)


def _with_clumps(panel: Panel, rows: pl.DataFrame, ends: Indices) -> pl.DataFrame:
    """Clump pairs whose SNPs are both linked to a lead pair. Significant pairs with no caution lead first."""
    is_weak = pl.col("threshold").is_null()
    order = rows.sort(is_weak, ~is_weak & pl.col("caution").is_not_null(), "pair")["pair"].to_numpy() - 1
    order = order[:CLUMPED_PAIRS]
    used, places = np.unique(ends[:, order], return_inverse=True)
    first, second = places.reshape(2, -1)
    x, snps = unit_rows(centred(panel, used)), panel.snps[used]
    chrom, pos = snps["chrom"].rank("dense").to_numpy(), snps["pos"].cast(pl.Float64).to_numpy()
    leads, is_lead = np.full(len(rows), np.nan), np.zeros(len(rows), bool)
    for number in range(1, MAX_LEADS + 1):
        if not (is_free := np.isnan(leads[order])).any():
            break
        lead = is_free.argmax()
        a, b = (
            ((x @ x[snp]) ** 2 >= LINKED_R2) & (chrom == chrom[snp]) & ~(abs(pos - pos[snp]) > LINKED_BP)
            for snp in (first[lead], second[lead])
        )
        leads[order[is_free & ((a[first] & b[second]) | (b[first] & a[second]))]] = number
        leads[order[lead]], is_lead[order[lead]] = number, True
    return rows.with_columns(clump=pl.Series(leads, nan_to_null=True).cast(pl.Int64), is_lead=is_lead)


def class_means(pairs: pl.DataFrame, panel: Panel, y: Floats) -> pl.DataFrame:
    rows = []
    for lead in pairs.filter("is_lead").sort("clump").head(LEADS_WITH_MEANS).to_dicts():
        sides = [_genotypes(panel, lead[f"variant_id_{side}"], side) for side in (1, 2)]
        both = sides[0].hstack(sides[1]).with_columns(y=y).drop_nulls()
        means = both.group_by(pl.exclude("y")).agg(
            n_accessions=pl.len(), mean_value=pl.mean("y"), se=pl.std("y") / pl.len().sqrt()
        )
        names = {name: pl.lit(lead[name]) for name in ("pair", "variant_1", "variant_2")}
        rows.append(means.with_columns(**names).sort("dosage_1", "dosage_2", "genotype_1", "genotype_2"))
    return pl.concat(rows)


def _genotypes(panel: Panel, variant_id: int, side: int) -> pl.DataFrame:
    ref, alt = panel.snps.filter(variant_id=variant_id).select("ref", "alt").row(0)
    rows = labelled_calls(panel.genotypes.calls(np.array([variant_id])), ref, alt)
    return rows.select(pl.col("dosage", "genotype").name.suffix(f"_{side}"))
