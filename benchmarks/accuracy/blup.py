"""Default BLUPs and BLUEs against the truth in simulated programmes, beside the design's terms alone.

Run as: python -m benchmarks.accuracy.blup [--seeds N] [--only PROGRAMME...] [--blue | --two-stage]
With --folders, it scores stored simulations instead. Each folder has trials.csv, with entryType and yield,
and truth.csv, with accession, cohort and yield.
"""

import argparse
from pathlib import Path

import polars as pl

from tests.analytics.programmes import Programme, design_of, fit, fit_blues, score, score_blues, simulate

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
    "two-equal-cohorts": Programme(years=2, years_of_gain=()),
    "four-years": Programme(years=4),
    "inbred-lines": Programme(additive_sd=2**0.5),
    "tetraploids": Programme(additive_sd=0.5**0.5, dominance_sd=0.4),
}


def read_folder(folder):
    plots = pl.read_csv(folder / "trials.csv").rename({"yield": "y"})
    truth = pl.read_csv(folder / "truth.csv").drop_nulls("cohort").rename({"yield": "truth"})
    return plots.with_columns(is_check=pl.col("entryType") == "check"), truth


def blup_scores(plots, truth, options):
    for label, result in (("default", fit(plots, **options)), ("design", fit(plots, str(design_of(plots))))):
        yield {"model": label} | score(result.tables["blups"], truth)


def blue_scores(plots, truth, options):
    for label, given in (("default", options), ("design", {"has_one_variance": True})):
        yield {"model": label} | score_blues(fit_blues(plots, **given), truth)


def report(name, cases, scores_of, options):
    rows = pl.DataFrame([row for plots, truth in cases for row in scores_of(plots, truth, options)])
    # A fit without genetic variance ranks nothing, and has no unshrunken values.
    rows = rows.with_columns(pl.col("correlation").fill_nan(0), pl.col("weighted_error").fill_nan(None))
    for (label,), scores in rows.group_by("model", maintain_order=True):
        mean = scores.drop("model").mean().row(0, named=True)
        print(
            f"{name:16} {label:8} r {mean['correlation']:.3f} (lowest {scores['correlation'].min():.3f})  "
            f"trend {mean['trend']:6.3f} of {mean['true_trend']:6.3f}  "
            f"MSE/PEV {mean['mse'] / mean['pev']:.2f}  "
            f"unshrunken error/stated {mean['weighted_error']:.2f}",
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=101)
    parser.add_argument("--only", nargs="+", choices=PROGRAMMES, default=list(PROGRAMMES))
    parser.add_argument("--folders", nargs="+", type=Path)
    parser.add_argument("--blue", action="store_true", help="score BLUEs instead of BLUPs")
    parser.add_argument("--two-stage", action="store_true")
    parser.add_argument("--spatial", action="store_true")
    args = parser.parse_args()
    options = {"two_stage": args.two_stage, "spatial": args.spatial}
    scores_of = blue_scores if args.blue else blup_scores
    if args.folders:
        report("folders", map(read_folder, args.folders), scores_of, options)
        return
    for name in args.only:
        cases = (
            simulate(PROGRAMMES[name], seed) for seed in range(args.first_seed, args.first_seed + args.seeds)
        )
        report(name, cases, scores_of, options)


if __name__ == "__main__":
    main()
