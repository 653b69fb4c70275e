"""Fills in missing calls, as a new dataset, after a test of the same method on hidden calls."""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from warehouse.analytics.markers.impute import accuracy
from warehouse.analytics.markers.impute.beagle import Beagle
from warehouse.analytics.markers.impute.beagle_files import find_beagle
from warehouse.analytics.markers.impute.options import Options
from warehouse.analytics.markers.impute.reference import read_reference
from warehouse.analytics.markers.impute.tables import TABLES
from warehouse.analytics.markers.impute.target import Filled, Target, choose_target
from warehouse.analytics.markers.impute.windows import by_windows
from warehouse.analytics.shared import common
from warehouse.analytics.shared.genotypes.phase import read_phase
from warehouse.errors import DataError, count, listing
from warehouse.execution.progress import tracked
from warehouse.genetics.chromosomes import UNPLACED
from warehouse.genetics.genotypes import MISSING
from warehouse.genetics.phase import read_phased_calls
from warehouse.notes import Note, info, warning
from warehouse.schema.analysis import NewCalls, NewDataset, RawCalls, Read, Reader, Result

POOR_R2 = 0.5
FEW_HIDDEN = 200
SPARSE = 0.5  # an accession's call rate


class Inputs(NamedTuple):
    raw: RawCalls
    reference: Path | None


def gather(options: Options, _: str, read: Reader) -> Inputs:
    raw = read(Read("raw_calls", dataset=options.dataset))
    read_phase(raw.genotypes, read)
    return Inputs(raw, None if options.reference is None else read(Read("file", name=options.reference)))


def compute(options: Options, _: str, inputs: Inputs) -> Result:
    notes: list[Note] = []
    target = choose_target(inputs.raw.genotypes, options, notes)
    if unplaced := len(target.groups.get(UNPLACED, ())):
        text = f"The built-in method imputed {count(unplaced, 'unplaced variant')}, by LD alone."
        notes.append(info("unplaced_snps", text))
    steps = _steps(options, inputs, target, notes)
    tables = next(steps)
    assert isinstance(tables, dict)
    samples, about = target.genotypes.samples, tables["imputations"].row(0, named=True)
    blocks = (step for step in steps if isinstance(step, NewCalls))
    n_variants = about["n_variants"] + about["n_added"]
    dataset = NewDataset(options.name, target.genotypes.dataset, samples, n_variants, blocks)
    return Result(tables, notes, dataset)


def _steps(
    options: Options, inputs: Inputs, target: Target, notes: list[Note]
) -> Iterator[dict[str, pl.DataFrame] | NewCalls]:
    """Yield the tables of the accuracy test, and then the new dataset's blocks, computed on demand."""
    with tempfile.TemporaryDirectory(prefix="warehouse-") as folder:
        beagle = _beagle(options, inputs, target, Path(folder), notes) if options.method == "beagle" else None
        test = replace(target, hidden_share=options.hide)
        sums = accuracy.score(test, (part for part in _impute(test, beagle) if isinstance(part, Filled)))
        table, n = accuracy.accuracy_table(sums), len(target.genotypes.samples)
        notes += _warnings(table, target)
        about = {
            "dataset": options.name,
            "raw_dataset": target.genotypes.dataset,
            "program": f"Beagle {beagle.program.version}" if beagle else "LD-kNN",
            "n_accessions": n,
            "n_variants": len(target.variants),
            "n_filled": (n - target.variants["n_called"]).sum(),
            "n_added": sum(part.sites["is_added"].sum() for part in beagle.panel.values()) if beagle else 0,
        }
        yield {"imputations": pl.DataFrame([about]), "imputation_accuracy": table}
        rates = accuracy.error_rates(sums, len(target.variants))
        for part in _impute(target, beagle):
            yield _fill_calls(target, part, rates) if isinstance(part, Filled) else part


def _beagle(options: Options, inputs: Inputs, target: Target, folder: Path, notes: list[Note]) -> Beagle:
    placed, fix = target.variants.filter(pl.col("group") != UNPLACED), "Use the built-in --method knn."
    if placed.is_empty():
        raise DataError("Beagle needs positions on chromosomes, which these variants lack.", fix=fix)
    if others := sorted(set(placed["ploidy"]) - {2}):
        raise DataError(f"Beagle takes diploid calls, and these have the ploidy {listing(others)}.", fix=fix)
    program, panel = find_beagle(), {}
    if inputs.reference:
        if not inputs.raw.is_oriented:
            problem = "It is not known which allele the dataset counts, so a panel cannot be matched to it."
            raise DataError(problem, fix="Load it again with --counted-allele.")
        panel = read_reference(inputs.reference, folder, target, inputs.raw.is_stranded, notes)
    return Beagle(program, folder, options.effective_size, panel)


def _impute(target: Target, beagle: Beagle | None) -> Iterator[Filled | NewCalls]:
    groups = target.groups
    if beagle:
        for chrom in tracked([chrom for chrom in groups if chrom != UNPLACED], "Running Beagle"):
            yield from beagle.impute(target, chrom, groups.pop(chrom))
    if groups:
        yield from by_windows(target, groups)


def _fill_calls(target: Target, filled: Filled, rates: pl.DataFrame) -> NewCalls:
    """Fill in the missing calls. Observed calls keep their dosages and any known phase."""
    genotypes, ids = target.genotypes, target.of("variant_id", filled.rows)
    observed = genotypes.calls(ids, with_ds=genotypes.has_ds)
    missing = observed.dosage == MISSING
    unscaled = replace(observed, ploidies=None)  # Do not rescale to the ploidy of excluded accessions.
    dosage = np.where(missing, filled.dosage, unscaled.values(np.float32))
    r2 = pl.col("raw_r2").fill_null(1) * accuracy.quality(target, filled, missing, rates)
    sites = target.variants[filled.rows].select("variant", "chrom", "pos", "ref", "alt", "ploidy", r2=r2)
    phase, phase_sets = filled.phase, filled.phase_sets
    if phase is None and genotypes.has_phase:
        phased, _ = read_phased_calls(genotypes, ids)
        phase, phase_sets = None if phased.phase is None else phased.phase * ~missing, phased.phase_sets
    return NewCalls(sites, np.where(missing, filled.call, observed.dosage), dosage, phase, phase_sets)


def _warnings(table: pl.DataFrame, target: Target) -> list[Note]:
    notes, overall = [], table.filter(maf_class="all")
    if (n_hidden := int(overall["n_hidden"].sum())) < FEW_HIDDEN:
        text = f"The accuracy is based on only {count(n_hidden, 'hidden call')}. Raise --hide."
        notes.append(warning("few_hidden_calls", text))
    for hidden, r2 in overall.filter(pl.col("dosage_r2") < POOR_R2).select("hidden", "dosage_r2").rows():
        text = (
            f"Hidden {hidden} were recovered with a dosage r² of only {r2:.2f}, so imputed ones are mostly "
            "guesses. Set min_imputation_r2 under [filters]."
        )
        notes.append(warning("low_accuracy", text))
    blocks = target.blocks(np.arange(len(target.variants)))
    n_called = np.sum([(target.observed(rows) != MISSING).sum(axis=0) for rows in blocks], axis=0)
    if len(sparse := target.genotypes.samples["accession"].filter(n_called < SPARSE * len(target.variants))):
        text = f"The imputation of {count(len(sparse), 'sparse accession')} is less accurate than the test"
        notes.append(warning("sparse_accessions", f"{text}: {listing(sparse)}."))
    return notes


ANALYSIS = common.joint_analysis(Options, gather, compute, TABLES, revision=2)
