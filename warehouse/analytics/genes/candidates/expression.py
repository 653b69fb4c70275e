"""The expression of candidate genes by tissue, and its differences between tissues."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from warehouse.errors import DataError, count, listing, suggestion
from warehouse.genetics.arrays import Floats
from warehouse.notes import Note, info, warning
from warehouse.schema.analysis import Read, Reader
from warehouse.stats.general.p_values import false_discovery_rates
from warehouse.stats.genes.expression import Differences, group_differences
from warehouse.text.spelling import match_name

MAX_CONTRASTS = 1_000_000  # genes × pairs of tissues
UNTESTED = dict.fromkeys(("top_expression", "tissue_f", "tissue_p", "tissue_fdr"), pl.lit(None, pl.Float64))


@dataclass(frozen=True)
class Matrix:
    samples: pl.DataFrame  # in the order of the profiles' values
    profiles: pl.DataFrame


def read_matrix(wanted: str | None, read: Reader, notes: list[Note]) -> Matrix | None:
    samples = read(Read("expression_samples"))
    names = sorted(set(samples["expression_set"]))
    if wanted is not None and not match_name(wanted, names):
        raise DataError(f"Unknown expression matrix {wanted!r}.", fix=suggestion(wanted, names, "matrices"))
    if not names:
        notes.append(info("no_expression", "No expression matrix is loaded, so expression is left empty."))
        return None
    name = names[0] if wanted is None else match_name(wanted, names)
    if wanted is None and len(names) > 1:
        text = f"Used the expression matrix {name}. --expression can choose {listing(names[1:])}."
        notes.append(warning("several_matrices", text))
    profiles = read(Read("expression_profiles")).filter(expression_set=name)
    return Matrix(samples.filter(expression_set=name).sort("sample_number"), profiles)


def by_tissue(
    genes: pl.Series, matrix: Matrix | None, notes: list[Note]
) -> tuple[pl.DataFrame, dict[str, pl.DataFrame]]:
    """Return the columns on expression of each gene, and the tables of tissues and of their pairs."""
    blank = genes.to_frame().with_columns(top_tissue=pl.lit(None, pl.String), **UNTESTED)
    if matrix is None:
        return blank.with_columns(untested_reason=pl.lit("no expression matrix is loaded")), {}
    blank = blank.with_columns(untested_reason=pl.lit("the gene is not in the expression matrix"))
    folded = pl.col("gene").str.to_lowercase()
    found = genes.to_frame().join(matrix.profiles, left_on=folded, right_on=folded, maintain_order="left")
    found = found.sort("gene", pl.col("gene") != pl.col("gene_right"))  # an exact match of case comes first
    found = found.filter(pl.col("gene").is_first_distinct())
    if n_absent := len(genes) - len(found):
        notes.append(info("not_in_matrix", f"The expression matrix lacks {count(n_absent, 'gene')}."))
    if found.is_empty():
        return blank, {}
    samples = matrix.samples
    values = found["sample_values"].explode().to_numpy().reshape(len(found), -1)
    values = values / samples["size_factor"].to_numpy()
    tissues, groups = np.unique(samples["tissue"].to_list(), return_inverse=True)
    is_log = samples["expression_unit"][0] == "log"
    n_pairs = len(found) * len(tissues) * (len(tissues) - 1) // 2
    if len(tissues) == len(samples):
        notes.append(info("no_replicates", "No tissue has replicates, so expression is not tested."))
    elif n_pairs > MAX_CONTRASTS:
        text = f"Pairs of tissues are not compared: {n_pairs:,} are over the limit of {MAX_CONTRASTS:,}."
        notes.append(info("too_many_contrasts", text))
    logs = values if is_log else np.log2(values + 1)
    tests = group_differences(logs, groups, with_pairs=n_pairs <= MAX_CONTRASTS)
    means = _means(found["gene"], samples, values)
    rows = _tests(found["gene"], means, tests, is_log=is_log)
    contrasts = _contrasts(found["gene"], tissues.tolist(), tests)
    tables = {"candidate_expression": means, "candidate_contrasts": contrasts}
    return pl.concat([rows.select(blank.columns), blank.join(rows, "gene", "anti")]), tables


def _means(genes: pl.Series, samples: pl.DataFrame, values: Floats) -> pl.DataFrame:
    keys = ["gene", "expression_set", "expression_unit", "tissue"]
    rows = genes.to_frame().join(samples, how="cross", maintain_order="left_right")
    rows = rows.with_columns(value=pl.Series(values.ravel(), nan_to_null=True)).drop_nulls("value")
    means = rows.group_by(keys).agg(n_samples=pl.len(), mean_value=pl.mean("value"), sd=pl.std("value"))
    return means.sort(keys)


def _tests(genes: pl.Series, means: pl.DataFrame, tests: Differences, *, is_log: bool) -> pl.DataFrame:
    mean = pl.col("mean_value")
    tops = means.group_by("gene").agg(
        top_tissue=pl.when((mean.max() > 0) | is_log).then(pl.col("tissue").get(mean.arg_max())),
        top_expression=mean.max(),
        n_tissues=pl.len(),
        max_samples=pl.max("n_samples"),
    )
    columns = {"tissue_f": tests.f, "tissue_p": tests.p, "tissue_fdr": false_discovery_rates(tests.p)}
    reason = (
        pl.when(pl.col("tissue_p").is_not_null())
        .then(None)
        .when(pl.col("n_tissues").fill_null(0) < 2)
        .then(pl.lit("the gene has values in fewer than two tissues"))
        .when(pl.col("max_samples") < 2)
        .then(pl.lit("no tissue has replicates"))
        .when(pl.col("top_tissue").is_null())
        .then(pl.lit("the gene is not expressed"))
        .otherwise(pl.lit("replicates do not vary"))
    )
    rows = pl.DataFrame({"gene": genes, **columns}, nan_to_null=True).join(tops, "gene", "left")
    return rows.with_columns(untested_reason=reason)


def _contrasts(genes: pl.Series, tissues: list[str], tests: Differences) -> pl.DataFrame:
    gene, pair = np.nonzero(~np.isnan(tests.pair_p))
    first, second = (pl.Series(tissues).gather(side[pair]) for side in np.triu_indices(len(tissues), 1))
    numbers = {"log2_ratio": tests.pair_difference, "p_value": tests.pair_p, "holm_p": tests.pair_holm}
    names = {"gene": genes.gather(gene), "tissue_1": first, "tissue_2": second}
    return pl.DataFrame(names | {name: pl.Series(values[gene, pair]) for name, values in numbers.items()})
