"""What the errors of deregressed BLUPs have in common: the same environments, and the same cohorts."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from warehouse.analytics.shared.trials import model
from warehouse.analytics.shared.trials.plot_data import year_label
from warehouse.genetics.arrays import Floats
from warehouse.schema.analysis import Read, Reader, plots_behind
from warehouse.stats.linalg.entries import Entries

ENVIRONMENTS = ("location", "year", "trial")


@dataclass(frozen=True)
class ErrorSources:
    cells: pl.DataFrame  # accession, trial, location, year and n_plots
    variances: dict[str, float]  # by the terms of `variance_components`
    cohort_errors: pl.DataFrame  # accession, and a column for each source of error

    def exposures(self, accessions: pl.Series) -> Floats:
        """Return each environment's share in these accessions' values, times the SD of its interaction.

        A trial counts by the precision of the accession's mean in it.
        """
        rows = self.cells.join(accessions.to_frame().with_row_index(), "accession")
        interactions = {name: self.variances.get(f"accession:{name}", 0.0) for name in ENVIRONMENTS}
        parts = [np.zeros((len(accessions), 0))]
        if rows.is_empty() or not any(interactions.values()):
            return parts[0]
        owner = rows["index"].cast(pl.Int64).to_numpy()
        shares = 1 / (sum(interactions.values()) + self.variances["residual"] / rows["n_plots"].to_numpy())
        shares /= np.bincount(owner, shares)[owner]
        for name in filter(interactions.__getitem__, ENVIRONMENTS):
            levels = model.level_codes(rows, [name])
            part = Entries(owner, levels, shares * np.sqrt(interactions[name]))
            parts.append(part.dense(len(accessions), int(levels.max()) + 1))
        return np.hstack(parts)

    def cohorts(self, accessions: pl.Series) -> Floats:
        rows = accessions.to_frame().join(self.cohort_errors, "accession", "left", maintain_order="left")
        return np.array(rows.get_columns()[1:], np.float64).reshape(-1, len(accessions)).T


def read_error_sources(trait: str, name: str, blups: pl.DataFrame, read: Reader) -> ErrorSources:
    """`blups` are all the rows of the result of `blup` that has this name."""
    plots = plots_behind("blup", trait, name, read)(Read("plot_values", trait=trait)).drop_nulls("trial")
    components = read(Read("variance_components", trait=trait, name=name))
    sources = read(Read("cohort_errors", trait=trait, name=name)).sort("source")
    return ErrorSources(
        plots.group_by("accession", "trial", "location", year=year_label(), maintain_order=True).len(
            "n_plots"
        ),
        dict(components.select("term", "variance").rows()),
        blups.select("accession")
        .sort("accession")
        .with_columns(errors.alias(str(number)) for number, errors in enumerate(sources["errors"])),
    )
