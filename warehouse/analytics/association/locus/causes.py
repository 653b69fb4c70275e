"""Fine-maps a chromosome, and gives each of its credible sets to a lead SNP.

All of the chromosome's SNPs compete. In a region that ends between two causes, the SNPs at its edge would
stand in for the cause outside.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from warehouse.analytics.association.locus.effects import favourable, why_no_favourable_allele
from warehouse.analytics.association.locus.model import Fitted
from warehouse.genetics.arrays import Floats
from warehouse.stats.population.kinship import centre
from warehouse.stats.scan.codings import DIRECTED, DOMINANT, FACTORS, Coding
from warehouse.stats.scan.fine_mapping import MIN_R2, FineMap, Signal, Terms, fine_map
from warehouse.stats.scan.local_model import Estimate

MAX_CELLS, MIN_SNPS = 2**22, 2000  # a chromosome with more SNPs × values is cut to the most promising SNPs
MAX_COVARIATES = 20  # leads on other chromosomes
POLYPLOID: list[Coding] = [*(c for c in DOMINANT if "plex" in c), "diplo-additive", *FACTORS]


class Search(NamedTuple):
    window: float  # base pairs
    coverage: float
    max_causes: int
    better: str | None


@dataclass(frozen=True)
class Causes:
    """The fine mapping around one lead."""

    snps: pl.DataFrame  # the chromosome's, with r2, pip, is_credible, region_pip and credible_set
    sets: list[dict[str, Any]]  # the rows of `locus_sets`


class Chromosome(NamedTuple):
    by_lead: dict[str, Causes]
    distant: list[str]  # the best SNP of each set that is beyond the window of every lead
    sharing: list[str]  # the leads whose signal is that of an earlier lead
    is_full: bool  # whether there are as many sets as were allowed


def map_chromosome(
    fitted: Fitted, snps: pl.DataFrame, chosen: pl.DataFrame, scan_leads: pl.DataFrame, search: Search
) -> Chromosome:
    """`snps` are one chromosome's in order, and include those `chosen`. The leads have their `coding`."""
    is_here = pl.col("variant_id").is_in(snps["variant_id"].implode())
    fitted = fitted.given(_lead_terms(fitted, _covariates(fitted, scan_leads.filter(~is_here), chosen)))
    known = _lead_terms(fitted, scan_leads.filter(is_here))
    kept = _promising(fitted, snps, chosen, known)
    terms, codings = _terms(fitted, kept, len(snps))
    dosages = fitted.calls(kept).values(np.float32)
    centre(dosages)
    found = fine_map(fitted.tests, terms, dosages, known, search.coverage, search.max_causes)

    r2, rows = fitted.r2(chosen, snps), snps["variant_id"].is_in(kept["variant_id"].implode()).to_numpy()
    distances = np.abs(kept["pos"].to_numpy() - chosen["pos"].to_numpy()[:, None])
    places = [kept["variant_id"].index_of(variant_id) or 0 for variant_id in chosen["variant_id"]]
    own = [
        found.signal_of(place, r2[index, rows], distances[index] <= search.window)
        for index, place in enumerate(places)
    ]
    effects = [signal.effect if signal else None for signal in own]
    further = [signal for signal in found.signals if signal.effect not in effects]
    nearest = [int(distances[:, signal.best].argmin()) for signal in further]
    is_near = [distances[:, signal.best].min() <= search.window for signal in further]
    by_lead = {}
    for index, lead in enumerate(chosen["variant"]):
        near = [s for s, to, is_in in zip(further, nearest, is_near, strict=True) if is_in and to == index]
        numbered = {number: signal for number, signal in enumerate([own[index], *near], 1) if signal}
        of_lead = snps.with_columns(r2=pl.Series(r2[index], nan_to_null=True))
        of_lead = of_lead.with_columns(r2=pl.when(pl.col("variant") == lead).then(1.0).otherwise("r2"))
        sets = _set_rows(fitted, of_lead.filter(rows), numbered, codings, places[index], search.better)
        by_lead[lead] = Causes(_with_probabilities(of_lead, kept, found, numbered), sets)
    distant = [kept["variant"][s.best] for s, is_in in zip(further, is_near, strict=True) if not is_in]
    sharing = [chosen["variant"][i] for i, e in enumerate(effects) if e is not None and e in effects[:i]]
    return Chromosome(by_lead, distant, sharing, len(found.signals) >= search.max_causes)


def _covariates(fitted: Fitted, elsewhere: pl.DataFrame, chosen: pl.DataFrame) -> pl.DataFrame:
    """Return the leads of other chromosomes, except those in LD with a chosen variant that is not a lead."""
    elsewhere, named = elsewhere.head(MAX_COVARIATES), chosen.filter(pl.col("threshold").is_null())
    if elsewhere.is_empty() or named.is_empty():
        return elsewhere
    return elsewhere.filter(np.nan_to_num(fitted.r2(named, elsewhere)).max(axis=0) < MIN_R2)


def _lead_terms(fitted: Fitted, leads: pl.DataFrame) -> Floats:
    parts = [fitted.coded(lead, lead["coding"][0]) for lead in leads.iter_slices(1)]
    return fitted.rotate(np.vstack([np.empty((0, fitted.n_values)), *parts]))


def _promising(fitted: Fitted, snps: pl.DataFrame, chosen: pl.DataFrame, known: Floats) -> pl.DataFrame:
    """Keep the SNPs that rank best in the scan, or in a quick test with or without the leads fitted."""
    limit = max(MIN_SNPS, MAX_CELLS // fitted.n_values // (len(POLYPLOID) if fitted.coding == "auto" else 1))
    if len(snps) <= limit:
        return snps
    contrasts = np.array([pool.contrast(known) for pool in (fitted.tests, fitted.tests.given(known))])
    blocks = (fitted.coded(block) for block in fitted.in_blocks(snps))
    scores = np.hstack([np.abs(contrasts @ x.T) / np.linalg.norm(x, axis=1).clip(min=1e-9) for x in blocks])
    columns = [pl.Series(scores[0]), pl.Series(scores[1]), snps["neg_log10_p"].fill_null(0)]
    rank = np.min([column.rank("min", descending=True).to_numpy() for column in columns], axis=0)
    is_chosen = snps["variant_id"].is_in(chosen["variant_id"].implode()).to_numpy()
    return snps.filter(is_chosen | (rank <= np.sort(rank)[limit - 1]))


def _terms(fitted: Fitted, snps: pl.DataFrame, n_snps: int) -> tuple[Terms, list[Coding]]:
    """Let each SNP act by its dose or, with half of its prior, as the scan coded it. Name each group's."""
    others = POLYPLOID if fitted.coding == "auto" else [fitted.coding]
    codings: list[Coding] = list(dict.fromkeys(["additive", *others]))
    parts, groups = [], []
    for index, coding in enumerate(codings):
        x = fitted.coded(snps, coding)
        is_used = x.any(axis=1) | (coding == "additive")
        parts.append(x[is_used])
        groups.append((index * len(snps) + np.arange(len(x)) % len(snps))[is_used])
    order = np.argsort(np.concatenate(groups), kind="stable")
    present, group = np.unique(np.concatenate(groups)[order], return_inverse=True)
    coded_as, snp = np.divmod(present, len(snps))
    n_others = (np.bincount(snp) - 1)[snp]
    share = np.where(coded_as == 0, np.where(n_others, 0.5, 1), 0.5 / n_others.clip(min=1))
    terms = Terms(fitted.rotate(np.vstack(parts)[order]), group, snp, share / n_snps)
    return terms, [codings[index] for index in coded_as]


def _with_probabilities(
    snps: pl.DataFrame, kept: pl.DataFrame, found: FineMap, sets: dict[int, Signal]
) -> pl.DataFrame:
    numbers = np.zeros(len(kept), np.int64)
    for number, signal in reversed(sets.items()):
        numbers[signal.is_credible] = number
    pip = sets[1].probabilities if 1 in sets else np.full(len(kept), np.nan)
    columns = kept.select(
        "variant_id",
        pip=pl.Series(pip, nan_to_null=True),
        region_pip=pl.Series(found.inclusion),
        credible_set=pl.Series(numbers).replace(0, None),
    )
    snps = snps.join(columns, "variant_id", "left", maintain_order="left")
    return snps.with_columns(is_credible=pl.col("credible_set").eq_missing(1))


def _set_rows(
    fitted: Fitted,
    snps: pl.DataFrame,
    sets: dict[int, Signal],
    codings: list[Coding],
    lead: int,
    better: str | None,
) -> list[dict[str, Any]]:
    """Describe each set by its most probable SNP. The effects of those SNPs are fitted together."""
    if not sets:
        return []
    best = snps[[signal.best for signal in sets.values()]].select(
        *("variant_id", "variant", "pos", "ref", "alt", "r2"),
        coding=pl.Series([codings[signal.group] for signal in sets.values()]),
    )
    doses = fitted.rotate(fitted.coded(best))
    estimates, rows = fitted.estimates(doses), []
    for index, (number, signal) in enumerate(sets.items()):
        row, positions = best.row(index, named=True), snps["pos"].filter(signal.is_credible)
        row |= {"credible_set": number, "pip": signal.probabilities[signal.best], "purity": signal.purity}
        row |= {"n_snps": len(positions), "start_pos": positions.min(), "end_pos": positions.max()}
        row |= {"has_lead": bool(signal.is_credible[lead])}
        if estimates and "," not in str(row["alt"]):
            row |= {"effect": estimates[index].effect, "effect_se": estimates[index].se}
            given_others = fitted.given(np.delete(doses, index, axis=0))
            found = _as_it_acts(given_others, best[index], estimates[index])
            if not why_no_favourable_allele(given_others, best[index], found, better):
                row["favourable_allele"] = favourable(row, found, better)
        rows.append(row)
    return rows


def _as_it_acts(fitted: Fitted, snp: pl.DataFrame, slope: Estimate) -> Estimate:
    """Test the direction of `slope` under the SNP's own coding, since its dose may show much less."""
    if (coding := snp["coding"][0]) == "additive" or coding not in DIRECTED:
        return slope
    (coded,) = fitted.estimates(fitted.rotate(fitted.coded(snp, coding))) or [slope]
    return slope._replace(p=coded.p if coded.effect * slope.effect > 0 else 1.0)
