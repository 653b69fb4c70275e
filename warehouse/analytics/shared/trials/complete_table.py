"""Makes the complete table that AMMI and GGE need: a nearly complete subset (the core), with gaps imputed."""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
import polars as pl

from warehouse.analytics.shared.trials import environment_table
from warehouse.analytics.shared.trials.model import level_codes
from warehouse.errors import DataError, count, listing
from warehouse.genetics.arrays import Floats
from warehouse.notes import Note, info, scope, warning
from warehouse.schema.analysis import Between
from warehouse.stats.trials.complete_block import core_of, find_core

MAX_SHARE_IMPUTED = 0.1
KINDS = ("accession", "environment")


@dataclass(frozen=True, kw_only=True)
class CoreOptions(environment_table.TableOptions):
    min_coverage: Annotated[
        float,
        "Minimum share of filled cells for each accession and environment of the core. 1 imputes nothing.",
        Between(0.55, 1),
    ] = 0.75
    min_accessions: Annotated[int, "Minimum number of accessions in the core.", Between(3)] = 5
    min_environments: Annotated[int, "Minimum number of environments in the core.", Between(3)] = 3
    impute_axes: Annotated[
        int, "Number of interaction axes used to impute a missing cell.", Between(0, 10)
    ] = 2


@dataclass(frozen=True)
class Core:
    accessions: pl.Series
    environments: pl.Series
    values: Floats  # (accessions, environments), NaN where missing
    cells: pl.DataFrame
    left_out: pl.DataFrame  # one row per accession or environment, with its `problem`

    def scores(
        self, filled: Floats, accessions: dict[str, Any], environments: dict[str, Any]
    ) -> pl.DataFrame:
        """Return a row for each accession, then each environment, with these columns; then those left out."""
        is_missing = np.isnan(self.values)
        sides = (self.accessions, accessions, 1), (self.environments, environments, 0)
        parts = [
            pl.DataFrame(
                {names.name: names, "mean": filled.mean(axis), "n_imputed": is_missing.sum(axis)} | extra
            )
            for names, extra, axis in sides
        ]
        return pl.concat([*parts, self.left_out], how="diagonal_relaxed")

    def summary(self, inputs: environment_table.Inputs) -> dict[str, Any]:
        return {
            "n_accessions": len(self.accessions),
            "n_environments": len(self.environments),
            "share_imputed": float(np.isnan(self.values).mean()),
            "unit": inputs.unit,
        }


def choose_core(options: CoreOptions, trait: str, chosen: pl.DataFrame, notes: list[Note]) -> Core:
    """Environments named by --environment are all kept; otherwise the core is searched for."""
    accessions, environments = (chosen[kind].unique().sort() for kind in KINDS)
    values = np.full((len(accessions), len(environments)), np.nan)
    values[*(level_codes(chosen, [kind]) for kind in KINDS)] = chosen["blue"].to_numpy()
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
        omitted = (f"{count(len(o), o.columns[0])} ({listing(o.to_series(), 3)})" for o in outside if len(o))
        text = (
            f"Limited to a well-filled core of {len(accessions):,} accessions in {len(environments):,} "
            f"environments ({listing(environments, 3)}), with {len(cells):,} of the {grown.sum():,} "
            f"BLUEs. Left out {' and '.join(omitted)}."
        )
        notes.append(scope("core_table", text))
    if n_missing := values.size - len(cells):
        text = f"{n_missing:,} of {values.size:,} cells ({n_missing / values.size:.1%}) were imputed."
        if n_missing > MAX_SHARE_IMPUTED * values.size:
            text = f"{text} This inflates the first axes; see --min-coverage."
            notes.append(warning("cells_imputed", text))
        else:
            notes.append(info("cells_imputed", text))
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
