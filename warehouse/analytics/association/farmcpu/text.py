"""The printed summary and methods paragraph of `farmcpu`."""

from typing import Any

import polars as pl

from warehouse.analytics.shared.text import MAX_TRAITS_IN_FULL, Methods, Run, Tables, scans, shown
from warehouse.errors import count

FARMCPU = "Liu X, Huang M, Fan B, Buckler ES, Zhang Z (2016) PLoS Genetics 12:e1005767."
COLUMNS = ("variant", "chrom", "pos", "effect_allele", "effect", "se", "neg_log10_p", "is_pseudo_qtn")


def summary(tables: Tables) -> str:
    summaries = tables("farmcpu_summary").sort("trait")
    leads = tables("farmcpu_leads").sort("step")
    if len(summaries) > MAX_TRAITS_IN_FULL:
        passing = leads.filter(threshold="bonferroni")["run_id"].to_list()
        rows = summaries.with_columns(loci=pl.Series(map(passing.count, summaries["run_id"])))
        text = shown(rows, "trait", "n_accessions", "n_snps", "n_pseudo_qtns", "lambda_gc", "loci")
        return f"{text}\nloci counts the lead SNPs that pass Bonferroni; see farmcpu_leads."
    parts = []
    for row in summaries.to_dicts():
        parts.append(
            f"{scans.heading(row)}, FarmCPU\n{scans.thresholds(row)}\n"
            f"{count(row['n_pseudo_qtns'], 'pseudo-QTN')} after {count(row['n_rounds'], 'round')}; "
            f"λ = {row['lambda_gc']:.3f}{_correction(row)}"
        )
        run_leads = leads.filter(run_id=row["run_id"])
        table = scans.lead_table(run_leads, *COLUMNS) + scans.joint_share(row)
        title = f"The best of {count(len(run_leads), 'lead SNP')} (view farmcpu_leads)"
        parts.append(f"{title}:\n{table}" if len(run_leads) else "No locus passes a threshold.")
    return "\n\n".join(parts)


def _correction(row: dict[str, Any]) -> str:
    return f" after genomic control by {row['inflation']:.3f}" if (row["inflation"] or 1) > 1 else ""


def changes(before: Tables, after: Tables) -> list[str]:
    return scans.scan_changes(before, after, "farmcpu")


def methods(run: Run, tables: Tables) -> Methods:
    row = tables("farmcpu_summary").row(0, named=True)
    sentences, references = scans.inputs_methods(run, row)
    covariates = [*scans.covariate_names(run), count(row["n_pseudo_qtns"], "pseudo-QTN")]
    sentences.append(
        f"Each of {count(row['n_snps'], 'SNP')} was tested against the {scans.PHENOTYPES[row['phenotype']]} "
        f"of {run.trait} in {count(row['n_accessions'], 'accession')} by FarmCPU (Liu et al. 2016), with "
        f"missing calls at the SNP's mean and with {', '.join(covariates)} as covariates, in "
        f"{count(row['n_rounds'], 'round')}. Pseudo-QTNs were the best SNPs of bins of 50, 5 and then "
        "0.5 Mb, on a fixed schedule. Unlike in the published method, each stayed only "
        f"with p < {run.options['qtn_p']:g} in the regression on all of them, which also gave its p-value."
    )
    if row["inflation"] is not None:
        sentences.append(
            "The final model kept the pseudo-QTNs that were also significant with kinship fitted, and the "
            f"t² of the other SNPs were divided by {row['inflation']:.3f} (genomic control)."
        )
    return scans.closing_methods(run, row, sentences, [*references, FARMCPU])
