"""The printed summary and methods paragraph of `partition`."""

from typing import Any

import polars as pl

from warehouse.analytics.shared.text import MAX_TRAITS_IN_FULL, Methods, Run, Tables, shown
from warehouse.analytics.shared.text.references import KINSHIP
from warehouse.analytics.shared.text.scans import heading, model_words
from warehouse.errors import count, listing

AVERAGE_INFORMATION = "Gilmour AR, Thompson R, Cullis BR (1995) Biometrics 51:1440-1450."
BOUNDARY = "Self SG, Liang KY (1987) Journal of the American Statistical Association 82:605-610."
MOVED = 0.02  # of the whole variance


def summary(tables: Tables) -> str:
    summaries = tables("partition_summary").sort("trait")
    parts = tables("partition_components").sort("position")
    if len(summaries) > MAX_TRAITS_IN_FULL:
        text = shown(summaries, "trait", "n_accessions", "n_parts", "marker_h2", "parts_h2", "p_value")
        return f"{text}\np_value tests equal variance per SNP. The parts are in partition_components."
    return "\n\n".join(_of_trait(row, parts.filter(run_id=row["run_id"])) for row in summaries.to_dicts())


def _of_trait(row: dict[str, Any], parts: pl.DataFrame) -> str:
    error = "" if row["parts_h2_se"] is None else f" ± {row['parts_h2_se']:.2f}"
    lines = [
        heading(row),
        f"Marker heritability {row['parts_h2']:.2f}{error} in {count(row['n_parts'], 'part')}, and "
        f"{row['marker_h2']:.2f} with one kinship.",
    ]
    if row["p_value"] is not None:
        lines.append(f"Test of equal variance per SNP: χ² = {row['lrt']:.1f}, p = {row['p_value']:.3g}.")
    columns = "part", "n_snps", "variance", "se", "share", "genetic_share", "genetic_share_se", "p_value"
    return "\n".join([*lines, "", shown(parts, *columns)])


def changes(before: Tables, after: Tables) -> list[str]:
    old, new = (tables("partition_components").sort("position") for tables in (before, after))
    rows = old.join(new, "part", maintain_order="left").select("part", "share", "share_right").rows()
    lines = [f"Share of {part}: {a:.2f} to {b:.2f}." for part, a, b in rows if abs(b - a) >= MOVED]
    return lines or [f"No share moved by {MOVED}."]


def methods(run: Run, tables: Tables) -> Methods:
    row = tables("partition_summary").row(0, named=True)
    parts = count(row["n_parts"], "chromosome")
    if any(run.options[name] for name in ("variant", "region", "snp_set")):
        sizes = tables("partition_components").sort("position").select("part", "n_snps").rows()[:-1]
        named = listing((f"{part} ({count(n, 'SNP')})" for part, n in sizes), 8)
        parts = f"{count(row['n_parts'], 'set')} of SNPs: {named}"
    sentences = [
        model_words(run, row),
        f"A mixed model had one genetic effect for each of {parts}. Each had its own standardized genomic "
        "relationship matrix (Yang et al. 2011), scaled to a mean diagonal of 1.",
    ]
    if (r2 := run.options["ld_r2"]) is not None:
        sentences.append(f"A variant's set held the SNPs of its chromosome with an r² of at least {r2:g}.")
    sentences.append(
        "Variances were estimated by average-information REML (Gilmour et al. 1995), and standard errors of "
        "their shares by the delta method. Each variance was tested by a likelihood ratio against an even "
        "mixture of χ² with 0 and 1 degrees of freedom (Self and Liang 1987)."
    )
    return " ".join(sentences), [KINSHIP, AVERAGE_INFORMATION, BOUNDARY]
