"""Tables of genotypes as other programs write them."""

from pathlib import Path

import numpy as np
import pytest

from tests.loaders.genotypes.marker_files import NONE, map_text, matrix, names, opened, random_calls, table
from tests.support import peer, vcf_text, write
from warehouse.errors import InputError
from warehouse.loaders.detect import format_of
from warehouse.loaders.genotypes import grid, sample_rows
from warehouse.loaders.shared.ambiguity import AmbiguousError

FILES = Path(__file__).parents[2] / "faults" / "files"
CALLS = random_calls(2, 26, 26)


def readings(path, **options):
    with pytest.raises(AmbiguousError) as error:
        opened(path, **options)
    return list(error.value.readings.values())


def test_gwaspoly_letters():
    file = opened(FILES / "letters-by-marker.csv")
    assert (file.samples, file.ref, file.alt) == (["Ada", "Bea", "Cy"], list("ACA"), list("GTT"))
    assert file.dosage.tolist() == [[1, 2, 4], [0, 1, 3], [2, 1, 4]]
    assert (file.blocks[0].calls.ploidy.tolist(), file.pos) == ([4, 4, 4], [100, 200, 50])


def test_letters_with_a_row_per_sample():
    file = opened(FILES / "letters-by-sample.csv", marker_map=FILES / "letters-by-sample-map.csv")
    assert (file.dosage[0].tolist(), file.alt[0], file.chrom) == ([0, 1, 2], "G", ["1", "1", "2"])


def test_hapmap_of_a_and_b(tmp_path):
    file = opened(FILES / "ab.hmp.txt")
    assert (file.dosage.tolist(), file.ref, file.alt) == ([[0, 1, 2]], ["A"], ["B"])
    text = (FILES / "ab.hmp.txt").read_text().replace("\t+\t", "\t-\t").replace("AA\tAB\tBB", "A\tH\tB")
    file = opened(write(tmp_path / "g.hmp.txt", text))
    assert (file.dosage.tolist(), file.ref, file.alt) == ([[0, 1, 2]], ["A"], ["B"])


@pytest.mark.parametrize(
    ("name", "row"),
    [("ab.hmp.txt", "Total\t\t1\t100" + "\t" * 10), ("letters-by-marker.csv", "Total,4,350,,,")],
)
def test_a_row_of_totals_is_no_marker(tmp_path, name, row):
    file = opened(write(tmp_path / name, (FILES / name).read_text() + row + "\n"))
    assert file.variant == opened(FILES / name).variant
    assert file.notes.of("summary_row")


@pytest.mark.parametrize("turned", [False, True])
@pytest.mark.parametrize(
    ("codes", "missing", "alleles", "dosages"),
    [
        (["AA", "GA", "GG"], "NN", ("A", "G"), [0, 1, 2]),
        (["A / A", "A / G", "G / G"], "N / N", ("A", "G"), [0, 1, 2]),
        (["A", "A/G", "G"], "-", ("A", "G"), [0, 1, 2]),
        (["a", "r", "g"], "", ("A", "G"), [0, 1, 2]),
        (["A|A", "G|A", "G|G"], "NA", ("A", "G"), [0, 1, 2]),
        (["AAAAAA", "AGAGGG", "GGGGGG"], "NA", ("A", "G"), [0, 4, 6]),
        (["AA", "AB", "BB"], "NC", ("A", "B"), [0, 1, 2]),
        (["A", "H", "B"], "-", ("A", "B"), [0, 1, 2]),
        (["AAAA", "AAAB", "BBBB"], "NA", ("A", "B"), [0, 1, 4]),
        (["1", "1/2", "2"], "-", ("<1>", "<2>"), [0, 1, 2]),
        (["1/1", "1/2", "2/2"], "0/0", ("<1>", "<2>"), [0, 1, 2]),
        (["0/0", "0/1", "1/1"], "./.", ("<REF>", "<ALT>"), [0, 1, 2]),
    ],
)
def test_every_spelling_gives_the_same_calls(tmp_path, monkeypatch, turned, codes, missing, alleles, dosages):
    monkeypatch.setattr(grid, "BLOCK_CHARACTERS", 900)
    monkeypatch.setattr(sample_rows, "BLOCK_CELLS", 300)
    text = matrix(CALLS, "Line" if turned else "SNP", codes, turned, missing)
    file = opened(write(tmp_path / "g.csv", text))
    assert (file.variant, file.samples) == names(CALLS)
    assert set(zip(file.ref, file.alt, strict=True)) == {alleles}
    assert np.array_equal(file.dosage, np.where(CALLS == NONE, NONE, np.take(dosages, CALLS, mode="clip")))


def test_the_map_says_which_allele_is_ref(tmp_path):
    marker_map = write(tmp_path / "map.csv", map_text(CALLS).replace("A,G", "G,A"))
    path = write(tmp_path / "g.csv", matrix(CALLS, "", ["GG", "AG", "AA"], turned=True))
    file = opened(path, marker_map=marker_map)
    assert np.array_equal(file.dosage, CALLS) and set(file.ref) == {"G"}


def test_an_unclear_orientation_is_asked_for(tmp_path):
    path = write(tmp_path / "g.csv", "id,Ada,Bea\nx1,AA,AG\nx2,AG,GG\nx3,GG,AA\n")
    assert [opened(path, **flags).samples for flags in readings(path)] == [["Ada", "Bea"], ["x1", "x2", "x3"]]
    contradicting = write(tmp_path / "c.csv", "Genotype,Ada,Bea\nsnp1,AA,AG\nsnp2,AG,GG\n")
    assert len(readings(contradicting)) == 2


def test_a_table_without_names_for_its_rows_is_refused(tmp_path):
    with pytest.raises(InputError, match="first column holds calls"):
        opened(write(tmp_path / "g.csv", "snp1,snp2,snp3\nAA,CT,GG\nAG,CC,GT\nGG,TT,TT\n"))


def test_a_table_without_a_header_is_refused(tmp_path):
    with pytest.raises(InputError, match="first row holds calls"):
        opened(write(tmp_path / "g.csv", matrix(CALLS).partition("\n")[2]), markers_in="rows")


def test_columns_beside_the_calls(tmp_path):
    file = opened(write(tmp_path / "s.csv", "Sample,Pop,m1,m2\nAda,west,AA,CT\nBea,east,AG,CC\n"))
    assert (file.variant, file.sample_attributes) == (["m1", "m2"], {"pop": ["west", "east"]})
    text = "SNP,Gene,alleles,chr,pos,Reference,CM\nm1,waxy,G/A,1,5,GG,AG\nm2,sh2,C/T,1,9,CC,TT\n"
    file = opened(write(tmp_path / "m.csv", text), format="matrix")
    assert (file.samples, file.ref, file.dosage.tolist()) == (
        ["Reference", "CM"],
        ["G", "C"],
        [[0, 1], [0, 2]],
    )
    assert "Gene" in file.notes.of("columns_not_read")


@pytest.mark.parametrize("labels", [("", ""), ("chrom", "position")])
def test_a_map_in_rows_below_the_header(tmp_path, labels):
    text = f"id,x,y,z\n{labels[0]},2,1,1\n{labels[1]},0,7.5,3\nAda,A,H,B\nBea,B,A,A\n"
    file = opened(write(tmp_path / "g.csv", text), format="matrix")
    assert (file.variant, file.cm, file.dosage[:, 0].tolist()) == (["z", "y", "x"], [3, 7.5, 0], [2, 1, 0])


@pytest.mark.parametrize(
    "text",
    [
        "accession,yield,m1,m2\nAda,12.5,AA,CT\nBea,9,AG,CC\n",
        "accession,location,m1,m2\nAda,Ibadan,AA,CT\nBea,Ubiaja,AG,CC\n",
        "accession,taste,colour,shape\nAda,A,B,A\nBea,B,B,A\n",
        "accession,sown,flowered\nAda,1/2,3/4\nBea,2/2,4/4\n",
        "accession,country,notes,remarks\nAda,GTA,,\nBea,TCA,,\n",
        "marker,allele1,allele2\nm1,A,G\nm2,C,T\n",
    ],
)
def test_other_tables_are_not_genotypes(tmp_path, text):
    assert format_of(write(tmp_path / "t.csv", text), None, None) in ("phenotypes", "passports")


@pytest.mark.parametrize(
    ("cell", "message"), [("AZ", "line 4: Cy has 'AZ'"), ("TT", "marker m3, sample Cy(.|\n)*--ploidy 4")]
)
def test_bad_letters_are_located(tmp_path, cell, message):
    text = (FILES / "letters-by-marker.csv").read_text().replace("TTTT", cell)
    with pytest.raises(InputError, match=message):
        opened(write(tmp_path / "g.csv", text), format="matrix")


@pytest.mark.parametrize("quote", ["", '"'])
def test_mappoly_has_its_parents_as_samples(tmp_path, quote):
    assert {"ploidy": 4} in readings(FILES / "mappoly.csv")
    text = (FILES / "mappoly.csv").read_text().replace("2,1\n", "2,5\n").replace("m1", f"{quote}m1{quote}")
    file = opened(write(tmp_path / "g.csv", text), ploidy=4)
    assert (file.samples, file.pos) == (["P1", "P2", "F0", "F1", "F2", "F3"], [1500, 2500])
    assert file.dosage.tolist() == [[3, 4, 4, 3, 3, 4], [1, 1, 0, 1, 2, NONE]]


def test_flapjack(tmp_path):
    file = opened(FILES / "flapjack.txt", marker_map=FILES / "flapjack.map")
    assert (file.chrom, file.cm, file.dosage[0].tolist()) == (["1H", "1H", "2H"], [1, 2, 3], [0, 2, 1])
    text = "# fjFile = GENOTYPE\n" + "# fjFavAllele\tx\tC\n" * 60 + "\tx\ty\nAda\tA\tG/T\nBea\tC\t-\n"
    marker_map = write(tmp_path / "map.txt", "# fjFile = MAP\n1H\t125\nx\t1H\t9000000\ny\t1H\t70\n")
    assert opened(write(tmp_path / "g.dat", text)).dosage.tolist() == [[0, 2], [1, NONE]]
    assert opened(tmp_path / "g.dat", marker_map=marker_map).pos == [9_000_000, 70]
    assert format_of(marker_map, None, None) == format_of(FILES / "flapjack.map", None, None) == "map"


def test_positions_in_cm_or_mb(tmp_path):
    file = opened(FILES / "cm.csv", marker_map=FILES / "cm-map.csv")
    assert (file.variant, file.cm, file.pos) == (["m1", "m2", "m3"], [0.5, 12.3, 4.1], [None] * 3)
    marker_map = write(tmp_path / "map.csv", (FILES / "cm-map.csv").read_text().replace("Position", "Mb"))
    assert opened(FILES / "cm.csv", marker_map=marker_map).pos == [500_000, 12_300_000, 4_100_000]


def test_dosages_just_outside_their_range():
    file = opened(FILES / "overshoot.csv", marker_map=FILES / "overshoot-map.txt")
    assert file.blocks[0].calls.ds.tolist() == [[0, 2000, 1370], [2000, 0, 2000], [1000, 0, 2000]]
    assert "2 dosages" in file.notes.of("dosages_clipped")


@pytest.mark.parametrize(
    ("codes", "answer", "dosages"),
    [
        ([0, 1, 4], {"ploidy": 4}, [0, 1, 4]),
        ([-1, 0, 1], {"dosage_coding": "centred"}, [0, 1, 2]),
        ([0, 2, 9], {"missing": ["9"]}, [0, 2, NONE]),
        ([0, 0, 1], {"dosage_coding": "share"}, [0, 0, 2]),
        ([1, 1, 2], {"dosage_coding": "alleles"}, [0, 0, 2]),
    ],
)
def test_an_unclear_coding_is_asked_for(tmp_path, codes, answer, dosages):
    path = write(tmp_path / "g.csv", matrix(CALLS, codes=codes))
    assert answer in readings(path)
    expected = np.where(CALLS == NONE, NONE, np.take(dosages, CALLS, mode="clip"))
    assert np.array_equal(opened(path, **answer).dosage, expected)


def test_gapit_needs_no_map(tmp_path):
    calls = random_calls(3, 200, 4)
    assert np.array_equal(opened(write(tmp_path / "g.txt", matrix(calls, "taxa", turned=True))).dosage, calls)


GENALEX = (
    "2,3,2,2,1,,,\nTitle,,,P,Q,,,\nInd,Pop,a,,b,,,X\n1,P,1,3,98,104,,5\n2,P,3,3,0,0,,6\n3,Q,1,1,100,104,,7\n"
)


@pytest.mark.parametrize("header", ["a,,b,", "a,a.1,b,b.1"])
def test_genalex(tmp_path, header):
    file = opened(write(tmp_path / "g.csv", GENALEX.replace("a,,b,", header)))
    assert (file.variant, file.ref, file.alt) == (["a", "b"], ["<1>", "<98>"], ["<3>", "<100>,<104>"])
    assert (file.dosage[0].tolist(), file.blocks[0].alleles) == ([1, 2, 0], {1: ["0/2", None, "1/2"]})
    assert file.sample_attributes == {"population": ["P", "P", "Q"]}


def test_genalex_of_bands_and_a_file_that_is_cut_off(tmp_path):
    file = opened(write(tmp_path / "g.csv", "2,2,1,2\n,,,\nInd,Pop,a,b\nx,P,1,0\ny,P,-1,1\n"))
    assert file.is_dominant and file.dosage.tolist() == [[1, NONE], [0, 1]]
    with pytest.raises(InputError, match="2 samples, but its first row says 3"):
        opened(write(tmp_path / "g.csv", GENALEX[: GENALEX.index("3,Q")]))


@pytest.mark.parametrize("form", [[], ["tab"], ["compound-genotypes"], ["12"]])
def test_ped_gives_the_calls_that_plink_wrote(tmp_path, form):
    records = [["./." if c == NONE else ["0/0", "0/1", "1/1"][c] for c in calls] for calls in CALLS]
    write(tmp_path / "p.vcf", vcf_text(names(CALLS)[1], records))
    peer("plink1.9", "--vcf", "p.vcf", "--keep-allele-order", "--recode", *form, "--out", "p", cwd=tmp_path)
    file = opened(tmp_path / "p.ped")
    expected = np.where(CALLS == NONE, NONE, 2 - CALLS) if form == ["12"] else CALLS  # 1 is ALT
    assert np.array_equal(file.dosage, expected)
    assert (file.samples, file.pos[1]) == (names(CALLS)[1], 200)


def test_ped_and_its_map_must_fit(tmp_path):
    path = write(
        tmp_path / "p.ped",
        table([["F", "a", "x", 0, 0, -9, *"AGCCID"], ["F", "b", 0, 0, 0, -9, *"00CTII"]], " "),
    )
    with pytest.raises(InputError, match=r"\.map file was not found"):
        opened(path)
    write(tmp_path / "p.map", "1 m1 0 5\n1 m2 0 -7\n2 m3 0 9\n")
    file = opened(path)
    assert (file.variant, file.alt, file.dosage.tolist()) == (["m1", "m3"], ["G", "<I>"], [[1, NONE], [1, 2]])
    assert file.sample_attributes["father"] == ["x", None]
    for n in (2, 6):
        write(tmp_path / "p.map", "".join(f"1 m{i} 0 5\n" for i in range(n)))
        with pytest.raises(InputError, match="line 1: the row has 12 cells"):
            opened(path)


@pytest.mark.parametrize(
    ("corner", "column", "n_columns", "n_rows"),
    [("SNP", "Contig{}@9", 30, 30), ("SNP", "wPt{}", 1200, 30), ("Line", "wPt{}", 30, 1200)],
)
def test_a_corner_that_may_head_its_row_is_asked_about(tmp_path, corner, column, n_columns, n_rows):
    lines = [[corner, *map(column.format, range(n_columns))]]
    lines += [[f"RIL{row}", *("AB"[(row + i) % 2] for i in range(n_columns))] for row in range(n_rows)]
    path = write(tmp_path / "g.csv", "".join(";".join(line) + "\n" for line in lines))
    assert readings(path) == [{"markers_in": "rows"}, {"markers_in": "columns"}]
    assert len(opened(path, markers_in="columns").samples) == n_rows


@pytest.mark.parametrize(
    "header", ["group,marker,posi", "Groupe,Marqueur,Position", "Grupo,Marcador,Posição"]
)
def test_maps_in_other_languages(tmp_path, header):
    assert format_of(write(tmp_path / "m.csv", f"{header}\n2B,m1,190.3\n6B,m2,79.6\n"), None, None) == "map"
