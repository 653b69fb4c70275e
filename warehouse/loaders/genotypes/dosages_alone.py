"""Gives calls to a file that has only dosages, so that it passes filters and can be analysed."""

import dataclasses
import itertools
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from warehouse.genetics.arrays import Bytes, Words
from warehouse.genetics.genotypes import DS_SCALE, MISSING, MISSING_WORD
from warehouse.loaders.genotypes.parse import Block, GenotypeFile
from warehouse.loaders.shared.ambiguity import AmbiguousError, Flags
from warehouse.notes import info

PLOIDIES = {2: "diploid", 3: "triploid", 4: "tetraploid", 6: "hexaploid", 8: "octoploid"}


def nearest_calls(ds: Words) -> Bytes:
    """Round dosages in thousandths to whole copies."""
    calls: Bytes = ((ds + DS_SCALE // 2) // DS_SCALE).astype(np.uint8) | (ds == MISSING_WORD) * np.uint8(
        MISSING
    )
    return calls


def ploidy_readings(highest: float) -> dict[str, Flags]:
    """Return the usual ploidies that allow this dosage."""
    return {f"The samples are {name}": {"ploidy": n} for n, name in PLOIDIES.items() if n + 0.5 > highest}


def with_calls_from_ds(path: Path, file: GenotypeFile, ploidy: int | None) -> GenotypeFile:
    """Return the file, with DS rounded to calls if its first block has DS and not one GT."""
    parts = iter(file.parts)
    if (first := next(filter(None, map(file.parse, parts)), None)) is None:
        return dataclasses.replace(file, parts=[])
    lacks_gt = first.calls.ds is not None and first.calls.dosage.min() == MISSING

    def parse(part: Any) -> Block | None:
        block = part if isinstance(part, Block) else file.parse(part)
        return _with_calls(path, block, ploidy) if block and lacks_gt else block

    if lacks_gt:
        text = f"The file has DS but no GT. Each call is the nearest whole dosage, at ploidy {ploidy or 2}."
        file.notes.append(info("calls_from_ds", text))
    return dataclasses.replace(file, parts=itertools.chain([first], parts), parse=parse)


def _with_calls(path: Path, block: Block, declared: int | None) -> Block:
    calls, ploidy = block.calls, declared or 2
    if calls.ds is None:
        return block
    rows = np.flatnonzero((calls.dosage.min(axis=1) == MISSING) & (calls.ds.min(axis=1) != MISSING_WORD))
    nearest = nearest_calls(calls.ds[rows])
    highest = nearest.max(axis=1, initial=0, where=nearest != MISSING)
    if (highest > ploidy).any():
        variant = block.sites["variant"][int(rows[highest.argmax()])]
        problem = f"{path}: {variant} has a DS of about {highest.max()}, which is more than ploidy {ploidy}."
        raise AmbiguousError(problem, ploidy_readings(highest.max()), "Give --ploidy.")
    calls.dosage[rows], calls.ploidy[rows] = nearest, ploidy
    if calls.ploidies is not None:
        calls.ploidies[rows] = ploidy
    calls.ds[rows] = np.where(nearest == MISSING, MISSING_WORD, np.minimum(calls.ds[rows], ploidy * DS_SCALE))
    return dataclasses.replace(block, tallies=block.tallies + Counter(rounded_calls=1))
