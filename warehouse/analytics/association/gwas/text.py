"""Words about scans."""

from typing import Any

import polars as pl

from warehouse.analytics.shared.text import MAX_TRAITS_IN_FULL, TOP_ROWS, Methods, Run, Tables, shown
from warehouse.analytics.shared.text.references import EMMAX, KINSHIP
from warehouse.analytics.shared.text.scans import (
    PHENOTYPES,
    closing_methods,
    covariate_names,
    inputs_methods,
    joint_share,
    lead_table,
    scan_changes,
    thresholds,
)
from warehouse.errors import count

LOCO_NOTE = (
    "LOCO raises λ above 1 for a polygenic trait in related material, as linked signal is real signal."
)
LOCO = "Yang J, Zaitlen NA, Goddard ME, Visscher PM, Price AL (2014) Nature Genetics 46:100-106."
EXACT = "Zhou X, Stephens M (2012) Nature Genetics 44:821-824."


def summary(tables: Tables) -> str:
    summaries = tables("gwas_summary").sort("trait")
    leads = tables("gwas_leads").sort("step")
    if len(summaries) > MAX_TRAITS_IN_FULL:
        best = leads.group_by("run_id").agg(
            loci=(pl.col("threshold") == "bonferroni").sum(),
            best=pl.first("variant"),
            neg_log10_p=pl.first("neg_log10_p"),
        )
        rows = summaries.join(best, "run_id", "left", maintain_order="left").with_columns(
            pl.col("loci").fill_null(0)
        )
        text = shown(
            rows, "trait", "n_accessions", "n_snps", "marker_h2", "lambda_gc", "loci", "best", "neg_log10_p"
        )
        return "\n".join(
            [
                text,
                "loci counts lead SNPs past Bonferroni; see gwas_leads.",
                *[LOCO_NOTE] * summaries["loco"].any(),
            ]
        )
    parts = []
    for row in summaries.to_dicts():
        parts.append(_heading(row))
        columns = (
            "variant",
            "chrom",
            "pos",
            "effect_allele",
            "effect",
            "se",
            "neg_log10_p",
        )
        if len(own := leads.filter(run_id=row["run_id"])):
            title = f"The first {TOP_ROWS} of {len(own)} lead SNPs" if len(own) > TOP_ROWS else "Lead SNPs"
            parts.append(f"{title} (view gwas_leads):\n" + lead_table(own, *columns) + joint_share(row))
        else:
            best = tables("gwas_results").filter(run_id=row["run_id"]).drop_nulls("neg_log10_p")
            parts.append(
                "No locus passes a threshold. The best SNPs:\n"
                + shown(best.sort("p_value").head(3), *columns)
            )
    return "\n\n".join(parts)


def _heading(row: dict[str, Any]) -> str:
    model = "plain regression" if row["model"] == "linear" else f"mixed model{', LOCO' * row['loco']}"
    model += ", weighted" if row["weighted"] else ""
    lines = [
        f"{row['trait']}: {PHENOTYPES[row['phenotype']]} of {count(row['n_accessions'], 'accession')}, "
        f"{count(row['n_snps'], 'SNP')} ({row['dosages']}, {row['coding']}), {model}",
        thresholds(row),
        ("" if row["marker_h2"] is None else f"Marker heritability {row['marker_h2']:.2f}; ")
        + f"λ = {row['lambda_gc']:.3f}",
    ]
    return "\n".join(lines + [LOCO_NOTE] * (row["loco"] and row["lambda_gc"] > 1))


def methods(run: Run, tables: Tables) -> Methods:
    row, options = tables("gwas_summary").row(0, named=True), run.options
    sentences, references = inputs_methods(run, row)
    covariates = covariate_names(run)
    sentences.append(
        f"Each of {count(row['n_snps'], 'SNP')} was tested against the {PHENOTYPES[row['phenotype']]} of "
        f"{run.trait} in {count(row['n_accessions'], 'accession')} by a Wald test, with "
        f"{row['coding']} coding of "
        f"{'imputed dosages' if row['dosages'] == 'DS' else 'called genotypes'} and missing "
        "calls at the SNP's mean"
        f"{', and with ' + ', '.join(covariates) + ' as covariates' if covariates else ''}."
    )
    if row["model"] == "linear":
        sentences.append("The model was a linear regression without kinship.")
    else:
        variances = (
            "for every SNP (Zhou and Stephens 2012)"
            if options["exact"]
            else "without the SNP (Kang et al. 2010)"
        )
        sentences.append(
            "The mixed model had a polygenic effect with the standardized genomic "
            "relationship matrix (Yang et "
            "al. "
            f"2011){', leaving out the tested chromosome (Yang et al. 2014)' * row['loco']}; its variances "
            f"were estimated by REML {variances}."
        )
        references += [KINSHIP, EXACT if options["exact"] else EMMAX, *[LOCO] * row["loco"]]
    return closing_methods(run, row, sentences, references)


def changes(before: Tables, after: Tables) -> list[str]:
    return scan_changes(before, after, "gwas")
