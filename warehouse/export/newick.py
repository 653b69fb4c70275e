"""Writes a neighbour-joining tree, a dendrogram or a phylogeny as Newick."""

import re

import polars as pl

from warehouse.export.choices import one_result, spelt
from warehouse.export.options import ExportOptions
from warehouse.store.catalog import Connection

# A dendrogram's branches are half its heights, so that the path between two leaves is where they merge.
KINDS = {
    "tree": ("tree", "tree_nodes"),
    "dendrogram": (
        "cluster",
        "(select own.*, (above.height - own.height) / 2 as branch_length from cluster_nodes own "
        "left join cluster_nodes above on above.run_id = own.run_id and above.clustering = own.clustering "
        "and above.node = own.parent where own.clustering = own.name)",
    ),
}
BARE = re.compile(r"[A-Za-z0-9.+/-]+")  # no underscore, which would stand for a space


def choose_nodes(connection: Connection, kind: str, options: ExportOptions) -> pl.DataFrame:
    if kind != "phylogeny":
        return one_result(connection, kind, *KINDS[kind], options.name).sort("node")
    nodes = one_result(connection, kind, kind, "phylogeny_nodes", options.name).rename({"label": "accession"})
    methods = nodes["method"].unique().sort().to_list()  # ml first
    return nodes.filter(method=spelt(options.method or methods[0], methods, "method")).sort("node")


def newick(nodes: pl.DataFrame) -> str:
    """Take rows in which children come before their parent. Any `support` becomes the label of a join."""
    below: dict[int, list[str]] = {}
    for row in nodes.iter_rows(named=True):
        node, parent, length, accession = row["node"], row["parent"], row["branch_length"], row["accession"]
        text = f"({','.join(below.pop(node))})" if accession is None else quoted(accession)
        if row.get("support") is not None:
            text += f"{row['support']:.4g}"
        if parent is not None:
            below.setdefault(parent, []).append(f"{text}:{length:.12g}")
    return f"{text};\n"


def quoted(name: str) -> str:
    return name if BARE.fullmatch(name) else "'" + name.replace("'", "''") + "'"
