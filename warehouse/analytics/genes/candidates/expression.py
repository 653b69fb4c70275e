"""The expression of candidate genes by tissue, and its differences between tissues."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from warehouse.errors import DataError, count, listing, suggestion
from warehouse.genetics.arrays import Floats
from warehouse.schema.analysis import Read, Reader
from warehouse.stats.general.p_values import false_discovery_rates
from warehouse.stats.genes.expression import Differences, group_differences
from warehouse.text.spelling import match_name

MOST_CONTRASTS = 1_000_000  # genes × pairs of tissues
UNTESTED = dict.fromkeys(("top_expression", "tissue_f", "tissue_p", "tissue_fdr"), pl.lit(None, pl.Float64))


@dataclass(frozen=True)
class Matrix:
    samples: pl.DataFrame  # in the order of the profiles' values
    profiles: pl.DataFrame


def read_matrix(wanted: str | None, read: Reader, notes: list[str]) -> Matrix | None:
    samples = read(Read("expression_samples"))
    names = sorted(set(samples["expression_set"]))
    if wanted is not None and not match_name(wanted, names):
        raise DataError(
            f"There is no expression matrix {wanted!r}.", fix=suggestion(wanted, names, "matrices")
        )
    if not names:
        notes.append("No expression matrix is loaded, so expression is left empty.")
        return None
    name = names[0] if wanted is None else match_name(wanted, names)
    if wanted is None and len(names) > 1:
        notes.append(f"Warning: expression is that of {name}. --expression can choose {listing(names[1:])}.")
    profiles = read(Read("expression_profiles")).filter(expression_set=name)
    return Matrix(samples.filter(expression_set=name).sort("sample_number"), profiles)


def by_tissue(
    genes: pl.Series, matrix: Matrix | None, notes: list[str]
) -> tuple[pl.DataFrame, dict[str, pl.DataFrame]]:
    """Return the columns on expression of each gene, and the tables of tissues and of their pairs."""
    blank = genes.to_frame().with_columns(top_tissue=pl.lit(None, pl.String), **UNTESTED)
    if matrix is None:
        return blank.with_columns(untested_reason=pl.lit("no expression matrix is loaded")), {}
    blank = blank.with_columns(untested_reason=pl.lit("the gene is not in the expression matrix"))
    folded = pl.col("gene").str.to_lowercase()
    found = genes.to_frame().join(matrix.profiles, left_on=folded, right_on=folded, maintain_order="left")
    found = found.sort("gene", pl.col("gene") != pl.col("gene_right")).unique(
        "gene", keep="first", maintain_order=True
    )
    if n_absent := len(genes) - len(found):
        notes.append(f"The expression matrix lacks {count(n_absent, 'candidate gene')}.")
    if found.is_empty():
        return blank, {}
    samples = matrix.samples
    values = (
        found["sample_values"].explode().to_numpy().reshape(len(found), -1)
        / samples["size_factor"].to_numpy()
    )
    tissues, groups = np.unique(samples["tissue"].to_list(), return_inverse=True)
    is_log = samples["expression_unit"][0] == "log"
    n_pairs = len(found) * len(tissues) * (len(tissues) - 1) // 2
    if len(tissues) == len(samples):
        notes.append("No tissue has replicates, so differences in expression are not tested.")
    elif n_pairs > MOST_CONTRASTS:
        notes.append(
            f"Pairs of tissues are not compared: {n_pairs:,} are past the limit of {MOST_CONTRASTS:,}."
        )
    logs = values if is_log else np.log2(values + 1)
    tests = group_differences(logs, groups, with_pairs=n_pairs <= MOST_CONTRASTS)
    means = _means(found["gene"], samples, values)
    rows = _tests(found["gene"], means, tests, is_log=is_log)
    tables = {
        "candidate_expression": means,
        "candidate_contrasts": _contrasts(found["gene"], tissues.tolist(), tests),
    }
    return pl.concat([rows.select(blank.columns), blank.join(rows, "gene", "anti")]), tables


def _means(genes: pl.Series, samples: pl.DataFrame, values: Floats) -> pl.DataFrame:
    keys = ["gene", "expression_set", "expression_unit", "tissue"]
    rows = genes.to_frame().join(samples, how="cross", maintain_order="left_right")
    rows = rows.with_columns(value=pl.Series(values.ravel(), nan_to_null=True)).drop_nulls("value")
    return (
        rows.group_by(keys)
        .agg(n_samples=pl.len(), mean_value=pl.mean("value"), sd=pl.std("value"))
        .sort(keys)
    )


def _tests(genes: pl.Series, means: pl.DataFrame, tests: Differences, *, is_log: bool) -> pl.DataFrame:
    mean = pl.col("mean_value")
    tops = means.group_by("gene").agg(
        top_tissue=pl.when((mean.max() > 0) | is_log).then(pl.col("tissue").get(mean.arg_max())),
        top_expression=mean.max(),
        n_tissues=pl.len(),
        most_samples=pl.max("n_samples"),
    )
    columns = {"tissue_f": tests.f, "tissue_p": tests.p, "tissue_fdr": false_discovery_rates(tests.p)}
    reason = (
        pl.when(pl.col("tissue_p").is_not_null())
        .then(None)
        .when(pl.col("n_tissues").fill_null(0) < 2)
        .then(pl.lit("the gene has values in fewer than two tissues"))
        .when(pl.col("most_samples") < 2)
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
