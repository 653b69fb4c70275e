"""The correlation between the errors of scans that share accessions."""

import math
from collections.abc import Sequence
from itertools import combinations

import numpy as np
import polars as pl

from warehouse.analytics.shared.scans.stored import StoredScan
from warehouse.errors import DataError, count
from warehouse.genetics.arrays import Floats
from warehouse.notes import Note, info, warning
from warehouse.stats.scan.meta import made_definite, null_correlation

MIN_SNPS, MAX_SNPS = 100, 50_000  # to estimate a correlation from
REPEATED = 0.99  # a higher correlation means that two scans have the same data
SUSPICIOUS = 0.5  # above this, scans without shared names probably share lines


def scan_correlations(
    scans: Sequence[StoredScan], z: Floats, which: str, notes: list[Note]
) -> tuple[Floats, pl.DataFrame]:
    """Return the matrix to use, and the rows of `meta_correlations`. `z` is (SNPs, scans), with NaN."""
    z = np.ascontiguousarray(z[:: math.ceil(len(z) / MAX_SNPS)].T)
    matrix, rows, has = np.eye(len(scans)), [], ~np.isnan(z)
    pairs = list(combinations(range(len(scans)), 2))
    for i, j in pairs:
        one, other, both = scans[i], scans[j], has[i] & has[j]
        shared, from_snps = one.shared_with(other), bool(both.sum() >= MIN_SNPS)
        r = null_correlation(z[i, both], z[j, both]) if from_snps else _from_phenotypes(one, other, shared)
        if r > REPEATED:
            problem = f"{one.label} and {other.label} are nearly the same scan: they correlate by {r:.3f}."
            raise DataError(problem, fix="Leave one out. Scans of the same data add nothing to each other.")
        if which == "all" or (which == "shared" and (len(shared) or r > SUSPICIOUS)):
            matrix[i, j] = matrix[j, i] = r
        rows.append((one.label, other.label, len(shared), "snps" if from_snps else "phenotypes", r))
    estimated, matrix = matrix, made_definite(matrix)
    if matrix is not estimated:
        text = "One scan is nearly determined by the others, as a joint scan is by its parts. Leave it out."
        notes.append(warning("correlations_adjusted", f"{text} The correlations were reduced to fit."))
    table = pl.DataFrame(rows, ["scan_1", "scan_2", "n_shared", "estimated_from", "estimate"], orient="row")
    sharing = table.filter(pl.col("n_shared") > 0)
    if which == "none" and len(sharing):
        text = "Scans that share accessions were treated as independent."
        notes.append(warning("overlap_ignored", f"{text} This inflates the effect's test and weakens Q."))
    elif few := len(sharing.filter(estimated_from="phenotypes")):
        text = f"For {count(few, 'pair')} of scans with under {MIN_SNPS} SNPs in common, the correlation"
        notes.append(
            warning("correlation_from_phenotypes", f"{text} comes from phenotypes, without kinship.")
        )
    alike = table.filter(pl.col("estimate") > SUSPICIOUS, n_shared=0)
    if which == "shared" and len(alike):
        first, second, r = alike.select("scan_1", "scan_2", "estimate").row(0)
        text = f"{first} and {second} share no accession but correlate by {r:.2f}, which was allowed for."
        notes.append(info("hidden_overlap", f"{text} They may have the same lines under other names."))
    return matrix, table.with_columns(correlation=pl.Series([matrix[pair] for pair in pairs]))


def _from_phenotypes(one: StoredScan, other: StoredScan, shared: pl.DataFrame) -> float:
    r = shared.select(pl.corr("value", "value_right").fill_nan(0).fill_null(0)).item()
    return float(r * len(shared) / math.sqrt(len(one.phenotypes) * len(other.phenotypes)))
