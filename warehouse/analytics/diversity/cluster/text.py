"""Summary and methods text for clusters."""

from typing import Any, cast

import polars as pl

from warehouse.analytics.shared.text import Methods, Run, Tables, shown, shown_first
from warehouse.analytics.shared.text.distances import DEFINITIONS, TITLES, metric_references, trait_methods
from warehouse.analytics.shared.text.filtering import marker_methods
from warehouse.errors import count, listing
from warehouse.stats.trees import hierarchy
from warehouse.text.table import table

MAX_COLUMNS, MAX_ROWS = 10, 30
SOKAL = "Sokal RR, Rohlf FJ (1962) Taxon 11:33-40."
ROUSSEEUW = "Rousseeuw PJ (1987) Journal of Computational and Applied Mathematics 20:53-65."
HUBERT = "Hubert L, Arabie P (1985) Journal of Classification 2:193-218."
LINKAGES = {
    "ward": "Ward's method (Ward.D2)",
    "single": "single linkage",
    "upgma": "UPGMA",
    "median": "median linkage",
    "mcquitty": "McQuitty's linkage",
    "complete": "complete linkage",
}


def chosen_fit(tables: Tables) -> dict[str, Any]:
    return tables("cluster_fits").filter("is_chosen").row(0, named=True)


def headline(tables: Tables) -> str:
    fit = chosen_fit(tables)
    clusters = f"{count(fit['n_accessions'], 'accession')} in {fit['k']} clusters"
    return f"{clusters}: {TITLES[fit['metric']]}, {LINKAGES[fit['linkage']]}"


def summary(tables: Tables) -> str:
    fit, fits = chosen_fit(tables), tables("cluster_fits")
    cophenetic = _wide(fits.filter(k=2), "linkage", ["metric"], "cophenetic")
    cuts = fits.filter(metric=fit["metric"], linkage=fit["linkage"]).sort("k")
    sizes = tables("clusters").sort("accession").group_by("cluster").agg("accession", pl.mean("silhouette"))
    members = sizes.sort("cluster").head(MAX_ROWS).rows()
    rows = [(cluster, len(names), silhouette, listing(names, 3)) for cluster, names, silhouette in members]
    parts = [
        f"{headline(tables)}.\n" + table(["cluster", "accessions", "silhouette", "members"], rows),
        f"Cophenetic correlations:\n{cophenetic}",
        "Numbers of clusters:\n" + shown(cuts, "k", "silhouette", "n_largest", "n_singletons"),
    ]
    if len(profiles := tables("cluster_profiles").filter(pl.col("cluster") <= MAX_COLUMNS)):
        label = pl.concat_str("variable", "category", separator=": ", ignore_nulls=True)
        profiles = profiles.with_columns(variable=label).sort("source", "variable", "cluster")
        parts.append("Means by cluster:\n" + _wide(profiles, "cluster", ["source", "variable"], "mean"))
    if len(agreements := tables("cluster_agreements")):
        columns = [name for name in agreements.columns if name not in ("run_id", "name", "is_current")]
        parts += ["Agreement:\n" + shown(agreements, *columns), *_cross_tables(tables)]
    views = "clusters, cluster_fits, cluster_agreements" if len(agreements) else "clusters, cluster_fits"
    return "\n\n".join([*parts, f"Everything is in the views {views} and cluster_profiles."])


def _wide(rows: pl.DataFrame, across: str, down: list[str], values: str) -> str:
    wide = rows.pivot(across, index=down, values=values, sort_columns=across == "cluster")
    return shown_first(wide, MAX_ROWS)


def _cross_tables(tables: Tables) -> list[str]:
    clusters, leaves, parts = tables("clusters"), tables("cluster_nodes").drop_nulls("accession"), []
    name = clusters["name"][0]
    for other in tables("cluster_agreements").filter(clustering_1=name)["clustering_2"]:
        both = clusters.join(leaves.filter(clustering=other), "accession")
        counts = hierarchy.cross_table(both["cluster"].to_numpy() - 1, both["cluster_right"].to_numpy() - 1)
        if len(counts) <= MAX_ROWS and counts.shape[1] <= 2 * MAX_COLUMNS:
            rows = [[number, *row] for number, row in enumerate(counts.tolist(), 1)]
            columns = ["cluster", *map(str, range(1, counts.shape[1] + 1))]
            heading = f"Accessions by cluster of {name} (down) and {other} (across)"
            parts.append(f"{heading}:\n{table(columns, rows)}")
    return parts


def methods(run: Run, tables: Tables) -> Methods:
    fit, fits = chosen_fit(tables), tables("cluster_fits")
    metric, weight = fit["metric"], run.options["trait_weight"]
    joint = "a weighted sum of Gower's (1971) and IBS distances"
    joint += "" if run.options["distance"] else f", with a weight of {weight:g} on Gower's"
    on_markers = metric in ("ibs", "nei", "jaccard", "rogers", "joint") and not run.options["distance"]
    text = f"{marker_methods(run)} " if on_markers else ""
    text += (
        f"The {count(fit['n_accessions'], 'accession')} were clustered by {LINKAGES[fit['linkage']]} on "
        f"{DEFINITIONS.get(metric, joint)}.{trait_methods(run, metric)}"
    )
    references = [*metric_references(metric), ROUSSEEUW]
    share, smallest = run.options["min_share"], tables("clusters")["cluster"].unique_counts().min()
    among = ""
    if share is None and not (run.options["k"] and run.options["linkage"] != "auto"):
        among = ", among the cuts in which no cluster consisted of a few outliers"
    elif share and share <= cast(int, smallest) / fit["n_accessions"]:
        among = f", among the cuts whose clusters each held {100 * share:g}% of the accessions"
    if fit["cophenetic"] is not None:
        tried = len(fits.filter(k=2, n_accessions=fit["n_accessions"]))
        text += f" The cophenetic correlation (Sokal and Rohlf 1962) was {fit['cophenetic']:.3f}"
        text += f", the highest of {tried} pairs of distance and linkage{among}." if tried > 1 else "."
        references.append(SOKAL)
    text += (
        f" The tree was cut into {fit['k']} clusters, with a mean silhouette width (Rousseeuw 1987) of "
        f"{fit['silhouette']:.3f}"
    )
    max_k = fits.select(pl.max("k")).item()
    text += "." if run.options["k"] else f", the highest for 2 to {max_k} clusters{among}."
    if among:
        text += " Any accessions on smaller branches joined the nearest cluster."
    if run.options["compare"]:
        text += (
            " Clusterings were compared on their shared accessions by the adjusted Rand index (Hubert and "
            "Arabie 1985) and the correlation of cophenetic distances."
        )
        references.append(HUBERT)
    return text, references


def changes(before: Tables, after: Tables) -> list[str]:
    moved = [] if headline(before) == headline(after) else [f"Now {headline(after)}; was {headline(before)}."]
    both = before("clusters").join(after("clusters"), "accession")
    if len(both) and (both["cluster"] != both["cluster_right"]).any():
        stay = hierarchy.agree(both["cluster"].to_numpy(), both["cluster_right"].to_numpy())
        numbers = (both["cluster"] != both["cluster_right"]).sum()
        changed = count(int((~stay).sum()), "accession")
        moved.append(f"{changed} changed cluster; {numbers:,} have another number.")
    return moved
