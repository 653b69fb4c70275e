"""Text that the analyses of accessions by environments share."""

from collections.abc import Mapping
from typing import Any

from warehouse.analytics.shared.text import Run

CORE_COLUMNS = ("trait", "n_accessions", "n_environments", "share_imputed")


def core_size(row: Mapping[str, Any]) -> str:
    imputed = f", {row['share_imputed']:.1%} of cells imputed" if row["share_imputed"] else ""
    return f"{row['n_accessions']:,} accessions in {row['n_environments']:,} environments{imputed}"


def core_methods(run: Run, row: Mapping[str, Any]) -> str:
    size = f"{row['n_accessions']:,} accessions by {row['n_environments']:,} environments"
    text = f"The BLUEs of {run.trait} formed a table of {size}"
    if not row["share_imputed"]:
        return f"{text}, with no missing cell."
    return (
        f"{text}, each at least {run.options['min_coverage']:.0%} complete. The missing "
        f"{row['share_imputed']:.1%} were imputed by regularized EM-SVD, from the main effects and at most "
        f"{run.options['impute_axes']} axes of interaction."
    )
