import csv
import gzip

import numpy as np
import pytest

from tests.loaders.genotypes.marker_files import NONE, dartag, dartseq, opened, random_calls
from tests.support import real, write
from warehouse.errors import InputError, UsageError
from warehouse.loaders.genotypes import grid

RABIEI = "Ascochyta_rabiei_vX"
HEAD = "AlleleID,SNP,RepAvg,a,b\n"


def report(name):
    return real(f"dart-reports/{name}.csv.gz")


def plain_reading(name, last_label):
    with gzip.open(report(name), "rt") as file:
        header, *rows = (row for row in csv.reader(file) if row[0] != "*")
    start = header.index(last_label) + 1
    return header[start:], np.array([row[start:] for row in rows])


def test_both_real_layouts_give_the_published_counts():
    two, one = (opened(report(f"Report_DAsc19-4353_SNP_{n}"), assembly=RABIEI) for n in ("2", "mapping_2"))
    assert [np.sum(one.dosage == d) for d in (0, 1, 2, NONE)] == [366_396, 809, 40_084, 6_905]
    assert one.dosage.shape == (1474, 281)
    assert np.array_equal(one.dosage, two.dosage)
    for name in ("variant", "chrom", "pos", "ref", "alt", "reproducibility", "n_alignments", "samples"):
        assert getattr(one, name) == getattr(two, name)
    assert (one.chrom[0], one.pos[0], one.pos.count(None)) == ("RYYQ01000010.1_ctg09", 1164669, 77)
    assert "1,474 of 1,474" in two.notes.of("frequencies_checked")
    assert not one.is_stranded
    facts = {name: values[0] for name, values in one.sample_attributes.items()}
    assert (facts["plate"], facts["well_row"], facts["well_column"]) == ("2", "F", "9")


@pytest.mark.parametrize(
    ("name", "last_label", "shape", "dosages"),
    [
        ("Report_DAsc19-4353_SilicoDArT_1", "Reproducibility", (1841, 281), {"0": 0, "1": 1}),
        ("testset_SilicoDArT", "Reproducibility", (255, 218), {"0": 0, "1": 1}),
        ("iris_DArT_Allele_Dose_Report", "ChromPos", (500, 150), {"0": 2, "1": 1, "2": 0}),
        ("testset_SNPs_2Row", "RepAvg", (255, 250), {"10": 0, "11": 1, "01": 2}),
    ],
)
def test_real_reports_match_a_plain_reading(name, last_label, shape, dosages):
    file = opened(report(name), assembly=RABIEI if "DAsc" in name else None)
    samples, cells = plain_reading(name, last_label)
    cells = np.char.add(cells[::2], cells[1::2]) if "2Row" in name else cells
    assert file.dosage.shape == shape
    assert file.dosage.tolist() == [[dosages.get(cell, NONE) for cell in row] for row in cells]
    assert file.is_dominant == ("Silico" in name)
    if "iris" in name:
        assert (file.samples[0], file.sample_attributes["dart_id"]) == ("Sample_1", samples)
    else:
        assert file.accessions == samples


def test_several_assemblies_need_a_choice():
    path = report("Report_DAsc19-4353_SNP_2")
    with pytest.raises(UsageError, match=r"3 assemblies(.|\n)*--assembly"):
        opened(path)
    with pytest.raises(UsageError, match=f"Did you mean '{RABIEI}'"):
        opened(path, assembly="Ascochyta_rabiei")


@pytest.mark.parametrize("two_rows", [False, True])
def test_inbreds_without_a_heterozygote_in_small_blocks(tmp_path, monkeypatch, two_rows):
    monkeypatch.setattr(grid, "BLOCK_CHARACTERS", 250)
    dosage = random_calls(1, 31, 9)
    dosage[dosage == 1] = 2
    file = opened(write(tmp_path / "r.csv", dartseq(dosage, two_rows)))
    assert len(file.blocks) > 5
    assert np.array_equal(file.dosage, dosage)
    assert (set(file.ref), set(file.alt), file.is_stranded) == ({"A"}, {"G"}, True)


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.replace(",", ";").replace(".", ","),
        lambda text: text.replace(",", "\t").replace("\n", "\r\n"),
        lambda text: text.replace("\n", ",,\n,,,\n"),
        lambda text: text.replace(",", ", ").replace("AlleleID", "MarkerName").replace(" SNP", "Variant"),
        lambda text: "\ufeffOrder 7, final\n\n" + text.replace(",-", ",NA").rstrip(),
        lambda text: "".join('"' + line.replace(",", '","') + '"\n' for line in text.splitlines()),
        lambda text: text[text.index("AlleleID") :],
    ],
)
def test_resaved_reports_read_the_same(tmp_path, resave):
    dosage = random_calls(2, 6, 5)
    file = opened(write(tmp_path / "r.csv", resave(dartseq(dosage, two_rows=True))))
    assert np.array_equal(file.dosage, dosage)
    assert (file.samples[-1], file.pos[-1], file.alt[-1]) == ("s4", 6000, "G")
    assert "6 of 6" in file.notes.of("frequencies_checked")


@pytest.mark.parametrize(("codes", "how"), [("012", "1 and 2"), ("120", "REF and SNP")])
def test_recoded_calls_contradict_the_freq_columns(tmp_path, codes, how):
    recoded = dartseq(random_calls(3, 40, 50), codes=codes).splitlines(keepends=True)
    delivered = dartseq(random_calls(3, 40, 50)).splitlines(keepends=True)
    for n_lines in (46, 34):  # all 40 markers, and 28 of them
        with pytest.raises(InputError, match=f"with {how} exchanged"):
            opened(write(tmp_path / "r.csv", "".join(recoded[:n_lines] + delivered[n_lines:])))


def test_a_report_with_gaps_in_its_strand_column_is_not_stranded(wh, tmp_path):
    text = dartseq(random_calls(3, 4, 5))
    wh.load(write(tmp_path / "full.csv", text), write(tmp_path / "gaps.csv", text.replace("Minus", "", 1)))
    assert wh.sql("select dataset, is_stranded from datasets order by 1").rows() == [
        ("full", True),
        ("gaps", False),
    ]


def test_positions_come_from_the_tag_its_strand_and_the_offset(tmp_path):
    text = (
        "AlleleID,SNP,Chrom_v1,ChromPosTag_v1,Strand_v1,RepAvg,a\n"
        "p,12:A>C,1,100,Plus,1,0\nq,12:A>C,1,100,Minus,98.5,0\nr,12:A>C,,0,,,0\n"
    )
    file = opened(write(tmp_path / "r.csv", text))
    assert (file.pos, file.chrom) == ([112, 88, None], ["1", "1", "Un"])
    assert (file.ref, file.alt) == (["A", "T", "A"], ["C", "G", "C"])
    assert file.reproducibility == [1, 0.985, None]
    assert "approximate" in file.notes.of("positions")


def test_repeated_names_are_samples_of_one_accession(tmp_path):
    file = opened(write(tmp_path / "r.csv", "AlleleID,SNP,RepAvg,A,A,A#2,007,NA\nm,1:A>G,1,2,2,0,1,-\n"))
    assert file.samples == ["A", "A#3", "A#2", "007", "NA"]
    assert file.accessions == ["A", "A", "A#2", "007", "NA"]
    assert file.dosage.tolist() == [[1, 1, 0, 2, NONE]]


def test_calls_that_say_nothing_are_missing_and_counted(tmp_path):
    path = write(tmp_path / "r.csv", "AlleleID,SNP,RepAvg,a,b,c,d\nm,,1,0,1,1,0\nm,1:A>G,1,0,-,1,1\n")
    assert opened(path).dosage.tolist() == [[NONE, NONE, 1, 2]]
    haploid = opened(path, ploidy=1)
    assert haploid.dosage.tolist() == [[NONE, NONE, NONE, 1]]
    assert haploid.tallies["neither"] == 1
    assert haploid.tallies["haploid_hets"] == 1


def test_dartag_counts_ref_up_to_its_ploidy(tmp_path):
    dosage = np.array([[0, 1, 4], [3, NONE, 2]])
    with pytest.raises(InputError, match="highest dose is 4, in 1 call"):
        opened(write(tmp_path / "few.csv", dartag(dosage + 2 * (dosage != NONE), ploidy=6)))
    dosage = np.tile(dosage, (20, 1))
    path = write(tmp_path / "r.csv", dartag(dosage, ploidy=4))
    file = opened(path)
    assert np.array_equal(file.dosage, dosage)
    assert (file.ref[0], file.alt[0]) == ("<REF>", "<ALT>")
    assert opened(path, ploidy=6).dosage[0].tolist() == [2, 3, 6]
    with pytest.raises(InputError, match="line 2: s0 has '4'"):
        opened(path, ploidy=2)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("r", "AlleleID,CloneID,AlleleSequence,a\nc_1|Ref,c_1,ACG,1\nc_1|Alt,c_1,ATG,0\n", "counts or MADC"),
        ("r_SNPcount", HEAD + "m,,1,31,0\nm,1:A>G,1,0,17\n", "counts file"),
        ("r", HEAD + "m,,1,31,0\nm,1:A>G,1,0,17\n", "line 2: a has '31'"),
        ("r", HEAD + "1|F|0--1:A>G,,1,1,0\n2|F|0-1:A>G-1:A>G,1:A>G,1,0,1\n", "line 3: .* does not pair"),
        ("r", HEAD + "m,1:A>G,1,0,1\nm,,1,1,0\n", "line 2: .* does not pair"),
        ("r", HEAD + "m,,1,1,0\n", "line 2: m has no SNP row"),
        ("r", HEAD + "m,1:A>G,1,0,1\nn,1:A>G,1,0\n", "line 3: the row has 4 cells"),
        ("r", HEAD + "m,1:A>G,1,0,1,2\nn,1:A>G,1,0\n", "line 2: the row has 6 cells"),
        ("r", HEAD + "m,1:A>G,high,0,1\n", "line 2: RepAvg is 'high'"),
        ("r", HEAD + "m,01:05,1,0,1\n", "line 2: the SNP is '01:05'"),
        ("r", HEAD, "no rows below"),
        ("r", "AlleleID,SNP,RepAvg,a,,b\nm,1:A>G,1,0,1,1\n", "column 5 has no name"),
        ("r", "MarkerID,AvgCountRef,Chrom,ChromPos,a\n" + "m,1,1,1.23E+07,2\n" * 20, "line 2: the position"),
        ("r", "MarkerID,AvgCountRef,a\nm,1,3\n", "Give --ploidy"),
    ],
)
def test_bad_reports_are_refused(tmp_path, name, text, message):
    with pytest.raises(InputError, match=message):
        opened(write(tmp_path / f"{name}.csv", text))
