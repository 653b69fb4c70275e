"""Stores a relationship matrix from markers, a pedigree or both, and each accession's inbreeding."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

import numpy as np
import polars as pl

from warehouse.analytics.diversity.kinship.tables import TABLES
from warehouse.analytics.shared import common, relationships
from warehouse.analytics.shared.distances import matrices
from warehouse.analytics.shared.genotypes.dosages import Dosages, block_size, chosen_genotypes
from warehouse.analytics.shared.genotypes.panel import Panel, build_panel
from warehouse.analytics.shared.relationships import KINDS, Sources
from warehouse.errors import UsageError
from warehouse.genetics.arrays import Floats
from warehouse.notes import Note
from warehouse.schema.analysis import Reader, Result

# The metrics that are stored, each with the options that give it.
IMPLIED = {
    "vanraden": {"metric": "vanraden"},
    "standardized": {"metric": "standardized"},
    "pedigree": {"relationship": "pedigree"},
    "single-step": {"relationship": "both"},
}
BYTES_PER_CELL = {"G": 34, "A": 34, "H": 72}


@dataclass(frozen=True, kw_only=True)
class Options(relationships.ChoiceOptions, common.ResultOptions):
    name: Annotated[str, "Name of the result. By default its metric, or pedigree, or single-step."] = (
        "default"
    )
    metric: Annotated[
        Literal["vanraden", "standardized"],
        "For markers: vanraden centres each SNP; standardized also scales it to unit variance, as gwas does.",
    ] = "vanraden"

    def __post_init__(self) -> None:
        if self.metric == "standardized" and self.kind != "G":
            raise UsageError("The standardized metric is for markers alone.", fix="Leave out --metric.")
        object.__setattr__(self, "name", matrices.result_name(self.name, self.stored_metric, IMPLIED))

    @property
    def kind(self) -> str:
        return KINDS[self.relationship or "markers"]

    @property
    def stored_metric(self) -> str:
        return {"G": self.metric, "A": "pedigree", "H": "single-step"}[self.kind]


def defaults_from_data(options: Options, given: Mapping[str, Any], read: Reader) -> dict[str, Any]:
    """Choose the pedigree before the run starts, since the result is named after it."""
    is_open = not options.relationship and options.metric == "vanraden" and given.get("name") not in IMPLIED
    return {"relationship": "pedigree"} if is_open and relationships.has_only_pedigree(options, read) else {}


def gather(options: Options, _: str, read: Reader) -> Sources:
    return relationships.read_sources([options.kind], options, read)


def compute(options: Options, _: str, sources: Sources) -> Result:
    notes: list[Note] = []
    matrix_of = _from_markers if options.kind == "G" else _from_pedigree
    names, square, ploidy = matrix_of(options, sources, notes)
    rows = matrices.triangle_rows(names, options.stored_metric, square, "kinships", with_diagonal=True)
    inbreeding = rows.select("metric", "accession").with_columns(
        inbreeding=(square.diagonal() - 1) / (ploidy - 1) if ploidy > 1 else pl.lit(None, pl.Float64),
        ploidy=pl.lit(ploidy or None, pl.Int64),
        source=sources.source_of(names, options.kind),
    )
    return Result({"kinship_matrices": rows, "inbreeding": inbreeding}, notes)


def _from_markers(options: Options, sources: Sources, notes: list[Note]) -> tuple[list[str], Floats, int]:
    assert sources.genotypes
    genotypes = chosen_genotypes(sources.genotypes, options.accessions, notes)
    names = genotypes.samples["accession"].to_list()
    matrices.check_size(len(names), BYTES_PER_CELL["G"])
    panel = build_panel(genotypes, options)
    notes += panel.notes + panel.dosage_notes
    dosages = Dosages(panel)
    square = dosages.relationships(standardized=options.metric == "standardized")
    notes += dosages.few_calls_notes("relationships")
    return names, square, _ploidy(panel)


def _ploidy(panel: Panel) -> int:
    """Return the ploidy of the calls at the first SNPs, or 0 if it is mixed."""
    calls = panel.genotypes.calls(panel.snps["variant_id"].to_numpy()[: block_size(panel.genotypes)])
    is_mixed = (np.ptp(calls.ploidy) > 0) or (
        (calls.call_ploidy < calls.ploidy[0]) & (calls.call_ploidy > 0)
    ).any()
    return 0 if is_mixed else int(calls.ploidy[0])


def _from_pedigree(options: Options, sources: Sources, notes: list[Note]) -> tuple[list[str], Floats, int]:
    known = pl.DataFrame({"accession": sources.accessions(options.kind)})
    names = common.chosen_accessions(known, options.accessions, notes)["accession"].to_list()
    matrices.check_size(len(names), BYTES_PER_CELL[options.kind])
    related = relationships.build_relationship(options.kind, sources, names, notes)
    return names, related.among_first(len(names)), sources.ploidy


ANALYSIS = replace(
    common.joint_analysis(Options, gather, compute, TABLES, revision=1, implied=IMPLIED),
    defaults_from_data=defaults_from_data,
)
