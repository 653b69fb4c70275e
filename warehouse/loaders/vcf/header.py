"""Reads what precedes a VCF's records."""

import codecs
import itertools
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from warehouse.errors import InputError, listing
from warehouse.loaders.lines import Chunk

FIXED = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT"]
MOST_SAMPLES = 500_000
IMPUTED = re.compile(rb"##(FORMAT=<ID=DS,|INFO=<ID=(AR2|DR2|IMP|IMPUTED),|source=\W?(beagle|minimac))", re.I)


@dataclass(frozen=True)
class Header:
    path: Path
    samples: list[str]
    assembly: str | None
    ref_is_genome: bool | None
    is_imputed: bool


def read_header(path: Path, chunks: Iterator[Chunk]) -> tuple[Header, Iterator[Chunk]]:
    """Return the header, and the chunks that follow it."""
    assembly, ref_is_genome, is_imputed = None, None, False
    number = 1
    for chunk in chunks:
        for index, raw in enumerate(chunk.lines):
            number, line = chunk.first_line + index, raw.removeprefix(codecs.BOM_UTF8).strip()
            if b"\r#" in line:
                raise InputError(
                    f"{path}, line {number}: lines end in carriage returns alone, which VCF forbids.",
                    fix="Save the file with Unix (LF) or Windows (CRLF) line ends.",
                )
            if line.upper().startswith(b"#CHROM"):
                header = Header(path, _samples(path, number, line), assembly, ref_is_genome, is_imputed)
                return header, itertools.chain([Chunk(number + 1, chunk.lines[index + 1 :])], chunks)
            if line and not line.startswith(b"#"):
                raise InputError(
                    f"{path}, line {number}: expected a VCF header line, starting with ## or #CHROM.",
                    fix="Check that this is a VCF, and that its #CHROM line comes before the first record.",
                )
            if line.startswith(b"##reference="):
                assembly = line.partition(b"=")[2].decode(errors="replace").rpartition("/")[2] or None
            if line.startswith(b"##Tassel=") and b"Reference allele is not known" in line:
                ref_is_genome = False
            is_imputed = is_imputed or bool(IMPUTED.match(line))
    raise InputError(
        f"{path}, line {number}: the file ends before its #CHROM line.",
        fix="It is empty or cut off: copy it again.",
    )


def _samples(path: Path, number: int, line: bytes) -> list[str]:
    def refuse(problem: str, fix: str) -> InputError:
        return InputError(f"{path}, line {number}: {problem}.", fix=fix)

    try:
        names = [name.strip() for name in line.decode().split("\t")]
    except UnicodeDecodeError:
        raise refuse("the sample names are not UTF-8 text", "Save the file as UTF-8.") from None
    fixed, samples = [name.upper() for name in names[:9]], names[9:]
    if len(fixed) < 8 or fixed != FIXED[: len(fixed)]:
        raise refuse(f"the columns must start with {' '.join(FIXED)}", "Separate them by tabs.")
    if not samples:
        raise refuse("there are no sample columns", "Load a VCF that holds genotypes.")
    if len(samples) > MOST_SAMPLES:
        raise refuse(f"{len(samples):,} samples are past the limit of {MOST_SAMPLES:,}", "Split the file.")
    if "" in samples:
        raise refuse(f"sample {samples.index('') + 1} has no name", "Name it, or remove the stray tab.")
    if odd := [name for name in samples if min(name) < " "]:
        raise refuse(f"sample {odd[0]!r} has a control character in its name", "Remove it.")
    if repeated := [name for name, times in Counter(samples).items() if times > 1]:
        raise refuse(
            f"sample {listing(map(repr, repeated))} is repeated",
            "Give each column its own name (bcftools reheader), and map them to one accession with "
            "--sample-map or --sample-pattern.",
        )
    return samples
