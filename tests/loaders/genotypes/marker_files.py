"""Writes one set of calls in each format, and reads a file without a warehouse."""

from collections import Counter
from types import SimpleNamespace

import numpy as np
import pyarrow as pa

from tests.support import Notes
from warehouse.loaders.detect import format_of
from warehouse.loaders.genotypes.parse import open_genotypes
from warehouse.schema.genotype_options import GenotypeOptions

NONE = 255


def opened(path, **given):
    options = GenotypeOptions(**{k: str(v) if k == "marker_map" else v for k, v in given.items()})
    form = format_of(path, options.format, options.sheet, given.get("marker_map"))
    with open_genotypes(path, form, options, lambda _: None) as file:
        blocks = [file.parse(part) for part in file.parts]
    sites = pa.concat_tables(pa.table(block.sites | block.details) for block in blocks).to_pydict()
    dosage = np.vstack([block.calls.dosage for block in blocks])
    notes = Notes()
    tallies = sum((block.tallies for block in blocks), Counter())
    notes.report(file.notes + file.describe(tallies))
    return SimpleNamespace(
        **vars(file) | sites | {"notes": notes}, blocks=blocks, dosage=dosage, tallies=tallies
    )


def table(rows, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def spelt(calls, codes, missing):
    return [missing if call == NONE else codes[call] for call in calls]


def random_calls(seed, m, n):
    return np.random.default_rng(seed).choice([0, 1, 2, NONE], (m, n), p=[0.4, 0.2, 0.35, 0.05])


def names(dosage):
    return [f"m{i}" for i in range(len(dosage))], [f"s{j}" for j in range(dosage.shape[1])]


def place(i):
    return f"chr{i % 3 + 1}", 1000 * (i + 1)


def map_text(dosage):
    """Every marker is A/G on the forward strand."""
    rows = [[name, *place(i), "A", "G"] for i, name in enumerate(names(dosage)[0])]
    return table([["SNP", "Chromosome", "Position", "REF", "ALT"], *reversed(rows)])


def dartseq(dosage, two_rows=False, codes="021"):
    """Every second tag is on the minus strand."""
    head = ["AlleleID", "Chrom_v1", "ChromPosSnp_v1", "Strand_v1", "AlnCnt_v1", "SNP"]
    head += ["FreqHomRef", "FreqHets", "FreqHomSnp", "RepAvg"]
    n = dosage.shape[1]
    rows = [["*"] * len(head) + [fact] * n for fact in ("DX24-1", "911119058003", "2", "B", "7")]
    rows.append(head + names(dosage)[1])
    for i, calls in enumerate(dosage):
        strand, snp = (("Plus", "5:A>G"), ("Minus", "5:T>C"))[i % 2]
        where = [*place(i), strand, 1]
        scores = [*(f"{np.sum(calls == d) / max(1, np.sum(calls != NONE)):.6f}" for d in range(3)), 1]
        if two_rows:
            rows.append([f"{i}|F|0--{snp}", *where, "", *scores, *spelt(calls, "110", "-")])
        own = spelt(calls, "011" if two_rows else codes, "-")
        rows.append([f"{i}|F|0-{snp}-{snp}", *where, snp, *scores, *own])
    return table(rows)


def dartag(dosage, ploidy=2):
    markers, samples = names(dosage)
    rows = [
        [m, 9, 9, *place(i), *spelt(dosage[i], range(ploidy, -1, -1), "NA")] for i, m in enumerate(markers)
    ]
    return table([["MarkerID", "AvgCountRef", "AvgCountSnp", "Chrom", "ChromPos", *samples], *rows])


def silico(dosage):
    rows = [[i, *place(i), 1, *spelt(calls, "011", "-")] for i, calls in enumerate(dosage)]
    return table([["CloneID", "Chrom_v1", "ChromPos_v1", "Reproducibility", *names(dosage)[1]], *rows])


def matrix(dosage, corner="Marker", codes="012", turned=False, missing="NA", separator=","):
    markers, samples = names(dosage)
    across, down, calls = (markers, samples, dosage.T) if turned else (samples, markers, dosage)
    rows = [[name, *spelt(own, codes, missing)] for name, own in zip(down, calls, strict=True)]
    return table([[corner] * (corner is not None) + across, *rows], separator)


def kasp_long(dosage):
    markers, samples = names(dosage)
    rows = [
        [marker, sample, call, 1.2, 0.3]
        for marker, calls in zip(markers, dosage, strict=True)
        for sample, call in zip(samples, spelt(calls, ["A:A", "G:A", "G:G"], "Uncallable"), strict=True)
    ]
    return table([["MarkerName", "SampleName", "SNPcall", "Xvalue", "Yvalue"], *rows])
