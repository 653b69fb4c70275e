"""Mixed models with a residual variance for each trial or location, and factor-analytic G×E."""

from functools import partial

import inputs
import polars as pl
from checks import Agreement
from measure import HERE, PEERS, Job, Side

INTERACTIONS = "(1|trial:rep) + (1|accession:year) + (1|accession:trial)"
FIVE_TERMS = f"y ~ trial + (1|accession) + (1|accession:location) + {INTERACTIONS}"
FA2 = "fa(location|accession, 2)"
FA2_IN_GLMMTMB = "rr(0 + location|accession, d = 2) + diag(0 + location|accession)"


def same_fit(ours, peer):
    """Our REML criterion is no worse than the peer's, by 0.02, and the BLUPs agree."""
    criterion = inputs.table(ours, "select reml_criterion from blup_summary").item()
    excess = criterion - pl.read_csv(peer / "summary.csv").item()
    mine = inputs.table(ours, "select accession, blup from blups").cast({"accession": pl.String})
    theirs = pl.read_csv(peer / "blups.csv", schema_overrides={"accession": pl.String})
    both = mine.join(theirs, "accession", suffix="_peer")
    correlation = both.select(pl.corr("blup", "blup_peer")).item()
    figures = (
        f"REML criterion {excess:+.3f} from the peer's, {both.height:,} BLUPs with r = {correlation:.5f}"
    )
    return Agreement(excess <= 0.02 and correlation >= 0.999 and both.height == theirs.height, figures)


def against_glmmtmb(work, data, formula, by, trait="yield"):
    theirs = [formula.replace(FA2, FA2_IN_GLMMTMB), f"~ 0 + {by}"]
    command = [PEERS / "r/bin/Rscript", HERE / "peers" / "glmmtmb.R", "plots.csv", *theirs]
    peer = Side("glmmTMB", command, partial(inputs.plot_values, work, data, trait))
    arguments = [
        "run",
        "blup",
        "--trait",
        trait,
        "--formula",
        formula,
        "--residual",
        f"by({by})",
        "--no-plots",
    ]
    return Job([peer], inputs.us(partial(inputs.trial_warehouse, work, data), *arguments), same_fit)


by_trial = partial(against_glmmtmb, formula=FIVE_TERMS, by="trial")
fa2_by_trial = partial(against_glmmtmb, formula=f"y ~ trial + {FA2} + {INTERACTIONS}", by="trial")
fa2_by_location = partial(against_glmmtmb, formula=f"y ~ trial + {FA2}", by="location", trait="Yield.Mg.ha")


def finds_true_values(work, data, ours, _):
    truth = pl.read_csv(inputs.preset(work, data) / "truth.csv").drop_nulls("cohort")
    both = inputs.table(ours, "select accession, blup from blups").join(truth, "accession")
    correlation = both.select(pl.corr("blup", "yield")).item()
    return Agreement(correlation >= 0.9, f"{both.height:,} clones, with r = {correlation:.2f} to the truth")


def default_blup(work, data):
    """The peer is our own run on the small programme, which has a sixteenth of the plots."""
    arguments = ["run", "blup", "--trait", "yield", "--no-plots"]
    small, large = (
        inputs.us(partial(inputs.trial_warehouse, work, name), *arguments)
        for name in ("programme-small", data)
    )
    return Job(
        [Side("ours on small", small.command, small.inputs)], large, partial(finds_true_values, work, data)
    )
