"""What a scan stores about its codings, and the thresholds that allow for them."""

import numpy as np
import polars as pl

from warehouse.analytics.shared.genotypes.panel import BLOCK_CELLS, Panel
from warehouse.analytics.shared.scans.options import Options
from warehouse.execution.parallel import ordered_map
from warehouse.genetics.arrays import Flags, Floats
from warehouse.stats.general.p_values import MEDIAN_CHI2
from warehouse.stats.scan.association import Scan
from warehouse.stats.scan.codings import Coding
from warehouse.stats.scan.effective_tests import effective_tests, highest_correlations
from warehouse.stats.scan.threads import blas_threads, scan_cores

NUMBERS = ("coding_effect", "coding_se", "additive_z_score")


def with_codings(results: pl.DataFrame, found: Scan, coding: Coding) -> pl.DataFrame:
    """Add the columns of `Coded`."""
    if best := found.best:
        numbers = zip(NUMBERS, (best.effect, best.se, best.additive_z), strict=True)
        columns = (pl.Series(name, values, nan_to_null=True) for name, values in numbers)
        results = results.with_columns(*columns, coding=pl.Series(best.coding), df=pl.Series(best.df))
    else:
        nulls = dict.fromkeys(NUMBERS, pl.lit(None, pl.Float64))
        results = results.with_columns(coding=pl.lit(coding), df=pl.lit(1, pl.Int64), **nulls)
    return results.with_columns(pl.when(pl.col("p_value").is_not_null()).then(pl.col("coding", "df")))


class Thresholds:
    """Adjusts the thresholds of a panel's scans. Traits that tested the same SNPs share the work."""

    def __init__(self, options: Options, panel: Panel, coding: Coding) -> None:
        self.panel, self.alpha, self.coding = panel, options.alpha, coding
        self.is_effective = panel.ploidy > 2 if options.effective_tests is None else options.effective_tests
        # Where two SNPs' doses correlate by r, their deviations from additivity correlate by about r².
        self.power = 1 if coding == "additive" else 2
        self._counts: dict[bytes, float] = {}

    def adjustments(self, found: Scan) -> dict[str, float | None]:
        """Return the columns of a summary that replace the plain ones."""
        columns: dict[str, float | None] = {"effective_tests": None}
        if self.is_effective:
            n_tests = self._effective_tests(~np.isnan(found.neg_log10_p))
            columns = {"effective_tests": n_tests, "bonferroni_p": self.alpha / n_tests}
        if found.best and self.coding == "auto":  # combined p-values are exact in the tail, not at the median
            columns["lambda_gc"] = float(np.nanmedian(np.square(found.best.additive_z))) / MEDIAN_CHI2
        return columns

    def _effective_tests(self, is_tested: Flags) -> float:
        if (key := is_tested.tobytes()) not in self._counts:
            snps = self.panel.snps.select("group", "chrom", "pos").with_row_index("row").filter(is_tested)
            chromosomes = (
                snps.sort("chrom", "pos", "row").group_by("group", maintain_order=True).agg("row")["row"]
            )
            with blas_threads(1):
                correlations = list(ordered_map(self._correlations, chromosomes, scan_cores()))
            self._counts[key] = effective_tests(np.concatenate(correlations) ** self.power, self.alpha)
        return self._counts[key]

    def _correlations(self, rows: pl.Series) -> Floats:
        step = max(1, BLOCK_CELLS // len(self.panel.genotypes.samples))
        blocks = (
            rows[start : start + step].to_numpy().astype(np.int64) for start in range(0, len(rows), step)
        )
        return highest_correlations(self.panel.dosages(block, np.float32)[0] for block in blocks)
