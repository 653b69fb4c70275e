"""Writes HapMap with a letter per allele, and REF first in `alleles`."""

from collections import defaultdict
from pathlib import Path

import polars as pl

from warehouse.export.bgzf import write_text
from warehouse.export.cells import Call, genotype_cells, joined, lines
from warehouse.export.panel import Panel, Part
from warehouse.export.target import replacing
from warehouse.loaders.genotypes.hapmap.parse import COLUMNS

ALLELES = pl.concat_str("ref", "alt", separator=",", ignore_nulls=True).str.replace_all(",", "/")


def write(panel: Panel, output: Path) -> Panel:
    has_single_letters = ALLELES.str.contains(r"^[ACGT+-](/[ACGT+-])*$")
    panel = panel.only(has_single_letters, "HapMap", "alleles other than one base, + or -")
    assembly = " ".join((panel.dataset["assembly"] or "NA").split())
    rest = "\t".join(["+" if panel.dataset["is_stranded"] else "NA", assembly, *["NA"] * 5])
    lengths: set[int] = set()

    def render(part: Part) -> bytes:
        sites = part.variants.select("variant", ALLELES, "chrom", pl.col("pos").fill_null(0)).rows()
        by_alleles = defaultdict(list)
        for row, (_, alleles, *_) in enumerate(sites):
            by_alleles[alleles.replace("/", "")].append(row)
        texts: dict[int, bytes] = {}
        for letters, rows in by_alleles.items():

            def format_call(call: Call, letters: str = letters) -> str:
                lengths.add(len(call))
                return "".join("N" if a is None else letters[a] for a in call) * (2 if len(call) == 1 else 1)

            cells = genotype_cells(part, rows, panel.dataset["ploidy"] or 2, format_call)
            texts |= dict(zip(rows, joined([cells]), strict=True))
        starts = ("\t".join([*map(str, site), rest]) for site in sites)
        return lines(starts, (texts[row] for row in range(len(sites))))

    head = "\t".join([*COLUMNS, *panel.samples["name"]]) + "\n"
    with replacing(output) as file:
        write_text(output, file, head.encode(), render, panel.parts(set()))
    panel.report_lost_detail(has_haploids=1 in lengths)
    return panel
