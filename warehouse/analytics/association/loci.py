"""Turns the SNPs that pass a threshold into loci, each with a lead SNP and its genotypes' means."""

import numpy as np
import polars as pl

from warehouse.analytics.association.options import ScanOptions
from warehouse.analytics.panel import BLOCK_CELLS, Panel
from warehouse.chromosomes import BIN
from warehouse.genotypes import MISSING
from warehouse.stats.clump import clump
from warehouse.stats.gls import Floats

MOST_CLUMPED_CELLS = 2**25  # of a chromosome's dosages; past it, its weakest hits are left out of clumps


def find_leads(results: pl.DataFrame, panel: Panel, options: ScanOptions, n_tests: int) -> pl.DataFrame:
    """`results` has a row for each of the panel's SNPs, in its order."""
    p = pl.col("p_value")
    threshold = (
        pl.when(p <= options.alpha / n_tests)
        .then(pl.lit("bonferroni"))
        .when(pl.col("fdr") <= options.alpha)
        .then(pl.lit("fdr"))
        .when(p <= 1 / n_tests)
        .then(pl.lit("suggestive"))
    )
    hits = results.with_row_index().with_columns(threshold=threshold).drop_nulls("threshold")
    hits = hits.sort("neg_log10_p", descending=True, maintain_order=True)
    most = MOST_CLUMPED_CELLS // len(panel.genotypes.samples)
    hits = hits.filter(pl.int_range(pl.len()).over("chrom") < most)
    index, lead_of = hits["index"].to_numpy().astype(np.int64), np.zeros(len(hits), np.int64)
    positions = hits["pos"].cast(pl.Float64).to_numpy()
    for chrom, own in hits.select("chrom").with_row_index().group_by("chrom").agg("index").rows():
        places = np.full(len(own), np.nan) if BIN.fullmatch(chrom) else positions[own]
        dosages = panel.dosages(index[own], np.float32)[0]
        lead_of[own] = index[own][clump(dosages, places, options.clump_r2, 1000 * options.clump_kb)]
    spans = {"n_snps": pl.len(), "start_pos": pl.min("pos"), "end_pos": pl.max("pos")}
    hits = hits.with_columns(lead=lead_of).with_columns(e.over("lead").alias(n) for n, e in spans.items())
    return hits.filter(pl.col("index") == pl.col("lead")).drop("index", "lead")


def class_means(leads: pl.DataFrame, panel: Panel, y: Floats) -> pl.DataFrame:
    rows = []
    for block in leads.iter_slices(max(1, BLOCK_CELLS // len(y))):
        calls = panel.genotypes.calls(block["variant_id"].to_numpy())
        ploidies = np.broadcast_to(calls.call_ploidy, calls.dosage.shape).astype(np.int64)
        described = block.select("dataset", "variant_id", "variant", "other_allele", "effect_allele").rows()
        for (*keys, ref, alt), dosages, ploidy in zip(described, calls.dosage, ploidies, strict=True):
            classes = ploidy * 256 + dosages
            for own in np.unique(classes[dosages != MISSING]).tolist():
                size, dosage = divmod(own, 256)
                genotype = "/".join([ref] * (size - dosage) + [alt] * dosage)
                rows.append((*keys, dosage, genotype, int(np.sum(classes == own)), y[classes == own].mean()))
    schema = {"dataset": pl.String, "variant_id": pl.Int64, "variant": pl.String, "dosage": pl.Int64}
    schema |= {"genotype": pl.String, "n_accessions": pl.Int64, "mean_value": pl.Float64}
    return pl.DataFrame(rows, schema, orient="row")
