"""What every loader of genotypes yields, so that all formats are stored by the same code."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pyarrow as pa

from warehouse.execution.parallel import cores
from warehouse.genetics.genotypes import Calls
from warehouse.loaders import import_part
from warehouse.loaders.genotypes.sites import parse_sites
from warehouse.loaders.shared.limits import check_samples
from warehouse.schema.genotype_options import GenotypeOptions

Progress = Callable[[float], None]
MAX_WORKERS = 6  # more gain nothing, as splitting lines holds Python's lock, and each costs memory


@dataclass(frozen=True)
class Block:
    """Some variants, in the file's order, with the calls of all samples."""

    sites: dict[str, pa.Array]  # the columns of `stored.variants`, but for the ids
    calls: Calls
    alleles: dict[int, list[str | None]] = field(default_factory=dict)  # by row, at multi-allelic sites
    # half_missing, without_alt and without_reads count calls made missing. ds_agrees and ds_opposes count
    # calls whose DS is nearer to GT's count of ALT, or of REF; opposed_records have more of the latter.
    # unstranded counts placed markers whose strand the file leaves empty.
    tallies: Counter[str] = field(default_factory=Counter)
    first_opposed_line: int | None = None
    # The last line, if it ends in a GT without a line break: a cut would show only as a lower ploidy.
    open_gt_line: int | None = None
    details: dict[str, pa.Array] = field(default_factory=dict)  # those of `stored.variant_details`


@dataclass(frozen=True, kw_only=True)
class GenotypeFile:
    """An open file. `parse` runs on several threads, and turns each of `parts` into a block or None."""

    format: str
    samples: list[str]  # all different
    parts: Iterable[Any]
    parse: Callable[[Any], Block | None] = lambda block: block
    accessions: list[str] | None = None  # the names before repeats were told apart, if they differ
    sample_attributes: dict[str, Sequence[str | None]] = field(default_factory=dict)
    assembly: str | None = None
    ref_is_genome: bool | None = None
    is_imputed: bool = False
    is_dominant: bool = False
    is_stranded: bool = False
    is_oriented: bool = True
    notes: list[str] = field(default_factory=list)  # reported after the last part, so they may grow till then


@contextmanager
def open_genotypes(
    path: Path, form: str, options: GenotypeOptions, progress: Progress
) -> Iterator[GenotypeFile]:
    module = import_part("genotypes", f"{form}.parse")
    with module.read(path, options, progress) as file:
        check_samples(path, len(file.samples))
        yield file


def workers() -> int:
    return min(cores(), MAX_WORKERS)


def sites_of(
    names: Sequence[str],
    chroms: Sequence[str],
    positions: Sequence[str],
    refs: Sequence[str],
    alts: Sequence[str],
) -> dict[str, pa.Array]:
    """Return a block's `sites` from cells spelt as in a VCF. A fault raises `RecordError` with its row."""
    dots = [b"."] * len(names)
    columns = [[cell.encode() for cell in cells] for cells in (chroms, positions, names, refs, alts)]
    return parse_sites([*columns, dots, dots, dots])
