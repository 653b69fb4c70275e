"""Adds phase to a dataset that was loaded in format 1 or 2, which did not store it.

The dataset keeps its load and its variants, so results that use only dosages stay current.
"""

import dataclasses
from pathlib import Path
from typing import Any

import numpy as np

from warehouse.execution.parallel import ordered_map
from warehouse.execution.progress import Listener
from warehouse.loaders.genotypes.parse import open_genotypes, workers
from warehouse.loaders.genotypes.phase import BlockPhase, phase_of, writing_phase
from warehouse.notes import Note
from warehouse.schema.genotype_options import GenotypeOptions
from warehouse.store.counts import first_variant_id
from warehouse.store.draft import Draft


def add_phase(
    draft: Draft, load_id: int, path: Path, form: str, options: GenotypeOptions, listener: Listener
) -> list[Note]:
    """Read the load's unchanged file again. Return notes on its phase, or none if it is unphased."""
    task, options = f"Reading the phase of {path.name}", dataclasses.replace(options, ignore_ds=True)
    with open_genotypes(path, form, options, lambda share: listener.progress(task, 0.99 * share)) as file:

        def work(part: Any) -> tuple[int, BlockPhase] | None:
            block = file.parse(part)
            return None if block is None else (len(block.calls.ploidy), phase_of(block))

        with writing_phase(draft, load_id, len(file.samples)) as phases:
            next_id = first_variant_id(load_id)
            for n_variants, phase in filter(None, ordered_map(work, file.parts, workers())):
                phases.add(next_id + np.arange(n_variants), phase)
                next_id += n_variants
    if not phases.has_phase:
        phases.store_counts()  # so that the file is not searched again
    listener.progress(task, 1)
    return phases.describe()
