"""Joins the accessions of a stored distance into an unrooted tree. --by colours its plots."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
import polars as pl

from warehouse.analytics.diversity.tree.tables import TABLES
from warehouse.analytics.shared import common
from warehouse.analytics.shared.distances.matrices import StoredMatrix, read_matrix
from warehouse.analytics.shared.distances.trees import chosen_distances, node_rows
from warehouse.analytics.shared.groups import GroupOptions, read_groups, with_groups
from warehouse.errors import DataError
from warehouse.notes import Note, info
from warehouse.schema.analysis import Needs, Reader, Result, ResultOf
from warehouse.stats.trees.neighbour_joining import TIE, neighbour_joining

Inputs = tuple[StoredMatrix, pl.DataFrame | None]


@dataclass(frozen=True, kw_only=True)
class Options(GroupOptions, common.ResultOptions):
    distance: Annotated[
        str,
        "A metric, or the --name of a result of distance.",
        ResultOf("distance"),
        Needs("coordinates", value="geographic"),
    ] = "ibs"


def gather(options: Options, _: str, read: Reader) -> Inputs:
    return read_matrix(options.distance, read), read_groups(options.by, read) if options.by else None


def compute(options: Options, _: str, inputs: Inputs) -> Result:
    notes: list[Note] = []
    stored, groups = inputs
    matrix = chosen_distances(stored, options.accessions, notes)
    leaves = with_groups(matrix.accessions, groups, options.by, notes)
    if len(leaves) < 3:
        raise DataError(f"A tree needs 3 accessions, but there are {len(leaves)}.", fix="Add accessions.")
    if not matrix.values.any():
        raise DataError("All the distances are 0.", fix="Choose other traits or markers.")
    parents, lengths = neighbour_joining(matrix.values)
    lengths[np.abs(lengths) < TIE * lengths.max()] = 0
    if negative := int((lengths < 0).sum()):
        text = f"Negative branch lengths are stored unchanged, but drawn as 0: {negative:,}."
        notes.append(info("negative_branches", text))
    branches = pl.Series([*lengths[:-1], None], dtype=pl.Float64)
    rows = node_rows(parents, leaves).with_columns(metric=pl.lit(matrix.metric), branch_length=branches)
    return Result({"tree_nodes": rows}, notes)


ANALYSIS = common.joint_analysis(Options, gather, compute, TABLES, revision=1)
