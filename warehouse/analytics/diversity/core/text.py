"""Summary and methods text for core collections."""

from warehouse.analytics.shared.text import TOP_ROWS, Methods, Run, Tables, shown
from warehouse.analytics.shared.text.changes import moves
from warehouse.analytics.shared.text.distances import TITLES
from warehouse.analytics.shared.text.filtering import marker_methods
from warehouse.errors import count, listing

ODONG = (
    "Odong TL, Jansen J, van Eeuwijk FA, van Hintum TJL (2013) Theoretical and Applied Genetics 126:289-305."
)
COLUMNS = ("measure", "better", "is_objective", "core", "random_mean", "share_beaten")
AIMS = {
    "distinct": "a high mean distance from each entry to its nearest entry",
    "representative": "a low mean distance from each accession to its nearest entry",
}


def summary(tables: Tables) -> str:
    rows, measures = tables("core_accessions"), tables("core_measures").sort("measure")
    entries = rows.filter("is_entry")["accession"].sort()
    return (
        f"A core of {len(entries):,} of {count(len(rows), 'accession')} (view core_accessions): "
        f"{listing(entries, TOP_ROWS)}.\n\n{TITLES[measures['metric'][0]]}, against 1,000 random sets of its "
        f"size (view core_measures):\n{shown(measures, *COLUMNS)}"
    )


def changes(before: Tables, after: Tables) -> list[str]:
    old, new = (tables("core_accessions").filter("is_entry") for tables in (before, after))
    return [moves("core", old, new)]


def methods(run: Run, tables: Tables) -> Methods:
    rows, measures, options = tables("core_accessions"), tables("core_measures"), run.options
    required = f", {len(options['include']):,} of them fixed beforehand," if options["include"] else ""
    text = (
        f"A core of {options['size']:,} entries{required} was chosen from {count(len(rows), 'accession')} by "
        f"exchanging entries from random starts (seed {options['seed']}), for {AIMS[options['objective']]} "
        f"(Odong et al. 2013; {TITLES[measures['metric'][0]]})"
    )
    if "allele_coverage" in measures["measure"]:
        text += f" and, with a weight of {options['allele_weight']:g}, a high share of the alleles"
        text += ", each scaled by the gap between the median and the best percentile of random sets"
    markers = "" if options["distance"] else f"{marker_methods(run)} "
    return f"{markers}{text}. It was compared with 1,000 random sets of its size.", [ODONG]
