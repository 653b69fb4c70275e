"""Words about neighbour-joining trees."""

import shlex

from warehouse.analytics.diversity.distance.text import DEFINITIONS, GOWER, NEI, TITLES
from warehouse.errors import count
from warehouse.report.texts import Methods, Run, Tables, shown

LONGEST = 5
SAITOU = "Saitou N, Nei M (1987) Molecular Biology and Evolution 4:406-425."


def headline(tables: Tables) -> str:
    nodes = tables("tree_nodes")
    return (
        f"Neighbour-joining tree of {count(nodes['accession'].count(), 'accession')}: "
        f"{TITLES[nodes['metric'][0]]}"
    )


def summary(tables: Tables) -> str:
    nodes = tables("tree_nodes")
    tips = nodes.drop_nulls("accession").sort("branch_length", "accession", descending=[True, False])
    name = "" if nodes["name"][0] == "default" else f" --name {shlex.quote(nodes['name'][0])}"
    return (
        f"{headline(tables)}. Total length {nodes['branch_length'].sum():.4g}; the longest tips:\n"
        f"{shown(tips.head(LONGEST), 'accession', 'branch_length')}\n\n"
        f"The tree is in the view tree_nodes. As Newick: warehouse export tree{name} -o tree.nwk"
    )


def methods(run: Run, tables: Tables) -> Methods:
    nodes = tables("tree_nodes")
    metric = nodes["metric"][0]
    basis = DEFINITIONS.get(metric, "a weighted sum of Gower's (1971) and IBS distances")
    text = (
        f"An unrooted tree of {count(nodes['accession'].count(), 'accession')} was built by neighbour "
        f"joining (Saitou and Nei 1987) on {basis}."
    )
    return text, [SAITOU] + [GOWER] * (metric in ("gower", "joint")) + [NEI] * (metric == "nei")
