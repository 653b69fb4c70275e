"""The tables of `cluster`."""

from __future__ import annotations

from typing import Annotated

from warehouse.schema.tables.runs import OfJointRun


class Cluster(OfJointRun):
    """One row per result and accession."""

    accession: Annotated[str, "The accession."]
    cluster: Annotated[int, "Its cluster. Clusters are numbered from 1, by their first accession's name."]
    silhouette: Annotated[float, "From -1 to 1: negative if another cluster is nearer, 0 if it is alone."]


class ClusterFit(OfJointRun):
    """One row per result, distance, linkage and number of clusters that was tried."""

    metric: Annotated[str, "The kind of distance."]
    linkage: Annotated[str, "The linkage."]
    n_accessions: Annotated[int, "Number of accessions that have this distance."]
    cophenetic: Annotated[float, "Correlation of the tree's heights with the distances; null if constant."]
    k: Annotated[int, "Number of clusters."]
    silhouette: Annotated[float, "Mean silhouette width."]
    n_largest: Annotated[int, "Accessions in the largest cluster."]
    n_singletons: Annotated[int, "Clusters of one accession."]
    is_chosen: Annotated[bool, "Whether this is the clustering in `clusters`."]


class ClusterProfile(OfJointRun):
    """One row per result, cluster, and trait, class of a trait, or statistic of markers."""

    cluster: Annotated[int, "The cluster."]
    source: Annotated[str, "traits or markers."]
    variable: Annotated[str, "The trait; or maf, ho, he, pic, polymorphic or band_frequency."]
    category: Annotated[str, "The class, if the trait is categorical."]
    n: Annotated[int, "Accessions with a value of the trait, or markers called in the cluster."]
    mean: Annotated[float, "Mean over these; for a class, its share of them."]
    sd: Annotated[float, "Standard deviation over these; null for a class or a single value."]


class ClusterAgreement(OfJointRun):
    """One row per result and pair of clusterings, among the result itself and those in --compare."""

    clustering_1: Annotated[str, "Name of one result."]
    clustering_2: Annotated[str, "Name of the other."]
    n_accessions: Annotated[int, "Accessions in both, on which they are compared."]
    n_agreeing: Annotated[int, "Accessions in corresponding clusters, under the best one-to-one pairing."]
    adjusted_rand: Annotated[float, "Adjusted Rand index: 1 if equal, about 0 by chance; null if undefined."]
    tree_correlation: Annotated[float, "Correlation of the two trees' cophenetic distances."]


class ClusterNode(OfJointRun):
    """One row per result and node of its dendrogram, and of those in --compare."""

    clustering: Annotated[str, "Name of the result whose dendrogram this is."]
    node: Annotated[int, "From 1: the accessions, and then the merges in their order."]
    parent: Annotated[int, "The node that it merges into; null for the root."]
    height: Annotated[float, "Distance at which it was formed; 0 for an accession."]
    accession: Annotated[str, "The accession, for a leaf."]
    cluster: Annotated[int, "Its cluster, for a leaf."]


class ClusterBlock(OfJointRun):
    """One row per result and heat map row: an accession or, if there are over 400, adjacent accessions."""

    position: Annotated[int, "Place in the dendrogram of the row's first accession, from 1."]
    distances: Annotated[list[float], "Mean distance to the accessions of each row."]


TABLES: dict[str, type] = {
    "clusters": Cluster,
    "cluster_fits": ClusterFit,
    "cluster_profiles": ClusterProfile,
    "cluster_agreements": ClusterAgreement,
    "cluster_nodes": ClusterNode,
    "cluster_blocks": ClusterBlock,
}
