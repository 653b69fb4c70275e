"""The correlation between the errors of scans that share accessions."""

import math
from collections.abc import Sequence
from itertools import combinations

import numpy as np
import polars as pl

from warehouse.analytics.shared.scans.stored import StoredScan
from warehouse.errors import DataError, count
from warehouse.genetics.arrays import Floats
from warehouse.stats.scan.meta import made_definite, null_correlation

LEAST_SNPS, MOST_SNPS = 100, 50_000  # to estimate a correlation from
REPEATED = 0.99  # a correlation that only the same data gives
SUSPICIOUS = 0.5  # between scans that share no name, past which they probably share lines


def scan_correlations(
    scans: Sequence[StoredScan], z: Floats, which: str, notes: list[str]
) -> tuple[Floats, pl.DataFrame]:
    """Return the matrix to use, and the rows of `meta_correlations`. `z` is (SNPs, scans), with NaN."""
    z = np.ascontiguousarray(z[:: math.ceil(len(z) / MOST_SNPS)].T)
    matrix, rows, has = np.eye(len(scans)), [], ~np.isnan(z)
    pairs = list(combinations(range(len(scans)), 2))
    for i, j in pairs:
        one, other, both = scans[i], scans[j], has[i] & has[j]
        shared, from_snps = one.shared_with(other), bool(both.sum() >= LEAST_SNPS)
        r = null_correlation(z[i, both], z[j, both]) if from_snps else _from_phenotypes(one, other, shared)
        if r > REPEATED:
            problem = f"{one.label} and {other.label} are all but the same scan: they correlate by {r:.3f}."
            raise DataError(problem, fix="Leave one out. Scans of the same data add nothing to each other.")
        if which == "all" or (which == "shared" and (len(shared) or r > SUSPICIOUS)):
            matrix[i, j] = matrix[j, i] = r
        rows.append((one.label, other.label, len(shared), "snps" if from_snps else "phenotypes", r))
    estimated, matrix = matrix, made_definite(matrix)
    if matrix is not estimated:
        notes.append(
            "Warning: some scan all but follows from the others, as a joint scan does from its parts. The "
            "correlations were weakened to fit together; leave such a scan out."
        )
    table = pl.DataFrame(rows, ["scan_1", "scan_2", "n_shared", "estimated_from", "estimate"], orient="row")
    sharing = table.filter(pl.col("n_shared") > 0)
    if which == "none" and len(sharing):
        notes.append(
            "Warning: scans that share accessions were taken as independent, which inflates the "
            "effect's test and weakens Q."
        )
    elif few := len(sharing.filter(estimated_from="phenotypes")):
        notes.append(
            f"Warning: for {count(few, 'pair')} of scans with under {LEAST_SNPS} SNPs in common, the "
            "correlation comes from the phenotypes, which ignores kinship."
        )
    alike = table.filter(pl.col("estimate") > SUSPICIOUS, n_shared=0)
    if which == "shared" and len(alike):
        notes.append(
            f"{alike['scan_1'][0]} and {alike['scan_2'][0]} share no accession but correlate by "
            f"{alike['estimate'][0]:.2f}, which was allowed for. They may have the same lines under other "
            "names."
        )
    return matrix, table.with_columns(correlation=pl.Series([matrix[pair] for pair in pairs]))


def _from_phenotypes(one: StoredScan, other: StoredScan, shared: pl.DataFrame) -> float:
    r = shared.select(pl.corr("value", "value_right").fill_nan(0).fill_null(0)).item()
    return float(r * len(shared) / math.sqrt(len(one.phenotypes) * len(other.phenotypes)))
