"""How results are presented in SQL, beyond the view that each of their tables has."""

from typing import NamedTuple


class WideView(NamedTuple):
    """A view with a row per accession and a column per trait, from the results named `default`."""

    table: str
    value: str  # the table's column that fills the cells
    comment: str
    column_comment: str  # with a place for the trait


WIDE_VIEWS = {
    "accession_traits": WideView(
        "blups",
        "adjusted_mean",
        "One row per accession in `blups`, and a column per trait with its adjusted mean in the result named "
        "default. Traits whose names differ only in case are numbered, as in yield (2).",
        "Adjusted mean of {}, on the scale of its model. Compare it only within a `trial_group` of `blups`.",
    )
}
# The results that `warehouse tables` lists first.
KEY_RESULTS = (
    "accession_traits",
    "blups",
    "blues",
    "gwas_results",
    "gwas_leads",
    "candidate_genes",
    "breeding_values",
    "advancement",
    "crosses",
)
