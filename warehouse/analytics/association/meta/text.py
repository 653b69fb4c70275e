"""The printed summary and methods paragraph of `meta`."""

import polars as pl

from warehouse.analytics.association.meta.tables import TESTS
from warehouse.analytics.shared.text import MAX_TRAITS_IN_FULL, TOP_ROWS, Methods, Run, Tables, shown
from warehouse.analytics.shared.text.references import FDR
from warehouse.analytics.shared.text.scans import lead_table, unmatched_leads
from warehouse.errors import count, listing

RANDOM = "DerSimonian R, Laird N (1986) Controlled Clinical Trials 7:177-188."
I2 = "Higgins JPT, Thompson SG (2002) Statistics in Medicine 21:1539-1558."
OVERLAP = "Lin DY, Sullivan PF (2009) American Journal of Human Genetics 85:862-872."
LISTED = {
    "fixed": ("Leads of the common effect", ("effect", "se", "neg_log10_p", "random_neg_log10_p", "i2")),
    "heterogeneity": ("Leads whose effect varies (G×E)", ("effect", "n_positive", "q_neg_log10_p", "i2")),
}


def summary(tables: Tables) -> str:
    leads = tables("meta_leads")
    passed = leads.filter(threshold="bonferroni").group_by("run_id", "test").len("loci")
    tests = tables("meta_summary").join(passed, ["run_id", "test"], "left")
    tests = tests.with_columns(pl.col("loci").fill_null(0))
    tests = tests.sort("trait", pl.col("test").cast(pl.Enum(list(TESTS))))
    parts = [
        shown(tests, "trait", "test", "n_scans", "n_accessions", "n_snps", "lambda_gc", "loci")
        + "\nloci counts the leads that pass Bonferroni; see meta_leads. λ includes the scans' inflation."
    ]
    runs = tests.filter(test="fixed").select("run_id", "trait").rows()
    for run_id, trait in runs if len(runs) <= MAX_TRAITS_IN_FULL else []:
        parts.append(f"{trait}: {_correlations(tables('meta_correlations').filter(run_id=run_id))}")
        for test, (title, columns) in LISTED.items():
            chosen = leads.filter(run_id=run_id, test=test).sort("step")
            rows = lead_table(chosen, "variant", "chrom", "pos", "effect_allele", *columns)
            first = f", the first {TOP_ROWS} of {len(chosen)}" if len(chosen) > TOP_ROWS else ""
            parts.append(f"{title}{first}:\n{rows}" if len(chosen) else f"{title}: none.")
    return "\n\n".join(parts)


def _correlations(pairs: pl.DataFrame) -> str:
    used = pairs["correlation"].to_numpy()
    if not used.any():
        return "the scans were taken as independent."
    span = f"{used.min():.2f}" + (f" to {used.max():.2f}" if len(used) > 1 else "")
    return f"allowed for correlations of {span} between the scans (view meta_correlations)."


def changes(before: Tables, after: Tables) -> list[str]:
    old, new = (tables("meta_summary").row(0, named=True) for tables in (before, after))
    lines = [f"Scans {old['n_scans']:,} to {new['n_scans']:,}; SNPs {old['n_snps']:,} to {new['n_snps']:,}."]
    for test in LISTED:
        leads_of = (t("meta_leads").filter(test=test, threshold="bonferroni") for t in (before, after))
        was, now = (rows.to_dicts() for rows in leads_of)
        for word, leads, others in (("New", now, was), ("Former", was, now)):
            if apart := [lead["variant"] for lead in unmatched_leads(leads, others)]:
                lines.append(f"{word} leads past Bonferroni ({test}): {listing(sorted(apart))}.")
    return lines


def methods(run: Run, tables: Tables) -> Methods:
    row, pairs = tables("meta_summary").row(0, named=True), tables("meta_correlations")
    names = sorted({*pairs["scan_1"], *pairs["scan_2"]})
    sentences = [
        f"The effects of {count(row['n_snps'], 'SNP')} in {row['n_scans']} association scans "
        f"({listing(names, 12)}; {count(row['n_accessions'], 'accession')}) were aligned to one allele and "
        "combined by inverse-variance weighting, with fixed effects and with random effects (DerSimonian "
        "and Laird 1986). Heterogeneity was tested by Cochran's Q and described by I² (Higgins "
        "and Thompson 2002)."
    ]
    if run.options["genomic_control"]:
        sentences.append("Each scan's standard errors were first multiplied by the square root of its λ.")
    references = [RANDOM, I2, FDR]
    if len(used := pairs.filter(pl.col("correlation") != 0)):
        basis = {"snps": "their z-scores, without outlying SNPs", "phenotypes": "their shared phenotypes"}
        sources = " or ".join(basis[source] for source in sorted(set(used["estimated_from"])))
        sentences.append(
            "The means, Q and the variance between scans allowed for the scans' correlation (after Lin "
            f"and Sullivan 2009), estimated from {sources}."
        )
        references.append(OVERLAP)
    else:
        sentences.append("The scans were taken as independent.")
    sentences.append(
        f"The thresholds of each test were Bonferroni's (p = {row['bonferroni_p']:.3g}) and a false "
        f"discovery rate of {run.options['alpha']:g} (Benjamini and Hochberg 1995). "
        "Lead SNPs were chosen by forward selection. Each was tested again in every scan, with the "
        "stronger leads as covariates and any kinship built from all SNPs, and those tests were combined."
    )
    return " ".join(sentences), references
