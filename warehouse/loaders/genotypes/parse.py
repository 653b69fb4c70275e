"""The records that every genotype reader yields, so that the same code stores all formats."""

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
from warehouse.notes import Note
from warehouse.schema.genotype_options import GenotypeOptions

Progress = Callable[[float], None]
Texts = Sequence[str]
MAX_WORKERS = 6  # more only cost memory, because splitting lines holds the GIL


@dataclass(frozen=True)
class Block:
    """Some variants, in the file's order, with the calls of all samples."""

    sites: dict[str, pa.Array]  # the columns of `stored.variants` except the ids, and perhaps cm
    calls: Calls
    alleles: dict[int, list[str | None]] = field(default_factory=dict)  # by row, at multi-allelic sites
    # Counts that the writer sums over all blocks. In addition to the keys of `MISSING_REASONS`, ds_agrees and
    # ds_opposes count the calls whose DS is nearer to GT's count of ALT or of REF. opposed_records counts the
    # variants in which most calls oppose GT, and unstranded counts the markers with a position but no strand.
    tallies: Counter[str] = field(default_factory=Counter)
    first_opposed_line: int | None = None
    # The last line, if it ends in a GT without a line break: truncation would show only as a lower ploidy.
    open_gt_line: int | None = None
    details: dict[str, pa.Array] = field(default_factory=dict)  # those of `stored.variant_details`


Parser = Callable[[Any], Block | None]


@dataclass(frozen=True, kw_only=True)
class GenotypeFile:
    """An open file. `parse` runs on several threads, and turns each of `parts` into a block or None."""

    format: str
    samples: list[str]  # all different
    parts: Iterable[Any]
    parse: Parser = lambda block: block
    accessions: list[str] | None = None  # the names before repeats got a suffix, if they differ
    sample_attributes: dict[str, Sequence[str | None]] = field(default_factory=dict)
    assembly: str | None = None
    ref_is_genome: bool | None = None
    is_imputed: bool = False
    is_dominant: bool = False
    is_stranded: bool = False
    is_oriented: bool = True
    has_rounded_calls: bool = False  # a block can also say so, with the tally rounded_calls
    notes: list[Note] = field(default_factory=list)  # may grow until the last part is read
    describe: Callable[[Counter[str]], list[Note]] = lambda tallies: []  # further notes, from summed tallies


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


def sites_of(names: Texts, chroms: Texts, positions: Texts, refs: Texts, alts: Texts) -> dict[str, pa.Array]:
    """Return a block's `sites` from cells written as in a VCF. A bad cell raises `RecordError`."""
    dots = [b"."] * len(names)
    columns = [[cell.encode() for cell in cells] for cells in (chroms, positions, names, refs, alts)]
    return parse_sites([*columns, dots, dots, dots])
