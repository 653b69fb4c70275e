"""Writes a neighbour-joining tree, a dendrogram or a phylogeny as Newick."""

import re

import polars as pl

from warehouse.export.choices import exact_name, one_result
from warehouse.export.options import ExportOptions
from warehouse.store.catalog import Connection

# Branch lengths are half the dendrogram's heights, so the path between two leaves equals their merge height.
KINDS = {
    "tree": ("tree", "tree_nodes"),
    "dendrogram": (
        "cluster",
        "(select child.*, (above.height - child.height) / 2 as branch_length from cluster_nodes child "
        "left join cluster_nodes above on above.run_id = child.run_id and above.node = child.parent "
        "and above.clustering = child.clustering where child.clustering = child.name)",
    ),
}
BARE = re.compile(r"[A-Za-z0-9.+/-]+")  # no underscore, which would stand for a space


def choose_nodes(connection: Connection, kind: str, options: ExportOptions) -> pl.DataFrame:
    if kind != "phylogeny":
        return one_result(connection, kind, *KINDS[kind], options.name).sort("node")
    nodes = one_result(connection, kind, kind, "phylogeny_nodes", options.name).rename({"label": "accession"})
    methods = nodes["method"].unique().sort().to_list()  # ml first
    return nodes.filter(method=exact_name(options.method or methods[0], methods, "method")).sort("node")


def newick(nodes: pl.DataFrame) -> str:
    """Return the Newick text of nodes listed children first. Any `support` labels the inner node."""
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
