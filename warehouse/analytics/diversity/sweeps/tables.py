"""The tables of `sweeps`."""

from __future__ import annotations

from typing import Annotated

from warehouse.schema.tables.runs import OfJointRun


class OfInterval(OfJointRun):
    target: Annotated[str, "The group that is searched for sweeps."]
    reference: Annotated[str, "The group that it is compared with; null for all others together."]
    chrom: Annotated[str, "The chromosome."]
    start_pos: Annotated[int, "First base."]
    end_pos: Annotated[int, "Last base."]


class SweepRegion(OfInterval):
    """One row per result, target and region of candidate windows that overlap or touch."""

    n_windows: Annotated[int, "Number of candidate windows."]
    max_fst: Annotated[float, "The highest Fst of these windows."]
    pi_ratio: Annotated[float, "π in the reference divided by π in the target; null if that is 0."]
    min_tajima_d: Annotated[float, "The lowest Tajima's D of these windows in the target."]


class SweepWindow(OfInterval):
    """One row per result, target and window that holds a SNP."""

    n_snps: Annotated[int, "SNPs that vary among target and reference, and have two calls in each."]
    pi_target: Annotated[float, "Nucleotide diversity of the target, per base of the window."]
    pi_reference: Annotated[float, "Nucleotide diversity of the reference, per base of the window."]
    pi_ratio: Annotated[float, "pi_reference / pi_target; null if pi_target is 0."]
    tajima_d_target: Annotated[float, "Tajima's D in the target; null if no SNP varies there."]
    tajima_d_reference: Annotated[float, "Tajima's D in the reference; null if no SNP varies there."]
    fst: Annotated[float, "Weir and Cockerham's weighted Fst between the two."]
    is_candidate: Annotated[bool, "Whether Fst and the π ratio reach the quantile; null with too few SNPs."]


TABLES: dict[str, type] = {"sweep_regions": SweepRegion, "sweep_windows": SweepWindow}
