"""Writes each accession's variants into a gene, and groups the accessions by their haplotypes.

An accession's haplotypes are known if it has at most one heterozygous site, or if all lie in one phase set.
Otherwise, or with a missing call, it has one sequence, with an IUPAC code, N or X at each uncertain position.
"""

from dataclasses import dataclass
from typing import Annotated

import polars as pl

from warehouse.analytics.genes.sequences.tables import TABLES
from warehouse.analytics.shared import common
from warehouse.analytics.shared.proteins import coding
from warehouse.analytics.shared.proteins.coding import Gene, GeneOptions, coding_calls, read_gene
from warehouse.analytics.shared.proteins.haplotypes import KNOWN, accession_sequences
from warehouse.analytics.shared.trait_units import in_trait_units
from warehouse.analytics.shared.traits import chosen_traits
from warehouse.analytics.shared.values import ValueOptions, Values, read_values
from warehouse.errors import DataError, UsageError
from warehouse.notes import Note
from warehouse.schema.analysis import Reader, Result
from warehouse.schema.plot_choice import PlotOptions

Inputs = tuple[Gene, dict[str, Values], list[Note]]


@dataclass(frozen=True, kw_only=True)
class Options(ValueOptions, PlotOptions, GeneOptions):
    trait: Annotated[tuple[str, ...], "Trait to average by group; repeat for several."] = ()


def gather(options: Options, _: str, read: Reader) -> Inputs:
    if not options.gene:
        raise UsageError("No gene is named.", fix="Give --gene NAME.")
    gene, notes = read_gene(options.gene, options.dataset, read), list[Note]()
    traits = chosen_traits(options.trait, (), read) if options.trait else []
    values = {trait: in_trait_units(read_values(options, trait, read, notes), notes) for trait in traits}
    return gene, values, notes


def compute(options: Options, _: str, inputs: Inputs) -> Result:
    gene, values, notes = inputs
    coding.check_reading_frame(gene, notes)
    rows = accession_sequences(gene.cds, coding_calls(gene, options, notes), notes)
    each = rows.drop_nulls("haplotype_group").group_by("accession", "haplotype_group", maintain_order=True)
    members = each.agg(
        (pl.first("status") == KNOWN).alias("is_phased"),
        pl.col("protein_changes").replace("", "none").str.join(" / "),
    )
    groups = pl.concat(_groups(members, trait, values.get(trait)) for trait in values or [""])
    model, dataset = gene.transcript, gene.genotypes.dataset
    names = {"gene": model.gene, "transcript": model.name, "dataset": dataset}
    tables = {"gene_sequences": rows, "haplotype_groups": groups}
    constants = [pl.lit(value).alias(column) for column, value in names.items()]
    return Result({table: frame.with_columns(constants) for table, frame in tables.items()}, notes)


def _groups(members: pl.DataFrame, trait: str, values: Values | None) -> pl.DataFrame:
    known = values.rows if values else pl.DataFrame(schema={"accession": pl.String, "value": pl.Float64})
    rows = members.join(known, "accession", "left", maintain_order="left")
    if values and len(rows) and not rows["value"].count():
        problem = f"No accession with a haplotype group has a value of {trait}."
        raise DataError(problem, fix="`warehouse check` lists unmatched names.")
    value = pl.col("value")
    groups = rows.group_by("haplotype_group").agg(
        pl.first("is_phased", "protein_changes"),
        n_accessions=pl.len(),
        n_values=value.count(),
        mean=value.mean(),
        std_error=value.std() / value.count().sqrt(),
    )
    groups = groups.sort("n_accessions", "haplotype_group", descending=[True, False])
    phenotype = pl.lit(values and values.kind, pl.String)
    return groups.with_columns(trait=pl.lit(trait or None, pl.String), phenotype=phenotype)


REASON = "haplotype means are in trait units, and stored phase is used"
ANALYSIS = common.joint_analysis(Options, gather, compute, TABLES, revision=4, reason=REASON)
