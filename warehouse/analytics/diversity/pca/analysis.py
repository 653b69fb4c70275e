"""Principal components of standardized dosages, or of scaled traits with missing values imputed."""

from dataclasses import dataclass, replace
from typing import Annotated, Literal

import numpy as np
import polars as pl

from warehouse.analytics.diversity.pca.tables import TABLES
from warehouse.analytics.shared import common
from warehouse.analytics.shared.distances import trait_table
from warehouse.analytics.shared.distances.matrices import check_size
from warehouse.analytics.shared.distances.trait_table import TraitTable, TraitTableOptions
from warehouse.analytics.shared.genotypes.dosages import Dosages, chosen_genotypes
from warehouse.analytics.shared.genotypes.panel import PanelOptions, build_panel, read_genotypes
from warehouse.analytics.shared.groups import GroupOptions, read_groups, with_groups
from warehouse.errors import DataError, UsageError, count, listing
from warehouse.execution.resources import check_memory
from warehouse.genetics.arrays import Floats
from warehouse.genetics.genotypes import Genotypes
from warehouse.notes import Note, info, warning
from warehouse.schema.analysis import Between, Reader, Result
from warehouse.stats.linalg import marker_space
from warehouse.stats.population import pca
from warehouse.stats.population.kinship import standardize
from warehouse.stats.population.pca import Components

KINDS = ("genotypes", "traits")
BLOCK_SNPS = 4096
MUCH_MISSING = 0.2


@dataclass(frozen=True, kw_only=True)
class Options(GroupOptions, TraitTableOptions, PanelOptions, common.ResultOptions):
    name: Annotated[str, "Name of the result. Default: the value of --of."] = "default"
    of: Annotated[
        Literal["auto", "genotypes", "traits"], "What to analyse. auto: traits with --trait, else genotypes."
    ] = "auto"
    components: Annotated[
        int, "Components to store. For traits, all with an eigenvalue over 1 are kept too.", Between(2, 100)
    ] = 10
    missing_calls: Annotated[
        Literal["rescale", "mean"],
        "rescale corrects for each accession's missing calls. mean gives them the SNP's mean, which draws "
        "the accession towards 0.",
    ] = "rescale"
    impute_components: Annotated[
        int, "Components used to impute missing traits; 0 uses the trait's mean.", Between(0)
    ] = 2
    min_loading: Annotated[
        float, "Loading on a component of eigenvalue over 1 that makes a trait discriminant.", Between(0, 1)
    ] = 0.5

    def __post_init__(self) -> None:
        if self.of == "auto":
            object.__setattr__(self, "of", "traits" if self.trait else "genotypes")
        if self.name == "default":
            object.__setattr__(self, "name", self.of)
        if self.name in KINDS and self.name != self.of:
            problem = f"The name {self.name} is reserved for a PCA of {self.name}, but this is of {self.of}."
            raise UsageError(problem, fix="Leave out --name, or choose another.")


@dataclass(frozen=True)
class Inputs:
    data: Genotypes | TraitTable
    groups: pl.DataFrame | None
    notes: list[Note]


@dataclass(frozen=True)
class Fit:
    accessions: list[str]
    share_missing: Floats
    n_variables: int
    components: Components
    tables: dict[str, pl.DataFrame]


def gather(options: Options, _: str, read: Reader) -> Inputs:
    notes: list[Note] = []
    data: Genotypes | TraitTable
    if options.of == "traits":
        every = trait_table.read_trait_table(replace(options, max_missing=1), read, notes)
        data = trait_table.complete_enough(every.without_classes(notes), options.max_missing, notes)
    else:
        data = read_genotypes(options, read)
    return Inputs(data, None if options.by is None else read_groups(options.by, read), notes)


def compute(options: Options, _: str, inputs: Inputs) -> Result:
    notes = list(inputs.notes)
    if isinstance(inputs.data, TraitTable):
        found = _of_traits(options, inputs.data, notes)
    else:
        found = _of_genotypes(options, inputs.data, notes)
    eigenvalues, scores = found.components.eigenvalues, found.components.scores
    rows = with_groups(found.accessions, inputs.groups, options.by, notes)
    rows = rows.with_columns(share_missing=found.share_missing)
    shares = eigenvalues / found.components.total
    summary = {"eigenvalue": eigenvalues, "share": shares, "cumulative_share": shares.cumsum().clip(max=1)}
    scores = np.where(found.share_missing[:, None] < 1, scores, np.nan)
    size = pl.DataFrame({"n_variables": [found.n_variables]})
    components = _by_component(size, **{name: values[None] for name, values in summary.items()})
    tables = {"pca_scores": _by_component(rows, score=scores), "pca_components": components}
    return Result(tables | found.tables, notes)


def _of_genotypes(options: Options, genotypes: Genotypes, notes: list[Note]) -> Fit:
    if options.trait:
        notes.append(info("option_ignored", "--trait has no effect on a PCA of genotypes."))
    panel = build_panel(chosen_genotypes(genotypes, options.accessions, notes), options)
    notes += panel.notes + panel.dosage_notes
    names, m = panel.genotypes.samples["accession"], len(panel.snps)
    n, dosages = len(names), Dosages(panel)
    if marker_space.is_smaller(n, m):
        check_memory(4 * n * m + 26 * m**2, f"A PCA of {n:,} accessions and {m:,} SNPs")
        z = marker_space.held(lambda rows: standardize(*dosages.block(rows)), n, m)
        found = pca.of_markers(z, options.components)
    else:
        check_size(n, bytes_per_cell=34)
        square = dosages.relationships(BLOCK_SNPS, standardized=True)
        found = pca.of_relationships(square, options.components)
    if not found.eigenvalues.size:
        raise DataError("All the accessions have the same genotypes.", fix="Load others, or more SNPs.")
    if options.missing_calls == "rescale":
        # A score is a sum over SNPs, to which a missing call adds nothing.
        found = replace(found, scores=found.scores * (m / dosages.n_called.clip(min=1))[:, None])
    notes += dosages.few_calls_notes("scores")
    return Fit(names.to_list(), dosages.n_missing / m, m, found, {})


def _of_traits(options: Options, table: TraitTable, notes: list[Note]) -> Fit:
    rows = common.chosen_accessions(pl.DataFrame({"accession": table.accessions}), options.accessions, notes)
    table = table.of_accessions(rows["accession"].to_list()).varying(notes)
    (n, p), missing = table.values.shape, np.isnan(table.values)
    if p < 2 or n < 3:
        problem = f"A PCA needs at least 2 traits that vary and 3 accessions; there are {p:,} and {n:,}."
        raise DataError(problem, fix="Repeat --trait for each trait, or use --of traits for all.")
    notes.append(trait_table.describe_table(table))
    rank = min(options.impute_components, p - 1, n - 2)
    filled, converged = pca.impute(table.values, rank)
    if missing.any():
        means = f"from {count(rank, 'component')}" if rank else "by the traits' means"
        notes.append(info("values_imputed", f"Imputed {count(int(missing.sum()), 'value')} {means}."))
    if not converged:
        notes.append(warning("not_converged", "The imputation did not converge. Lower --impute-components."))
    if len(sparse := pl.Series(table.names).filter(missing.mean(axis=0) > MUCH_MISSING)):
        text = (
            f"Over {MUCH_MISSING:.0%} of the values are imputed for {listing(sparse)}, which distorts their "
            "correlations. Choose traits with --trait, or accessions with --accessions."
        )
        notes.append(warning("many_values_imputed", text))
    found = pca.of_traits(filled)
    assert found.loadings is not None
    n_important = int(np.sum(found.eigenvalues > 1 + 1e-9))
    is_discriminant = (np.abs(found.loadings[:, :n_important]) >= options.min_loading).any(axis=1)
    kept = slice(max(options.components, n_important))
    loadings, eigenvalues = found.loadings[:, kept], found.eigenvalues[kept]
    traits = pl.DataFrame({"trait": table.names, "is_discriminant": is_discriminant})
    tables = {"pca_loadings": _by_component(traits, loading=loadings, contribution=loadings**2 / eigenvalues)}
    found = replace(found, eigenvalues=eigenvalues, scores=found.scores[:, kept])
    return Fit(table.accessions, missing.mean(axis=1), p, found, tables)


def _by_component(rows: pl.DataFrame, **columns: Floats) -> pl.DataFrame:
    """Repeat the rows for each component, and add columns given as (rows, components)."""
    numbers = pl.DataFrame({"component": np.arange(next(iter(columns.values())).shape[1]) + 1})
    values = [pl.Series(name, matrix.T.ravel(), nan_to_null=True) for name, matrix in columns.items()]
    return numbers.join(rows, how="cross", maintain_order="left_right").with_columns(values)


REASON = "missing calls do not draw scores towards 0"
IMPLIED = {kind: {"of": kind} for kind in KINDS}
ANALYSIS = common.joint_analysis(Options, gather, compute, TABLES, revision=3, reason=REASON, implied=IMPLIED)
