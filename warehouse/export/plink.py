"""Writes PLINK's .bed, .bim and .fam, with ALT as allele 1 and each sample as its own family."""

import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import polars as pl

from warehouse.errors import DataError
from warehouse.export.panel import Panel, Part, replace_forbidden
from warehouse.export.target import replacing_all
from warehouse.genetics.arrays import Bytes
from warehouse.genetics.genotypes import MISSING
from warehouse.loaders.genotypes.plink.parse import MAGIC
from warehouse.notes import Note, info

NUMBERED = re.compile(r"(?i)(?:chr)?(\d+)")
HUMAN_AUTOSOMES = 22
MAX_CHROMOSOMES = 95  # the highest value that --chr-set accepts


def files_of(output: Path) -> list[Path]:
    """Return the three files. An output that does not end in .bed is a prefix, like PLINK's --out."""
    prefix = output.stem if output.suffix.lower() == ".bed" else output.name
    return [output.with_name(prefix + ending) for ending in (".bed", ".bim", ".fam")]


def ids(names: Iterable[str], notes: list[Note]) -> list[str]:
    """Return valid ids. PLINK splits at spaces, reads a leading # as a header, and reads 0 as no id."""
    return replace_forbidden(names, r"\s|^#|^(?=0$)", "name", notes)


def write(panel: Panel, output: Path) -> Panel:
    panel = panel.only(pl.col("n_alleles") <= 2, "a .bed", "several ALT alleles")
    names = ids(panel.samples["name"], panel.notes)
    chroms, flags = _chromosomes(panel.variants["chrom"].unique().to_list(), panel.notes)
    sites = panel.variants.with_columns(
        pl.col("chrom").replace(chroms), pl.col("pos").fill_null(0), pl.col("alt").fill_null("0"), cm=0
    ).select("chrom", "variant", "cm", "pos", "alt", "ref")
    has_haploids = False
    with replacing_all(files_of(output)) as (bed, bim, fam):
        fam.write("".join(f"{name}\t{name}\t0\t0\t0\t-9\n" for name in names).encode())
        bim.write(sites.write_csv(separator="\t", include_header=False, quote_style="never").encode())
        bed.write(MAGIC)
        for part in panel.parts(set()):
            bed.write(_packed(_diploid(part, names)))
            has_haploids |= bool((part.calls.call_ploidy == 1).any())
    panel.report_lost_detail(has_haploids=has_haploids)
    if flags:
        text = f"PLINK needs these flags to read the chromosomes: {' '.join(flags)}"
        panel.notes.append(info("reader_flags", text))
    return panel


def _chromosomes(names: list[str], notes: list[Note]) -> tuple[dict[str, str], list[str]]:
    """Return new names for those that PLINK would refuse, and the flags that it needs for the rest."""
    numbers = {name: int(found[1]) for name in names if (found := NUMBERED.fullmatch(name))}
    highest, renamed = max(numbers.values(), default=0), {}
    if highest > MAX_CHROMOSOMES or len(set(numbers.values())) < len(numbers):
        renamed, highest = {name: f"contig{name}" for name in numbers}, 0
        text = "Chromosomes are written as contig1, contig2 and so on, because PLINK rejects their numbers."
        notes.append(info("chromosomes_renamed", text))
    flags = [f"--chr-set {highest}"] if highest > HUMAN_AUTOSOMES else []
    return renamed, [*flags, "--allow-extra-chr"] if renamed or len(numbers) < len(names) else flags


def _diploid(part: Part, names: list[str]) -> Bytes:
    dosage, ploidy = part.calls.dosage, part.calls.call_ploidy
    if (ploidy == 2).all():
        return dosage
    is_called = dosage != MISSING
    if (polyploid := np.argwhere(is_called & (ploidy > 2))).size:
        row, slot = polyploid[0].tolist()
        problem = f"{names[slot]} is polyploid at {part.variants['variant'][row]}, which a .bed cannot hold."
        raise DataError(problem, fix="Export a VCF or HapMap, or choose the diploids with --accessions.")
    return np.where(is_called & (ploidy == 1), 2 * dosage, dosage)


def _packed(dosage: Bytes) -> bytes:
    m, n = dosage.shape
    codes = np.zeros((m, -(-n // 4) * 4), np.uint8)
    # The bits of this constant are the codes 11, 10, 00 and 01, for the dosages 0, 1, 2 and missing.
    codes[:, :n] = np.uint8(0b01_00_10_11) >> (dosage & 3) * np.uint8(2) & 3
    words = codes.view("<u4")
    packed: Bytes = (words | words >> 6 | words >> 12 | words >> 18).astype(np.uint8)
    return packed.tobytes()
