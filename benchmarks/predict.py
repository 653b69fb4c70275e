"""Predictions from fresh BLUPs: GBLUP against rrBLUP, and the default single step at two sizes."""

from functools import cache, partial

import checks
import inputs
import polars as pl
from measure import HERE, PEERS, Job, Side, call

RRBLUP = [PEERS / "r/bin/Rscript", HERE / "peers/rrblup.R"]


def predictions(ours, peer):
    mine = inputs.table(ours, "select accession, gebv, sqrt(pev) as se from breeding_values")
    theirs = pl.read_csv(peer / "results.csv")
    both = mine.join(theirs, on="accession")
    gap = max((both[name] - both[f"{name}_right"]).abs().max() for name in ("gebv", "se"))
    figures = f"{both.height:,} accessions, breeding values and their SEs within {gap:.0e}"
    return checks.Agreement(both.height == mine.height == theirs.height and gap <= 1e-4, figures)


def gblup(work, data):
    peer = Side("rrBLUP", RRBLUP, partial(inputs.blup_plink_files, work, data))
    arguments = ["run", "predict", "--trait", "hcn", "--folds", 0, "--no-weighted", "--no-plots"]
    return Job([peer], inputs.us(partial(inputs.blup_warehouse, work, data), *arguments), predictions)


@cache
def programme_warehouse(work, data):
    """Plots, pedigree and genotypes loaded, and the BLUPs of yield fresh."""
    files = [inputs.preset(work, data) / name for name in ("trials.csv", "pedigree.csv", "genotypes.vcf.gz")]
    folder = inputs.new_warehouse(work, data, "single-step", *files)
    call(inputs.WAREHOUSE, "-C", folder, "run", "blup", "--trait", "yield", "--no-plots")
    return folder


def finds_truth(work, data, ours, _):
    truth = pl.read_csv(inputs.preset(work, data) / "truth.csv").drop_nulls("cohort")
    both = inputs.table(ours, "select accession, gebv from breeding_values").join(truth, "accession")
    correlation = both.select(pl.corr("gebv", "yield")).item()
    figures = f"{both.height:,} clones, with r = {correlation:.2f} to the truth"
    return checks.Agreement(both.height == truth.height and correlation >= 0.9, figures)


def single_step(work, data):
    """The peer is our own run on the small programme, which has a sixteenth of the plots."""
    arguments = ["run", "predict", "--trait", "yield", "--no-plots"]
    small, large = (
        inputs.us(partial(programme_warehouse, work, name), *arguments) for name in ("programme-small", data)
    )
    return Job([Side("ours on small", small.command, small.inputs)], large, partial(finds_truth, work, data))
