"""Checks the parents that passports record against the genotypes of their offspring."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import polars as pl
from numpy.typing import NDArray

from warehouse.analytics.markers.parentage.tables import TABLES, Parentage
from warehouse.analytics.markers.parentage.verdicts import ParentTest, inbred_lines
from warehouse.analytics.shared import common
from warehouse.analytics.shared.genotypes.curation import blocks_of, histogram
from warehouse.analytics.shared.genotypes.dosages import PRESENT
from warehouse.analytics.shared.genotypes.panel import CallOptions, Panel, build_panel, read_genotypes
from warehouse.analytics.shared.pedigrees import ROLES, read_parent_columns
from warehouse.analytics.shared.rows import table_of
from warehouse.errors import DataError, count, listing
from warehouse.execution.resources import check_memory
from warehouse.genetics.arrays import Bytes, Floats, Integers
from warehouse.genetics.genotypes import MISSING, Genotypes
from warehouse.notes import Note, info, warning
from warehouse.schema.analysis import Between, Reader, Result
from warehouse.stats.population.mendel import Zygosities, zygosities

MAX_ACCESSIONS = 20_000
MAX_PAIRS, MIN_PAIRS, DRAWS = 2000, 10, 20_000
UNRELATED_SHARE = 0.2  # full sibs are opposite homozygotes a quarter as often as unrelated accessions
MAX_PASSING = 0.05
MIN_PARENTS = 5  # to estimate the genotyping error; fewer could all be mislabelled
MAX_BASELINE_SHARE = 0.6  # of the unrelated rate; recorded parents with more errors are taken to be wrong

Pedigrees = Mapping[str, Sequence[str | None]]


@dataclass(frozen=True, kw_only=True)
class Options(CallOptions, common.ResultOptions):
    max_error: Annotated[
        float | None, "Highest rate of opposite homozygotes in a parent. Default: estimated.", Between(0, 0.3)
    ] = None
    seed: Annotated[int, "Seed for drawing the unrelated pairs.", Between(0)] = 1


@dataclass(frozen=True)
class Inputs:
    genotypes: Genotypes
    pedigrees: Pedigrees


def gather(options: Options, _: str, read: Reader) -> Inputs:
    if not (pedigrees := read_parent_columns(read)):
        raise DataError("No parents are recorded.", fix="Load passports with the columns female and male.")
    return Inputs(read_genotypes(options, read), pedigrees)


def compute(options: Options, _: str, inputs: Inputs) -> Result:
    notes: list[Note] = []
    names, pedigrees = inputs.genotypes.samples["accession"].to_list(), inputs.pedigrees
    children = _children(inputs, options, notes)
    panel = build_panel(inputs.genotypes, options)
    notes += panel.notes
    what = f"Holding {len(panel.snps):,} SNPs"
    check_memory(0.8 * len(names) * len(panel.snps), what, "Choose fewer with --snps")
    calls = zygosities(_diploid_dosages(panel))
    p = panel.snps["frequency"].to_numpy()
    heterozygosity = float(np.mean(2 * p * (1 - p)))
    is_inbred = inbred_lines(calls, heterozygosity)
    unrelated = _unrelated_rates(calls, names, pedigrees, np.flatnonzero(~is_inbred), options.seed)
    recorded = _recorded_rates(calls, names, pedigrees, is_inbred)
    usual, limit = _limits(p, unrelated, recorded, options, notes)
    test = ParentTest(calls, names, is_inbred, usual, limit, heterozygosity)
    offspring = defaultdict(list)
    for name, parents in pedigrees.items():
        for parent in parents:
            offspring[parent].append(name)
    sides = [
        {"accession": name, "role": role, "max_error": test.max_error, **side}
        for name in children
        for role, side in zip(ROLES, test.sides(name, pedigrees[name], offspring[name]), strict=True)
    ]
    rows = table_of(Parentage, sides)
    notes += _verdict_notes(rows)
    bins = histogram(max(test.unrelated_rate / 20, 1 / len(panel.snps)), n_pairs=unrelated)
    return Result({"parentage": rows, "parentage_histogram": bins}, notes)


def _children(inputs: Inputs, options: Options, notes: list[Note]) -> list[str]:
    genotypes, typed = inputs.genotypes, set(inputs.genotypes.samples["accession"])
    if len(typed) > MAX_ACCESSIONS:
        problem = f"{genotypes.dataset} has {len(typed):,} accessions; the limit is {MAX_ACCESSIONS:,}."
        raise DataError(problem, fix="Export the families with their parents, and load them as a dataset.")
    if (genotypes.variants["alt"] == PRESENT).any():
        problem = f"{genotypes.dataset} has dominant markers, which do not show who is homozygous."
        raise DataError(problem, fix="Choose a --dataset of SNPs.")
    rows = pl.DataFrame({"accession": [n for n in inputs.pedigrees if n in typed]}, {"accession": pl.String})
    children = common.chosen_accessions(rows, options.accessions, notes)["accession"].to_list()
    if not any(typed.intersection(inputs.pedigrees[name]) for name in children):
        raise DataError(
            f"No accession is genotyped together with a recorded parent. {genotypes.dataset} has "
            f"{listing(sorted(typed), 3)}; the pedigrees are of {listing(inputs.pedigrees, 3)}.",
            fix="If names differ between the files, load synonyms.",
        )
    return children


def _diploid_dosages(panel: Panel) -> Iterator[Bytes]:
    """Haploid calls, as of organelles, count as missing."""
    for calls in blocks_of(panel.genotypes, panel.snps):
        if (ploidy := np.max(calls.call_ploidy * (calls.dosage != MISSING))) > 2:
            problem = f"{panel.genotypes.dataset} has calls of ploidy {ploidy}; the check is for diploids."
            raise DataError(problem, fix="Choose a --dataset of diploids.")
        yield np.where(calls.call_ploidy == 2, calls.dosage, np.uint8(MISSING))


def _unrelated_rates(
    calls: Zygosities, names: list[str], pedigrees: Pedigrees, outbred: Integers, seed: int
) -> Floats:
    """Draw pairs that are not recorded as parent and offspring, or as sibs.

    At least one of each pair is outbred, like the tested offspring. Two inbred lines differ twice as often.
    """
    if not len(outbred):
        return np.empty(0)
    kin = [{name, *pedigrees.get(name, ())} - {None} for name in names]
    rng = np.random.default_rng(seed)
    drawn = np.sort(np.c_[rng.choice(outbred, DRAWS), rng.integers(len(names), size=DRAWS)]).tolist()
    pairs = list(dict.fromkeys((i, j) for i, j in drawn if kin[i].isdisjoint(kin[j])))[:MAX_PAIRS]
    rates = np.array([calls.of_pair(i, j).rate for i, j in pairs])
    return np.asarray(rates[~np.isnan(rates)])


def _recorded_rates(
    calls: Zygosities, names: list[str], pedigrees: Pedigrees, is_inbred: NDArray[np.bool_]
) -> Floats:
    """Return each recorded parent's median rate of opposite homozygotes with its outbred offspring."""
    rows = {name: row for row, name in enumerate(names)}
    offspring = defaultdict(list)
    for name, parents in pedigrees.items():
        if name in rows and not is_inbred[rows[name]]:
            for parent in rows.keys() & parents:
                offspring[rows[parent]].append(rows[name])
    rates = [calls.of_pair(np.array(children), parent).rate for parent, children in offspring.items()]
    return np.array([np.nanmedian(rate) for rate in rates if not np.isnan(rate).all()])


def _limits(
    p: Floats, unrelated: Floats, recorded: Floats, options: Options, notes: list[Note]
) -> tuple[float, float]:
    """Return the usual rate of opposite homozygotes in unrelated pairs, and the limit for a true parent.

    Genotyping errors give true parents a baseline rate. It is estimated by the lower quartile of the
    recorded parents, which holds even if half of them are wrong.
    """
    if len(unrelated) >= MIN_PAIRS:
        usual, basis = float(np.median(unrelated)), f"the median of {len(unrelated):,} pairs"
    else:
        usual, basis = float(np.mean(2 * (p * (1 - p)) ** 2)), "expected from the allele frequencies"
    baseline = float(np.quantile(recorded, 0.25)) if len(recorded) >= MIN_PARENTS else 0.0
    if baseline > MAX_BASELINE_SHARE * usual:
        baseline = 0.0
    default = baseline + UNRELATED_SHARE * (usual - baseline)
    limit = default if options.max_error is None else options.max_error
    text = f"Unrelated accessions are opposite homozygotes at {usual:.2%} of SNPs ({basis})."
    notes.append(info("error_limit", f"{text} The limit for a true parent is {limit:.2%}."))
    if len(unrelated) >= MIN_PAIRS and (passing := np.mean(unrelated <= limit)) > MAX_PASSING:
        text = (
            f"{passing:.0%} of pairs not recorded as close kin would pass as parent and offspring, so a "
            "consistent or likeliest parent is weak evidence."
        )
        notes.append(warning("unrelated_pairs_pass", text))
    return usual, limit


def _verdict_notes(rows: pl.DataFrame) -> list[Note]:
    notes, tested = [], rows.filter(pl.col("verdict") != "untested")
    if 2 * len(tested.filter(verdict="consistent")) < len(tested):
        text = (
            "Most tested parents fail. If the plot shows them well below the unrelated pairs, the calls "
            "have many errors: raise --max-error, or min_dp under [filters]."
        )
        notes.append(warning("most_parents_fail", text))
    all_fail = (pl.col("verdict") == "rejected").all()
    per_parent = tested.group_by("parent").agg(n=pl.col("accession").n_unique(), all_fail=all_fail)
    if len(suspects := per_parent.filter("all_fail", pl.col("n") >= 3)["parent"].sort()):
        text = f"Every offspring rejects {count(len(suspects), 'parent')}, whose sample may be mislabelled"
        notes.append(warning("parent_always_rejected", f"{text}: {listing(suspects)}."))
    return notes


REVISION_REASON = "the default limit allows for the genotyping error that recorded parents show"
ANALYSIS = common.joint_analysis(Options, gather, compute, TABLES, revision=3, reason=REVISION_REASON)
