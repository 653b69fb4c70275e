"""Maximum-likelihood trees, from IQ-TREE or FastTree."""

import io
import re
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from warehouse.analytics.shared.proteins.programs import FASTTREE, IQTREE, Program, write_numbered
from warehouse.errors import DataError
from warehouse.notes import Note, warning
from warehouse.stats.trees import phylogenies
from warehouse.stats.trees.phylogenies import Phylogeny

MIN_SEQUENCES = 4
MIN_ULTRAFAST = 1000  # IQ-TREE's minimum number of ultrafast bootstrap replicates
MAX_ITERATIONS = 200  # IQ-TREE's default 1,000 take minutes on near-identical alleles, without converging
PROGRAMS = {"iqtree": IQTREE, "fasttree": FASTTREE}


@dataclass(frozen=True)
class Fitted:
    tree: Phylogeny
    program: str
    model: str
    replicates: int
    has_converged: bool = True


def choose_program(choice: str, notes: list[Note]) -> Program | None:
    if choice == "auto":
        if not (found := [program for program in PROGRAMS.values() if program.path]):
            text = "There is no maximum-likelihood tree, because neither IQ-TREE nor FastTree is installed."
            notes.append(warning("no_tree_program", f"{text} Install one and run with --force."))
        return next(iter(found), None)
    if (program := PROGRAMS.get(choice)) and not program.path:
        fix = f"Install the package {choice}, or give --ml none for the neighbour-joining tree alone."
        raise DataError(f"{program.title} is not installed.", fix=fix)
    return program


def likelihood_tree(
    program: Program, aligned: Sequence[str], replicates: int, seed: int, *, is_protein: bool
) -> Fitted:
    """Both programs run on one thread, since with several their trees vary from run to run."""
    plain = [re.sub("[BJOUZ*]", "X", row) if is_protein else row for row in aligned]
    with tempfile.TemporaryDirectory() as folder:
        return (_iqtree if program is IQTREE else _fasttree)(folder, plain, replicates, seed, is_protein)


def _iqtree(folder: str, aligned: list[str], replicates: int, seed: int, is_protein: bool) -> Fitted:
    kind, model = ("AA", "LG+G4") if is_protein else ("DNA", "HKY+G4")
    replicates = replicates and max(replicates, MIN_ULTRAFAST)
    flags = ["-st", kind, "-m", model, "-seed", seed, "-nt", 1, "-keep-ident", "-quiet", "-pre", "out"]
    bootstrap = ["-bb", replicates, "-nm", MAX_ITERATIONS] if replicates else []
    IQTREE.run(folder, "-s", write_numbered(folder, aligned), *flags, *bootstrap)
    tree = read_trees(Path(folder, "out.treefile").read_text("utf-8"))[0]
    has_converged = b"analysis did not converge" not in Path(folder, "out.log").read_bytes()
    return Fitted(tree, IQTREE.version(), model, replicates, has_converged)


def _fasttree(folder: str, aligned: list[str], replicates: int, seed: int, is_protein: bool) -> Fitted:
    """FastTree's built-in support is not a bootstrap, so run it on resampled alignments."""
    if not is_protein:  # FastTree accepts no ambiguity code but N
        aligned = [re.sub("[^ACGT-]", "N", row) for row in aligned]
    letters = np.array([list(row.encode()) for row in aligned], np.uint8)
    n, width = letters.shape
    with Path(folder, "replicates.phy").open("w", encoding="utf-8") as file:
        for columns in [np.arange(width), *phylogenies.resamples(width, replicates, seed)]:
            file.write(f"{n} {width}\n")
            for number, row in enumerate(letters[:, columns]):
                file.write(f"s{number:<9} {row.tobytes().decode()}\n")
    model, flags = ("LG+CAT", ["-lg"]) if is_protein else ("GTR+CAT", ["-nt", "-gtr"])
    flags += ["-quiet", "-nosupport", "-seed", str(seed), "-n", str(replicates + 1)]
    tree, *others = read_trees(FASTTREE.run(folder, *flags, "replicates.phy"))
    return Fitted(phylogenies.supported(tree, others), FASTTREE.version(), model, replicates)


def read_trees(newick: str) -> list[Phylogeny]:
    """Read trees whose leaves are s0, s1..., with any support as the labels of nodes."""
    from Bio import Phylo

    trees = []
    for tree in Phylo.parse(io.StringIO(newick), "newick"):
        clades = [tree.root]
        for clade in clades:
            clades += clade.clades
        leaves = sorted((clade for clade in clades if not clade.clades), key=lambda leaf: int(leaf.name[1:]))
        clades = leaves + [clade for clade in reversed(clades) if clade.clades]
        above = {id(child): node for node, clade in enumerate(clades) for child in clade.clades}
        lengths = np.array([clade.branch_length or 0 for clade in clades], float)
        support = np.array([clade.confidence for clade in clades], float)
        support[lengths < phylogenies.SHORTEST] = np.nan
        trees.append(Phylogeny(np.array([above.get(id(clade), -1) for clade in clades]), lengths, support))
    return trees
