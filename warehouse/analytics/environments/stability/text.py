"""Summary and methods text for stability."""

import polars as pl

from warehouse.analytics.shared.text import MAX_TRAITS_IN_FULL, TOP_ROWS, Methods, Run, Tables, shown
from warehouse.analytics.shared.text.rankings import best_first, end_of, with_checks_marked
from warehouse.errors import count

FINLAY = "Finlay KW, Wilkinson GN (1963) Australian Journal of Agricultural Research 14:742-754."
EBERHART = "Eberhart SA, Russell WA (1966) Crop Science 6:36-40."
DIGBY = "Digby PGN (1979) Journal of Agricultural Science 93:81-86."
WRICKE = "Wricke G (1962) Zeitschrift für Pflanzenzüchtung 47:92-96."
SHUKLA = "Shukla GK (1972) Heredity 29:237-245."
COLUMNS = ("accession", "n_environments", "mean", "slope", "slope_se", "slope_p", "deviation_ms")


def summary(tables: Tables) -> str:
    summaries = tables("stability_summary").sort("trait")
    if len(summaries) > MAX_TRAITS_IN_FULL:
        return shown(summaries, "trait", "n_accessions", "n_environments", "share_filled", "index_method")
    parts = []
    for row in summaries.to_dicts():
        slopes = best_first(tables("stability_slopes").filter(run_id=row["run_id"]), "mean", row["better"])
        differing = slopes.filter(pl.col("slope_p") < 0.05)
        end, best = end_of(row["better"]), with_checks_marked(slopes.head(TOP_ROWS), tables)
        parts += [
            f"{row['trait']}: {row['n_accessions']:,} accessions in {row['n_environments']:,} environments, "
            f"{row['share_filled']:.1%} of cells filled; {row['index_method']} index\n"
            f"Slopes that differ from 1 at p < 0.05: {(differing['slope'] > 1).sum():,} steeper, "
            f"{(differing['slope'] < 1).sum():,} flatter; by chance, about {0.05 * len(slopes):,.0f} in all",
            f"{end} means (all are in the view stability_slopes):\n" + shown(best, *COLUMNS),
        ]
    return "\n\n".join(parts)


def methods(run: Run, tables: Tables) -> Methods:
    row = tables("stability_summary").row(0, named=True)
    is_joint = row["index_method"] == "joint"
    index = (
        "estimated together with the slopes by modified joint regression (Digby 1979)"
        if is_joint
        else "the environment's least-squares effect in a model of accession and environment"
    )
    text = (
        f"The BLUEs of {run.trait} of {count(row['n_accessions'], 'accession')}, each grown in at least "
        f"{run.options['min_environments']} of {row['n_environments']:,} environments, were regressed, "
        f"unweighted, on an environmental index (Finlay and Wilkinson 1963), which was {index}. Slopes were "
        "compared with 1 by a t test. Stability was also measured by the deviations from regression "
        "(Eberhart and Russell 1966), the ecovalence (Wricke 1962) and the stability variance (Shukla 1972)."
    )
    return text, [FINLAY, *([DIGBY] if is_joint else []), EBERHART, WRICKE, SHUKLA]
