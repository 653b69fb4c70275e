"""One A/G site with an ALT frequency of 0.8 is the same in every format."""

import numpy as np
import pytest

from tests.support import vcf_text, write

NAMES = [f"s{i}" for i in range(10)]
DOSAGES = [2, 0, 2, 1, 2, 2, 1, 2, 2, 2]
HEIGHTS = [5.1, 1.2, 4.7, 3.3, 5.4, 4.9, 2.6, 5.0, 5.5, 4.4]


def spelt(spellings):
    return [spellings[dosage] for dosage in DOSAGES]


def test_vcf_bed_hapmap_and_dart_give_g_one_frequency_and_one_effect(wh, tmp_path):
    write(tmp_path / "vcf.vcf", vcf_text(NAMES, [spelt(["0/0", "0/1", "1/1"])]))
    # PLINK 1.9 makes the rarer allele, here A, allele 1 unless it is told to keep the order.
    for name, alleles, bits in (("bed", "G A", [3, 2, 0]), ("bed_by_frequency", "A G", [0, 2, 3])):
        write(tmp_path / f"{name}.bim", f"1 m1 0 100 {alleles}\n")
        write(tmp_path / f"{name}.fam", "".join(f"0 {sample} 0 0 0 -9\n" for sample in NAMES))
        packed = sum(code << 2 * slot for slot, code in enumerate(spelt(bits)))
        (tmp_path / f"{name}.bed").write_bytes(b"\x6c\x1b\x01" + packed.to_bytes(3, "little"))
    hapmap = [
        ["rs# alleles chrom pos strand assembly# center protLSID assayLSID panelLSID QCcode", *NAMES],
        ["m1 A/G 1 100 + NA NA NA NA NA NA", *spelt("ARG")],
    ]
    write(tmp_path / "hapmap.hmp.txt", "".join(" ".join(row).replace(" ", "\t") + "\n" for row in hapmap))
    dart = [
        ["AlleleID,CloneID,AlleleSequenceRef,AlleleSequenceSnp,SNP,SnpPosition,CallRate,RepAvg", *NAMES],
        ["1|F|0-2:A>G-2:A>G,1,TGAC,TGGC,2:A>G,2,1,1", *spelt("021")],
    ]
    write(tmp_path / "dart.csv", "".join(",".join(row) + "\n" for row in dart))
    rows = (f"{name},{height}\n" for name, height in zip(NAMES, HEIGHTS, strict=True))
    write(tmp_path / "t.csv", "accession,height\n" + "".join(rows))
    names = ["vcf.vcf", "bed.bed", "bed_by_frequency.bed", "hapmap.hmp.txt", "dart.csv"]
    wh.load(*(tmp_path / name for name in [*names, "t.csv"]))

    slope = np.polyfit(DOSAGES, HEIGHTS, 1)[0]
    for dataset in (name.partition(".")[0] for name in names):
        result = wh.run("gwas", dataset=dataset, model="linear", plots=False)
        found = result.select("effect_allele", "effect_allele_frequency", "effect").row(0)
        expected = ("A", 0.2, -slope) if dataset == "bed_by_frequency" else ("G", 0.8, slope)
        assert found[0] == expected[0], dataset
        assert found[1:] == pytest.approx(expected[1:], rel=1e-5)  # the scan is in single precision
