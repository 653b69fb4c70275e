import io
import random

import numpy as np
import pytest
from Bio import Phylo, SeqIO

from tests.analytics.genes.proteins import GFP, evolved
from tests.reference_files import fasta_text
from tests.support import peer, r_script, write
from warehouse.analytics.genes.phylogeny import likelihood
from warehouse.analytics.shared.proteins import alignment
from warehouse.errors import DataError, UsageError
from warehouse.stats.genes import alignments
from warehouse.stats.trees import phylogenies

PLANTED = {0b11111100, 0b00001100, 0b00110000, 0b11000000, 0b11110000}  # the splits of 8 leaves in order
ODD = {"000": "a;b(c):1", "001": "$(x)'", "010": "-s0"}


def bases(seed, length, rate):
    root = "".join(random.Random(seed).choices("ACGT", k=length))
    return list(evolved(root, 3, rate, seed, "ACGT", indels=False).values())


def test_distances_tree_and_support_match_ape(tmp_path):
    rng = random.Random(1)
    rows = [
        "".join(rng.choice("-NR") if rng.random() < 0.05 else x for x in row) for row in bases(4, 120, 0.04)
    ]
    codes = alignments.encode(rows, alignments.BASES)
    code = """x <- read.FASTA(commandArgs(TRUE)[1]); x <- as.matrix(x)
        d <- function(x) dist.dna(x, "raw", pairwise.deletion = TRUE)
        f <- function(x) di2multi(nj(d(x)), 1e-5)
        cat(sprintf("%.12f", d(x)), "\\n"); t <- f(x); set.seed(1)
        t$node.label <- boot.phylo(t, x, f, 500, quiet = TRUE) / 5; t$node.label[is.na(t$node.label)] <- 0
        cat(write.tree(t, digits = 12))"""
    path = write(tmp_path / "a.fa", fasta_text({f"s{i}": row for i, row in enumerate(rows)}))
    distances, newick = r_script("ape", "; ".join(code.splitlines()), path).splitlines()
    alike, compared = alignments.pair_counts(codes)
    assert (1 - alike / compared)[np.triu_indices(8, 1)] == pytest.approx(np.array(distances.split(), float))
    trees = phylogenies.joined_tree(codes, 500, 1), likelihood.read_trees(newick)[0]
    own, apes = ({split: node for node, split in tree.splits().items()} for tree in trees)
    assert own.keys() == apes.keys()
    assert trees[0].lengths[:8] == pytest.approx(trees[1].lengths[:8], abs=1e-9)
    assert np.nanmin(trees[0].support) < 85
    for split in own:
        assert trees[0].lengths[own[split]] == pytest.approx(trees[1].lengths[apes[split]])
        # Two runs of 500 replicates differ by a standard error of at most 3.2.
        assert trees[0].support[own[split]] == pytest.approx(trees[1].support[apes[split]], abs=10)


def test_a_broken_tie_has_no_support():
    star = ["A" * i + "C" + "A" * (9 - i) for i in range(6)]
    assert np.isnan(phylogenies.joined_tree(alignments.encode(star, "ACGT"), 20, 1).support).all()


def test_copies_and_a_new_top_keep_the_paths_between_leaves():
    def paths(tree):
        ways = np.zeros((len(tree.parents),) * 2)
        for node in range(len(ways) - 2, -1, -1):
            ways[node] = ways[tree.parents[node]]
            ways[node, node] = 1
        ways = ways[: tree.n_leaves]
        return np.abs(ways[:, None] - ways) @ tree.lengths

    for seed in range(5):
        tree = phylogenies.joined_tree(alignments.encode(bases(seed, 80, 0.1), "ACGT"), 10, seed)
        origins = random.Random(seed).sample([*range(8), 2, 2, 5], 11)
        copied = phylogenies.with_copies(tree, origins)
        assert (copied.parents[:-1] > np.arange(len(copied.parents) - 1)).all()
        assert paths(copied) == pytest.approx(paths(tree)[np.ix_(origins, origins)])
        assert np.nansum(copied.support * copied.lengths) == pytest.approx(
            np.nansum(tree.support * tree.lengths)
        )


@pytest.mark.parametrize("choice", ["iqtree", "fasttree"])
def test_likelihood_programs_find_the_planted_tree(choice):
    peer(*{"iqtree": ["iqtree2", "--version"], "fasttree": ["fasttree", "-expert"]}[choice])
    fitted = likelihood.likelihood_tree(
        likelihood.PROGRAMS[choice], bases(1, 150, 0.12), 10, 1, is_protein=False
    )
    splits = fitted.tree.splits()
    assert set(splits.values()) == PLANTED
    assert fitted.tree.support[list(splits)].min() >= 80
    assert fitted.program[-1].isdigit()


def test_absent_programs_are_named(monkeypatch):
    monkeypatch.setenv("PATH", "")
    notes, rows = [], list(evolved(GFP, 3, 0.1, 1).values())
    aligned, aligner = alignment.align(rows, notes, is_protein=True)
    assert [row.replace("-", "") for row in aligned] == rows
    tree = phylogenies.joined_tree(alignments.encode(aligned, alignments.AMINO_ACIDS), 0, 1)
    assert set(tree.splits().values()) == PLANTED
    assert aligner.startswith("pairwise")
    assert likelihood.choose_program("auto", notes) is None
    assert [note.code for note in notes if note.level == "warning"] == ["mafft_missing", "no_tree_program"]
    with pytest.raises(DataError, match="IQ-TREE is not installed"):
        likelihood.choose_program("iqtree", notes)


def test_homologues_from_load_to_export(wh, tmp_path):
    peer("mafft", "--version")
    peer("fasttree", "-expert")
    family = evolved(GFP[:80], 3, 0.15, 2)
    proteins = {ODD.get(path, path): text for path, text in family.items()} | {"twin": family["111"]}
    wh.load(write(tmp_path / "family.faa", fasta_text(proteins)))
    nodes = wh.run("phylogeny", homologues="family", ml="fasttree", bootstraps=2, plot_format="svg")
    assert set(nodes["name"]) == {"family"}
    assert len(list((wh.path / "plots/phylogeny").iterdir())) == 5
    wh.export("phylogeny", tmp_path / "t.nwk")
    assert "the ml tree family, of 9 sequences" in wh.notes.text
    tree = Phylo.read(io.StringIO((tmp_path / "t.nwk").read_text()), "newick")
    assert {leaf.name for leaf in tree.get_terminals()} == proteins.keys()
    clades = {
        frozenset(leaf.name for leaf in own.get_terminals()): own.confidence for own in tree.find_clades()
    }
    assert clades[frozenset([ODD["000"], ODD["001"]])] == clades[frozenset(["110", "111", "twin"])] == 100
    assert clades[frozenset(["111", "twin"])] is None
    wh.export("alignment", tmp_path / "a.fa")
    aligned = {record.id: str(record.seq) for record in SeqIO.parse(tmp_path / "a.fa", "fasta")}
    assert {name: row.replace("-", "") for name, row in aligned.items()} == proteins
    for one, other, identity in wh.sql(
        "select label_1, label_2, percent_identity from sequence_identities"
    ).rows():
        alike = [a == b for a, b in zip(aligned[one], aligned[other], strict=True) if "-" not in (a, b)]
        assert identity == pytest.approx(100 * np.mean(alike))
    with pytest.raises(UsageError, match="Homologues"):
        wh.run("phylogeny", homologues="family", molecule="cds")
