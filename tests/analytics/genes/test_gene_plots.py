import numpy as np
from matplotlib.figure import Figure

from warehouse.analytics.genes.phylogeny.plots import _with_pies
from warehouse.analytics.genes.sequences.plots import _changes
from warehouse.analytics.shared.plots.branches import Tree


def test_each_group_shows_which_residues_change_on_all_its_copies():
    axes = Figure().subplots()
    _changes(axes, ["A2T, W20* / A2T", "none", "A2?, KL31del", "none / A2S"])
    assert [label.get_text() for label in axes.get_xticklabels()] == ["A2S/A2T", "W20*", "KL31del"]
    (marks,) = axes.collections
    is_filled = marks.get_facecolors()[:, 0] < 1
    found = dict(zip(map(tuple, marks.get_offsets().tolist()), is_filled, strict=True))
    assert found == {(0, 0): True, (1, 0): False, (0, 2): False, (2, 2): True, (0, 3): False}


def test_groups_without_changes_are_drawn():
    axes = Figure().subplots()
    _changes(axes, ["none", "none / none"])
    assert not len(axes.collections[0].get_offsets())


def test_tips_that_coincide_share_a_pie():
    colours = np.array(["red", "red", "red", "blue", "blue", "blue", "grey", "grey"])
    tree = Tree(np.array([6, 6, 6, 6, 7, 7, 7, -1]), list("abcdef"), colours, {})
    (axes,) = _with_pies(tree, np.array([0, 0, 0, 1e-6, 1, 1, 1, 0])).axes
    assert [wedge.theta2 - wedge.theta1 for wedge in axes.patches] == [90, 270]
    assert "4" in [text.get_text() for text in axes.texts]
