"""Summary and methods text for indices of diversity."""

import polars as pl

from warehouse.analytics.shared.text import Methods, Run, Tables, shown_first
from warehouse.analytics.shared.text.filtering import marker_methods
from warehouse.stats.population.diversity_indices import INDICES

MAX_ROWS = 20
ALL = "(all)"
COLUMNS = (*INDICES, "unbiased_simpson")
SENSES = {
    ("classes", "traits"): "Over each trait's classes, mean of traits",
    ("classes", "markers"): "Over each marker's alleles, mean of markers",
    ("accessions", "traits"): "Over each accession's trait values, mean of accessions",
    ("accessions", "markers"): "Over each accession's dosages, mean of accessions",
}
REFERENCES = [
    "Shannon CE (1948) Bell System Technical Journal 27:379-423.",
    "Simpson EH (1949) Nature 163:688.",
    "Pielou EC (1966) Journal of Theoretical Biology 13:131-144.",
]


def by_group(tables: Tables) -> dict[str, pl.DataFrame]:
    """Return a table for each sense, by its title: all accessions first, then the groups by size."""
    found = {}
    for (sense, source), title in SENSES.items():
        if len(rows := tables("diversity_indices").filter(sense=sense, source=source)):
            means = rows.group_by(group="group_name").agg(pl.max("n_accessions"), pl.mean(*COLUMNS))
            means = means.sort(pl.col("group").is_not_null(), -pl.col("n_accessions"), "group")
            found[title] = means.with_columns(pl.col("group").fill_null(ALL))
    return found


def by_trait(tables: Tables) -> pl.DataFrame:
    rows = tables("diversity_indices").filter(pl.col("group_name").is_null()).drop_nulls("variable")
    rows = rows.sort(-pl.col("shannon"), "variable", nulls_last=True)
    return rows.select(pl.col("variable").alias("trait"), "n_accessions", *COLUMNS)


def summary(tables: Tables) -> str:
    titled = {"Over each trait's classes, all accessions": by_trait(tables)} | by_group(tables)
    parts = [f"{title}:\n{shown_first(rows, MAX_ROWS)}" for title, rows in titled.items() if len(rows)]
    return "\n\n".join([*parts, "Every row is in the views diversity_indices and accession_indices."])


def methods(run: Run, tables: Tables) -> Methods:
    scopes = {
        ("classes", "traits"): "over the frequencies of each trait's classes, with the range of a measured "
        f"trait cut into {run.options['classes']} equal parts",
        ("classes", "markers"): "over the allele frequencies of each marker, averaged over markers",
        ("accessions", "traits"): "over each accession's trait values, averaged over accessions",
        ("accessions", "markers"): "over each accession's minor-allele dosages, averaged over accessions",
    }
    made = set(tables("diversity_indices").select("sense", "source").rows())
    text = f"{marker_methods(run)} " if ("classes", "markers") in made else ""
    text += (
        "Shannon's (1948) index, Simpson's (1949) index as 1 - D and as 1/D, and Pielou's (1966) evenness "
        f"were computed for all accessions{' and by ' + run.options['by'] if run.options['by'] else ''}: "
        + "; ".join(words for key, words in scopes.items() if key in made)
    )
    return f"{text}. The unbiased Simpson index compared only pairs of different accessions.", REFERENCES
