"""Writes VCF 4.2, with each of GT, DP, GQ, DS and PS that the dataset has."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

import warehouse
from warehouse.errors import count
from warehouse.export.bgzf import write_text
from warehouse.export.cells import Call, cells_by_lookup, genotype_cells, joined, lines
from warehouse.export.panel import Panel, Part
from warehouse.export.target import replacing
from warehouse.genetics.arrays import Cells
from warehouse.genetics.genotypes import DS_SCALE, MISSING, WHOLE_CHROMOSOME
from warehouse.loaders.shared.vcf_header import FIXED
from warehouse.notes import info, warning

FIELDS = {
    "gt": 'Type=String,Description="Genotype"',
    "dp": 'Type=Integer,Description="Read depth"',
    "gq": 'Type=Integer,Description="Genotype quality"',
    "ds": 'Type=Float,Description="Dosage of all ALT alleles"',
    "ps": 'Type=Integer,Description="Phase set"',
}
SCORES = {"ar2": "Allelic r2 of imputation", "dr2": "Dosage r2 of imputation"}
# PLINK 2 uses this flag to say that REF may differ from the genome's base.
PROVISIONAL = '##INFO=<ID=PR,Number=0,Type=Flag,Description="Provisional reference allele">'
VALID_ALLELES = r"^[ACGTN]+ (([ACGTN]+|\*|<[^>]+>|[^,]*[\[\].][^,]*)(,|$))+$"
MAX_TBI_POSITION = 2**29


def write(panel: Panel, output: Path) -> Panel:
    sides = [side for side in ("dp", "gq", "ds") if panel.dataset[f"has_{side}"]]
    counts = panel.phase_counts
    names = [*sides, "ps"] if counts["n_in_phase_sets"].sum() else sides
    keys = ":".join(["gt", *names]).upper()
    # Programs such as Beagle take a sample as phased only if its homozygous calls have bars too.
    is_wholly_phased = (counts["n_unphased"] == 0).to_numpy() if len(counts) else None

    def render(part: Part) -> bytes:
        rows = list(range(len(part.variants)))
        fields = [genotype_cells(part, rows, panel.dataset["ploidy"] or 2, _format_call, is_wholly_phased)]
        fields += [_phase_sets(part) if name == "ps" else _scores(part, name) for name in names]
        flags = ["PR"] if panel.dataset["ref_is_genome"] is False else []
        return lines((_site(site, flags, keys) for site in part.variants.to_dicts()), joined(fields))

    parts = panel.parts({*sides, "phase"} if len(counts) else set(sides))
    with replacing(output) as file:
        write_text(output, file, _header(panel, names), render, parts)
    _advise(panel)
    return panel


def _header(panel: Panel, sides: list[str]) -> bytes:
    dataset, variants = panel.dataset, panel.variants
    filters = {name for cell in variants["filter"].drop_nulls().unique() for name in cell.split(";")}
    # A declared DR2 also tells a later load that calls without reads are imputed.
    scores = [key for key in SCORES if variants[key].count() or (key == "dr2" and dataset["is_imputed"])]
    rows = [
        "##fileformat=VCFv4.2",
        f"##source=warehouse {warehouse.__version__}",
        *([f"##reference={' '.join(dataset['assembly'].split())}"] if dataset["assembly"] else []),
        *(f"##contig=<ID={name}>" for name in variants["chrom"].unique(maintain_order=True)),
        *(f'##FILTER=<ID={name},Description="As loaded">' for name in sorted(filters - {"PASS"})),
        *(f'##INFO=<ID={key.upper()},Number=1,Type=Float,Description="{SCORES[key]}">' for key in scores),
        *([PROVISIONAL] if dataset["ref_is_genome"] is False else []),
        *(f"##FORMAT=<ID={key.upper()},Number=1,{FIELDS[key]}>" for key in ["gt", *sides]),
        "\t".join([*FIXED, *panel.samples["name"]]),
    ]
    return "".join(f"{row}\n" for row in rows).encode()


def _site(site: dict[str, Any], flags: list[str], keys: str) -> str:
    info = [f"{key.upper()}={site[key]}" for key in SCORES if site[key] is not None]
    cells = [site["chrom"], site["pos"] or 0, *map(site.get, ("variant", "ref", "alt", "quality", "filter"))]
    return "\t".join("." if c is None else str(c) for c in [*cells, ";".join(info + flags) or None, keys])


def _format_call(call: Call) -> str:
    return "/".join("." if allele is None else str(allele) for allele in call)


def _scores(part: Part, side: str) -> Cells:
    values = getattr(part.calls, side)
    if values is None:
        return np.full(part.calls.dosage.shape, b":.")
    missing, scale = np.iinfo(values.dtype).max, DS_SCALE if side == "ds" else 1
    return cells_by_lookup(values, lambda value: ":." if value == missing else f":{value / scale:g}")


def _phase_sets(part: Part) -> Cells:
    calls = part.calls
    if calls.phase is None or calls.phase_sets is None:
        return np.full(calls.dosage.shape, b":.")
    is_in_set = (calls.phase > 0) & (calls.dosage != MISSING) & (calls.phase_sets != WHOLE_CHROMOSOME)
    numbers, which = np.unique(calls.phase_sets[is_in_set], return_inverse=True)
    codes = np.zeros(is_in_set.shape, np.intp)
    codes[is_in_set] = which + 1
    return np.array([b":.", *(b":%d" % number for number in numbers.tolist())]).take(codes)


def _advise(panel: Panel) -> None:
    variants, notes = panel.variants, panel.notes
    alleles = pl.format("{} {}", "ref", pl.col("alt").fill_null("."))
    if n_invalid := len(variants.filter(~alleles.str.contains(VALID_ALLELES))):
        text = f"The alleles of {count(n_invalid, 'variant')} are not bases, which VCF requires."
        notes.append(warning("alleles_not_bases", text))
    if unplaced := variants["pos"].null_count():
        notes.append(info("no_position", f"POS is 0 for {count(unplaced, 'variant')} without a position."))
    if (variants["pos"] >= MAX_TBI_POSITION).any():
        notes.append(info("reader_flags", "Positions exceed 536 Mb, so index the file with tabix --csi."))
    if panel.samples["name"].str.contains(" ").any():
        text = "Some sample names have spaces, so PLINK needs --double-id and --vcf-idspace-to _."
        notes.append(info("reader_flags", text))
