"""Stores a genomic relationship matrix, under its metric's name unless given another."""

from dataclasses import dataclass
from typing import Annotated, Literal

from warehouse.analytics.diversity.kinship.tables import TABLES
from warehouse.analytics.shared import common
from warehouse.analytics.shared.distances import matrices
from warehouse.analytics.shared.genotypes.dosages import Dosages, chosen_genotypes
from warehouse.analytics.shared.genotypes.panel import PanelOptions, build_panel, read_genotypes
from warehouse.genetics.genotypes import Genotypes
from warehouse.notes import Note
from warehouse.schema.analysis import Reader, Result

METRICS = ("vanraden", "standardized")


@dataclass(frozen=True, kw_only=True)
class Options(PanelOptions, common.ResultOptions):
    name: Annotated[str, "Name of the result. By default, that of its metric."] = "default"
    metric: Annotated[
        Literal["vanraden", "standardized"],
        "vanraden centres each SNP; standardized also scales it to unit variance, as gwas does.",
    ] = "vanraden"

    def __post_init__(self) -> None:
        object.__setattr__(self, "name", matrices.result_name(self.name, self.metric, METRICS))


def gather(options: Options, _: str, read: Reader) -> Genotypes:
    return read_genotypes(options, read)


def compute(options: Options, _: str, genotypes: Genotypes) -> Result:
    notes: list[Note] = []
    genotypes = chosen_genotypes(genotypes, options.accessions, notes)
    names = genotypes.samples["accession"].to_list()
    matrices.check_size(len(names), bytes_per_cell=34)
    panel = build_panel(genotypes, options)
    notes += panel.notes + panel.dosage_notes
    dosages = Dosages(panel)
    square = dosages.relationships(standardized=options.metric == "standardized")
    notes += dosages.few_calls_notes("relationships")
    rows = matrices.triangle_rows(names, options.metric, square, "kinships", with_diagonal=True)
    return Result({"kinship_matrices": rows}, notes)


IMPLIED = {metric: {"metric": metric} for metric in METRICS}
ANALYSIS = common.joint_analysis(Options, gather, compute, TABLES, revision=1, implied=IMPLIED)
