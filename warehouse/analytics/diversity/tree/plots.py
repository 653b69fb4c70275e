"""A neighbour-joining tree, unrooted and as a list of names."""

from warehouse.analytics.diversity.tree.text import headline
from warehouse.analytics.shared.plots import branches, style
from warehouse.analytics.shared.plots.branches import phylogram, unrooted
from warehouse.analytics.shared.text import Run, Tables


def figures(run: Run, tables: Tables) -> style.Figures:
    nodes = tables("tree_nodes").sort("node")
    tree, title = branches.tree_of(nodes, "group_name"), headline(tables)
    lengths = nodes["branch_length"].fill_null(0).to_numpy().clip(min=0)
    yield "unrooted", branches.finish(unrooted(tree, lengths), tree, title, run.options["by"])
    yield "phylogram", branches.finish(phylogram(tree, lengths), tree, title, run.options["by"])
