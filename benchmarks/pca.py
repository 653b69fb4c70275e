"""Ten principal components of the common SNPs, each side starting from its own store."""

from functools import partial

import checks
import inputs
import numpy as np
import polars as pl
from measure import HERE, Job, Side


def same_components(ours, peer):
    vectors = pl.read_csv(peer / "results.eigenvec", separator="\t", schema_overrides={"IID": pl.String})
    scores = inputs.table(ours, "select accession, 'PC' || component as pc, score from pca_scores")
    theirs = vectors.drop("#FID").unpivot(index="IID", variable_name="pc")
    both = scores.join(theirs, left_on=["accession", "pc"], right_on=["IID", "pc"])
    r = both.group_by("pc").agg(r=pl.corr("score", "value").abs())["r"].min()
    values = inputs.table(ours, "select eigenvalue from pca_components order by component")["eigenvalue"]
    gap = np.abs(values.to_numpy() / np.loadtxt(peer / "results.eigenval") - 1).max()
    same = len(both) == len(theirs) == len(scores) and r > 0.999999 and gap < 1e-5  # PLINK prints six digits
    return checks.Agreement(
        bool(same), f"{len(both):,} scores, lowest r = {r:.7f}, eigenvalues within {gap:.0e}"
    )


def of_genotypes(work, data):
    peer = Side("plink2", [HERE / "peers/plink2_pca.sh"], partial(inputs.bed_files, work, data))
    ours = inputs.us(partial(inputs.genotype_warehouse, work, data), "run", "pca", "--no-plots")
    return Job([peer], ours, same_components)
