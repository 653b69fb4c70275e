"""IBS distances, and Mantel's test of two stored distances."""

from functools import cache, partial

import checks
import inputs
import numpy as np
from measure import HERE, Job, Side, call

PEER_PERMUTATIONS = 999


def pairs(folder, name):
    """The upper triangle of a stored distance, row by row, and the names of its accessions."""
    rows = f"from distance_matrices where name = '{name}' order by position"
    values = inputs.table(folder, f"select unnest(distances) as distance from ({rows})")["distance"]
    return values.to_numpy(), inputs.table(folder, f"select accession {rows}")["accession"].to_list()


def same_distances(ours, peer):
    values, names = pairs(ours, "ibs")
    theirs = inputs.names_in(peer / "results.mdist.id")
    if sorted(theirs) != names:
        return checks.Agreement(False, f"{len(theirs):,} accessions against our {len(names):,}")
    order = np.argsort(theirs)
    square = np.fromfile(peer / "results.mdist.bin").reshape(len(names), -1)[np.ix_(order, order)]
    gap = np.abs(square[np.triu_indices(len(names), 1)] - values).max()
    return checks.Agreement(gap < 1e-12, f"{len(values):,} pairs within {gap:.0e}")


def ibs(work, data):
    peer = Side("plink1.9", [HERE / "peers/plink_distance.sh"], partial(inputs.bed_files, work, data))
    ours = inputs.us(partial(inputs.genotype_warehouse, work, data), "run", "distance", "--no-plots")
    return Job([peer], ours, same_distances)


@cache
def two_distances(work, data):
    folder = inputs.new_folder(work, data, "two-distances", inputs.many_trait_warehouse(work, data))
    for metric in ("gower", "ibs"):
        call(inputs.WAREHOUSE, "-C", folder, "run", "distance", "--metric", metric, "--no-plots")
    return folder


@cache
def triangles(work, data):
    folder = inputs.new_folder(work, data, "triangles")
    for metric in ("gower", "ibs"):
        pairs(two_distances(work, data), metric)[0].tofile(folder / f"{metric}.bin")
    return folder


def same_test(ours, peer):
    """The same r, and p-values within four standard errors of their difference."""
    r, p = inputs.table(ours, "select r, p_value from mantel_tests").row(0)
    their_r, their_p = map(float, (peer / "stdout").read_text().split())
    is_same = abs(r - their_r) < 1e-9 and abs(p - their_p) <= 4 * np.sqrt((p + their_p) / PEER_PERMUTATIONS)
    return checks.Agreement(is_same, f"r {r:.6f} against {their_r:.6f}, p {p:.4f} against {their_p:.4f}")


def mantel(work, data):
    """vegan runs a tenth of the permutations, and its time is multiplied by ten."""
    command = ["Rscript", HERE / "peers/vegan.R", PEER_PERMUTATIONS]
    peer = Side("vegan", command, partial(triangles, work, data), scale=10)
    ours = inputs.us(partial(two_distances, work, data), "run", "mantel", "--no-plots")
    return Job([peer], ours, same_test)
