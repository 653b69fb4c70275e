"""Default BLUPs against the truth in simulated breeding programmes, beside the design's terms alone.

Run as: python -m benchmarks.accuracy.blup [--seeds N] [--only PROGRAMME...] [--two-stage] [--spatial]
With --folders, it scores stored simulations instead. Each folder has trials.csv, with entryType and yield,
and truth.csv, with accession, cohort and yield.
"""

import argparse
from pathlib import Path

import polars as pl

from tests.analytics.programmes import Programme, fit, score, simulate
from warehouse.analytics.shared.trials import model

PROGRAMMES = {
    "steady-gain": Programme(),
    "no-gain": Programme(years_of_gain=()),
    "uneven-gain": Programme(years_of_gain=(2, 3, 4, 7)),
    "one-year": Programme(years=3, lost_years=2),
    "one-site": Programme(locations=1),
    "two-checks": Programme(checks=2),
    "unmarked-checks": Programme(are_checks_marked=False),
    "late-records": Programme(lost_years=4),
    "two-cohorts": Programme(years=2),
    "four-years": Programme(years=4),
}


def read_folder(folder):
    plots = pl.read_csv(folder / "trials.csv").rename({"yield": "y"})
    truth = pl.read_csv(folder / "truth.csv").drop_nulls("cohort").rename({"yield": "truth"})
    return plots.with_columns(is_check=pl.col("entryType") == "check"), truth


def report(name, cases, options):
    rows = []
    for plots, truth in cases:
        design = str(model.design_formula(plots, [], []))
        for label, result in (("default", fit(plots, **options)), ("design", fit(plots, design))):
            rows.append({"model": label} | score(result.tables["blups"], truth))
    for (label,), scores in pl.DataFrame(rows).group_by("model", maintain_order=True):
        mean = scores.drop("model").mean().row(0, named=True)
        print(
            f"{name:16} {label:8} r {mean['correlation']:.3f} (lowest {scores['correlation'].min():.3f})  "
            f"trend {mean['trend']:6.3f} of {mean['true_trend']:6.3f}  "
            f"MSE/PEV {mean['mse'] / mean['pev']:.2f}  "
            f"deregressed error/stated {mean['weighted_error']:.2f}",
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--only", nargs="+", choices=PROGRAMMES, default=list(PROGRAMMES))
    parser.add_argument("--folders", nargs="+", type=Path)
    parser.add_argument("--two-stage", action="store_true")
    parser.add_argument("--spatial", action="store_true")
    args = parser.parse_args()
    options = {"two_stage": args.two_stage, "spatial": args.spatial}
    if args.folders:
        report("folders", map(read_folder, args.folders), options)
        return
    for name in args.only:
        report(name, (simulate(PROGRAMMES[name], seed) for seed in range(1, args.seeds + 1)), options)


if __name__ == "__main__":
    main()
