"""The table of `kasp`."""

from __future__ import annotations

from typing import Annotated

from warehouse.schema.tables.runs import OfJointRun


class OrderedAssay(OfJointRun):
    """One row per result of `kasp` and variant. Exported, it is the --marker-map of returned calls."""

    marker: Annotated[str, "Name for the order: the variant's name, with only letters, digits, _, . and -."]
    sequence: Annotated[str, "Its flanks on the genome's strand, around [ref/alt]; null if there is none."]
    chrom: Annotated[str, "Chromosome or scaffold."]
    pos: Annotated[int, "Position, as in `variants`."]
    ref: Annotated[str, "REF as in the sequence; - for no bases."]
    alt: Annotated[str, "ALT as in the sequence; - for no bases."]
    n_masked: Annotated[int, "Number of flanking bases that are masked for other variants."]
    gc_share: Annotated[float, "Share of G and C in the 50 bases on each side."]
    warnings: Annotated[str, "Why the assay may fail, or why it has no sequence; otherwise null."]
    traits: Annotated[str, "The traits of which it is a lead SNP, or the best SNP of a credible set."]
    dataset: Annotated[str, "Name of the genotype dataset."]
    variant_id: Annotated[int, "The variant's number, as in `variants`."]
    variant: Annotated[str, "The variant's name, as in `variants`."]
    lead: Annotated[str, "If it was taken for a credible set of `locus_sets`, the lead of that locus."]


TABLES: dict[str, type] = {"kasp_order": OrderedAssay}
