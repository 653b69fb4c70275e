import gzip
import random

import polars as pl
import pytest

from tests.loaders.genotypes.parsed import columns, read
from tests.support import peer, real, vcf_text, write
from warehouse.errors import InputError
from warehouse.loaders.shared import lines

FAM = "f a 0 0 0 -9\nf b 0 0 0 -9\nf c a b 0 -9\nf d 0 0 0 -9\nf e 0 0 0 -9\n"
BIM = "1 m1 0 100 G A\n1 m2 0 200 T C\n"
BED = bytes([0x6C, 0x1B, 1, 0b11_10_01_00, 0b10, 0b00_00_11_11, 0b01])


def fileset(folder, bed=BED, bim=BIM, fam=FAM):
    write(folder / "a.bim", bim)
    write(folder / "a.fam", fam)
    (folder / "a.bed").write_bytes(bed)
    return folder / "a.bed"


def test_bits_alleles_and_families(tmp_path):
    file, variants = read(fileset(tmp_path))
    assert columns(variants, "ref", "alt", "dosage") == [
        ("A", "G", [2, None, 1, 0, 1]),
        ("C", "T", [0, 0, 2, 2, None]),
    ]
    assert (file.samples, file.sample_attributes["mother"][2], file.notes) == (list("abcde"), "b", [])


def test_unseen_alleles_and_unplaced_variants(tmp_path):
    bed = BED[:3] + bytes([0b11_11_01_11, 0b11, 0b00_00_01_00, 0b00])
    variants = read(fileset(tmp_path, bed, "0\tm1\t0\t0\t0\tA\r\n\r\n1 . 7 T 0"))[1]
    calls = [0, None, 0, 0, 0]
    assert columns(variants, "pos", "ref", "alt", "dosage") == [
        (None, "A", None, calls),
        (7, "T", None, calls),
    ]


def test_names_that_plink_split_at_an_underscore_are_joined_again(tmp_path):
    fam = "".join(f"{name} 0 0 0 -9\n" for name in ("TMS 1", "IITA 1", "007 007", "0 x", "0 x"))
    file, _ = read(fileset(tmp_path, fam=fam))
    assert (file.samples, file.accessions[3:]) == (["TMS_1", "IITA_1", "007", "x", "x#2"], ["x", "x"])


def test_files_that_do_not_belong_together(tmp_path):
    six = BED[:4] + b"\x0e" + BED[5:]
    for files, problem in [
        ({"bed": BED[:-1]}, "has 6 bytes, but 2 variants in a.bim and 5 samples in a.fam need 7"),
        ({"bed": b""}, "has 0 bytes"),
        ({"bim": BIM * 2}, "4 variants"),
        ({"bim": BIM[:15]}, "1 variant in"),
        ({"bed": six}, "calls for more than the 5 samples"),
        ({"bed": b"chr1\t5\t9\n"}, "not a PLINK .bed"),
        ({"bed": BED[:2] + b"\0" + BED[3:]}, "variant by variant"),
        ({"bim": BIM.replace("200", "x")}, "a.bim, line 2: POS is 'x'"),
        ({"fam": FAM.replace("f b", "f b b")}, "a.fam, line 2: there are 7 columns"),
        ({"fam": ""}, "no samples"),
    ]:
        with pytest.raises(InputError, match=problem):
            read(fileset(tmp_path, **files))
    path = fileset(tmp_path)
    (tmp_path / "a.fam").unlink()
    with pytest.raises(InputError, match=r"a\.bed: a\.fam"):
        read(path)


def test_a_last_sample_with_only_allele_1_is_loaded_with_a_warning(tmp_path):
    file, variants = read(fileset(tmp_path, BED + BED[3:] * 49, BIM * 50, FAM + "f B73 0 0 0 -9\n"))
    assert {variant["dosage"][-1] for variant in variants} == {2}
    assert [(note.level, note.code) for note in file.notes] == [("warning", "last_sample_like_padding")]


def test_a_variant_that_plink_ignores_for_its_negative_position_has_no_calls(tmp_path):
    variants = read(fileset(tmp_path, bim=BIM.replace("100", "-100")))[1]
    assert columns(variants, "pos", "dosage") == [(None, [None] * 5), (200, [0, 0, 2, 2, None])]


@pytest.mark.parametrize("n", [1, 6, 7, 8])
def test_what_plink_makes_of_a_vcf_gives_the_same_calls(tmp_path, monkeypatch, n):
    monkeypatch.setattr(lines, "CHUNK_BYTES", 7)
    rng = random.Random(n)
    records = [rng.choices(["0/0", "0/1", "1/1", "./."], k=n) for _ in range(40)]
    vcf = write(tmp_path / "a.vcf", vcf_text([f"s{i}" for i in range(n)], records))
    peer("plink2", "--vcf", vcf, "--make-bed", "--out", tmp_path / "b", "--memory", 640)
    assert read(tmp_path / "b.bed")[1] == read(vcf)[1]


def test_the_rice_panel_has_plinks_counts_and_its_published_loci(wh, tmp_path):
    folder = real("rice-44k-plink")
    wh.load(folder / "UNL.bed.gz")
    for name in ("UNL.bed", "UNL.bim"):
        (tmp_path / name).write_bytes(gzip.decompress((folder / f"{name}.gz").read_bytes()))
    peer(
        "plink2",
        "--bed",
        "UNL.bed",
        "--bim",
        "UNL.bim",
        "--fam",
        folder / "UNL.fam",
        "--freq",
        "counts",
        "--memory",
        640,
        cwd=tmp_path,
    )
    counts = pl.read_csv(tmp_path / "plink2.acount", separator="\t").select(
        "ID", "REF", "ALT", "ALT_CTS", "OBS_CT"
    )
    query = "select variant, ref, alt, round(2 * n_called * alt_frequency), 2 * n_called from variants"
    assert wh.sql(f"{query} order by variant_id").rows() == counts.rows()
    assert len(counts) == 36_901
    wh.load(folder / "44kPhenos.csv", column={"accession": "PlinkIDs"})
    wh.run("gwas", trait=["Plant.height", "Na.Root.LSMEAN"], plots=False)
    leads = wh.sql("select trait, chrom, pos from gwas_leads where threshold = 'bonferroni'").rows()
    # SD1 (Zhao et al. 2011) and OsHKT1;1 (Campbell et al. 2017).
    for locus in (("Plant.height", "1", 38.4e6), ("Na.Root.LSMEAN", "4", 30.6e6)):
        assert any(lead[:2] == locus[:2] and abs(lead[2] - locus[2]) < 5e5 for lead in leads)
