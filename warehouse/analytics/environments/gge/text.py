"""Summary and methods text for GGE biplots."""

import polars as pl

from warehouse.analytics.shared.text import MAX_TRAITS_IN_FULL, TOP_ROWS, Methods, Run, Tables, shown
from warehouse.analytics.shared.text.environments import CORE_COLUMNS, core_methods, core_size
from warehouse.analytics.shared.text.rankings import best_first, with_checks_marked
from warehouse.errors import listing

YAN_2000 = "Yan W, Hunt LA, Sheng Q, Szlavnics Z (2000) Crop Science 40:597-605."
YAN_2002 = "Yan W (2002) Agronomy Journal 94:990-996."
MAX_ENVIRONMENTS = 30


def partition(run: Run) -> str:
    chosen: str = run.options["partition"]
    return chosen if chosen == "symmetric" else f"{chosen}-focused"


def centring(run: Run) -> str:
    return "centred and scaled by environment" if run.options["scale"] else "centred by environment"


def summary(tables: Tables) -> str:
    summaries = tables("gge_summary").sort("trait")
    if len(summaries) > MAX_TRAITS_IN_FULL:
        return shown(summaries, *CORE_COLUMNS, "pc1_share", "pc2_share", "better")
    parts = []
    for row in summaries.to_dicts():
        scores = tables("gge_scores").filter(run_id=row["run_id"])
        won = scores.drop_nulls("winner").sort("winner", "environment")
        won = with_checks_marked(won, tables, ("winner", "observed_winner"))
        cut = f", in the first {MAX_ENVIRONMENTS} environments" if len(won) > MAX_ENVIRONMENTS else ""
        best = with_checks_marked(best_first(scores, "mean", row["better"]).head(TOP_ROWS), tables)
        parts += [
            f"{row['trait']}: {core_size(row)}\nPC1 shows {row['pc1_share']:.1%} and PC2 "
            f"{row['pc2_share']:.1%} of the variation of accessions and interaction",
            f"Winners ({row['better']} is better), by the biplot and by the BLUEs{cut}:\n"
            + shown(won.head(MAX_ENVIRONMENTS), "environment", "winner", "observed_winner", "share_shown"),
            "Best means (all are in the view gge_scores):\n"
            + shown(best, "accession", "mean", "mean_score", "instability", "n_imputed"),
        ]
    return "\n\n".join(parts)


def changes(before: Tables, after: Tables) -> list[str]:
    old, new = (run("gge_scores").select("environment", "winner").drop_nulls() for run in (before, after))
    both = old.join(new, "environment").sort("environment")
    moved = both.filter(pl.col("winner") != pl.col("winner_right")).rows()
    moves = listing(f"{environment} from {was} to {now}" for environment, was, now in moved)
    text = f"The winner changed in {len(moved):,} of the {len(both):,} environments in both results"
    return [f"{text}: {moves}." if moved else f"{text}."]


def methods(run: Run, tables: Tables) -> Methods:
    row = tables("gge_summary").row(0, named=True)
    text = (
        f"{core_methods(run, row)} It was {centring(run)} and decomposed for a GGE biplot (Yan et al. 2000), "
        f"whose axes explained {row['pc1_share']:.1%} and {row['pc2_share']:.1%} of its sum of squares. The "
        f"singular value partition was {partition(run)} for the which-won-where view, in which "
        f"{row['better']} values won, and accession-focused for the view of mean and stability (Yan 2002)."
    )
    return text, [YAN_2000, YAN_2002]
