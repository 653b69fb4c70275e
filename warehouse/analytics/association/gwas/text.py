"""The printed summary and methods paragraph of `gwas`."""

from typing import Any

import polars as pl

from warehouse.analytics.shared.text import MAX_TRAITS_IN_FULL, TOP_ROWS, Methods, Run, Tables, scans, shown
from warehouse.analytics.shared.text.references import EMMAX, KINSHIP
from warehouse.errors import count

LOCO_NOTE = "With LOCO, λ exceeds 1 for a polygenic trait in related material, because of linked loci."
COLUMNS = ("variant", "chrom", "pos", "effect_allele", "effect", "se", "neg_log10_p")
LOCO = "Yang J, Zaitlen NA, Goddard ME, Visscher PM, Price AL (2014) Nature Genetics 46:100-106."
EXACT = "Zhou X, Stephens M (2012) Nature Genetics 44:821-824."


def summary(tables: Tables) -> str:
    summaries = tables("gwas_summary").sort("trait")
    leads = tables("gwas_leads").sort("step")
    if len(summaries) > MAX_TRAITS_IN_FULL:
        n_loci = (pl.col("threshold") == "bonferroni").sum()
        best = leads.group_by("run_id").agg(pl.first("neg_log10_p"), loci=n_loci, best=pl.first("variant"))
        rows = summaries.join(best, "run_id", "left", maintain_order="left")
        rows = rows.with_columns(pl.col("loci").fill_null(0))
        columns = ("trait", "n_accessions", "n_snps", "marker_h2", "lambda_gc", "loci", "best", "neg_log10_p")
        text = f"{shown(rows, *columns)}\nloci counts the lead SNPs that pass Bonferroni; see gwas_leads."
        return f"{text}\n{LOCO_NOTE}" if summaries["loco"].any() else text
    parts = []
    for row in summaries.to_dicts():
        parts.append(_heading(row))
        if len(run_leads := leads.filter(run_id=row["run_id"])):
            n = len(run_leads)
            title = f"The first {TOP_ROWS} of {n} lead SNPs" if n > TOP_ROWS else "Lead SNPs"
            table = scans.lead_table(run_leads, *COLUMNS)
            parts.append(f"{title} (view gwas_leads):\n{table}{scans.joint_share(row)}")
        else:
            best = tables("gwas_results").filter(run_id=row["run_id"]).drop_nulls("neg_log10_p")
            table = shown(best.sort("p_value").head(3), *COLUMNS)
            parts.append(f"No locus passes a threshold. The best SNPs:\n{table}")
    return "\n\n".join(parts)


def _heading(row: dict[str, Any]) -> str:
    heritability = "" if row["marker_h2"] is None else f"Marker heritability {row['marker_h2']:.2f}; "
    text = (
        f"{scans.heading(row)}, {row['coding']} coding, {scans.model_name(row)}\n{scans.thresholds(row)}\n"
        f"{heritability}λ = {row['lambda_gc']:.3f}"
    )
    return f"{text}\n{LOCO_NOTE}" if row["loco"] and row["lambda_gc"] > 1 else text


def methods(run: Run, tables: Tables) -> Methods:
    row, options = tables("gwas_summary").row(0, named=True), run.options
    sentences, references = scans.inputs_methods(run, row)
    covariates = scans.covariate_names(run)
    sentences.append(
        f"Each of {count(row['n_snps'], 'SNP')} was tested against the {scans.PHENOTYPES[row['phenotype']]} "
        f"of {run.trait} in {count(row['n_accessions'], 'accession')} by a Wald test, with {row['coding']} "
        f"coding of {'imputed dosages' if row['dosages'] == 'DS' else 'called genotypes'} and missing calls "
        f"at the SNP's mean{', and with ' + ', '.join(covariates) + ' as covariates' if covariates else ''}."
    )
    if row["model"] == "linear":
        sentences.append("The model was a linear regression without kinship.")
    else:
        variances, reference = "without the SNP (Kang et al. 2010)", EMMAX
        if options["exact"]:
            variances, reference = "for every SNP (Zhou and Stephens 2012)", EXACT
        loco = ", leaving out the tested chromosome (Yang et al. 2014)" if row["loco"] else ""
        sentences.append(
            "The mixed model had a polygenic effect with the standardized genomic relationship matrix "
            f"(Yang et al. 2011){loco}; its variances were estimated by REML {variances}."
        )
        references += [KINSHIP, reference, LOCO] if row["loco"] else [KINSHIP, reference]
    return scans.closing_methods(run, row, sentences, references)


def changes(before: Tables, after: Tables) -> list[str]:
    return scans.scan_changes(before, after, "gwas")
