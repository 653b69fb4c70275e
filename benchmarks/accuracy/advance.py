"""The probabilities and decisions of `advance` against the truth of a simulated breeding programme.

Run as: python -m benchmarks.accuracy.advance [--seeds N] [--years N]

The decisions are those for the last year's entries. By then every entry clearly beats the founding checks, so
p_better is judged on the entries of all years. p_level is judged on those of the last year, with a level for
yield at their median share of the checks. --years keeps only the programme's first years.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import polars as pl

from tests.analytics.selection.advancing import calibration, on_trial_means
from tests.support import SHARED
from warehouse import Listener, Warehouse

SCALES = {"yield": 4.0, "dm": 2.0}  # the founders' genetic standard deviations
WEIGHTS = {trait: 1 / scale for trait, scale in SCALES.items()}


def judged(folder: Path, plots: pl.DataFrame, truth: pl.DataFrame) -> tuple[pl.DataFrame, dict[str, float]]:
    """Return each stated probability with its outcome, and the true index of each way of choosing."""
    folder.mkdir()
    plots.write_csv(folder / "plots.csv")
    warehouse = Warehouse(Warehouse.init(folder / "warehouse").path, listener=Listener())
    warehouse.load(folder / "plots.csv")
    decisions = warehouse.run("advance", weight=WEIGHTS, scale="raw", plots=False)
    true = truth.unpivot(list(SCALES), index="accession", variable_name="trait", value_name="truth")
    warehouse.run("advance", weight=WEIGHTS, year="*", name="all", plots=False)
    rows = warehouse.sql("from check_comparisons where name = 'all'").join(true, ["accession", "trait"])
    gap = pl.col("truth") - pl.col("truth").filter("is_check").mean().over("trait")
    beating = rows.select("accession", "is_check", p="p_better", outcome=gap > 0, kind=pl.lit("p_better"))

    latest = rows.filter(trait="yield").join(decisions, "accession", "semi")
    share = round(latest["percent_of_checks"].median())
    warehouse.run("advance", require=f"yield>={share}% of checks", name="level", plots=False)
    rows = warehouse.sql("from check_comparisons where name = 'level'").join(true, ["accession", "trait"])
    # The truth has no level of its own. That of the average trial is taken from all the estimates.
    level = warehouse.sql("from blups where trait = 'yield'").join(truth, "accession")
    true_check_mean = (level["adjusted_mean"] - level["yield"]).mean() + pl.col("truth").filter(
        "is_check"
    ).mean()
    is_met = gap >= (share / 100 - 1) * true_check_mean
    meeting = rows.select("accession", "is_check", p="p_level", outcome=is_met, kind=pl.lit("p_level"))

    truth = truth.select("accession", index=pl.sum_horizontal(pl.col(t) * w for t, w in WEIGHTS.items()))
    rows = decisions.join(truth, "accession").with_columns(pl.col("index") - pl.mean("index"))
    gains = dict(rows.group_by("decision").agg(pl.mean("index")).rows())
    by_means = (
        on_trial_means(plots, WEIGHTS).join(rows, "accession").top_k(rows["is_advanced"].sum(), by="mean")
    )
    separate = warehouse.sql("select accession, trait, blup from blups where name = 'default'")
    separate = separate.group_by("accession").agg(
        (pl.col("blup") * pl.col("trait").replace_strict(WEIGHTS)).sum()
    )
    by_blups = separate.join(rows, "accession").top_k(len(by_means), by="blup")
    gains |= {"trial means": by_means["index"].mean(), "separate BLUPs": by_blups["index"].mean()}
    return pl.concat([beating, meeting]).filter(~pl.col("is_check")), gains


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--years", type=int, default=9)
    parser.add_argument("--shared", type=Path, default=SHARED, help="The folder with tools/programme.py.")
    options = parser.parse_args()
    outcomes, gains = [], []
    for seed in range(1, options.seeds + 1):
        with tempfile.TemporaryDirectory() as scratch:
            folder, simulator = Path(scratch), options.shared / "tools" / "programme.py"
            subprocess.run([sys.executable, simulator, "small", folder, "--seed", str(seed)], check=True)
            plots, truth = pl.read_csv(folder / "trials.csv"), pl.read_csv(folder / "truth.csv")
            so_far = plots.filter(pl.col("year") < pl.min("year") + options.years)
            rows, found = judged(folder / "run", so_far, truth)
            outcomes.append(rows)
            gains.append(found)
    pl.Config(tbl_rows=-1, tbl_cols=-1, tbl_formatting="NOTHING", float_precision=3)
    for (kind,), rows in pl.concat(outcomes).group_by("kind", maintain_order=True):
        print(kind, calibration(rows))
    table = pl.DataFrame(gains).with_columns(wins=pl.col("advance") > pl.col("trial means"))
    print("True index above the candidates' mean", table.mean())


if __name__ == "__main__":
    main()
