"""Text that the genome scans share."""

from typing import Any

import polars as pl

from warehouse.analytics.shared.text import TOP_ROWS, Methods, Run, Tables, shown
from warehouse.analytics.shared.text.filtering import filtering_of
from warehouse.analytics.shared.text.references import DEREGRESSION, FDR
from warehouse.errors import count
from warehouse.notes import Headline
from warehouse.stats.scan.stepwise import conditional_limit

PHENOTYPES = {
    "deregressed": "deregressed BLUPs",
    "blup": "BLUPs",
    "blue": "BLUEs",
    "mean": "raw means",
    "value": "values as loaded",
    "class": "presence (1) or absence (0)",
}
SADDLEPOINT = "Dey R, Schmidt EM, Abecasis GR, Lee S (2017) American Journal of Human Genetics 101:37-49."
SAME_LOCUS = 1_000_000  # two clumps within this many base pairs count as one locus
CONDITIONAL_NOTE = "\nThe column conditional is -log10 p given the leads above and the whole kinship."


def calibration_methods(row: dict[str, Any]) -> list[str]:
    used, sentences = row["calibration"], []
    if "rank" in used:
        sentences.append(
            "The p-values were those of the rank-based inverse normal transform of the phenotype. Effects "
            "and their standard errors were estimated from the untransformed values."
        )
    if "saddlepoint" in used:
        sentences.append(
            "Where |z| exceeded 2, the p-value was the larger of the Wald test's and a saddlepoint "
            "approximation (after Dey et al. 2017)."
        )
    return sentences


def thresholds(row: dict[str, Any]) -> str:
    fdr = "no SNP passes the FDR" if row["fdr_p"] is None else f"FDR p = {row['fdr_p']:.3g}"
    tests = f" ({row['effective_tests']:,.0f} effective tests)" if row.get("effective_tests") else ""
    bonferroni = f"Bonferroni p = {row['bonferroni_p']:.3g}{tests}"
    return f"Thresholds: {bonferroni}, 1/n p = {row['suggestive_p']:.3g}, {fdr}"


def scan_changes(before: Tables, after: Tables, scan: str) -> list[str]:
    """List the loci that were gained or lost. A locus is a lead that passes Bonferroni or the FDR."""
    old, new = (tables(f"{scan}_summary").row(0, named=True) for tables in (before, after))
    sizes = [f"{old[column]:,} to {new[column]:,}" for column in ("n_accessions", "n_snps")]
    lines = ["Accessions {}; SNPs {}.".format(*sizes)]
    was, now = (
        tables(f"{scan}_leads").filter(pl.col("threshold") != "suggestive").sort("p_value").to_dicts()
        for tables in (before, after)
    )
    for word, leads, others in (("Gained", now, was), ("Lost", was, now)):
        apart = unmatched_leads(leads, others)
        for lead in apart[:TOP_ROWS]:
            scores = (t(f"{scan}_results").filter(variant=lead["variant"]) for t in (before, after))
            values = (rows["neg_log10_p"].first() for rows in scores)
            move = " to ".join("untested" if value is None else format(value, ".1f") for value in values)
            place = f"{lead['chrom']}:{lead['pos']:,}" if lead["pos"] else "unplaced"
            lines.append(Headline(f"{word} the locus at {lead['variant']} ({place}): -log10 p {move}."))
        if len(apart) > TOP_ROWS:
            lines.append(f"{word} {len(apart) - TOP_ROWS:,} more.")
    return lines if len(lines) > 1 else [*lines, f"No locus was gained or lost ({len(now):,} now)."]


def unmatched_leads(leads: list[dict[str, Any]], others: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [lead for lead in leads if not any(is_same_locus(lead, other) for other in others)]


def is_same_locus(one: dict[str, Any], other: dict[str, Any]) -> bool:
    if one["variant"] == other["variant"]:
        return True
    if one["chrom"] != other["chrom"] or not (one["pos"] and other["pos"]):
        return False
    gap = max(one["start_pos"], other["start_pos"]) - min(one["end_pos"], other["end_pos"])
    return bool(gap <= SAME_LOCUS)


def covariate_names(run: Run) -> list[str]:
    pcs = [count(run.options["pcs"], "principal component")] if run.options["pcs"] else []
    return [*run.options["covariate"], *run.options["condition"], *pcs]


def inputs_methods(run: Run, row: dict[str, Any]) -> tuple[list[str], list[str]]:
    """Return the sentences on a scan's SNPs and phenotype, and their references."""
    options = run.options
    sentences, references = [filtering_of(run, row["dataset"])], [FDR]
    if row["phenotype"] in ("deregressed", "blup"):
        limit = options["min_reliability"]
        sentences.append(f"Accessions whose BLUP had a reliability under {limit:g} were left out.")
    if row["phenotype"] == "deregressed":
        sentences.append("BLUPs were deregressed by dividing by their reliability (Garrick et al. 2009).")
        references.append(DEREGRESSION)
    return sentences, references


def closing_methods(run: Run, row: dict[str, Any], sentences: list[str], references: list[str]) -> Methods:
    """Finish a scan's paragraph with its weights, classes and thresholds."""
    options = run.options
    if row["weighted"]:
        sentences.append(
            "Each accession's residual variance had one part common to all and one proportional to the error "
            "variance of its phenotype, in shares chosen by REML."
        )
    if row["phenotype"] == "class":
        sentences.append("An accession's class was that of more than half of its plots.")
    sentences += calibration_methods(row)
    if "saddlepoint" in row["calibration"]:
        references.append(SADDLEPOINT)
    kinship = "" if row.get("model") == "linear" else " and with the kinship of all SNPs"
    limit = conditional_limit(row["bonferroni_p"], row["lambda_gc"])
    sentences.append(
        f"Thresholds were Bonferroni's (p = {row['bonferroni_p']:.3g}) and a false discovery rate of "
        f"{options['alpha']:g} (Benjamini and Hochberg 1995). Lead SNPs were chosen by forward selection. A "
        f"significant lead also had to reach p ≤ {limit:.3g} with the stronger leads as covariates{kinship}. "
        f"SNPs within {options['clump_kb']:,g} kb of a lead and with r² of at least {options['clump_r2']:g} "
        f"formed its clump. Genomic inflation was λ = {row['lambda_gc']:.2f}."
    )
    return " ".join(sentences), references


def model_name(row: dict[str, Any]) -> str:
    name = {"linear": "plain regression", "gwaspoly": "GWASpoly's model"}.get(row["model"], "mixed model")
    return name + (", LOCO" if row["loco"] else "") + (", weighted" if row.get("weighted") else "")


def coding_name(row: dict[str, Any]) -> str:
    return "every gene action" if row["coding"] == "auto" else f"{row['coding']} coding"


def heading(row: dict[str, Any]) -> str:
    return (
        f"{row['trait']}: {PHENOTYPES[row['phenotype']]} of {count(row['n_accessions'], 'accession')}, "
        f"{count(row['n_snps'], 'SNP')} ({row['dosages']})"
    )


def model_words(run: Run, row: dict[str, Any]) -> str:
    """Describe the data and covariates of `partition` or `epistasis`, for the methods paragraph."""
    fixed = covariate_names(run)
    return (
        f"{filtering_of(run, row['dataset'])} The {PHENOTYPES[row['phenotype']]} of {run.trait} in "
        f"{count(row['n_accessions'], 'accession')} were analysed"
        f"{', weighted by their precision' if row['weighted'] else ''}"
        f"{', with ' + ', '.join(fixed) + ' as covariates' if fixed else ''}. Genotypes were "
        f"{'imputed dosages' if row['dosages'] == 'DS' else 'called dosages'}, with missing calls at the "
        "SNP's mean."
    )


def lead_table(leads: pl.DataFrame, *columns: str) -> str:
    rows = leads.head(TOP_ROWS).rename({"conditional_neg_log10_p": "conditional"})
    return shown(rows, *columns, "conditional", "threshold") + CONDITIONAL_NOTE


def joint_share(row: dict[str, Any]) -> str:
    if not row["n_loci"]:
        return ""
    loci = f"Together, the {row['n_loci']:,} significant loci explain"
    if row["n_loci"] == 1:
        loci = "The significant locus explains"
    return f"\n{loci} {row['loci_variance_explained']:.0%} of the variance."
