"""GBLUP from fresh BLUPs, without cross-validation, against rrBLUP."""

from functools import partial

import checks
import inputs
import polars as pl
from measure import HERE, PEERS, Job, Side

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
