"""Summary and methods text for distances."""

from warehouse.analytics.shared.text import Methods, Run, Tables, distances
from warehouse.analytics.shared.text.distances import DEFINITIONS, TITLES
from warehouse.analytics.shared.text.filtering import marker_methods
from warehouse.errors import count


def summary(tables: Tables) -> str:
    rows = tables("distance_matrices")
    figures, pairs = distances.extremes(rows, "distances", 0, "distance")
    return (
        f"{TITLES[rows['metric'][0]]}, {figures}. The closest and the farthest:\n{pairs}\n\n"
        f"Every pair is in the view distances, in both orders, under the name {rows['name'][0]}."
    )


def methods(run: Run, tables: Tables) -> Methods:
    metric, weight = run.options["metric"], run.options["trait_weight"]
    joint = f"{weight:g} times {DEFINITIONS['gower']}; plus {1 - weight:g} times {DEFINITIONS['ibs']}"
    n = len(tables("distance_matrices"))
    text = f"Each pair of {count(n, 'accession')} was compared by {DEFINITIONS.get(metric, joint)}"
    if metric in ("euclidean", "manhattan"):
        scale = "standardized" if run.options["standardize"] else "unscaled"
        text += f" on {scale} numeric traits, with a pair's sum scaled up for the traits that either lacked"
    elif metric in ("ibs", "nei", "jaccard", "rogers", "joint"):
        text = f"{marker_methods(run)} {text}, over the markers called in both"
    text += f".{distances.trait_methods(run, metric)}"
    return text, distances.metric_references(metric)
