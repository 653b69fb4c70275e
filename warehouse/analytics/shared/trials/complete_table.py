"""Makes the complete table that AMMI and GGE need: a well-filled core, with its holes imputed."""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
import polars as pl

from warehouse.analytics.shared.trials import environment_table
from warehouse.errors import DataError, count, listing
from warehouse.genetics.arrays import Floats
from warehouse.schema.analysis import Between
from warehouse.stats.trials.complete_block import core_of, find_core

MUCH_IMPUTED = 0.1
KINDS = ("accession", "environment")


@dataclass(frozen=True, kw_only=True)
class CoreOptions(environment_table.TableOptions):
    min_coverage: Annotated[
        float,
        "Least share of the core's environments that an accession is in, and of its accessions that an "
        "environment has. 1 imputes nothing.",
        Between(0.55, 1),
    ] = 0.75
    min_accessions: Annotated[int, "Fewest accessions of a usable core.", Between(3)] = 5
    min_environments: Annotated[int, "Fewest environments of a usable core.", Between(3)] = 3
    impute_axes: Annotated[int, "Axes of interaction that predict a missing cell.", Between(0, 10)] = 2


@dataclass(frozen=True)
class Core:
    accessions: pl.Series
    environments: pl.Series
    values: Floats  # (accessions, environments), NaN in the holes
    cells: pl.DataFrame
    left_out: pl.DataFrame  # an accession or an environment a row, with its `problem`

    def scores(
        self, filled: Floats, accessions: dict[str, Any], environments: dict[str, Any]
    ) -> pl.DataFrame:
        """Return a row for each accession, then each environment, with these columns; then those left out."""
        holes = np.isnan(self.values)
        parts = [
            pl.DataFrame(
                {names.name: names, "mean": filled.mean(axis), "n_imputed": holes.sum(axis)} | columns
            )
            for names, columns, axis in (
                (self.accessions, accessions, 1),
                (self.environments, environments, 0),
            )
        ]
        return pl.concat([*parts, self.left_out], how="diagonal_relaxed")

    def summary(self, inputs: environment_table.Inputs) -> dict[str, Any]:
        return {
            "n_accessions": len(self.accessions),
            "n_environments": len(self.environments),
            "share_imputed": float(np.isnan(self.values).mean()),
            "unit": inputs.unit,
        }


def choose_core(options: CoreOptions, trait: str, chosen: pl.DataFrame, notes: list[str]) -> Core:
    """Environments named by --environment are all kept; otherwise the core is searched for."""
    accessions, environments = (chosen[kind].unique().sort() for kind in KINDS)
    values = np.full((len(accessions), len(environments)), np.nan)
    values[environment_table.codes(chosen["accession"]), environment_table.codes(chosen["environment"])] = (
        chosen["blue"].to_numpy()
    )
    grown = ~np.isnan(values)
    found = (
        core_of(grown, np.flatnonzero(grown.any(axis=0)), options.min_coverage)
        if options.environment
        else find_core(grown, options.min_coverage, options.min_accessions, options.min_environments)
    )
    if (
        not found
        or len(found.accessions) < options.min_accessions
        or len(found.environments) < options.min_environments
    ):
        raise _no_core(options, trait, int((grown.sum(axis=1) >= options.min_environments).sum()), len(grown))
    accessions, environments = accessions.gather(found.accessions), environments.gather(found.environments)
    values = values[np.ix_(found.accessions, found.environments)]
    is_inside = [pl.col(names.name).is_in(names.to_list()) for names in (accessions, environments)]
    problem = (
        pl.when(pl.col("n") > 0)
        .then(pl.lit("outside the well-filled core"))
        .otherwise(pl.lit("no usable BLUE"))
    )
    outside = [
        chosen.filter(~inside).group_by(kind).agg(n=pl.count("blue")).sort(kind).select(kind, problem=problem)
        for kind, inside in zip(KINDS, is_inside, strict=True)
    ]
    cells = chosen.filter(is_inside).drop_nulls("blue")
    if any(map(len, outside)):
        gone = (f"{count(len(o), o.columns[0])} ({listing(o.to_series(), 3)})" for o in outside if len(o))
        notes.append(
            f"Limited to a well-filled core of {len(accessions):,} accessions in {len(environments):,} "
            f"environments ({listing(environments, 3)}), with {len(cells):,} of the {grown.sum():,} BLUEs. "
            f"Left out {' and '.join(gone)}."
        )
    if n_holes := values.size - len(cells):
        said = f"{n_holes:,} of {values.size:,} cells ({n_holes / values.size:.1%}) were imputed"
        is_much = n_holes > MUCH_IMPUTED * values.size
        notes.append(
            f"Warning: {said}, which flatters the first axes; see --min-coverage." if is_much else f"{said}."
        )
    return Core(accessions, environments, values, cells, pl.concat(outside, how="diagonal"))


def _no_core(options: CoreOptions, trait: str, n_recurring: int, n_accessions: int) -> DataError:
    named = f"the {len(options.environment)} named" if options.environment else options.min_environments
    problem = (
        f"Found no core of {options.min_accessions} accessions in {named} environments with "
        f"{options.min_coverage:.0%} of each one's BLUEs of {trait}. Of {count(n_accessions, 'accession')}, "
        f"{n_recurring:,} grew in {options.min_environments} environments or more."
    )
    fix = (
        "Choose environments that share accessions, or lower --min-coverage, --min-accessions or "
        "--min-environments. `stability` and `blup` need no filled table."
    )
    return DataError(problem, fix=fix)
