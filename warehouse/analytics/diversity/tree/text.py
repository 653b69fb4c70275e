"""Summary and methods text for neighbour-joining trees."""

from warehouse.analytics.shared.text import Methods, Run, Tables, shown
from warehouse.analytics.shared.text.distances import DEFINITIONS, TITLES, metric_references
from warehouse.analytics.shared.text.references import SAITOU
from warehouse.errors import count
from warehouse.text.quoting import quoted

LONGEST = 5


def headline(tables: Tables) -> str:
    nodes = tables("tree_nodes")
    accessions = count(nodes["accession"].count(), "accession")
    return f"Neighbour-joining tree of {accessions}: {TITLES[nodes['metric'][0]]}"


def summary(tables: Tables) -> str:
    nodes = tables("tree_nodes")
    tips = nodes.drop_nulls("accession").sort("branch_length", "accession", descending=[True, False])
    name = "" if nodes["name"][0] == "default" else f" --name {quoted(nodes['name'][0])}"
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
    return text, [SAITOU, *metric_references(metric)]
