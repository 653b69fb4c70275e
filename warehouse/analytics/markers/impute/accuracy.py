"""Scores a test on hidden calls, and turns its errors into each variant's quality."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from warehouse.analytics.markers.impute.target import Filled, Target
from warehouse.genetics.arrays import Singles
from warehouse.genetics.genotypes import MISSING

MAF_BREAKS = (0.01, 0.05, 0.1, 0.2, 0.3, 0.4)
MAF_CLASSES = [f"{low:g}-{high:g}" for low, high in zip((0, *MAF_BREAKS), (*MAF_BREAKS, 0.5), strict=True)]
PRIOR_CALLS = 40  # with this many hidden calls, a variant's observed error gets half of the weight


def score(target: Target, imputed: Iterable[Filled]) -> pl.DataFrame:
    """Return, for each variant, the sums over its hidden calls that the accuracy is computed from."""
    frequency = pl.col("mean") / pl.col("ploidy")
    maf = target.variants.select(pl.min_horizontal(frequency, 1 - frequency)).to_series().to_numpy()
    sums = pl.concat([_sums(target, filled) for filled in imputed])
    maf = maf[sums["row"].to_numpy()]
    return sums.with_columns(maf=maf, maf_class=np.searchsorted(MAF_BREAKS, maf, "right"))


def _sums(target: Target, filled: Filled) -> pl.DataFrame:
    observed = target.observed(filled.rows)
    shown = target.shown(filled.rows) if filled.shown is None else filled.shown
    hidden = (observed != MISSING) & ((shown == MISSING) | filled.is_from_panel)
    genotypes = range(target.of("ploidy", filled.rows).max() + 1)
    commonest = np.argmax([(shown == call).sum(axis=1) for call in genotypes], axis=0)
    mean = target.of("mean", filled.rows)[:, None]
    x, y = (hidden * (values - mean) for values in (filled.dosage, observed))
    terms = {"n": hidden, "x": x, "y": y, "expected": hidden * _variance(target, filled)}
    terms["right"] = hidden & (filled.call == observed)
    terms["baseline"] = hidden & (commonest[:, None] == observed)
    sums = {name: term.sum(axis=1) for name, term in terms.items()}
    sums |= {"xx": np.vecdot(x, x), "yy": np.vecdot(y, y), "xy": np.vecdot(x, y)}
    sums["error"] = sums["xx"] - 2 * sums["xy"] + sums["yy"]
    kind = "variants" if filled.is_from_panel else "calls"
    return pl.DataFrame({"row": filled.rows} | sums).with_columns(hidden=pl.lit(kind))


def _variance(target: Target, filled: Filled) -> Singles:
    whole = target.of("variance", filled.rows)[:, None].astype(np.float32)
    return whole if filled.variance is None else filled.variance


def accuracy_table(sums: pl.DataFrame) -> pl.DataFrame:
    n = pl.col("n").sum()

    def spread(a: str, b: str) -> pl.Expr:
        return (pl.col(a + b).sum() - pl.col(a).sum() * pl.col(b).sum() / n) / n

    varies = pl.min_horizontal(spread("x", "x"), spread("y", "y")) > 1e-9
    classes = pl.concat([sums.with_columns(pl.col("maf_class") * 0 - 1), sums]).filter(pl.col("n") > 0)
    table = classes.group_by("hidden", "maf_class").agg(
        mean_maf=(pl.col("maf") * pl.col("n")).sum() / n,
        n_hidden=n,
        concordance=pl.col("right").sum() / n,
        baseline_concordance=pl.col("baseline").sum() / n,
        dosage_r2=pl.when(varies).then(spread("x", "y") ** 2 / spread("x", "x") / spread("y", "y")),
    )
    names = dict(enumerate(["all", *MAF_CLASSES], -1))
    return table.sort("hidden", "maf_class").with_columns(pl.col("maf_class").replace_strict(names))


def error_rates(sums: pl.DataFrame, n_variants: int) -> pl.DataFrame:
    """Return each variant's hidden calls, their squared error, and observed / expected error by MAF."""
    ratio = (pl.col("error").sum() + 1) / (pl.col("expected").sum() + 1)
    tested = sums.filter(hidden="calls").select("row", "n", "error", ratio=ratio.over("maf_class"))
    rates = pl.DataFrame({"row": np.arange(n_variants)}).join(tested, "row", "left", maintain_order="left")
    return rates.with_columns(pl.col("n", "error").fill_null(0), pl.col("ratio").fill_null(1))


def quality(target: Target, filled: Filled, missing: np.ndarray, rates: pl.DataFrame) -> np.ndarray:
    """Estimate each variant's r² between its dosages, the observed ones included, and the truth."""
    n, error, ratio = (rates[name].gather(filled.rows).to_numpy() for name in ("n", "error", "ratio"))
    expected = ratio * (_variance(target, filled) * missing).sum(axis=1) / missing.sum(axis=1).clip(min=1)
    lost = missing.mean(axis=1) * (error + PRIOR_CALLS * expected) / (n + PRIOR_CALLS)
    variance = target.of("variance", filled.rows)
    return np.where(variance > 1e-9, 1 - lost / variance.clip(min=1e-9), ~missing.any(axis=1)).clip(0, 1)
