"""Summary and methods text for scans for selective sweeps."""

import polars as pl

from warehouse.analytics.shared.text import TOP_ROWS, Methods, Run, Tables, shown, window_size
from warehouse.analytics.shared.text.filtering import marker_methods
from warehouse.analytics.shared.text.references import WEIR
from warehouse.errors import count

TAJIMA = "Tajima F (1989) Genetics 123:585-595."
OTHERS = "all other groups"
CAUTION = (
    "Candidates are the most extreme windows, not significant ones: drift can cause them too. Arrays, GBS\n"
    "and MAF filters miss rare SNPs, which lowers π and raises D. Compare windows, not studies."
)


def summary(tables: Tables) -> str:
    windows, regions = tables("sweep_windows"), tables("sweep_regions")
    scans = windows.group_by("target", maintain_order=True).agg(
        pl.first("reference").fill_null(OTHERS),
        ranked_windows=pl.count("is_candidate"),
        candidates=pl.sum("is_candidate"),
        pi=pl.mean("pi_target"),
        tajima_d=pl.mean("tajima_d_target"),
    )
    parts = [f"Windows of {window_size(windows)}, and their means:\n{shown(scans, *scans.columns)}"]
    if len(regions):
        top = regions.sort("max_fst", descending=True, maintain_order=True).head(TOP_ROWS)
        table = shown(top, "target", "chrom", "start_pos", "end_pos", "max_fst", "pi_ratio", "min_tajima_d")
        parts.append(f"{count(len(regions), 'candidate region')}, from the highest Fst:\n{table}")
    else:
        parts.append("No window is extreme in both Fst and the π ratio.")
    return "\n\n".join([*parts, CAUTION, "The views are sweep_regions and sweep_windows."])


def methods(run: Run, tables: Tables) -> Methods:
    options, windows = run.options, tables("sweep_windows")
    step = f" that moved by {options['step_kb']:,} kb" if options["step_kb"] else ""
    targets, reference = ", ".join(options["target"]) or "each group", options["reference"] or OTHERS
    return (
        f"{marker_methods(run)} Accessions were grouped by "
        f"{options['by']}, and {targets} was compared with {reference} in windows of {window_size(windows)}"
        f"{step}, by nucleotide diversity (π), Tajima's (1989) D and Weir and Cockerham's (1984) weighted "
        f"Fst. Among windows of {options['min_snps']} or more SNPs, those that reached the "
        f"{options['quantile']:g} quantile of both Fst and the ratio of π in the reference to π in the "
        "target were candidates, and were joined where they overlapped or touched. π and D reflect the SNPs "
        "that were assayed, and are biased by their ascertainment."
    ), [TAJIMA, WEIR]
