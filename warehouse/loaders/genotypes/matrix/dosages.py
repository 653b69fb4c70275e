"""Reads calls that are numbers of copies of an allele, and asks when their scale is unclear."""

import math
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from warehouse.errors import InputError, UsageError, count
from warehouse.genetics.arrays import Words
from warehouse.genetics.genotypes import DS_SCALE, MISSING_WORD, Calls
from warehouse.loaders.genotypes.call_forms import NO_DOSAGES, NUMBERED_CALL
from warehouse.loaders.genotypes.dosages_alone import nearest_calls, ploidy_readings
from warehouse.loaders.genotypes.grid import Cells
from warehouse.loaders.genotypes.marker_map import UNNAMED_ALLELES, UNORIENTED, Marker, MarkerMap, sites
from warehouse.loaders.genotypes.matrix.layout import RAW_NAME, Layout
from warehouse.loaders.genotypes.parse import Block
from warehouse.loaders.genotypes.sample_rows import Parts
from warehouse.loaders.shared.ambiguity import AmbiguousError, Flags
from warehouse.notes import Note, info, warning
from warehouse.schema.genotype_options import GenotypeOptions

CELL_FIX = (
    "Give --ploidy for a polyploid, --dosage-coding centred for -1, 0, 1, or --missing for a code "
    "that means no call. Otherwise correct the cell."
)
AS_CODES = "If 1, 2 and 3 are codes for the calls of a diploid, replace each by its call: AA, AB or BB."
UNORIENTED_NOTE = warning(
    "unoriented",
    "The file does not say which allele it counts, so the alleles are stored as <OTHER> and "
    "<COUNTED>. To name them, give --counted-allele and --ploidy, and a map with ref and alt.",
)
NUMBERED_ALLELES: dict[str, Flags] = {
    "The numbers name alleles, so 1 and 2 are the homozygotes": {"dosage_coding": "alleles"}
}
MAX_OVERSHOOT = 0.5  # copies; imputation by regression gives dosages a little outside their range
MIN_CALLS_WITHOUT_ZERO = 20  # fewer calls may lack a 0 by chance
MIN_SAMPLES_WITHOUT_ZERO = 5


class Dosages:
    """Turns the cells of one file into thousandths of a copy, and those into blocks."""

    def __init__(self, path: Path, layout: Layout, options: GenotypeOptions) -> None:
        self._path, self._layout, self._options = path, layout, options
        states_scale = layout.program in ("PLINK", "TASSEL")
        self._is_declared = bool(options.ploidy or options.dosage_coding or states_scale)
        if layout.program == "MAPpoly" and not options.ploidy:
            problem = f"{path} is a table of MAPpoly, which does not state its ploidy."
            raise AmbiguousError(problem, ploidy_readings(2), "Give --ploidy.")
        if options.counted_allele and not self._is_declared:
            raise UsageError(f"{path} does not state its ploidy.", fix="Give --ploidy with --counted-allele.")
        self._ploidy = ploidy = options.ploidy or 2
        coding = options.dosage_coding or ("share" if layout.program == "TASSEL" else "count")
        self._low, self._high = {"centred": (-ploidy / 2, ploidy / 2), "share": (0, 1)}.get(
            coding, (0, ploidy)
        )
        self._blanks = {*NO_DOSAGES, *map(str.upper, options.missing)}
        if layout.program == "MAPpoly":
            self._blanks.add(str(ploidy + 1))
        self._overshoots: list[int] = []  # for each block of lines; threads append to it
        self.is_oriented = bool(options.counted_allele) or layout.program == "PLINK"

    def decode(self, cells: Cells) -> Words:
        copies = {text: self._copies(text) for text in map(str.strip, cells.texts)}

        def thousandths(text: str) -> int | None:
            if (value := copies[text]) is None:
                return MISSING_WORD
            is_near = -MAX_OVERSHOOT < value < self._ploidy + MAX_OVERSHOOT
            return round(min(max(value, 0), self._ploidy) * DS_SCALE) if is_near else None

        try:
            values = cells.decode(
                thousandths, np.uint16, f"a dosage from {self._low:g} to {self._high:g}", CELL_FIX
            )
        except InputError as error:
            used = (cells.texts[code].strip() for code in np.unique(cells.codes).tolist())
            readings = self._readings([text for text in used if thousandths(text) is None])
            problem = f"{error.message}\n{AS_CODES}" if "3" in map(str.strip, cells.texts) else error.message
            raise (AmbiguousError(problem, readings, CELL_FIX) if readings else error) from None
        is_clipped = {
            text: thousandths(text) is not None and not 0 <= (value or 0) <= self._ploidy
            for text, value in copies.items()
        }
        if any(is_clipped.values()):
            clipped = np.array([is_clipped[text.strip()] for text in cells.texts])
            self._overshoots.append(int(np.count_nonzero(clipped.take(cells.codes))))
        return values

    def _copies(self, text: str) -> float | None:
        """Return a cell's number of copies: None for no call, and NaN if it is not a number."""
        value = _number(text)
        if text.upper() in self._blanks or (f"{value:g}" in self._blanks and not math.isnan(value)):
            return None
        return (value - self._low) / (self._high - self._low) * self._ploidy

    def _readings(self, texts: list[str]) -> dict[str, Flags]:
        """Return the interpretations under which all of these cells are valid."""
        values = list(map(_number, texts))
        readings: dict[str, Flags] = {}
        if all(map(NUMBERED_CALL.fullmatch, texts)) and not self._is_declared:
            readings |= NUMBERED_ALLELES
        if all(value > 0 for value in values) and not self._is_declared:
            readings |= ploidy_readings(max(values))
        if all(-1 <= value < 0 for value in values) and not self._options.dosage_coding:
            readings["The homozygotes are -1 and 1"] = {"dosage_coding": "centred"}
        if len(texts) == 1 and values[0].is_integer():
            readings[f"{texts[0]} means no call"] = {"missing": texts}
        return readings

    def blocks(self, parts: Parts, mapped: MarkerMap, notes: list[Note]) -> Iterator[Block]:
        """Yield the blocks, and then add to the notes."""
        lowest, highest = MISSING_WORD, 0
        tallies: Counter[str] = Counter()
        for given, values in parts:
            oriented = [self._oriented(marker, mapped) for marker in given]
            is_flipped = np.array([counts_ref for _, counts_ref in oriented])
            is_called = values != MISSING_WORD
            lowest = min(lowest, int(values.min())) if values.shape[1] >= MIN_SAMPLES_WITHOUT_ZERO else 0
            highest = max(highest, int(values.max(initial=0, where=is_called)))
            np.subtract(self._ploidy * DS_SCALE, values, out=values, where=is_called & is_flipped[:, None])
            n_fractional = int(np.count_nonzero(is_called & (values % DS_SCALE != 0)))
            tallies.update(called=int(np.count_nonzero(is_called)), fractional=n_fractional)
            ds = values if n_fractional and not self._options.ignore_ds else None
            calls = Calls.of_ploidy(nearest_calls(values), self._ploidy, ds)
            markers = [marker for marker, _ in oriented]
            yield Block(sites(self._path, markers), calls, tallies=Counter(rounded_calls=ds is not None))
        if not self._is_declared:
            self._refuse_unclear_scale(lowest, highest, tallies)
        notes += self._describe(tallies["fractional"])

    def _refuse_unclear_scale(self, lowest: int, highest: int, tallies: Counter[str]) -> None:
        diploid: dict[str, Flags] = {"1 is the heterozygote of a diploid": {"ploidy": 2}}
        if highest <= DS_SCALE:
            shares: dict[str, Flags] = {
                "0 and 1 are the homozygotes, or the values are allele frequencies": {
                    "dosage_coding": "share"
                },
                "The samples are haploid": {"ploidy": 1},
            }
            raise AmbiguousError(
                f"{self._path}: no dosage is above 1, so 1 may or may not be a heterozygote.",
                shares | diploid,
                "Give --dosage-coding share if 1 is a homozygote, --ploidy 1 for haploids, else --ploidy 2.",
            )
        if lowest >= DS_SCALE and not tallies["fractional"] and tallies["called"] >= MIN_CALLS_WITHOUT_ZERO:
            raise AmbiguousError(
                f"{self._path}: every call is 1 or 2, so 1 may or may not be a heterozygote.",
                NUMBERED_ALLELES | diploid,
                "Give --dosage-coding alleles if 1 is a homozygote, else --ploidy 2.",
            )

    def _describe(self, n_fractional: int) -> list[Note]:
        notes = [] if self.is_oriented else [UNORIENTED_NOTE]
        if n_clipped := sum(self._overshoots):
            text = f"Moved {count(n_clipped, 'dosage')} from just outside the range {self._low:g} to "
            notes.append(info("dosages_clipped", f"{text}{self._high:g} to its nearer end."))
        if n_fractional:
            text = f"Rounded {count(n_fractional, 'fractional dosage')} to the nearest call."
            kept = "" if self._options.ignore_ds else " The fractions are kept as DS, and give the MAF."
            notes.append(info("fractional_dosages", text + kept))
        return notes

    def _oriented(self, marker: Marker, mapped: MarkerMap) -> tuple[Marker, bool]:
        """Return the marker with the alleles to store, and whether the file counts REF."""
        counted, letter, other = self._options.counted_allele, "", ""
        if self._layout.program == "PLINK" and (match := RAW_NAME.fullmatch(marker.name)):
            marker = mapped.get(match[1], Marker(match[1]))
            letter, other = ("" if text in (None, "0", ".") else text.upper() for text in match.groups()[1:])
        if letter and (marker.ref or marker.alt):
            if letter not in (marker.ref, marker.alt):
                problem = f"counts {letter} at {marker.name}, but the map has {marker.ref}/{marker.alt}."
                raise InputError(
                    f"{self._path} {problem}", fix="Give the map that the file was exported with."
                )
            ref, alt, counts_ref = "", "", letter == marker.ref
        elif not counted:
            return marker._replace(ref=other or UNORIENTED[0], alt=letter or UNORIENTED[1]), False
        else:
            counts_ref = counted == "ref"
            ref, alt = (letter, other) if counts_ref else (other, letter)
        ref, alt = marker.ref or ref or UNNAMED_ALLELES[0], marker.alt or alt or UNNAMED_ALLELES[1]
        return marker._replace(ref=ref, alt=alt), counts_ref


def _number(text: str) -> float:
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return math.nan
