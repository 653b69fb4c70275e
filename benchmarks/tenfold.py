"""Ten times a table of plots: ten programmes like it, linked by checks and by exchanged accessions."""

import polars as pl

PROGRAMMES = 10
CHECK_SHARE, EXCHANGE_EVERY = 0.01, 10
# Each table's columns of trials, of accessions, and of ids that must not repeat.
COLUMNS = {
    "cassava-iita-history": ("studyName", "germplasmName", "observationUnitDbId", "observationUnitName"),
    "barrero.maize": ("env", "gen"),
    "network": ("trial", "accession"),
}


def network(plots, trial, accession, *ids):
    """Each programme has its own trials and accessions, with the table's designs and values.

    The 1% of the accessions that are in most trials are the checks of all programmes. In every other
    trial, a tenth of the rest give way to their counterparts from the next programme.
    """
    tested = plots.group_by(accession).agg(n_trials=pl.col(trial).n_unique())
    checks = tested.top_k(round(CHECK_SHARE * len(tested)), by=["n_trials", accession])[accession]
    is_check = pl.col(accession).is_in(checks.to_list())
    is_guest = (pl.col(accession).rank("dense") % EXCHANGE_EVERY == 0) & (
        pl.col(trial).rank("dense") % 2 == 0
    )

    def programme(number):
        name = pl.format("P{}-{}", (is_guest + number) % PROGRAMMES, accession)
        return plots.with_columns(
            pl.when(is_check).then(accession).otherwise(name),
            *(pl.format(f"P{number}-{{}}", column).alias(column) for column in (trial, *ids)),
        )

    return pl.concat(programme(number) for number in range(PROGRAMMES))
