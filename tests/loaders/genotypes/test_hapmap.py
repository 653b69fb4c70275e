import gzip
import re
from collections import Counter

import pytest
import xlsxwriter

from tests.loaders.genotypes.parsed import columns, read
from tests.support import real, write
from warehouse.errors import InputError
from warehouse.loaders.shared import lines

HEAD = "rs# alleles chrom pos strand assembly# center protLSID assayLSID panel QCcode"


def hapmap_text(rows, samples="a b c d", strand="+"):
    """A row is the alleles and the calls, between spaces."""
    cells = (row.partition(" ") for row in rows)
    body = (
        f"m{i} {a} 1 {i}00 {strand} v4 NA NA NA NA NA {calls}" for i, (a, _, calls) in enumerate(cells, 1)
    )
    return "\n".join([f"{HEAD} {samples}", *body, ""]).replace(" ", "\t")


CASES = {
    "A/G AA GA GG NN": ("A", "G", [0, 1, 2, None]),
    "G/A A R G N": ("G", "A", [2, 1, 0, None]),
    "C/T Y X c t": ("C", "T", [1, None, 0, 2]),
    "A/G -- 00 XX //": ("A", "G", [None] * 4),
    "A/G A/A G/A NA AN": ("A", "G", [0, 1, None, None]),
    "A/- AA A- -- NN": ("A", "-", [0, 1, 2, None]),
    "+/- + 0 - N": ("+", "-", [0, 1, 2, None]),
    "A/G A 0 - G": ("A", "G", [0, None, None, 2]),
    "A/G AAAG GGGG AAAA NNNN": ("A", "G", [1, 4, 0, None]),
    "A/G CC GG CG GG": ("G", "C", [2, 0, 1, 0]),
    "NA TT CC CT NN": ("C", "T", [2, 0, 1, None]),
    "A AA AA NN AA": ("A", None, [0, 0, None, 0]),
    "NA NN NN NN NN": ("N", None, [None] * 4),
    "A/C/T AA TC AT NN": ("A", "C,T", [0, 2, 1, None]),
}


@pytest.mark.parametrize("chunk", [1, 10_000])
def test_each_spelling_of_calls(tmp_path, monkeypatch, chunk):
    monkeypatch.setattr(lines, "CHUNK_BYTES", chunk)
    file, variants = read(write(tmp_path / "a.hmp.txt", hapmap_text(CASES)))
    assert columns(variants, "ref", "alt", "dosage") == list(CASES.values())
    assert variants[-1]["alleles"] == ["0/0", "1/2", "0/2", None]
    assert (file.assembly, file.ref_is_genome) == ("v4", False)
    (note,) = file.notes
    assert (note.level, note.code) == ("warning", "unlisted_alleles") and "1 marker" in note.text


def test_every_cell_has_its_own_width_unless_ploidy_is_given(tmp_path):
    path = write(tmp_path / "a.hmp", hapmap_text(["C/A AA CCCC CCCA ?"]))
    assert columns(read(path)[1], "dosage", "ploidy") == [([2, 0, 1, None], [2, 4, 4, 0])]
    assert columns(read(path, ploidy=4)[1], "dosage", "ploidy") == [([4, 0, 1, None], [4, 4, 4, 0])]
    with pytest.raises(InputError, match="sample c: the call 'CCCA' gives no dosage at ploidy 2"):
        read(path, ploidy=2)


def test_shortened_homozygotes_of_a_polyploid_need_the_ploidy(tmp_path):
    path = write(tmp_path / "a.hmp", hapmap_text(["C/A A C CCCA ?", "C/A CCAA C A ?"]))
    with pytest.raises(InputError, match=r"(?s)line 2, sample a: .*--ploidy 4"):
        read(path)
    assert columns(read(path, ploidy=4)[1], "dosage") == [([4, 0, 1, None],), ([2, 0, 4, None],)]


def test_a_position_that_pandas_wrote_with_a_decimal_point(tmp_path):
    text = hapmap_text(["A/G AA AG GG NN"]).replace("100", "100.0")
    assert columns(read(write(tmp_path / "a.hmp", text))[1], "pos") == [(100,)]


def test_the_minus_strand_repeated_names_and_declared_missing_codes(tmp_path):
    text = hapmap_text(["A/G AA AG GG fail"], "007 7 007 NA", "-").replace("100", "1e+05")
    file, variants = read(write(tmp_path / "a.hmp", text), missing=("fail",))
    assert columns(variants, "ref", "alt", "pos", "dosage") == [("T", "C", 100_000, [0, 1, 2, None])]
    assert (file.samples, file.accessions) == (["007", "7", "007#2", "NA"], ["007", "7", "007", "NA"])


def test_files_as_people_save_them(tmp_path):
    text = hapmap_text(["A/G AA AG GG NN", "C/T TT CT CC CC"])
    expected = read(write(tmp_path / "a.hmp", text))[1]
    for changed in (
        "\ufeff" + text.replace("\n", "\r\n"),
        text.replace("\n", "\r"),
        text.replace("\n", "\t\t\n"),
        text.rstrip(),
        "Panel 3\n\n" + text.replace("\n", "\n\t\t\n"),
        *(text.replace("\t", mark) for mark in (",", ";", " ", " \t ")),
        re.sub(r"[^\t\n]+", r'"\g<0>"', text),
    ):
        file, variants = read(write(tmp_path / "a.hmp", changed))
        assert (file.samples, variants) == (list("abcd"), expected), changed
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        for number, line in enumerate(text.splitlines()):
            sheet.write_row(number, 0, line.split("\t"))
    assert read(tmp_path / "a.xlsx")[1] == expected


def test_refusals(tmp_path):
    good = hapmap_text(["A/G AA AG GG NN", "C/T TT CT CC CT"])
    for text, problem in {
        good[:-2]: "line 3: the file is cut off",
        good.replace("\tTT", ""): "line 3: the row has 3 calls, the header 4",
        good.replace("\tTT", "\tTT\tTT"): "line 3: the row has 5 calls",
        good.replace("CC", "BB"): "line 3, sample c: the call 'BB' is not a genotype",
        good.replace("CC", "2"): "line 3, sample c: the call '2'",
        good.replace("200", "2.00E+02"): "line 3: POS is",
        good.replace("\tcenter", "").replace("v4\tNA", "v4"): "line 1: HapMap has 11 columns",
        good.replace("\tb\t", "\t\t"): "line 1: column 13 has no name",
        "marker,a\n": "no HapMap header",
    }.items():
        with pytest.raises(InputError, match=problem):
            read(write(tmp_path / "a.hmp", text))


def test_the_maize_panel_has_the_letters_of_its_file(wh):
    path = real("maize-282-hapmap/mdp_genotype.hmp.txt.gz")
    wh.load(path)
    rows = [line.split("\t") for line in gzip.decompress(path.read_bytes()).decode().splitlines()]
    assert wh.sql("select n_variants, n_samples, assembly from datasets").row(0) == (3093, 281, "AGPv1")
    assert wh.sql("select sample from samples order by slot")["sample"].to_list() == rows[0][11:]
    stored = wh.sql(
        "select variant, chrom, pos, ref, n_called, alt_frequency from variants order by variant_id"
    )
    for (variant, chrom, pos, ref, n_called, frequency), row in zip(stored.rows(), rows[1:], strict=True):
        letters = Counter("".join(row[11:]).replace("N", ""))
        assert (variant, chrom, pos, 2 * n_called) == (row[0], row[2], int(row[3]), letters.total())
        assert frequency == pytest.approx(1 - letters[ref] / letters.total())
