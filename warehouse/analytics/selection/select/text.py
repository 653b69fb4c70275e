"""Summary and methods text for chosen parents and crosses."""

import polars as pl

from warehouse.analytics.shared.text import TOP_ROWS, Methods, Run, Tables, shown
from warehouse.analytics.shared.text.references import VANRADEN
from warehouse.errors import count, listing

KING = "Manichaikul A, Mychaleckyj JC, Rich SS, Daly K, Sale M, Chen WM (2010) Bioinformatics 26:2867-2873."
MAX_SHOWN = 30
SOURCES = {"predict": "predicted breeding values", "blup": "BLUPs"}


def summary(tables: Tables) -> str:
    traits, crosses = tables("index_traits").sort("trait"), tables("crosses").sort("rank")
    parents = tables("parents").sort("rank").with_columns(pl.col("reliability").round(2))
    crosses = crosses.with_columns(pl.col("relatedness").round(2).replace(-0.0, 0.0))
    best = shown(parents.head(TOP_ROWS), "rank", "accession", "merit", "reliability", "n_crosses", "expected")
    plan = shown(crosses.head(MAX_SHOWN), "rank", "parent_1", "parent_2", "merit", "relatedness", "expected")
    return (
        f"Index of {SOURCES[traits['source'][0]]}; gain is the crosses' mean minus the trait's mean:\n"
        f"{shown(traits, 'trait', 'weight', 'divisor', 'mean', 'gain')}\n\n"
        f"Best of {count(len(parents), 'candidate')} (all are in the view parents):\n{best}\n\n"
        f"Crosses: {len(crosses):,}, among {count(len(_crossed(tables)), 'parent')} "
        f"(warehouse export crosses -o crosses.xlsx):\n{plan}"
    )


def _crossed(tables: Tables) -> list[str]:
    return tables("parents").filter(pl.col("n_crosses") > 0).sort("rank")["accession"].to_list()


def _pairs(tables: Tables) -> list[str]:
    pairs = tables("crosses").sort("rank")["parent_1", "parent_2"].rows()
    return [" × ".join(sorted(pair)) for pair in pairs]


def changes(before: Tables, after: Tables) -> list[str]:
    lines = []
    for word, names_of in (("Parents", _crossed), ("Crosses", _pairs)):
        old, new = names_of(before), names_of(after)
        moves = {"in": [name for name in new if name not in old], "out": [n for n in old if n not in new]}
        changed = [f"{word} {way} ({len(n)}): {listing(n, 10)}." for way, n in moves.items() if n]
        lines += changed or [f"{word} are the same."]
    return lines


def methods(run: Run, tables: Tables) -> Methods:
    traits, crosses, options = tables("index_traits").sort("trait"), tables("crosses"), run.options
    weights = ", ".join(f"{trait} {weight:g}" for trait, weight in traits["trait", "weight"].rows() if weight)
    per = "genetic standard deviation" if options["scale"] == "standardized" else "unit of the trait"
    text = (
        f"{count(len(tables('parents')), 'accession')} were ranked by a linear index of their "
        f"{SOURCES[traits['source'][0]]}, with these weights per {per}: {weights}. The {len(crosses):,} "
        "crosses with the highest total mid-parent index were chosen, with each parent in at most "
        f"{options['max_crosses_per_parent']} crosses."
    )
    origins = {"markers": "markers (VanRaden 2008; Manichaikul et al. 2010)", "pedigree": "pedigrees"}
    used = [text for origin, text in origins.items() if origin in crosses["relatedness_from"]]
    if not used or options["max_relatedness"] == 1:
        return f"{text} No limit on relatedness applied.", []
    text += f" The coefficient of relationship of two parents, the highest from {' and '.join(used)},"
    text += f" was at most {options['max_relatedness']:g}."
    if unknown := crosses["relatedness"].null_count():
        text += f" It was unknown for {unknown:,} of the crosses."
    return text, [VANRADEN, KING] if "markers" in crosses["relatedness_from"] else []
