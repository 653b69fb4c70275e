"""Builds a dendrogram with the distance and linkage of highest cophenetic correlation, and cuts it."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from warehouse.analytics.diversity.cluster.agreement import agreements, read_trees
from warehouse.analytics.diversity.cluster.choice import Choice, choose
from warehouse.analytics.diversity.cluster.options import METRICS_OF, Options
from warehouse.analytics.diversity.cluster.profiles import marker_profiles, trait_profiles
from warehouse.analytics.diversity.cluster.tables import TABLES
from warehouse.analytics.shared import common
from warehouse.analytics.shared.distances.matrices import Distances, StoredMatrix, read_matrix
from warehouse.analytics.shared.distances.metrics import Sources, compute_matrices, gather_sources
from warehouse.analytics.shared.distances.trees import check_size, chosen_distances, node_rows
from warehouse.analytics.shared.genotypes.panel import build_panel
from warehouse.errors import DataError
from warehouse.genetics.arrays import Floats
from warehouse.notes import Note, info
from warehouse.schema.analysis import Read, Reader, Result
from warehouse.stats.trees import hierarchy
from warehouse.stats.trees.layout import leaf_order

MAX_BLOCKS = 400


@dataclass(frozen=True)
class Inputs:
    metrics: tuple[str, ...]
    source: Sources | StoredMatrix
    described: Sources | None  # the data that the profiles describe
    others: list[pl.DataFrame]


def gather(options: Options, _: str, read: Reader) -> Inputs:
    others = read_trees(options.name, options.compare, read)
    described = None
    if options.profile != "auto":
        described = gather_sources(options, METRICS_OF[options.profile], read)
    if options.distance is not None:
        return Inputs((), read_matrix(options.distance, read), described, others)
    data = options.data
    if data == "auto":
        on_markers = not options.asks_for_traits and (options.dataset or len(read(Read("datasets"))))
        data = "markers" if on_markers else "traits"
    metrics = METRICS_OF[data] if options.metric == "auto" else (options.metric,)
    sources = gather_sources(options, metrics, read)
    return Inputs(metrics, sources, described or sources, others)


def compute(options: Options, _: str, inputs: Inputs) -> Result:
    notes: list[Note] = []
    if isinstance(inputs.source, StoredMatrix):
        choice = choose(options, [chosen_distances(inputs.source, options.accessions, notes)], notes)
    else:
        candidates, metric_notes = _candidates(options, inputs.metrics, inputs.source, notes)
        choice_notes: list[Note] = []
        choice = choose(options, candidates, choice_notes)
        notes = metric_notes[choice.distances.metric] + notes + choice_notes
    if options.trait and not (isinstance(inputs.source, Sources) and inputs.source.traits):
        notes.append(info("option_ignored", "--trait has no effect on these clusters."))
    labels = choice.labels
    clusters = pl.DataFrame({"accession": choice.distances.accessions, "cluster": labels + 1})
    clusters = clusters.with_columns(silhouette=hierarchy.silhouettes(choice.distances.values, labels))
    trees = [_nodes(options.name, choice.merges, clusters), *inputs.others]
    tables = {
        "clusters": clusters,
        "cluster_fits": choice.fits,
        "cluster_profiles": _profiles(options, inputs.described, clusters, notes),
        "cluster_agreements": agreements(trees, notes),
        "cluster_nodes": pl.concat(trees, how="diagonal_relaxed"),
        "cluster_blocks": _blocks(choice),
    }
    return Result(tables, list(dict.fromkeys(notes)))


def _candidates(
    options: Options, metrics: tuple[str, ...], sources: Sources, notes: list[Note]
) -> tuple[list[Distances], dict[str, list[Note]]]:
    """Return the matrices and, for each metric, the notes to report if it is chosen."""
    having = [set(options.accessions)] if options.accessions else []
    having += [set(sources.traits.accessions)] if sources.traits else []
    having += [set(sources.genotypes.samples["accession"])] if sources.genotypes else []
    check_size(len(set.intersection(*having)))
    found: list[Distances] = []
    metric_notes = {}
    # Markers are read once for all their metrics. One metric of traits may fail while the others do not.
    for batch in [metrics] if sources.genotypes else [(metric,) for metric in metrics]:
        shared: list[Note] = []
        try:
            computed = compute_matrices(options, batch, sources, shared)
        except DataError as error:
            if not found:
                raise
            notes.append(info("metric_failed", f"Could not try {batch[0]}. {error.message}"))
            continue
        for metric, matrix in computed.items():
            metric_notes[metric] = list(shared)
            found.append(matrix.complete(metric_notes[metric]))
            if sources.traits and metric not in ("gower", "joint"):
                sources.traits.without_classes(metric_notes[metric])
    n_covered = max(len(matrix.accessions) for matrix in found)
    for matrix in found:
        if (n := len(matrix.accessions)) < n_covered:
            text = f"Did not consider {matrix.metric}, which covers {n:,} of {n_covered:,} accessions."
            notes.append(info("metric_incomplete", text))
    return found, metric_notes


def _nodes(name: str, merges: Floats, clusters: pl.DataFrame) -> pl.DataFrame:
    nodes = node_rows(hierarchy.parents_of(merges), clusters.drop("silhouette"))
    return nodes.with_columns(clustering=pl.lit(name), height=np.r_[np.zeros(len(clusters)), merges[:, 2]])


def _blocks(choice: Choice) -> pl.DataFrame:
    order = leaf_order(hierarchy.parents_of(choice.merges))
    step = -(-len(order) // MAX_BLOCKS)
    blocks = np.argsort(order) // step
    members, sizes = hierarchy.membership(blocks), np.bincount(blocks)
    pairs = np.outer(sizes, sizes) - np.diag(sizes)
    means = members @ (members @ choice.distances.values).T / pairs.clip(min=1)
    return pl.DataFrame({"position": np.arange(len(sizes)) * step + 1, "distances": means.tolist()})


def _profiles(
    options: Options, sources: Sources | None, clusters: pl.DataFrame, notes: list[Note]
) -> pl.DataFrame:
    parts = []
    if sources and sources.traits:
        notes += sources.notes
        parts.append(trait_profiles(sources.traits, clusters))
    if sources and sources.genotypes:
        names = sorted(set(clusters["accession"]) & set(sources.genotypes.samples["accession"]))
        if names:
            panel = build_panel(sources.genotypes.of_accessions(names), options)
            parts.append(marker_profiles(panel, clusters))
        if len(names) < len(clusters):
            text = f"The marker profiles describe only the {len(names):,} accessions with genotypes."
            notes.append(info("profiles_incomplete", text))
    return pl.concat(parts) if parts else pl.DataFrame()


REASON = "outliers do not make clusters by default, and profiles are in trait units"
IMPLIED: dict[str, dict[str, str]] = {"default": {}} | {data: {"data": data} for data in METRICS_OF}
ANALYSIS = common.joint_analysis(Options, gather, compute, TABLES, revision=3, reason=REASON, implied=IMPLIED)
