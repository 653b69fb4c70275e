"""Fits y = mean + covariates + g₁ + g₂ + ... + e, with a kinship matrix for each part of the genome.

Without --variant, --region or --snp-set, each chromosome is a part. With them, the other SNPs form one part.
"""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
import polars as pl
from scipy.special import chdtrc

from warehouse.analytics.association.partition.tables import TABLES
from warehouse.analytics.shared import common
from warehouse.analytics.shared.genotypes.panel import CallOptions, Panel, read_genotypes
from warehouse.analytics.shared.genotypes.regions import parse_region
from warehouse.analytics.shared.scans import null_model
from warehouse.analytics.shared.scans.inputs import Inputs as ScanInputs
from warehouse.analytics.shared.scans.options import ModelOptions
from warehouse.errors import DataError, UsageError, count, listing
from warehouse.execution.resources import check_memory
from warehouse.genetics.arrays import Floats, Indices
from warehouse.genetics.chromosomes import BIN, chromosome_groups
from warehouse.notes import Note, info, warning
from warehouse.schema.analysis import Between, Reader, Result, ResultOf
from warehouse.stats.mixed.engine.errors import NotIdentifiableError
from warehouse.stats.mixed.engine.fit import Fit, fit_model
from warehouse.stats.mixed.engine.model import Model
from warehouse.stats.mixed.kernels import kernel_model, likelihood_ratios
from warehouse.stats.scan.pair_tests import unit_rows

REST, RESIDUAL = "rest", "residual"
MAX_PARTS, MAX_BYTES = 100, 4e9
ACCESSIONS_PER_PART = 5
FEW_PER_PART = 30


@dataclass(frozen=True, kw_only=True)
class Options(ModelOptions):
    variant: Annotated[
        tuple[str, ...], "Make this variant a part; repeatable. Those given as PART=VARIANT share that part."
    ] = ()
    ld_r2: Annotated[
        float | None, "Add to each --variant the SNPs of its chromosome with at least this r².", Between(0, 1)
    ] = None
    region: Annotated[
        tuple[str, ...], "Make CHROM or CHROM:START-END a part; repeatable, and also as PART=REGION."
    ] = ()
    snp_set: Annotated[
        tuple[str, ...], "Make this result of `run prune` a part; repeatable.", ResultOf("prune")
    ] = ()


@dataclass(frozen=True)
class Inputs:
    scan: ScanInputs
    sets: dict[str, pl.Series]  # the variant_id of each --snp-set


def gather(options: Options, trait: str, read: Reader) -> Inputs:
    if options.ld_r2 is not None and not options.variant:
        raise UsageError("--ld-r2 needs a --variant.")
    scan = null_model.gather(options, trait, read)
    dataset = scan.genotypes.dataset
    sets = {name: read_genotypes(CallOptions(dataset=dataset, snps=name), read) for name in options.snp_set}
    return Inputs(
        scan, {name: found.variants.filter("is_in_set")["variant_id"] for name, found in sets.items()}
    )


def _labelled(text: str, known: pl.Series) -> tuple[str | None, str]:
    """Split PART=ITEM into its label and item. Text that is a `known` name is not split."""
    label, sign, item = text.partition("=")
    return (label.strip() or None, item) if sign and text not in known else (None, text)


def _tagging(panel: Panel, row: int, min_r2: float | None) -> Indices:
    """Return the row of a variant, and the rows of the SNPs on its chromosome that reach `min_r2` with it."""
    chrom = panel.snps["chrom"][row]
    if min_r2 is None or BIN.fullmatch(chrom):
        return np.array([row])
    lead = unit_rows(null_model.centred(panel, np.array([row])))[0]
    rows = (panel.snps["chrom"] == chrom).arg_true()
    blocks = null_model.blocks(panel, rows.to_numpy().astype(np.int64))
    r2 = np.concatenate([unit_rows(null_model.centred(panel, block)) @ lead for block in blocks]) ** 2
    return np.compress(r2 >= min_r2 - 1e-9, np.concatenate(blocks))


def _parts(options: Options, inputs: Inputs, panel: Panel, notes: list[Note]) -> dict[str, Indices]:
    """Return each part's SNPs. A SNP goes to the first part that has it: variants, regions, then sets."""
    snps, claims = panel.snps.with_row_index(), list[tuple[str, Indices]]()
    for label, text in (_labelled(item, snps["variant"]) for item in options.variant):
        row = null_model.row_of(panel, text)
        claims.append((label or snps["variant"][row], _tagging(panel, row, options.ld_r2)))
    for label, text in (_labelled(item, snps["chrom"]) for item in options.region):
        region = parse_region(text, panel.genotypes)
        claims.append((label or str(region), region.of(snps)["index"].to_numpy()))
    for name, ids in inputs.sets.items():
        claims.append((name, snps.filter(pl.col("variant_id").is_in(ids.implode()))["index"].to_numpy()))
    if not claims:
        groups = dict.fromkeys(chromosome_groups(dict(snps["chrom"].value_counts().rows())).values())
        return {name: np.flatnonzero(snps["group"] == name) for name in groups}
    names, part_of = list(dict.fromkeys(name for name, _ in claims)), np.full(len(snps), -1)
    if taken := {REST, RESIDUAL}.intersection(names):
        raise UsageError(f"A part cannot be called {taken.pop()!r}.", fix="Give it another name.")
    for name, rows in claims:
        if not len(rows):
            raise DataError(f"No SNP that passes the filters is in {name}.", fix="Widen it, or leave it out.")
        is_taken = ~np.isin(part_of[rows], (-1, names.index(name)))
        if is_taken.all():
            raise DataError(f"Every SNP of {name} is in an earlier part.", fix="Widen it, or leave it out.")
        if n_taken := int(is_taken.sum()):
            notes.append(info("parts_overlap", f"Left {count(n_taken, 'SNP')} of {name} in earlier parts."))
        part_of[rows[~is_taken]] = names.index(name)
    parts = {name: np.flatnonzero(part_of == index) for index, name in enumerate(names)}
    return parts | ({REST: np.flatnonzero(part_of < 0)} if (part_of < 0).any() else {})


def _check_size(n_parts: int, n: int, notes: list[Note]) -> None:
    if n_parts > (limit := min(MAX_PARTS, int(MAX_BYTES / 8 / n**2), n // ACCESSIONS_PER_PART)):
        problem = f"{count(n_parts, 'part')} exceed the limit of {limit:,} for {n:,} accessions."
        raise DataError(problem, fix="Name fewer with --region or --variant.")
    check_memory((48 + 8 * n_parts) * n**2, f"Fitting {count(n_parts, 'part')} to {n:,} accessions")
    if n < FEW_PER_PART * n_parts:
        text = f"With {n:,} accessions for {count(n_parts, 'part')}, the shares are imprecise."
        notes.append(warning("few_accessions", text))


def compute(options: Options, trait: str, inputs: Inputs) -> Result:
    panel = null_model.panel_of(options, inputs.scan)
    notes = [*inputs.scan.notes, *panel.notes]
    parts = _parts(options, inputs, panel, notes)
    _check_size(len(parts), len(inputs.scan.rows), notes)
    kernels = [null_model.kinship_sum(panel, rows) for rows in parts.values()]
    whole = np.asarray(sum(kernels)) / len(panel.snps)
    null = null_model.prepare_null(options, inputs.scan, panel, whole, inputs.scan.y)
    for kernel in (*kernels, whole):
        kernel /= kernel.diagonal().mean() or 1  # so that a variance is in squared trait units
    names = [*parts, RESIDUAL]
    snp_shares = np.array([len(rows) for rows in parts.values()]) / len(panel.snps)
    single = _fit(kernel_model(null.y, null.fixed, [whole], null.variances), ["the SNPs", RESIDUAL], None)
    marker_h2 = single.share([0], [0, 1])[0]
    start = snp_shares * np.clip(marker_h2, 0.01, 0.99) / (1 - np.clip(marker_h2, 0.01, 0.99))
    fit = _fit(kernel_model(null.y, null.fixed, kernels, null.variances), names, start)
    if fit.estimates[-1].at_bound:
        notes.append(warning("no_residual", "The residual variance is zero, so the shares are unreliable."))
    if options.variant or options.region:
        text = "The share and significance of a part that was chosen for its hits here are overstated."
        notes.append(info("selection_bias", text))
    components = pl.DataFrame(
        {
            "part": names,
            "position": range(1, len(names) + 1),
            "n_snps": [*map(len, parts.values()), None],
            "snp_share": [*snp_shares, None],
            **_estimates(fit),
        }
    ).fill_nan(None)
    equal = max(single.criterion - fit.criterion, 0) if len(parts) > 1 else None
    parts_h2, parts_h2_se = fit.share(range(len(parts)), range(len(names)))
    summary = null_model.summary_columns(inputs.scan, panel, null) | {
        "n_snps": len(panel.snps),
        "marker_h2": marker_h2,
        "n_parts": len(parts),
        "parts_h2": parts_h2,
        "parts_h2_se": parts_h2_se or None,
        "lrt": equal,
        "p_value": None if equal is None else chdtrc(len(parts) - 1, equal),
    }
    return Result({"partition_components": components, "partition_summary": pl.DataFrame([summary])}, notes)


def _fit(model: Model, names: list[str], start: Floats | None) -> Fit:
    try:
        return fit_model(model, start=start)
    except NotIdentifiableError as error:
        raise DataError(
            f"The variance of {listing(names[index] for index in error.terms)} cannot be told from "
            f"{'one another' if len(error.terms) > 1 else 'the covariates'}.",
            fix="Join such parts as PART=VARIANT, or leave one out.",
        ) from None


def _estimates(fit: Fit) -> dict[str, Floats]:
    terms = range(len(fit.estimates))
    known = np.array([np.nan if estimate.at_bound else 1 for estimate in fit.estimates])
    share, share_se = np.array([fit.share([term], terms) for term in terms]).T
    genetic, genetic_se = np.array(
        [*(fit.share([term], terms[:-1]) for term in terms[:-1]), (np.nan, np.nan)]
    ).T
    lrt = np.append(likelihood_ratios(fit), np.nan)
    return {
        "variance": np.array([estimate.value for estimate in fit.estimates]),
        "se": np.array([estimate.se for estimate in fit.estimates]),
        "share": share,
        "share_se": np.where(share < 1, share_se, np.nan) * known,
        "genetic_share": genetic,
        "genetic_share_se": np.where(genetic < 1, genetic_se, np.nan) * known,
        "lrt": lrt,
        "p_value": np.where(lrt == 0, 1, chdtrc(1, lrt) / 2),
    }


REASON = "values are weighted by precision, and groups of trials are fitted"
ANALYSIS = common.trait_analysis(
    Options, gather, compute, TABLES, revision=2, reason=REASON, traits=null_model.result_names
)
