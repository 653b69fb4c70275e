"""Fits seeded random designs with the REML engine and with glmmTMB, and compares their likelihoods.

python -m benchmarks.accuracy.mixed_models [NUMBER_OF_DESIGNS]
"""

import sys
import tempfile
from pathlib import Path

import polars as pl

from tests.stats.mixed.engine.random_designs import GLMMTMB, random_design
from tests.support import r_script
from warehouse.stats.mixed.engine.fit import fit_model

TOLERANCE = 0.002  # of the REML criterion


def main(n_designs: int) -> int:
    designs = [random_design(seed) for seed in range(n_designs)]
    with tempfile.TemporaryDirectory() as folder:
        pl.concat(design.plots for design in designs).write_csv(path := Path(folder) / "plots.csv")
        theirs = [float(text) for text in r_script("glmmTMB", GLMMTMB, path).split()]
    ours = [fit_model(design.model).criterion for design in designs]
    results = pl.DataFrame({"kind": [design.kind for design in designs], "ours": ours, "theirs": theirs})
    excess = (pl.col("ours") - pl.col("theirs")).fill_nan(None)
    summary = results.group_by("kind", maintain_order=True).agg(
        same=(excess.abs() <= TOLERANCE).sum(),
        ours_better=(excess < -TOLERANCE).sum(),
        ours_worse=(excess > TOLERANCE).sum(),
        glmmtmb_failed=excess.null_count(),
    )
    print(summary)
    return int(summary["ours_worse"].sum() > 0)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if len(sys.argv) > 1 else 200))
