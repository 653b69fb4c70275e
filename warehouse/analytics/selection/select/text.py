"""Summary and methods text for chosen parents and crosses."""

from typing import Any

import polars as pl

from warehouse.analytics.shared.text import TOP_ROWS, Methods, Run, Tables, shown, shown_first
from warehouse.analytics.shared.text.index import index_methods
from warehouse.analytics.shared.text.rankings import with_checks_marked
from warehouse.analytics.shared.text.references import VANRADEN
from warehouse.errors import count, listing

KING = "Manichaikul A, Mychaleckyj JC, Rich SS, Daly K, Sale M, Chen WM (2010) Bioinformatics 26:2867-2873."
LEHERMEIER = "Lehermeier C, Teyssèdre S, Schön CC (2017) Genetics 207:1651-1661."
MEUWISSEN = "Meuwissen THE (1997) Journal of Animal Science 75:934-940."
ORIGINS = {"markers": "markers", "pedigree": "pedigree", "both": "markers and pedigree"}
VARIANCES = {
    "phase": "the parents' haplotypes",
    "lines": "the genotypes of the inbred parents, for doubled haploids",
    "dosages": "unphased dosages, with the average linkage phase of the population",
}
MAX_SHOWN = 30
SOURCES = {"predict": "predicted breeding values", "blup": "BLUPs"}


def summary(tables: Tables) -> str:
    traits, crosses = tables("index_traits").sort("trait"), tables("crosses").sort("rank")
    parents = (
        with_checks_marked(tables("parents"), tables)
        .sort("rank")
        .with_columns(pl.col("reliability").round(2))
    )
    crosses = crosses.with_columns(pl.col("relatedness").round(2).replace(-0.0, 0.0))
    best = shown(parents.head(TOP_ROWS), "rank", "accession", "merit", "reliability", "n_crosses", "expected")
    mates = ("female", "male") if crosses["female"].count() else ("parent_1", "parent_2")
    crosses = with_checks_marked(crosses, tables, mates)
    known = [name for name in ("seeds", "merit", "sd", "usefulness") if crosses[name].count()]
    parts = [
        f"Index of {SOURCES[traits['source'][0]]}; gain is the crosses' mean minus the trait's mean:\n"
        f"{shown(traits, 'trait', 'weight', 'divisor', 'mean', 'gain')}",
        f"Best of {count(len(parents), 'candidate')} (all are in the view parents):\n{best}",
        f"Crosses: {len(crosses):,}, among {count(len(_crossed(tables)), 'parent')} "
        "(warehouse export crosses -o crosses.xlsx):\n"
        f"{shown(crosses.head(MAX_SHOWN), 'rank', *mates, *known, 'relatedness', 'expected')}",
        _inbreeding(tables),
    ]
    is_shown = (pl.col("n_crosses") > 0) | (pl.col("rank") <= TOP_ROWS)
    if len(doubtful := parents.filter(is_shown).drop_nulls("caution")):
        rows = shown_first(doubtful.select("accession", "n_crosses", "caution"), TOP_ROWS)
        parts.append(f"Parents whose merit is uncertain:\n{rows}")
    return "\n\n".join(filter(None, parts))


def _inbreeding(tables: Tables) -> str:
    plans = tables("crossing_plans").drop_nulls("inbreeding_rate")
    if plans.is_empty():
        return ""
    plan = plans.row(0, named=True)
    text = f"The rate of inbreeding is {plan['inbreeding_rate']:z.2%}, by {ORIGINS[plan['relationship']]}"
    if plan["max_inbreeding_rate"] is None:
        return f"{text}."
    gain = "merit" if plan["usefulness"] is None else "usefulness"
    free = tables("alternative_plans").sort(gain).row(-1, named=True)
    text += f"; the limit is {plan['max_inbreeding_rate']:.2%}."
    if free["inbreeding_rate"] > plan["max_inbreeding_rate"] and free[gain] > plan[gain]:
        text += f" Without it, the mean {gain} would be {free[gain]:.3g} instead of {plan[gain]:.3g},"
        text += f" at a rate of {free['inbreeding_rate']:.2%}."
    return text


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
    traits, crosses = tables("index_traits"), tables("crosses")
    source = f"The {count(len(tables('parents')), 'candidate')} had {SOURCES[traits['source'][0]]}."
    plan = next(tables("crossing_plans").iter_rows(named=True), {})
    parts: list[Methods] = [(source, []), index_methods(run, traits)]
    parts += [_usefulness(run, crosses, plan), _choice(run, crosses, plan), _mates(run, crosses)]
    return " ".join(text for text, _ in parts if text), [paper for _, papers in parts for paper in papers]


def _usefulness(run: Run, crosses: pl.DataFrame, plan: dict[str, Any]) -> Methods:
    if plan.get("usefulness") is None:
        return "", []
    used = [text for method, text in VARIANCES.items() if method in crosses["sd_from"]] or ["an average"]
    distances = [f"a genetic map for {plan['mapped_share']:.0%} of the SNPs"] if plan["mapped_share"] else []
    if plan["mapped_share"] < 1:
        distances.append(f"any physical positions at {run.options['cm_per_mb']:g} cM/Mb")
    text = (
        f"The variance within each cross was predicted from the marker effects and {' or '.join(used)} "
        f"(Lehermeier et al. 2017), by Haldane's map function and {', or else '.join(distances)}. A cross's "
        f"usefulness was its mean plus {plan['selection_intensity']:.2f} standard deviations."
    )
    return text, [LEHERMEIER]


def _choice(run: Run, crosses: pl.DataFrame, plan: dict[str, Any]) -> Methods:
    value = "mid-parent index" if plan.get("usefulness") is None else "usefulness"
    cap = f"with each parent in at most {run.options['max_crosses_per_parent']} crosses."
    if plan.get("max_inbreeding_rate") is None:
        return f"The {len(crosses):,} crosses with the highest total {value} were chosen, {cap}", []
    text = (
        f"Optimal contributions (Meuwissen 1997) were found with the solver Clarabel, for a rate of "
        f"inbreeding of at most {plan['max_inbreeding_rate']:.2%} by {ORIGINS[plan['relationship']]}. "
        f"They were allocated to {len(crosses):,} crosses and {plan['n_seeds']:,} seeds for the highest mean "
        f"{value}, {cap}"
    )
    return text, [MEUWISSEN]


def _mates(run: Run, crosses: pl.DataFrame) -> Methods:
    origins = {"markers": "markers (VanRaden 2008; Manichaikul et al. 2010)", "pedigree": "pedigrees"}
    used = [text for origin, text in origins.items() if origin in crosses["relatedness_from"]]
    if not used or run.options["max_relatedness"] == 1:
        return "No limit on the relatedness of mates applied.", []
    text = f"The coefficient of relationship of two parents, the highest from {' and '.join(used)},"
    text += f" was at most {run.options['max_relatedness']:g}."
    if unknown := crosses["relatedness"].null_count():
        text += f" It was unknown for {unknown:,} of the crosses."
    return text, [VANRADEN, KING] if "markers" in crosses["relatedness_from"] else []
