"""The table of `tree`."""

from __future__ import annotations

from typing import Annotated

from warehouse.schema.tables.runs import OfJointRun


class TreeNode(OfJointRun):
    """One row per result and node of its unrooted neighbour-joining tree."""

    metric: Annotated[str, "The kind of distance."]
    node: Annotated[int, "From 1: the accessions, and then the joins in their order."]
    parent: Annotated[int, "The node that it is joined into; null for the last node, which is not a root."]
    branch_length: Annotated[float, "Length of the branch to its parent; it can be negative."]
    accession: Annotated[str, "The accession, for a leaf."]
    group_name: Annotated[str, "The accession's group under --by; null without one."]


TABLES: dict[str, type] = {"tree_nodes": TreeNode}
