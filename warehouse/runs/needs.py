"""The kinds of data that analyses need. They decide the default study, and which failures are skips."""

from typing import Any

from warehouse.analytics import declaration_of, declarations
from warehouse.analytics.shared.traits import PASSPORT
from warehouse.schema.analysis import Needs, ResultOf
from warehouse.schema.options import marked_values
from warehouse.store.catalog import Connection

PEDIGREE = "select 1 from passports where coalesce(female, male, pedigree) is not null"
BOTH = "from accession_qc inner join accessions using (accession) where has_phenotypes"
SEVERAL = "from plot_values group by trait having count(distinct trial) >= "
# Each kind of data: a query that has rows if it is loaded, and the message if it is not.
KINDS = {
    "genotypes": ("from datasets", "No genotypes are loaded."),
    "mapped": ("from variants where pos > 0", "No genotypes with positions are loaded."),
    "kasp": ("from datasets where format = 'kasp'", "No KASP calls are loaded."),
    "traits": ("from traits", "No traits are loaded."),
    "numbers": ("from traits where type <> 'categorical'", "No numeric trait is loaded."),
    "two traits": ("from traits where type <> 'categorical' offset 1", "Two numeric traits are required."),
    "plots": (
        "select 1 from plot_values where trial is not null group by trait, accession having count(*) > 1",
        "No replicated plots are loaded.",
    ),
    "field": ("from plot_values where row is not null and col is not null", "No plot has a row and column."),
    "two trials": (f"select 1 {SEVERAL} 2", "No trait is measured in two trials."),
    "three trials": (f"select 1 {SEVERAL} 3", "No trait is measured in three trials."),
    "years": (
        "select 1 from plot_values group by trait having count(distinct year) > 2",
        "No trait is measured in three years.",
    ),
    "both": (
        BOTH,
        "No accession has both genotypes and phenotypes.",
    ),
    "relatives": (
        f"select 1 {BOTH} union all select 1 from passports inner join accessions using (accession) "
        "where has_phenotypes and coalesce(passports.female, passports.male) is not null "
        "having count(*) >= 10 and count(distinct (passports.female, passports.male)) > 1",
        "No accession with phenotypes has genotypes, and too few have recorded parents.",
    ),
    "genes": ("from genes", "No gene models are loaded."),
    "genome": ("from genome_sequences", "No genome is loaded."),
    "proteins": ("from proteins", "No proteins are loaded."),
    "genetic map": ("from genetic_maps", "No genetic map is loaded."),
    "places": (
        "from passports where country is not null or latitude is not null",
        "No passport gives a country or coordinates.",
    ),
    "coordinates": ("from passports where latitude is not null", "No passport gives coordinates."),
    "parents": ("from passports where coalesce(female, male) is not null", "No parents are recorded."),
    "pedigree": (PEDIGREE, "No parents are recorded."),
    "relationships": (
        f"select 1 from datasets union all {PEDIGREE}",
        "No genotypes are loaded, and no parents are recorded.",
    ),
}
# The options that name data: its noun, and a query for the names that are loaded.
COLUMNS = """select trait from traits
    union select attribute from attributes union select attribute from passport_columns"""
NAMED = {
    "trait": ("trait", "select trait from traits union select ontology_id from traits"),
    "by": ("column", f"{COLUMNS} union select '{PASSPORT}' || attribute from passport_columns"),
    "dataset": ("dataset", "select dataset from datasets"),
    "gene": ("gene", "select gene from genes union select primary_transcript from genes"),
    "protein": ("protein", "select protein from proteins"),
}


def default_study(connection: Connection) -> list[str]:
    loaded = {kind for kind, (query, _) in KINDS.items() if _has_rows(connection, query)}
    needs = {name: declared.default_study_needs for name, declared in declarations().items()}
    return [name for name, kinds in needs.items() if kinds is not None and loaded.issuperset(kinds)]


def absent_data(connection: Connection, analysis: str, options: Any) -> str | None:
    """Return a sentence on the data that a failed analysis may need and that is not loaded, if any."""
    settings, kinds = vars(options), list(declaration_of(analysis).needs)
    marks = marked_values(type(options), settings, Needs)
    kinds += [mark.kind for mark, value in marks if mark.value in (None, value)]
    for query, problem in (KINDS[kind] for kind in kinds):
        if not _has_rows(connection, query):
            return problem
    references = marked_values(type(options), settings, ResultOf)
    results = {value for mark, value in references if mark.is_prefixed and mark.result_name(value)}
    for option, (noun, query) in NAMED.items():
        value = settings.get(option) or ()
        for name in [value] if isinstance(value, str) else value:
            known = {loaded.casefold() for (loaded,) in connection.execute(query).fetchall() if loaded}
            stem = name.partition("@")[0].partition("=")[0]  # without a scan's environment or class
            if not known & {name.casefold(), stem.casefold()} and name not in results:
                return f"No {noun} {name!r} is loaded."
    return None


def _has_rows(connection: Connection, query: str) -> bool:
    return bool(connection.execute(f"select 1 from ({query}) limit 1").fetchall())
