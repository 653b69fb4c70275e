"""Writes PLINK's .bed, .bim and .fam, with ALT as allele 1 and each sample as its own family."""

import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import polars as pl

from warehouse.errors import DataError
from warehouse.export.panel import HAPLOID, WITHOUT_DS, Panel, Part, respelt
from warehouse.export.target import replacing_all
from warehouse.genetics.arrays import Bytes
from warehouse.genetics.genotypes import MISSING
from warehouse.loaders.genotypes.plink.parse import MAGIC

NUMBERED = re.compile(r"(?i)(?:chr)?(\d+)")
HUMAN_AUTOSOMES = 22
MOST_CHROMOSOMES = 95  # that --chr-set takes


def files_of(output: Path) -> list[Path]:
    """An output that does not end in .bed is a prefix, as PLINK's --out is."""
    prefix = output.stem if output.suffix.lower() == ".bed" else output.name
    return [output.with_name(prefix + ending) for ending in (".bed", ".bim", ".fam")]


def ids(names: Iterable[str], notes: list[str]) -> list[str]:
    """PLINK splits at spaces, takes a line that starts with # for a header, and 0 for no id."""
    return respelt(names, r"\s|^#|^(?=0$)", "name", notes)


def write(panel: Panel, output: Path) -> Panel:
    panel = panel.only(pl.col("n_alleles") <= 2, "a .bed", "have several ALT alleles")
    names = ids(panel.samples["name"], panel.notes)
    chroms, flags = _chromosomes(panel.variants["chrom"].unique().to_list(), panel.notes)
    sites = panel.variants.select(
        pl.col("chrom").replace(chroms),
        "variant",
        pl.lit(0),
        pl.col("pos").fill_null(0),
        pl.col("alt").fill_null("0"),
        "ref",
    )
    has_haploids = False
    with replacing_all(files_of(output)) as (bed, bim, fam):
        fam.write("".join(f"{name}\t{name}\t0\t0\t0\t-9\n" for name in names).encode())
        bim.write(sites.write_csv(separator="\t", include_header=False, quote_style="never").encode())
        bed.write(MAGIC)
        for part in panel.parts(set()):
            bed.write(_packed(_diploid(part, names)))
            has_haploids |= bool((part.calls.call_ploidy == 1).any())
    panel.notes.extend([HAPLOID] * has_haploids + [WITHOUT_DS] * panel.dataset["has_ds"])
    if flags:
        panel.notes.append(f"PLINK needs these flags to read the chromosomes: {' '.join(flags)}")
    return panel


def _chromosomes(names: list[str], notes: list[str]) -> tuple[dict[str, str], list[str]]:
    """Return new names for those that PLINK would refuse, and the flags that it needs for the rest."""
    numbers = {name: int(found[1]) for name in names if (found := NUMBERED.fullmatch(name))}
    highest, renamed = max(numbers.values(), default=0), {}
    if highest > MOST_CHROMOSOMES or len(set(numbers.values())) < len(numbers):
        renamed, highest = {name: f"contig{name}" for name in numbers}, 0
        notes.append(
            "Numbered chromosomes are written as contig1, contig2..., as PLINK cannot number them so."
        )
    flags = [f"--chr-set {highest}"] * (highest > HUMAN_AUTOSOMES)
    return renamed, flags + ["--allow-extra-chr"] * bool(renamed or len(numbers) < len(names))


def _diploid(part: Part, names: list[str]) -> Bytes:
    dosage, ploidy = part.calls.dosage, part.calls.call_ploidy
    if (ploidy == 2).all():
        return dosage
    is_called = dosage != MISSING
    if (polyploid := np.argwhere(is_called & (ploidy > 2))).size:
        row, slot = polyploid[0].tolist()
        raise DataError(
            f"A .bed holds diploid calls, but {names[slot]} is polyploid at {part.variants['variant'][row]}.",
            fix="Export a VCF or HapMap, or choose the diploids with --accessions.",
        )
    return np.where(is_called & (ploidy == 1), 2 * dosage, dosage)


def _packed(dosage: Bytes) -> bytes:
    m, n = dosage.shape
    codes = np.zeros((m, -(-n // 4) * 4), np.uint8)
    # The bits of this constant are the codes 11, 10, 00 and 01, for the dosages 0, 1, 2 and missing.
    codes[:, :n] = np.uint8(0b01_00_10_11) >> (dosage & 3) * np.uint8(2) & 3
    words = codes.view("<u4")
    packed: Bytes = (words | words >> 6 | words >> 12 | words >> 18).astype(np.uint8)
    return packed.tobytes()
