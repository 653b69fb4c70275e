"""Runs a Mantel test on each pair of stored distances, among the accessions that both have."""

from dataclasses import dataclass, replace
from itertools import combinations
from typing import Annotated, Any, Literal

import numpy as np
import polars as pl

from warehouse.analytics.diversity.mantel.tables import TABLES
from warehouse.analytics.shared import common
from warehouse.analytics.shared.distances.matrices import Distances, StoredMatrix, read_matrix
from warehouse.errors import DataError, UsageError, count
from warehouse.execution.resources import check_memory
from warehouse.notes import Note, info, warning
from warehouse.schema.analysis import Between, Needs, Reader, Result, ResultOf
from warehouse.stats.population.mantel import TIE, MantelTest, mantel_test

MIN_ACCESSIONS, FEW_ACCESSIONS = 4, 8
MAX_DISTANCES = 10
BINS = 50


@dataclass(frozen=True, kw_only=True)
class Options(common.ResultOptions):
    distance: Annotated[
        tuple[str, ...],
        "A metric, or the --name of a result of distance; give two or more.",
        ResultOf("distance"),
        Needs("coordinates", value="geographic"),
    ] = ("gower", "ibs")
    method: Annotated[Literal["pearson", "spearman"], "The correlation."] = "pearson"
    permutations: Annotated[int, "Number of permutations.", Between(1, 999_999)] = 9999
    seed: Annotated[int, "Seed of the permutations.", Between(0)] = 1


def gather(options: Options, _: str, read: Reader) -> dict[str, StoredMatrix]:
    if not 2 <= len(options.distance) <= MAX_DISTANCES:
        problem = f"mantel compares 2 to {MAX_DISTANCES} distances, but got {len(options.distance)}."
        raise UsageError(problem, fix="Repeat the option: --distance gower --distance ibs")
    return {name: read_matrix(name, read) for name in sorted(options.distance)}


def compute(options: Options, _: str, stored: dict[str, StoredMatrix]) -> Result:
    notes: list[Note] = []
    every = pl.concat(matrix.rows.select("accession") for matrix in stored.values()).unique()
    chosen = set(common.chosen_accessions(every.sort("accession"), options.accessions, notes)["accession"])
    needed = 74 * len(chosen) ** 2 + 8 * len(stored) * len(every) ** 2
    check_memory(needed, f"Comparing distances of {len(every):,} accessions", "Compute them for fewer")
    tests, bins = [], []
    for one, other in combinations(stored, 2):
        pair_notes: list[Note] = []
        first, second = _shared(stored[one], stored[other], chosen, pair_notes)
        n, names = len(first.accessions), {"distance_1": one, "distance_2": other}
        x, y = (matrix.values[np.tri(n, k=-1, dtype=bool)] for matrix in (first, second))
        row: dict[str, Any] = {**names, "method": options.method, "n_accessions": n, "r": None}
        row |= {"p_value": None, "permutations": options.permutations, "problem": None}
        if n < MIN_ACCESSIONS:
            row["problem"] = f"They share {count(n, 'accession')}, and a test takes {MIN_ACCESSIONS}."
        elif any(np.ptp(pairs) <= TIE * pairs.max() for pairs in (x, y)):
            row["problem"] = "One is the same for all pairs."
        else:
            ranks = options.method == "spearman"
            test = mantel_test(first.values, second.values, options.permutations, options.seed, ranks=ranks)
            row |= {"r": test.r, "p_value": test.p_value}
            bins.append(_bins(x, y, test).with_columns(**{key: pl.lit(v) for key, v in names.items()}))
            if n < FEW_ACCESSIONS:
                text = f"With only {n} accessions, the permutations repeat the same orders."
                pair_notes.append(warning("few_accessions", text))
        if "joint" in (metrics := {first.metric, second.metric}) and metrics & {"gower", "ibs"}:
            text = "Joint distances contain Gower and IBS, so a correlation is expected."
            pair_notes.append(info("distances_overlap", text))
        if row["problem"]:
            pair_notes.append(warning("no_test", f"There is no test. {row['problem']}"))
        notes += [replace(note, text=f"For {one} and {other}: {note.text}") for note in pair_notes]
        tests.append(row)
    if not bins:
        fix = "Choose other distances; `warehouse check` lists unmatched names."
        raise DataError(f"{one} and {other} cannot be compared. {row['problem']}", fix=fix)
    return Result({"mantel_tests": pl.DataFrame(tests), "mantel_bins": pl.concat(bins)}, notes)


def _shared(
    one: StoredMatrix, other: StoredMatrix, chosen: set[str], notes: list[Note]
) -> tuple[Distances, Distances]:
    ones, others = chosen.intersection(one.accessions), chosen.intersection(other.accessions)
    if ones != others:
        text = f"Left out {count(len(ones ^ others), 'accession')} with only one of the distances."
        notes.append(info("accessions_not_compared", text))
    first = one.of_accessions(ones & others).complete(notes)
    second = other.of_accessions(first.accessions).complete(notes)
    return first.of_accessions(second.accessions), second


def _bins(x: Any, y: Any, test: MantelTest) -> pl.DataFrame:
    def middles(values: Any) -> Any:
        low, width = values.min(), np.ptp(values) / BINS or 1e-3
        return low + width * (((values - low) / width).astype(int).clip(max=BINS - 1) + 0.5)

    pairs = pl.DataFrame({"kind": "pairs", "x": middles(x), "y": middles(y)})
    permuted = pl.DataFrame({"kind": "permutations", "x": middles(test.permuted)})
    return pl.concat([pairs, permuted], how="diagonal").group_by(pl.all()).len("n").sort("kind", "x", "y")


ANALYSIS = common.joint_analysis(Options, gather, compute, TABLES, revision=1)
