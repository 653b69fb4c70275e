"""The methods text of a selection index."""

import polars as pl

from warehouse.analytics.shared.text import Methods, Run

HAZEL = "Hazel LN (1943) Genetics 28:476-490."
PESEK = "Pesek J, Baker RJ (1969) Canadian Journal of Plant Science 49:803-804."


def index_methods(run: Run, traits: pl.DataFrame) -> Methods:
    """`traits` has the `trait` and `weight` of each."""
    weighted = traits.filter(pl.col("weight") != 0).sort("trait")
    weights = ", ".join(f"{trait} {weight:.4g}" for trait, weight in weighted["trait", "weight"].rows())
    per = "genetic standard deviation" if run.options["scale"] == "standardized" else "unit of the trait"
    text, cited = f"They were ranked by a linear index with these weights per {per}: {weights}.", []
    if gains := run.options.get("gain"):
        listed = ", ".join(f"{trait} {gain}" for trait, gain in gains.items())
        text += f" The weights were derived from desired gains (Pesek and Baker 1969) of {listed}."
        cited.append(PESEK)
    if len(weighted) > 1:
        text += (
            " Where replicated plots allowed it, the traits were predicted together through their estimated "
            "genetic and error correlations (Hazel 1943)."
        )
        cited.append(HAZEL)
    if levels := run.options.get("require"):
        text += f" The culling levels were {', '.join(levels)}, where % is a share of the mean of the checks."
    return text, cited
