"""r² of all pairs of common SNPs within 2 Mb. Both sides keep those from 0.2; ours also fits the decay."""

from functools import partial

import checks
import inputs
import polars as pl
from measure import HERE, Job, Side

MIN_R2 = 0.2


def same_pairs(ours, peer):
    cells = pl.read_csv(peer / "results.ld", new_columns=["line"])["line"].str.extract_all(r"\S+").list
    theirs = pl.DataFrame(
        {"variant_1": cells.get(2), "variant_2": cells.get(5), "theirs": cells.get(6).cast(pl.Float64)}
    )
    pairs = inputs.table(ours, "select variant_1, variant_2, r2 from ld_pairs")
    # A pair that one side lacks must lie at the limit.
    both = pairs.join(theirs, ["variant_1", "variant_2"], "full")
    gap = (both["r2"].fill_null(MIN_R2) - both["theirs"].fill_null(MIN_R2)).abs().max()
    is_same = gap < 1e-6  # PLINK prints six digits
    return checks.Agreement(is_same, f"{len(both):,} pairs, r² within {gap:.0e}")


def in_windows(work, data):
    peer = Side("plink1.9", [HERE / "peers/plink_r2.sh"], partial(inputs.bed_files, work, data))
    flags = ["--min-r2", MIN_R2, "--max-pairs", 10**8, "--no-plots"]
    ours = inputs.us(partial(inputs.genotype_warehouse, work, data), "run", "ld", *flags)
    return Job([peer], ours, same_pairs)
