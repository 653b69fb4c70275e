"""Checks the parents that passports record against the genotypes of their offspring."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import polars as pl

from warehouse.analytics.markers.parentage.tables import Parentage
from warehouse.analytics.markers.parentage.verdicts import Judge, inbred_lines
from warehouse.analytics.shared import common
from warehouse.analytics.shared.genotypes.curation import blocks_of, histogram
from warehouse.analytics.shared.genotypes.dosages import PRESENT
from warehouse.analytics.shared.genotypes.panel import CallOptions, Panel, build_panel, read_genotypes
from warehouse.errors import DataError, count, listing
from warehouse.execution.resources import check_memory
from warehouse.genetics.arrays import Bytes, Floats, Integers
from warehouse.genetics.genotypes import MISSING, Genotypes
from warehouse.schema.analysis import Analysis, Between, Read, Reader, Result
from warehouse.schema.columns import columns_of
from warehouse.stats.population.mendel import Zygosities, zygosities

ROLES = ("female", "male")
MOST_ACCESSIONS = 20_000
MOST_PAIRS, FEWEST_PAIRS, DRAWS = 2000, 10, 20_000
UNRELATED_SHARE = 0.2  # full sibs are opposite homozygotes a quarter as often as unrelated accessions
MOST_PASSING = 0.05
TYPES = {"varchar": pl.String, "bigint": pl.Int64, "double": pl.Float64}

Pedigrees = Mapping[str, Sequence[str | None]]


@dataclass(frozen=True, kw_only=True)
class Options(CallOptions, common.ResultOptions):
    max_error: Annotated[
        float | None,
        "Highest rate of opposite homozygotes in a true parent. Default: a fifth of unrelated pairs' median.",
        Between(0, 0.3),
    ] = None
    seed: Annotated[int, "Seed for drawing the unrelated pairs.", Between(0)] = 1


@dataclass(frozen=True)
class Inputs:
    genotypes: Genotypes
    pedigrees: Pedigrees


def gather(options: Options, _: str, read: Reader) -> Inputs:
    females, males = (
        dict(read(Read("passport_attributes", attribute=role)).select("accession", "value").rows())
        for role in ROLES
    )
    if not females and not males:
        raise DataError("No parents are recorded.", fix="Load passports with the columns female and male.")
    pedigrees = {name: (females.get(name), males.get(name)) for name in sorted(females | males)}
    return Inputs(read_genotypes(options, read), pedigrees)


def compute(options: Options, _: str, inputs: Inputs) -> Result:
    notes: list[str] = []
    names, pedigrees = inputs.genotypes.samples["accession"].to_list(), inputs.pedigrees
    children = _children(inputs, options, notes)
    panel = build_panel(inputs.genotypes, options)
    notes += panel.notes
    check_memory(
        0.8 * len(names) * len(panel.snps), f"Holding {len(panel.snps):,} SNPs", "Choose fewer with --snps"
    )
    calls = zygosities(_diploid_dosages(panel))
    p = panel.snps["frequency"].to_numpy()
    heterozygosity = float(np.mean(2 * p * (1 - p)))
    is_inbred = inbred_lines(calls, heterozygosity)
    unrelated = _unrelated_rates(calls, names, pedigrees, np.flatnonzero(~is_inbred), options.seed)
    judge = Judge(calls, names, is_inbred, *_rates(p, unrelated, options, notes), heterozygosity)
    offspring = defaultdict(list)
    for name, parents in pedigrees.items():
        for parent in parents:
            offspring[parent].append(name)
    sides = [
        {"accession": name, "role": role, "max_error": judge.max_error, **side}
        for name in children
        for role, side in zip(ROLES, judge.sides(name, pedigrees[name], offspring[name]), strict=True)
    ]
    schema = {c.name: TYPES[c.sql_type] for c in columns_of(Parentage) if c.name != "run_id"}
    rows = pl.DataFrame(sides, schema).fill_nan(None)
    notes += _doubts(rows)
    bins = histogram(max(judge.unrelated_rate / 20, 1 / len(panel.snps)), n_pairs=unrelated)
    return Result({"parentage": rows, "parentage_histogram": bins}, notes)


def _children(inputs: Inputs, options: Options, notes: list[str]) -> list[str]:
    genotypes, typed = inputs.genotypes, set(inputs.genotypes.samples["accession"])
    if len(typed) > MOST_ACCESSIONS:
        problem = f"{genotypes.dataset} has {len(typed):,} accessions; the limit is {MOST_ACCESSIONS:,}."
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

    One of each is no inbred line, as no tested offspring is: two lines differ twice as often.
    """
    if not len(outbred):
        return np.empty(0)
    kin = [{name, *pedigrees.get(name, ())} - {None} for name in names]
    rng = np.random.default_rng(seed)
    drawn = np.sort(np.c_[rng.choice(outbred, DRAWS), rng.integers(len(names), size=DRAWS)]).tolist()
    pairs = list(dict.fromkeys((i, j) for i, j in drawn if kin[i].isdisjoint(kin[j])))[:MOST_PAIRS]
    rates = np.array([calls.of_pair(i, j).rate for i, j in pairs])
    known: Floats = rates[~np.isnan(rates)]
    return known


def _rates(p: Floats, unrelated: Floats, options: Options, notes: list[str]) -> tuple[float, float]:
    """Return the usual rate of opposite homozygotes in unrelated pairs, and the highest in a parent."""
    if len(unrelated) >= FEWEST_PAIRS:
        usual, basis = float(np.median(unrelated)), f"the median of {len(unrelated):,} pairs"
    else:
        usual, basis = float(np.mean(2 * (p * (1 - p)) ** 2)), "from allele frequencies, for want of pairs"
    limit = UNRELATED_SHARE * usual if options.max_error is None else options.max_error
    notes.append(
        f"Unrelated accessions are opposite homozygotes at {usual:.2%} of SNPs ({basis}); "
        f"a parent may be at {limit:.2%}."
    )
    if len(unrelated) >= FEWEST_PAIRS and (passing := np.mean(unrelated <= limit)) > MOST_PASSING:
        notes.append(
            f"Warning: {passing:.0%} of pairs not recorded as close kin would pass as parent and offspring, "
            "so a consistent or likeliest parent is weak evidence."
        )
    return usual, limit


def _doubts(rows: pl.DataFrame) -> list[str]:
    notes, tested = [], rows.filter(pl.col("verdict") != "untested")
    if 2 * len(tested.filter(verdict="consistent")) < len(tested):
        notes.append(
            "Warning: most tested parents fail. If the plot shows them well below the unrelated pairs, the "
            "calls have many errors: raise --max-error, or min_dp under [filters]."
        )
    per_parent = tested.group_by("parent").agg(
        n=pl.col("accession").n_unique(), all_fail=(pl.col("verdict") == "rejected").all()
    )
    if len(suspects := per_parent.filter("all_fail", pl.col("n") >= 3)["parent"].sort()):
        notes.append(
            f"Warning: every offspring rejects {count(len(suspects), 'parent')}, whose own sample may be "
            f"mislabelled: {listing(suspects)}."
        )
    return notes


ANALYSIS = Analysis(
    Options,
    gather,
    common.each_trait(compute),
    writes=("parentage", "parentage_histogram"),
    revision=2,
    is_joint=True,
)
