"""Opens KASP results: an LGC export, an Intertek grid, or Breedbase's long form."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from warehouse.errors import InputError, count, line_error, listing
from warehouse.genetics.genotypes import MAX_PLOIDY, MISSING, Calls
from warehouse.loaders.genotypes.detect import KASP_CALL, NO_KASP_CALLS
from warehouse.loaders.genotypes.grid import open_grid
from warehouse.loaders.genotypes.kasp.calls import Call, read_results
from warehouse.loaders.genotypes.marker_map import UNNAMED_ALLELES, Marker, describe_absent, read_map, sites
from warehouse.loaders.genotypes.parse import Block, GenotypeFile, Progress
from warehouse.loaders.shared.limits import MAX_HELD_CALLS, past_limit
from warehouse.loaders.shared.repeats import make_distinct
from warehouse.notes import info
from warehouse.schema.genotype_options import GenotypeOptions

AXES = ("X", "Y")  # calls use these if the alleles of the assay were never entered
CALL_FIX = "Write a call as A:G. Declare a further code for no call with --missing."


@contextmanager
def read(path: Path, options: GenotypeOptions, progress: Progress) -> Iterator[GenotypeFile]:
    mapped = read_map(options.marker_map)
    with open_grid(path, options.sheet, progress) as grid:
        results = read_results(grid)
    wells = results.wells
    if not wells:
        raise InputError(f"{path}: no sample follows the header.", fix="Export or copy the file again.")
    if len(wells) * len(results.markers) > MAX_HELD_CALLS:
        raise past_limit(path, "the grid of samples and markers", f"{MAX_HELD_CALLS:,} calls")
    notes = [info("format", "Read as KASP results."), *describe_absent(path, list(results.markers), mapped)]
    every = (call for well in wells for calls in well.calls.values() for call in calls)
    alleles = _split_calls(path, every, options)
    ploidy = options.ploidy or max([2, *map(len, alleles.values())])
    dosage = np.full((len(results.markers), len(wells)), MISSING, np.uint8)
    markers, by_alphabet, n_conflicts = [], [], 0
    for row, (name, axes) in enumerate(results.markers.items()):
        marker = mapped.get(name, Marker(name))
        called = [[call for call in well.calls.get(name, ()) if alleles[call.text]] for well in wells]
        firsts = {call.text: call for calls in reversed(called) for call in calls}
        if not (marker.ref and marker.alt):
            seen = sorted({allele for text in firsts for allele in alleles[text]})
            if not all(axes) and not set(seen) <= set(AXES):
                by_alphabet.append(name)
            ref, alt = axes if all(axes) else _unlisted(seen)
            marker = marker._replace(ref=ref, alt=alt)
        # Alphabetical order does not say which allele is X.
        meant = AXES if by_alphabet[-1:] == [name] else axes if all(axes) else (marker.ref, marker.alt)
        letters = dict(zip(AXES, meant, strict=True))
        counts = {
            text: _dosage(path, call, [letters.get(a, a) for a in alleles[text]], marker, ploidy)
            for text, call in firsts.items()
        }
        for slot, calls in enumerate(called):
            found = {counts[call.text] for call in calls}
            n_conflicts += len(found) > 1
            if len(found) == 1:
                dosage[row, slot] = found.pop()
        markers.append(marker)
    if by_alphabet:
        text = f"No alleles are listed for {count(len(by_alphabet), 'marker')} ({listing(by_alphabet, 3)}), "
        text += "so REF is the first in the alphabet. --marker-map gives alleles and positions."
        notes.append(info("alleles_not_listed", text))
    yield GenotypeFile(
        format="kasp",
        samples=make_distinct(well.sample for well in wells),
        accessions=[well.accession for well in wells],
        sample_attributes={name: [well.facts[name] for well in wells] for name in wells[0].facts},
        parts=[
            Block(
                sites(path, markers), Calls.of_ploidy(dosage, ploidy), tallies=Counter(conflicts=n_conflicts)
            )
        ],
        notes=notes,
    )


def _split_calls(path: Path, calls: Iterator[Call], options: GenotypeOptions) -> dict[str, list[str]]:
    """Return the alleles of each distinct call text. A missing call has none."""
    blanks = {*NO_KASP_CALLS, *map(str.upper, options.missing)}
    alleles: dict[str, list[str]] = {}
    for line, text in calls:
        if text not in alleles:
            plain = text.upper().replace(" ", "")
            if text.upper() in blanks:
                alleles[text] = []
            elif KASP_CALL.fullmatch(plain) and plain.count(":") < MAX_PLOIDY:
                alleles[text] = plain.split(":")
            else:
                raise line_error(path, line, f"{text[:50]!r} is not a KASP call", CALL_FIX)
    return alleles


def _unlisted(seen: list[str]) -> tuple[str, str]:
    if not (letters := [allele for allele in seen if allele not in AXES]):
        return ("<X>", "<Y>") if seen else UNNAMED_ALLELES
    return letters[0], letters[1] if len(letters) > 1 else ""


def _dosage(path: Path, call: Call, alleles: list[str], marker: Marker, ploidy: int) -> int:
    if not set(alleles) <= {marker.ref, marker.alt}:
        problem = f"{marker.name} has the call {call.text}, but its alleles are {marker.ref} and {marker.alt}"
        fix = "Correct the call, or give a map with the alleles as the assay reports them, on its strand."
        raise line_error(path, call.line, problem, fix)
    if len(alleles) != ploidy and len(set(alleles)) > 1:
        problem = f"{marker.name} has the call {call.text}, which gives no dosage at ploidy {ploidy}"
        raise line_error(path, call.line, problem, "Correct --ploidy, or declare the call with --missing.")
    return alleles.count(marker.alt) * ploidy // len(alleles)
