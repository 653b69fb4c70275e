"""Imputes and phases each chromosome through Beagle, with the reference panel if that covers it."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from warehouse.analytics.markers.impute import beagle_files
from warehouse.analytics.markers.impute.beagle_files import Program, Record
from warehouse.analytics.markers.impute.known_phase import KnownPhase, exchanged
from warehouse.analytics.markers.impute.reference import Reference
from warehouse.analytics.markers.impute.target import Filled, Target
from warehouse.errors import DataError
from warehouse.genetics.arrays import Integers
from warehouse.genetics.genotypes import MISSING, WHOLE_CHROMOSOME
from warehouse.genetics.phase import NO_PHASE, read_haplotypes
from warehouse.schema.analysis import NewCalls


@dataclass(frozen=True)
class Beagle:
    program: Program
    folder: Path
    effective_size: int
    panel: dict[str, Reference]

    def impute(self, target: Target, chrom: str, rows: Integers) -> Iterator[Filled | NewCalls]:
        """Yield the target's rows and, unless this is a test, the variants that the panel adds."""
        rest = rows
        if reference := self.panel.get(chrom):
            yield from self._with_panel(target, chrom, reference)
            rest = np.setdiff1d(rows, reference.sites["row"].drop_nulls().to_numpy())
        if not len(rest):
            return
        steps = np.arange(len(rows))
        places = np.maximum.accumulate(target.of("pos", rows) - steps) + steps
        sites = pl.DataFrame({"place": places, "row": rows}).with_columns(is_swapped=False)
        wanted = sites.filter(pl.col("row").is_in(rest))
        for block, records in self._run(target, sites, wanted, int(places[-1])):
            filled = _filled(block, records)
            if reference:  # This is a second run of Beagle, which numbers the haplotypes in its own way.
                first = target.of("pos", rest[:1])[0] % WHOLE_CHROMOSOME
                filled = filled._replace(phase_sets=np.full(filled.call.shape, first, np.int32))
            yield filled

    def _with_panel(self, target: Target, chrom: str, reference: Reference) -> Iterator[Filled | NewCalls]:
        """Impute with the panel. A test also hides whole variants, to measure the accuracy of added ones."""
        shared = reference.sites.drop_nulls("row")
        n_hidden = int(np.ceil(target.hidden_share * len(shared)))
        hidden = np.random.default_rng(target.seed).choice(shared["row"], n_hidden, replace=False)
        is_hidden = pl.col("row").is_in(hidden)
        wanted = reference.sites.filter(pl.col("row").is_not_null() | pl.col("is_added"))
        given = shared.filter(~is_hidden)
        end, wanted = reference.sites["place"][-1], shared if n_hidden else wanted
        for block, records in self._run(target, given, wanted, end, ref=reference.file):
            kinds = block.with_row_index().with_columns(is_hidden=is_hidden)
            for (was_hidden,), part in kinds.group_by("is_hidden", maintain_order=True):
                chosen = [records[index] for index in part["index"]]
                if was_hidden is None:
                    yield _added(chrom, part, chosen)
                else:
                    yield _filled(part, chosen)._replace(is_from_panel=was_hidden)

    def _run(
        self, target: Target, given: pl.DataFrame, wanted: pl.DataFrame, end: int, **arguments: str | int
    ) -> Iterator[tuple[pl.DataFrame, list[Record]]]:
        """Give Beagle the calls of some sites, and yield the wanted sites in blocks, with their records."""
        n = len(target.genotypes.samples)
        with beagle_files.new_vcf(self.folder / beagle_files.TARGET, "s", n) as file:
            for sites in given.iter_slices(target.block_size):
                calls = target.shown(sites["row"].to_numpy())
                is_swapped = sites["is_swapped"].to_numpy()[:, None] & (calls != MISSING)
                for place, row in zip(sites["place"], np.where(is_swapped, 2 - calls, calls), strict=True):
                    file.write(beagle_files.record(place, beagle_files.format_calls(row)))
        arguments |= {"ne": self.effective_size, "seed": target.seed}
        arguments |= _window(given["place"].to_numpy(), end)
        places = set(wanted["place"])
        output = beagle_files.run_beagle(self.program, self.folder, **arguments)
        records = (record for record in output if record.place in places)
        known = KnownPhase(n) if target.genotypes.has_phase and not target.hidden_share else None
        for sites in wanted.iter_slices(target.block_size):
            block = list(itertools.islice(records, len(sites)))
            if [record.place for record in block] != sites["place"].to_list():
                raise DataError("Beagle left out some variants.", fix="Try another release, or --method knn.")
            yield sites, _with_known_phase(target, sites, block, known) if known else block


def _with_known_phase(
    target: Target, sites: pl.DataFrame, records: list[Record], known: KnownPhase
) -> list[Record]:
    phase = np.zeros((len(sites), len(target.genotypes.samples)), np.uint8)
    sets = np.full(phase.shape, NO_PHASE, np.int32)
    if len(own := sites.with_row_index().drop_nulls("row")):  # the others come from the panel
        found = read_haplotypes(target.genotypes, target.of("variant_id", own["row"].to_numpy()))
        own_phase = (found.phase_sets != NO_PHASE) * (1 + found.alleles[:, :, 1])
        phase[own["index"]] = exchanged(own_phase, own["is_swapped"].to_numpy()[:, None])
        sets[own["index"]] = found.phase_sets
    return [r._replace(phase=known.corrected(r.phase, phase[i], sets[i])) for i, r in enumerate(records)]


def _window(places: Integers, end: int) -> dict[str, int]:
    """Use one window for a sparse chromosome, as Beagle refuses a 40 Mb window with under two variants."""
    is_sparse = np.diff(places, prepend=0).max() > 10**7 or end - places[-2] > 10**6
    return {"window": end // 10**6 + 5} if is_sparse else {}


def _filled(sites: pl.DataFrame, records: list[Record]) -> Filled:
    is_swapped = sites["is_swapped"].to_numpy()[:, None]
    call, dosage = np.array([r.call for r in records]), np.array([r.dosage for r in records])
    call, dosage = (np.where(is_swapped, 2 - values, values) for values in (call, dosage))
    phase = exchanged(np.array([r.phase for r in records]), is_swapped)
    return Filled(sites["row"].to_numpy(), call, dosage, None, phase=phase)


def _added(chrom: str, sites: pl.DataFrame, records: list[Record]) -> NewCalls:
    r2 = pl.Series([record.r2 or 0.0 for record in records])
    sites = sites.select("variant", "pos", "ref", "alt", chrom=pl.lit(chrom), ploidy=2, r2=r2)
    call, dosage = np.array([r.call for r in records]), np.array([r.dosage for r in records])
    return NewCalls(sites, call, dosage, np.array([r.phase for r in records]))
