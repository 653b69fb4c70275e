"""Groups of accessions and their allele counts, for `markers`, `fst` and `sweeps`."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
import polars as pl
from numpy.typing import NDArray

from warehouse.analytics.shared import common
from warehouse.analytics.shared.genotypes.dosages import block_size
from warehouse.analytics.shared.genotypes.panel import CallOptions, Panel, build_panel, read_genotypes
from warehouse.analytics.shared.groups import GroupOptions, grouped, read_groups
from warehouse.errors import DataError, UsageError, count, listing, suggestion
from warehouse.execution.parallel import cores, ordered_map
from warehouse.genetics.chromosomes import natural_key
from warehouse.genetics.genotypes import Genotypes
from warehouse.notes import Note, info
from warehouse.schema.analysis import Between, Read, Reader
from warehouse.stats.population.alleles import Tally, tally

MAX_GROUPS = 100
MAX_COUNTS = 10_000_000  # groups times SNPs
SNP_COLUMNS = ("variant_id", "variant", "chrom", "pos")


@dataclass(frozen=True, kw_only=True)
class PopulationOptions(CallOptions, GroupOptions, common.ResultOptions):
    min_group_size: Annotated[int, "Groups with fewer accessions are left out.", Between(2)] = 3


@dataclass(frozen=True)
class Populations:
    genotypes: Genotypes  # with --by, `samples` has `group`, which is null for some
    is_dominant: bool
    groups: list[str]
    notes: list[Note]
    is_from_markers: bool = False  # whether the groups are clusters that were made from markers

    def only(self, groups: Iterable[str]) -> "Populations":
        """Keep these groups and their accessions."""
        kept = list(groups)
        samples = self.genotypes.samples.filter(pl.col("group").is_in(kept))
        return replace(self, genotypes=replace(self.genotypes, samples=samples), groups=kept)

    @property
    def members(self) -> NDArray[np.bool_]:
        """A (groups, accessions) matrix that is true where the accession is in the group."""
        samples = self.genotypes.samples
        rows = [samples["group"].eq_missing(group).to_numpy() for group in self.groups]
        return np.array(rows, bool).reshape(len(rows), len(samples))


def read_populations(options: PopulationOptions, read: Reader) -> Populations:
    notes: list[Note] = []
    genotypes = read_genotypes(options, read)
    is_dominant = read(Read("datasets")).filter(dataset=genotypes.dataset)["is_dominant"].item()
    samples, groups = common.chosen_accessions(genotypes.samples, options.accessions, notes), []
    if options.by is not None:
        known = grouped(samples.select("accession"), read_groups(options.by, read), options.by, notes)
        sizes = dict(known["group"].value_counts().rows())
        ordered = sorted(sizes, key=lambda name: (natural_key(name), name))
        groups = [name for name in ordered if sizes[name] >= options.min_group_size]
        if small := [name for name in ordered if sizes[name] < options.min_group_size]:
            fewer = f"{count(len(small), 'group')} of fewer than {options.min_group_size} accessions"
            notes.append(info("small_groups_left_out", f"Left out {fewer}: {listing(small)}."))
        samples = samples.join(known, "accession", "left", maintain_order="left")
    return Populations(replace(genotypes, samples=samples), is_dominant, groups, notes)


def read_compared(options: PopulationOptions, named: Iterable[str], read: Reader) -> Populations:
    """Read the groups, and check that there are at least two and that those in `named` exist."""
    if options.by is None:
        raise UsageError("There are no groups to compare.", fix="Give --by cluster, or an attribute.")
    found = read_populations(options, read)
    enough = f"with {options.min_group_size} or more genotyped accessions"
    for name in named:
        if name not in found.groups:
            fix = suggestion(name, found.groups, "groups")
            raise DataError(f"{options.by} has no group {name!r} {enough}.", fix=fix)
    if len(found.groups) < 2:
        problem = f"{options.by} makes {count(len(found.groups), 'group')} {enough}, and two are needed."
        raise DataError(problem, fix="Group by something else, or lower --min-group-size.")
    return found


def refuse_dominant(populations: Populations, what: str) -> None:
    if populations.is_dominant:
        problem = f"{populations.genotypes.dataset} has dominant markers, which do not show {what}."
        raise DataError(problem, fix="Choose a dataset of SNPs with --dataset.")


def count_alleles(
    options: PopulationOptions, populations: Populations, *, with_all: bool = False
) -> tuple[Panel, Tally]:
    """Filter the SNPs and count their alleles in each group. `with_all` adds a row for all accessions."""
    if (n_groups := len(populations.groups)) > MAX_GROUPS:
        problem = f"{options.by} makes {n_groups:,} groups, which is over the limit of {MAX_GROUPS}."
        raise DataError(problem, fix="Raise --min-group-size, or group by something else.")
    panel, members = build_panel(populations.genotypes, options), populations.members
    if n_groups * len(panel.snps) > MAX_COUNTS:
        problem = f"{n_groups} groups times {len(panel.snps):,} SNPs are over the limit of {MAX_COUNTS:,}."
        raise DataError(problem, fix="Raise --min-group-size, or use fewer SNPs with --snps.")
    if with_all:
        members = np.vstack([members, np.ones(members.shape[1], bool)])
    blocks = (block["variant_id"].to_numpy() for block in panel.snps.iter_slices(block_size(panel.genotypes)))
    parts = ordered_map(lambda ids: tally(panel.genotypes.calls(ids), members), blocks, cores())
    return panel, Tally(*map(np.hstack, zip(*parts, strict=True)))
