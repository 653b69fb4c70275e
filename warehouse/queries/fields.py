"""The order in which `warehouse tables` and the reference list the views."""

from warehouse.analytics import CATALOGUE, FIELDS, folder_of
from warehouse.analytics.results import MADE_BY
from warehouse.analytics.views import KEY_RESULTS, WIDE_VIEWS

KEY_VIEWS = (
    "accessions",
    "passports",
    "trials",
    "traits",
    "observations",
    "trial_means",
    "samples",
    "variants",
    "genotype_calls",
    "genes",
    "runs",
    *KEY_RESULTS,
)
RECORDS = "Records of loads, runs and decisions"
# The fields of the core views, by the start of their names. Any other view is among the records.
DATA_FIELDS = {
    "Accessions": ("accessions", "accession_attributes", "accession_lists", "passport", "synonyms"),
    "Phenotypes": ("attributes", "derived_traits", "observations", "plot", "suspect_", "trait", "trial"),
    "Genotypes": (
        "accession_qc",
        "datasets",
        "dropped_snps",
        "filter",
        "genetic_maps",
        "genotype_",
        "merged_variants",
        "sample",
        "snp_",
        "variants",
    ),
    "Genomes and genes": ("expression_", "gene_", "genes", "genome_", "proteins", "variant_predictions"),
}
RESULT_FIELDS = {field: f"Results: {title.lower()}" for field, title in FIELDS.items()}
TITLES = (*DATA_FIELDS, *RESULT_FIELDS.values(), RECORDS)


def result_table(view: str) -> str | None:
    """Return the table of results that a view shows, if it is a view of results."""
    if view in WIDE_VIEWS:
        return WIDE_VIEWS[view].table
    return view if view in MADE_BY else None


def analysis_of(view: str) -> str | None:
    """Return the analysis whose results or runs a view shows."""
    if table := result_table(view):
        return MADE_BY[table]
    return next((name for name in CATALOGUE if (folder_of(name) / f"{view}.sql").exists()), None)


def field_of(view: str) -> str:
    """Return one of `TITLES`."""
    if analysis := analysis_of(view):
        return RESULT_FIELDS[CATALOGUE[analysis]]
    return next((title for title, starts in DATA_FIELDS.items() if view.startswith(starts)), RECORDS)
