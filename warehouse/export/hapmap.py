"""Writes HapMap with a letter per allele, and REF first in `alleles`."""

from collections import defaultdict
from pathlib import Path

import polars as pl

from warehouse.export.bgzf import write_text
from warehouse.export.cells import Call, genotype_cells, joined, lines
from warehouse.export.panel import HAPLOID, WITHOUT_DS, Panel, Part
from warehouse.export.target import replacing
from warehouse.loaders.genotypes.hapmap.parse import COLUMNS

ALLELES = pl.concat_str("ref", "alt", separator=",", ignore_nulls=True).str.replace_all(",", "/")


def write(panel: Panel, output: Path) -> Panel:
    panel = panel.only(
        ALLELES.str.contains(r"^[ACGT+-](/[ACGT+-])*$"), "HapMap", "have alleles other than one base, + or -"
    )
    assembly = " ".join((panel.dataset["assembly"] or "NA").split())
    rest = "\t".join(["+" if panel.dataset["is_stranded"] else "NA", assembly, *["NA"] * 5])
    lengths: set[int] = set()

    def render(part: Part) -> bytes:
        sites = part.variants.select("variant", ALLELES, "chrom", pl.col("pos").fill_null(0)).rows()
        by_alleles = defaultdict(list)
        for row, site in enumerate(sites):
            by_alleles[site[1][::2]].append(row)
        texts: dict[int, bytes] = {}
        for letters, rows in by_alleles.items():

            def spell(call: Call, letters: str = letters) -> str:
                lengths.add(len(call))
                return "".join("N" if a is None else letters[a] for a in call) * (2 if len(call) == 1 else 1)

            cells = genotype_cells(part, rows, panel.dataset["ploidy"] or 2, spell)
            texts |= dict(zip(rows, joined([cells]), strict=True))
        return lines(
            ("\t".join([*map(str, site), rest]) for site in sites), (t for _, t in sorted(texts.items()))
        )

    head = "\t".join([*COLUMNS, *panel.samples["name"]]) + "\n"
    with replacing(output) as file:
        write_text(output, file, head.encode(), render, panel.parts(set()))
    panel.notes.extend([HAPLOID] * (1 in lengths) + [WITHOUT_DS] * panel.dataset["has_ds"])
    return panel
