"""Stores a genomic relationship matrix, under its metric's name unless given another."""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np

from warehouse.analytics import common
from warehouse.analytics.diversity import matrices
from warehouse.analytics.panel import PanelOptions, build_panel, read_genotypes
from warehouse.errors import count, listing
from warehouse.genotypes import Bytes, Genotypes
from warehouse.schema.analysis import Analysis, Reader, Result
from warehouse.stats.distances import Block
from warehouse.stats.relationship import relationship_matrix

METRICS = ("vanraden", "standardized")
LEAST_CALL_RATE = 0.8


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
    notes: list[str] = []
    names = common.chosen_accessions(genotypes.samples, options.accessions, notes)["accession"].to_list()
    matrices.check_size(len(names), 34)
    panel = build_panel(genotypes.of_accessions(names), options)
    notes += panel.notes + ["Used imputed dosages (DS)."] * panel.with_ds
    n_missing = np.zeros(len(names))

    def block(start: int) -> tuple[Block, Bytes]:
        rows = np.arange(start, min(start + matrices.BLOCK_SNPS, len(panel.snps)))
        values, ploidy = panel.dosages(rows, np.float32)
        n_missing[:] += np.isnan(values).sum(axis=0)
        return values, ploidy

    blocks = map(block, range(0, len(panel.snps), matrices.BLOCK_SNPS))
    square = relationship_matrix(blocks, standardized=options.metric == "standardized")
    if sparse := [names[i] for i in np.flatnonzero(1 - n_missing / len(panel.snps) < LEAST_CALL_RATE)]:
        notes.append(
            f"Warning: a missing call takes the SNP's mean, which draws towards 0 the relationships of "
            f"{count(len(sparse), 'accession')} with a call rate under {LEAST_CALL_RATE}: {listing(sparse)}."
        )
    rows = matrices.triangle_rows(names, options.metric, square, "kinships", with_diagonal=True)
    return Result({"kinship_matrices": rows}, notes)


ANALYSIS = Analysis(
    Options,
    gather,
    common.each_trait(compute),
    writes=("kinships", "kinship_matrices"),
    revision=1,
    is_joint=True,
    implied={metric: {"metric": metric} for metric in METRICS},
)
