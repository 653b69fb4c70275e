"""Writes one GWAS result as GWAS-SSF 1.0: a table, and a -meta.yaml beside it."""

import hashlib
import io
import json
import re
from pathlib import Path
from typing import Any

import polars as pl

import warehouse
from warehouse.errors import DataError, count, listing
from warehouse.export.bgzf import write_text
from warehouse.export.choices import apply_options, in_regions
from warehouse.export.options import ExportOptions
from warehouse.export.target import replacing_all
from warehouse.genetics.chromosomes import sorted_chromosomes
from warehouse.notes import Note, info, warning
from warehouse.store.catalog import Connection
from warehouse.store.inputs import frame

NUMBERED = re.compile(r"(?i)(?:chr(?:om(?:osome)?)?|s|.*ch|gm)?[_-]?0*([1-9]\d*)")
MAX_CHROMOSOMES = 25
MIN_P = 1e-300


def files_of(output: Path) -> list[Path]:
    return [output, output.with_name(f"{output.name}-meta.yaml")]


def choose_result(connection: Connection, options: ExportOptions) -> dict[str, Any]:
    """Return the row of `gwas_summary` that the options select."""
    if not len(connection.sql("from gwas_summary")):
        raise DataError("There is no GWAS result.", fix="Make one: warehouse run gwas")
    results = pl.DataFrame(apply_options(connection.sql("from gwas_summary"), options, [])).sort(
        "trait", "name"
    )
    if len(results) > 1 and results["trait"].n_unique() == 1 and "default" in results["name"]:
        results = results.filter(name="default")
    if len(results) > 1:
        names = (f"{trait} ({name})" for trait, name in results.select("trait", "name").rows())
        problem = f"A file can hold only one result. Available: {listing(names, 20)}."
        raise DataError(problem, fix="Choose with --trait and --name.")
    return results.row(0, named=True)


def write(
    connection: Connection, summary: dict[str, Any], regions: tuple[str, ...], output: Path, notes: list[Note]
) -> int:
    """Write both files and return the number of SNPs."""
    of_run = f"run_id = {summary['run_id']}"
    rows = pl.DataFrame(in_regions(connection.sql(f"from gwas_results where {of_run}"), regions))
    if rows["additive_z_score"].count():  # the format pairs the p-value with beta, which is additive
        from warehouse.stats.general.p_values import normal_neg_log10_p

        scores = pl.Series(normal_neg_log10_p(rows["additive_z_score"].to_numpy()), nan_to_null=True)
        rows = rows.with_columns(neg_log10_p=scores, p_value=10.0**-scores)
        summary = summary | {"coding": "additive"}
        notes.append(info("additive_tests", "Wrote the additive tests, since GWAS-SSF has no other coding."))
    if untested := rows["p_value"].null_count():
        notes.append(info("untested_snps", f"Left out {count(untested, 'SNP')} without a test."))
    if untested == len(rows):
        raise DataError(f"No tested SNP lies in {listing(regions)}.", fix="Widen --region.")
    # Find the dataset that was analysed. A later load may have replaced it.
    found = frame(
        connection,
        "from stored.datasets left join stored.dataset_details using (load_id) where load_id = "
        f"(select load_id from stored.variants where variant_id = {rows['variant_id'][0]})",
    )
    if found.is_empty():
        fix = "Run `warehouse refresh`, or export the view gwas_results."
        raise DataError("This scan is stale, and vacuum has removed the genotypes that it tested.", fix=fix)
    dataset = found.row(0, named=True)
    ref_is_genome = dataset["ref_is_genome"] is not False and dataset["format"] in (None, "vcf", "bcf")
    table = _table(rows.drop_nulls("p_value"), ref_is_genome, notes)
    content = io.BytesIO()
    write_text(output, content, table.write_csv(separator="\t", null_value="#NA").encode(), bytes, [])
    options = json.loads(frame(connection, f"select options from runs where {of_run}").item())
    facts = _metadata(summary, options, dataset["assembly"], notes) | {
        "data_file_name": output.name,
        "data_file_md5sum": hashlib.md5(content.getvalue(), usedforsecurity=False).hexdigest(),
    }
    if summary["coding"] != "additive":
        text = f"The coding is {summary['coding']}, but GWAS-SSF defines beta as an effect per allele."
        notes.append(warning("coding_not_additive", text))
    if dataset["is_oriented"] is False:
        text = "It is not known which allele the dosages count, so beta may have the wrong sign."
        notes.append(warning("unoriented", text))
    with replacing_all(files_of(output)) as (data, meta):
        data.write(content.getvalue())
        # JSON values are valid YAML, and their quotes keep a name such as 007 or NO as text.
        meta.write("".join(f"{k}: {json.dumps(v, ensure_ascii=False)}\n" for k, v in facts.items()).encode())
    return len(table)


def _table(rows: pl.DataFrame, ref_is_genome: bool, notes: list[Note]) -> pl.DataFrame:
    numbers = _numbers(rows["chrom"].unique().to_list(), notes)
    rows = rows.with_columns(chromosome=pl.col("chrom").replace_strict(numbers))
    order = pl.Enum(sorted_chromosomes(numbers.values()))
    rows = rows.sort(pl.col("chromosome").cast(order), "pos", "variant_id")
    is_numbered = pl.col("chromosome").is_in([str(n) for n in range(1, MAX_CHROMOSOMES + 1)])
    has_bases = (pl.col("effect_allele") + pl.col("other_allele")).str.contains("^[ACGT]+$")
    violations = {
        f"on a chromosome other than 1 to {MAX_CHROMOSOMES}": ~is_numbered,
        "without a position": pl.col("pos").is_null(),
        "with alleles other than A, C, G and T": ~has_bases,
    }
    for reason, test in violations.items():
        if len(found := rows.filter(test)):
            text = f"GWAS-SSF does not allow the {count(len(found), 'SNP')} {reason}, such as "
            text += f"{found['variant'][0]} on {found['chrom'][0]}. They are written anyway."
            notes.append(warning("outside_standard", text))
    underflows = (rows["p_value"] < MIN_P).any()
    return rows.select(
        "chromosome",
        pl.col("pos").alias("base_pair_location"),
        "effect_allele",
        "other_allele",
        pl.col("effect").alias("beta"),
        pl.col("se").alias("standard_error"),
        "effect_allele_frequency",
        pl.col("neg_log10_p").alias("neg_log_10_p_value") if underflows else "p_value",
        variant_id=pl.concat_str("chromosome", "pos", "other_allele", "effect_allele", separator="_"),
        n="n_called",
        ref_allele=pl.lit("OA" if ref_is_genome else None, pl.String),
        marker_name="variant",
    )


def _numbers(names: list[str], notes: list[Note]) -> dict[str, str]:
    """Map chromosomes to numbers without prefixes or leading zeros, unless two would get the same number."""
    numbers = {name: found[1] if (found := NUMBERED.fullmatch(name)) else name for name in names}
    if len(set(numbers.values())) < len(names):
        return {name: name for name in names}
    if changed := sorted(name for name in names if numbers[name] != name):
        text = f"Chromosomes are written as numbers, such as {changed[0]} as {numbers[changed[0]]}."
        notes.append(info("chromosomes_renamed", text))
    if {"23", "24", "25"} & set(numbers.values()):
        text = "Readers of GWAS-SSF interpret chromosomes 23, 24 and 25 as X, Y and MT."
        notes.append(warning("human_chromosomes", text))
    return numbers


def _metadata(
    summary: dict[str, Any], options: dict[str, Any], assembly: str | None, notes: list[Note]
) -> dict[str, Any]:
    if not assembly:
        text = "GWAS-SSF needs the genome assembly. Load the genotypes with --assembly."
        notes.append(warning("no_assembly", text))
    text = "The metadata give NR (not reported) for genotyping_technology and sample_ancestry_category."
    notes.append(info("metadata_not_reported", text))
    model = f"{summary['model']} model{' with LOCO' if summary['loco'] else ''}"
    if summary["weighted"]:
        model += ", weighted by precision"
    if (calibration := summary["calibration"]) not in (None, "none"):
        model += f"; p-values are calibrated ({calibration}), and not those of beta / standard_error"
    pcs = [f"PC{number + 1}" for number in range(options["pcs"])]
    return {
        "file_type": "GWAS-SSF v1.0",
        "trait_description": [summary["trait"]],
        "author_notes": f"{model}; phenotype: {summary['phenotype']}; coding: {summary['coding']}",
        "genome_assembly": assembly or "NR",
        "coordinate_system": "1-based",
        "genotyping_technology": ["NR"],
        "samples": [{"sample_size": summary["n_accessions"], "sample_ancestry_category": ["NR"]}],
        "analysis_software": f"warehouse {warehouse.__version__}",
        "adjusted_covariates": [*options["covariate"], *options["condition"], *pcs],
        "is_harmonised": False,
        "is_sorted": True,
    }
