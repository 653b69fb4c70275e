"""The printed summary and methods paragraph of `gwas`."""

import textwrap
from collections.abc import Mapping
from typing import Any

import polars as pl

from warehouse.analytics.shared.text import MAX_TRAITS_IN_FULL, TOP_ROWS, Methods, Run, Tables, scans, shown
from warehouse.analytics.shared.text.references import EMMAX, KINSHIP
from warehouse.errors import count
from warehouse.stats.scan.codings import FACTORS

LOCO_NOTE = "With LOCO, λ exceeds 1 for a polygenic trait in related material, because of linked loci."
COLUMNS = ("variant", "chrom", "pos", "effect_allele", "effect", "se", "neg_log10_p")
CODED_COLUMNS = ("variant", "chrom", "pos", "effect_allele", "coding", "coding_effect", "neg_log10_p")
CODINGS_NOTE = (
    "coding is the gene action that fits best, and the p-value allows for having tried them all. A positive "
    "coding_effect always means that the effect allele raises the trait. With simplex-alt, one copy of it "
    "gives the whole effect. With simplex-ref, one copy of the other allele takes the whole effect away. "
    "duplex needs two copies. See gwas_class_means."
)
GWASPOLY = "Rosyara UR, De Jong WS, Douches DS, Endelman JB (2016) The Plant Genome 9(2)."
CAUCHY = "Liu Y, Xie J (2020) Journal of the American Statistical Association 115:393-402."
EFFECTIVE_TESTS = "Moskvina V, Schmidt KM (2008) Genetic Epidemiology 32:567-573."
LOCO = "Yang J, Zaitlen NA, Goddard ME, Visscher PM, Price AL (2014) Nature Genetics 46:100-106."
EXACT = "Zhou X, Stephens M (2012) Nature Genetics 44:821-824."


def summary(tables: Tables) -> str:
    summaries = tables("gwas_summary").sort("trait")
    leads = tables("gwas_leads").sort("step")
    if len(summaries) > MAX_TRAITS_IN_FULL:
        n_loci = (pl.col("threshold") == "bonferroni").sum()
        best = leads.group_by("run_id").agg(
            pl.first("neg_log10_p"), loci=n_loci, best=pl.first("variant"), best_coding=pl.first("coding")
        )
        rows = summaries.join(best, "run_id", "left", maintain_order="left")
        rows = rows.with_columns(pl.col("loci").fill_null(0))
        columns = ("trait", "n_accessions", "n_snps", "marker_h2", "lambda_gc", "loci", "best", "neg_log10_p")
        coding = ["best_coding"] if "auto" in summaries["coding"] else []
        table = shown(rows, *columns, *coding)
        text = f"{table}\nloci counts the lead SNPs that pass Bonferroni; see gwas_leads."
        return f"{text}\n{LOCO_NOTE}" if summaries["loco"].any() else text
    parts = []
    for row in summaries.to_dicts():
        parts.append(_heading(row))
        shown_columns: tuple[str, ...] = CODED_COLUMNS if row["coding"] == "auto" else COLUMNS
        if row["coding"] in FACTORS:
            shown_columns = ("variant", "chrom", "pos", "df", "variance_explained", "neg_log10_p")
        if len(run_leads := leads.filter(run_id=row["run_id"])):
            n = len(run_leads)
            title = f"The first {TOP_ROWS} of {n} lead SNPs" if n > TOP_ROWS else "Lead SNPs"
            table = scans.lead_table(run_leads, *shown_columns)
            parts.append(f"{title} (view gwas_leads):\n{table}{scans.joint_share(row)}")
        else:
            best = tables("gwas_results").filter(run_id=row["run_id"]).drop_nulls("neg_log10_p")
            table = shown(best.sort("p_value").head(3), *shown_columns)
            parts.append(f"No locus passes a threshold. The best SNPs:\n{table}")
    return "\n\n".join([*parts, textwrap.fill(CODINGS_NOTE, 110)] if "auto" in summaries["coding"] else parts)


def _heading(row: dict[str, Any]) -> str:
    heritability = "" if row["marker_h2"] is None else f"Marker heritability {row['marker_h2']:.2f}; "
    text = (
        f"{scans.heading(row)}, {scans.coding_name(row)}, {scans.model_name(row)}\n{scans.thresholds(row)}\n"
        f"{heritability}λ = {row['lambda_gc']:.3f}"
    )
    return f"{text}\n{LOCO_NOTE}" if row["loco"] and row["lambda_gc"] > 1 else text


def methods(run: Run, tables: Tables) -> Methods:
    row, options = tables("gwas_summary").row(0, named=True), run.options
    sentences, references = scans.inputs_methods(run, row)
    covariates = scans.covariate_names(run)
    test, fill = ("an F", "commonest dose") if row["model"] == "gwaspoly" else ("a Wald", "mean")
    coding = "several codings" if row["coding"] == "auto" else f"{row['coding']} coding"
    sentences.append(
        f"Each of {count(row['n_snps'], 'SNP')} was tested against the {scans.PHENOTYPES[row['phenotype']]} "
        f"of {run.trait} in {count(row['n_accessions'], 'accession')} by {test} test, with {coding} "
        f"of {'imputed dosages' if row['dosages'] == 'DS' else 'called genotypes'} and missing calls at the "
        f"SNP's {fill}{', and with ' + ', '.join(covariates) + ' as covariates' if covariates else ''}."
    )
    _add_coding_methods(options, row, sentences, references)
    if row["model"] == "linear":
        sentences.append("The model was a linear regression without kinship.")
    else:
        variances, reference = "without the SNP (Kang et al. 2010)", EMMAX
        if options["exact"]:
            variances, reference = "for every SNP (Zhou and Stephens 2012)", EXACT
        loco = ", leaving out the tested chromosome (Yang et al. 2014)" if row["loco"] else ""
        kinship, source = "standardized genomic relationship matrix (Yang et al. 2011)", KINSHIP
        if row["model"] == "gwaspoly":
            kinship, source = "relationship matrix of the centred doses (Rosyara et al. 2016)", GWASPOLY
        sentences.append(
            f"The mixed model had a polygenic effect with the {kinship}{loco}; its variances were estimated "
            f"by REML {variances}."
        )
        references += [source, reference, LOCO] if row["loco"] else [source, reference]
    return scans.closing_methods(run, row, sentences, list(dict.fromkeys(references)))


def _add_coding_methods(
    options: Mapping[str, Any], row: dict[str, Any], sentences: list[str], references: list[str]
) -> None:
    if row["coding"] == "auto":
        sentences.append(
            "The codings were the additive, dominant, diploidized and general ones of Rosyara et al. (2016). "
            "A SNP's p-values were merged by the Cauchy combination (Liu and Xie 2020), with half of the "
            "weight on the additive test."
        )
        references += [GWASPOLY, CAUCHY]
    if row["coding"] != "additive" and (least := options["min_genotype_count"]) > 1:
        sentences.append(f"A genotype class needed {least:,} accessions for a non-additive test.")
    if row["effective_tests"]:
        sentences.append(
            f"Bonferroni's correction used {row['effective_tests']:,.0f} effective tests (Moskvina and "
            "Schmidt 2008)."
        )
        references.append(EFFECTIVE_TESTS)


def changes(before: Tables, after: Tables) -> list[str]:
    return scans.scan_changes(before, after, "gwas")
