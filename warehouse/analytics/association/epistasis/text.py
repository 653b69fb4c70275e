"""The printed summary and methods paragraph of `epistasis`."""

from typing import Any

import polars as pl

from warehouse.analytics.shared.text import MAX_TRAITS_IN_FULL, TOP_ROWS, Methods, Run, Tables, shown
from warehouse.analytics.shared.text.references import EMMAX, FDR, KINSHIP
from warehouse.analytics.shared.text.scans import calibration_methods, heading, model_words
from warehouse.errors import count

CAUTIONS = {
    "single loci": "the strongest single loci, or the two SNPs' own dominance, explain much of it",
    "one accession": "much of it rests on one accession",
    "unequal variances": "the accessions that decide it vary more than the rest; try a log scale",
    "linked": "the SNPs are linked, so their product can tag one untyped variant",
}


def summary(tables: Tables) -> str:
    summaries, pairs = tables("epistasis_summary").sort("trait"), tables("epistasis_pairs")
    if len(summaries) > MAX_TRAITS_IN_FULL:
        text = shown(summaries, "trait", "n_accessions", "n_tested", "lambda_gc", "n_bonferroni", "n_fdr")
        return f"{text}\nThe pairs are in epistasis_pairs; check its column caution."
    return "\n\n".join(_of_trait(row, pairs.filter(run_id=row["run_id"])) for row in summaries.to_dicts())


def _of_trait(row: dict[str, Any], pairs: pl.DataFrame) -> str:
    passing = pairs.drop_nulls("threshold")
    lines = [
        f"{heading(row)}, {count(row['n_tested'], 'pair')} tested"
        + ("" if row["lambda_gc"] is None else f"; λ = {row['lambda_gc']:.3f}"),
        f"{row['n_bonferroni']:,} pass Bonferroni (p = {row['bonferroni_p']:.3g}) and "
        f"{row['n_fdr']:,} the FDR"
        + (f"; {passing['caution'].null_count():,} of these have no caution." if len(passing) else "."),
        f"Stored {count(row['n_stored'], 'pair')} (view epistasis_pairs), complete to p = "
        f"{row['complete_to_p']:.3g}."
        + ("" if row["fdr_is_exact"] else " Their FDR is an upper bound, as the other pairs are not ranked."),
    ]
    leads = (passing if len(passing) else pairs).filter("is_lead").sort("clump")
    if len(leads := leads.head(TOP_ROWS if len(passing) else 3)):
        columns = "variant_1", "variant_2", "effect", "se", "neg_log10_p", "fdr", "smallest_class", "caution"
        lines += ["", "Leading pairs:" if len(passing) else "The best pairs:", shown(leads, *columns)]
        lines += [f"{name}: {text}." for name, text in CAUTIONS.items() if name in leads["caution"]]
    return "\n".join(lines)


def changes(before: Tables, after: Tables) -> list[str]:
    old, new = (tables("epistasis_summary").row(0, named=True) for tables in (before, after))
    names = {"n_tested": "Pairs tested", "n_bonferroni": "Past Bonferroni", "n_fdr": "Past the FDR"}
    return [f"{words}: {old[name]:,} to {new[name]:,}." for name, words in names.items()]


def methods(run: Run, tables: Tables) -> Methods:
    row, options = tables("epistasis_summary").row(0, named=True), run.options
    which = [f"{options['pairs']} chromosomes"] if options["pairs"] in ("within", "between") else []
    if options["variant"]:
        relation = "among" if options["pairs"] == "named" else "including"
        which.append(f"{relation} {', '.join(options['variant'])}")
    if options["region"]:
        which.append(f"in the regions {', '.join(options['region'])}")
    sentences = [
        model_words(run, row),
        f"For each of {count(row['n_tested'], 'pair')} of SNPs"
        f"{' (' + '; '.join(which) + ')' if which else ''} "
        f"with at least {options['min_class_size']} accessions in every combination of low and high dosages, "
        "the product of the two dosages was tested by a t-test beside both main effects. The mixed model had "
        "a polygenic effect with the standardized genomic relationship matrix (Yang et al. 2011), whose "
        "variance ratio was estimated once by REML, without the pair (Kang et al. 2010).",
    ]
    sentences += calibration_methods(row)
    if row["n_refitted"] is not None:
        sentences.append(
            "Pairs were screened by their exact score and an empirical lower bound on its variance, and the "
            f"{row['n_refitted']:,} that passed were fitted exactly."
        )
    sentences.append(
        f"Thresholds were Bonferroni's (p = {row['bonferroni_p']:.3g}) and a false discovery rate of "
        f"{options['alpha']:g} (Benjamini and Hochberg 1995)"
        + ("." if row["fdr_is_exact"] else f", bounded from above by the best {row['n_stored']:,} pairs.")
    )
    return " ".join(sentences), [KINSHIP, EMMAX, FDR]
