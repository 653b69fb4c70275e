"""A target's windows along the genome, with the candidates marked."""

import polars as pl
from matplotlib.figure import Figure

from warehouse.analytics.diversity.sweeps.text import OTHERS
from warehouse.analytics.shared.plots import style
from warehouse.analytics.shared.plots.genome import MIDDLE, along_genome, short, track
from warehouse.analytics.shared.text import Run, Tables, window_size

MAX_TARGETS = 8
TRACKS = {
    "fst": "Weighted Fst",
    "log_ratio": "log₂ π ratio\n(reference / target)",
    "pi_per_kb": "π of the target,\nper kb",
    "tajima_d_target": "Tajima's D\nof the target",
}


def figures(run: Run, tables: Tables) -> style.Figures:
    scans = tables("sweep_windows").drop_nulls("is_candidate").partition_by("target")
    for windows in sorted(scans, key=lambda rows: -rows["is_candidate"].sum())[:MAX_TARGETS]:
        yield f"scan-{windows['target'][0]}", scan(windows, run.options["quantile"])


def scan(windows: pl.DataFrame, quantile: float) -> Figure:
    figure = Figure(figsize=(style.PAGE_INCHES, 6), layout="constrained")
    panels = dict(zip(TRACKS, figure.subplots(len(TRACKS), sharex=True), strict=True))
    exact = (pl.col("pi_reference") / pl.col("pi_target")).fill_nan(1).log(2)
    finite = exact.filter(exact.is_finite())
    shown = exact.clip(finite.min().fill_null(0) - 1, finite.max().fill_null(0) + 1)
    rows = windows.with_columns(
        pos=MIDDLE, log_ratio=shown, is_infinite=exact.is_infinite(), pi_per_kb=1000 * pl.col("pi_target")
    )
    placed = along_genome(panels["tajima_d_target"], rows)
    candidates = placed.filter("is_candidate")
    for column, axes in panels.items():
        track(axes, placed, column, TRACKS[column])
        label = f"Candidate ({len(candidates):,})"
        axes.plot(candidates["x"], candidates[column], "o", color=style.VERMILION, ms=4, mew=0, label=label)
        if column in ("fst", "log_ratio"):
            level = placed[column].quantile(quantile, "higher")
            axes.axhline(level, color=style.GREY, linestyle="--", lw=0.7, label=f"{quantile:g} quantile")
    if len(edge := placed.filter("is_infinite")):
        label = "One π is 0"
        panels["log_ratio"].plot(edge["x"], edge["log_ratio"], "ks", ms=5, mew=0.6, mfc="none", label=label)
    figure.legend(*panels["log_ratio"].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    target, reference = short(windows["target"][0]), short(windows["reference"][0] or OTHERS)
    sizes = f"{len(windows):,} windows of {window_size(windows)}"
    panels["fst"].set_title(f"Sweep scan of {target} against {reference}: {sizes}")
    figure.align_ylabels()
    return figure
