"""Reads PLINK's .ped with its .map. REF is the allele that is first in the alphabet."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from warehouse.errors import InputError, count
from warehouse.genetics.arrays import Words
from warehouse.loaders.genotypes.letters import Alleles, Coding, describe_tallies
from warehouse.loaders.genotypes.marker_map import Marker, describe_absent, marker_of, position, read_map
from warehouse.loaders.genotypes.named_calls import Spellings, named_blocks
from warehouse.loaders.genotypes.parse import GenotypeFile, Progress
from warehouse.loaders.genotypes.plink.text_files import name_samples, pedigree_facts, read_rows
from warehouse.loaders.genotypes.sample_rows import SampleRows
from warehouse.loaders.shared.limits import MAX_LINE_BYTES
from warehouse.loaders.shared.paths import companions
from warehouse.loaders.shared.repeats import make_distinct
from warehouse.loaders.shared.text import bounded_lines, check_size, open_text
from warehouse.notes import info
from warehouse.schema.genotype_options import GenotypeOptions

N_LABELS = 6  # family, sample, father, mother, sex and phenotype
NO_ALLELE = {"0", "N", "NA", ".", "?"}
MISMATCH_FIX = "Use the .ped and .map of one export. Each row needs six cells, and then two for each marker."


@contextmanager
def read(path: Path, options: GenotypeOptions, progress: Progress) -> Iterator[GenotypeFile]:
    map_path = _find_map(path, options)
    markers, n_ignored = _read_markers(map_path)
    spellings, held, people = Spellings(path), SampleRows(path), []
    with open_text(path) as file:
        for number, line in enumerate(bounded_lines(path, file, MAX_LINE_BYTES), 1):
            if (text := line.strip()) and not text.startswith("#"):
                labels, codes = _split(f"{path}, line {number}", text, len(markers), spellings)
                people.append(labels)
                held.add(
                    codes[np.newaxis, [marker is not None for marker in markers]]
                    if n_ignored
                    else codes[None]
                )
    if not people:
        raise InputError(f"{path} has no samples.", fix="Export or copy the file again.")
    names, notes = name_samples(people)
    if n_ignored:
        text = f"Left out {count(n_ignored, 'marker')} with a negative position, as PLINK does."
        notes.append(info("markers_ignored", text))
    kept = list(filter(None, markers))
    if options.marker_map and Path(options.marker_map) != map_path:
        mapped = read_map(options.marker_map)
        notes += describe_absent(path, [marker.name for marker in kept], mapped)
        kept = [mapped.get(marker.name, marker) for marker in kept]
    coding = Coding(options.ploidy, frozenset(map(str.upper, options.missing)))

    def split(text: str, listed: Alleles) -> tuple[Alleles, bool]:
        alleles = tuple(text.upper().split("\t") if "\t" in text else text.upper())
        if len(alleles) != 2:
            raise ValueError("is not a pair of alleles", MISMATCH_FIX)
        # -/- is a deletion only if a map lists that allele.
        return coding.checked(alleles, (NO_ALLELE | coding.missing | {"-"}) - set(listed))

    yield GenotypeFile(
        format="ped",
        samples=make_distinct(names),
        accessions=names,
        sample_attributes=pedigree_facts(people),
        parts=named_blocks(path, held.by_marker(kept), names, spellings, split),
        ref_is_genome=False,
        notes=notes,
        describe=describe_tallies,
    )


def _find_map(path: Path, options: GenotypeOptions) -> Path:
    given = [Path(options.marker_map)] if options.marker_map else []
    for other in (*companions(path), *given):
        if other.is_file():
            return other
    fix = "Put it in the same folder under the same name, or give --marker-map FILE.map."
    raise InputError(f"{path}: its .map file was not found.", fix=fix)


def _read_markers(path: Path) -> tuple[list[Marker | None], int]:
    """Return the markers in order, with None for those to ignore, and the number of these."""
    check_size(path)
    markers: list[Marker | None] = []
    rows = list(read_rows(path, (4, 3)))
    has_bases = any(cells[-1] != "0" for _, cells in rows)
    has_cm = not has_bases and any(len(cells) == 4 and cells[2].strip("0.") for _, cells in rows)
    for line, cells in rows:
        if cells[-1].startswith("-"):
            markers.append(None)
        elif has_cm:
            markers.append(marker_of(path, line, cells, {"chrom": 0, "name": 1, "cm": 2}))
        else:
            markers.append(Marker(cells[1], cells[0], position(path, line, cells[-1])))
    if not any(markers):
        raise InputError(f"{path}: the map has no markers.", fix="Export or copy it again.")
    return markers, markers.count(None)


def _split(place: str, text: str, n_markers: int, spellings: Spellings) -> tuple[list[str], Words]:
    """Return a row's labels and the codes of its calls. A call is two cells, or one of two letters."""
    # Some programs other than PLINK write tab-separated names that contain spaces.
    is_tabbed = text.count("\t") - N_LABELS + 1 in (n_markers, 2 * n_markers)
    *labels, calls = text.split("\t" if is_tabbed else None, N_LABELS)
    cells = pc.ascii_split_whitespace(pa.array([calls.strip()])).flatten()
    is_compound = len(cells) == n_markers and pc.min(pc.utf8_length(cells)).as_py() == 2
    if len(labels) < N_LABELS or not (is_compound or len(cells) == 2 * n_markers):
        problem = (
            f"the row has {len(labels) + len(cells):,} cells, but the map's {count(n_markers, 'marker')}"
        )
        raise InputError(f"{place}: {problem} need {N_LABELS + 2 * n_markers:,}.", fix=MISMATCH_FIX)
    return [label.strip() for label in labels], spellings.encode(cells, 1 if is_compound else 2)
