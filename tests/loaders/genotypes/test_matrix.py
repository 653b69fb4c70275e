import numpy as np
import pytest

from tests.loaders.genotypes.marker_files import NONE, map_text, matrix, names, opened, random_calls, spelt
from tests.support import peer, vcf_text, write
from warehouse.errors import InputError, UsageError
from warehouse.loaders import Preview
from warehouse.loaders.detect import format_of
from warehouse.loaders.genotypes import grid, sample_rows
from warehouse.loaders.genotypes.detect import detect
from warehouse.loaders.shared.text import top_rows

SQUARE = random_calls(1, 24, 24)
ALT = {"counted_allele": "alt", "ploidy": 2}


@pytest.fixture
def marker_map(tmp_path):
    return write(tmp_path / "map.csv", map_text(SQUARE))


@pytest.mark.parametrize("turned", [False, True])
@pytest.mark.parametrize(
    ("form", "options"),
    [
        ({"corner": ""}, ALT),
        ({"corner": None, "separator": " "}, ALT),
        ({"corner": "ID", "codes": "210", "separator": "\t"}, ALT | {"counted_allele": "ref"}),
        ({"corner": "ID", "codes": [-1, 0, 1]}, {"counted_allele": "alt", "dosage_coding": "centred"}),
        ({"corner": "ID", "codes": [0, "0,5", 1], "separator": ";"}, ALT | {"dosage_coding": "share"}),
        ({"corner": "ID", "codes": [0.0, 1.0, 2.0], "missing": -9}, ALT | {"missing": ("-9",)}),
    ],
)
def test_names_decide_how_a_square_matrix_lies(tmp_path, monkeypatch, marker_map, turned, form, options):
    monkeypatch.setattr(grid, "BLOCK_CHARACTERS", 300)
    monkeypatch.setattr(sample_rows, "BLOCK_CELLS", 100)
    path = write(tmp_path / "g.txt", matrix(SQUARE, turned=turned, **form))
    file = opened(path, marker_map=marker_map, **options)
    assert np.array_equal(file.dosage, SQUARE)
    assert (file.variant, file.samples) == names(SQUARE)
    assert (file.chrom[4], file.pos[4], file.ref[4], file.alt[4]) == ("chr2", 5000, "A", "G")
    assert file.is_oriented
    assert all(block.calls.ds is None for block in file.blocks)


def test_without_the_counted_allele_no_letter_is_named(tmp_path, marker_map):
    file = opened(write(tmp_path / "g.tsv", matrix(SQUARE, separator="\t")), marker_map=marker_map)
    assert (set(file.ref), set(file.alt), file.is_oriented) == ({"<OTHER>"}, {"<COUNTED>"}, False)
    assert np.array_equal(file.dosage, SQUARE)


def test_a_matrix_is_never_taken_for_traits(tmp_path, marker_map):
    path = write(tmp_path / "g.csv", matrix(SQUARE, "Taxa", turned=True))
    with pytest.raises(InputError, match=r"--marker-map(.|\n)*--format phenotypes"):
        opened(path)
    assert np.array_equal(opened(path, format="matrix").dosage, SQUARE)
    wide = write(tmp_path / "w.csv", matrix(random_calls(1, 50_000, 1), "Taxa", turned=True))
    assert format_of(wide, None, None) == "matrix"
    small = write(tmp_path / "s.csv", matrix(SQUARE[:3], "Taxa", turned=True))
    assert detect(Preview(small, top_rows(small, None), marker_map)) == "matrix"
    scores = write(tmp_path / "t.csv", "Taxa,rust,blight\na,0,1\nb,2,1\n")
    assert detect(Preview(scores, top_rows(scores, None), marker_map)) is None


def test_a_bad_cell_does_not_turn_markers_into_traits(tmp_path, marker_map):
    text = matrix(SQUARE, "Taxa", turned=True).replace(",2,", ",#REF!,", 1)
    with pytest.raises(InputError, match=r"line 2: m\d+ has '#REF!'"):
        opened(write(tmp_path / "g.csv", text), marker_map=marker_map)


def test_fractions_are_kept_as_ds_of_alt(tmp_path):
    path = write(tmp_path / "g.csv", "marker,chrom,pos,a,b,c\nm,1,1e+05,3.8,1.25,NA\n")
    file = opened(path, counted_allele="ref", ploidy=4)
    assert (file.dosage.tolist(), file.pos) == ([[0, 3, NONE]], [100_000])
    assert file.blocks[0].calls.ds.tolist() == [[200, 2750, 65535]]
    assert opened(path, ploidy=4, ignore_ds=True).blocks[0].calls.ds is None


@pytest.mark.parametrize(
    "text",
    [
        "marker,chrom,pos,Reference,b\nm,1,7,2,0\n",
        "Chr,Pos,SNP,alleles,MAF,Reference,b\n1,7,m,A/G,0.5,2,0\n",
    ],
)
def test_columns_that_describe_markers_are_no_samples(tmp_path, text):
    file = opened(write(tmp_path / "g.csv", text), format="matrix")
    assert (file.samples, file.variant, file.pos) == (["Reference", "b"], ["m"], [7])


def test_chromosomes_that_pandas_wrote_as_decimals(tmp_path):
    text = "marker,chrom,pos,a,b\nm1,1.0,12.0,0,1\nm2,10.0,9.0,2,1\nm3,NC_1.0,5.0,0,2\n"
    assert opened(write(tmp_path / "g.csv", text), format="matrix").chrom == ["1", "10", "NC_1.0"]


def test_tassel_writes_shares(tmp_path):
    text = "<Numeric>\n" + matrix(SQUARE, "<Marker>", [0, 0.5, 1], turned=True, separator="\t")
    file = opened(write(tmp_path / "g.txt", text))
    assert np.array_equal(file.dosage, SQUARE)
    assert not file.is_oriented


def test_names_that_r_rewrote_and_that_the_map_lacks(tmp_path):
    marker_map = write(tmp_path / "map.txt", "SNP\tChr\tPos\n12-A\t3\t70\n")
    path = write(tmp_path / "g.csv", '"","X12.A","other"\n"007",2,0\n')
    file = opened(path, marker_map=marker_map, format="matrix")
    assert (file.variant, file.pos, file.samples) == (["12-A", "other"], [70, None], ["007"])
    assert "1 marker: other" in file.notes.of("markers_not_in_map")


@pytest.mark.parametrize(("program", "export"), [("plink2", "--export"), ("plink1.9", "--recode")])
def test_plink_raw_names_the_allele_that_it_counts(tmp_path, program, export):
    records = [spelt(calls, ["0/0", "0/1", "1/1"], "./.") for calls in SQUARE]
    write(tmp_path / "p.vcf", vcf_text(names(SQUARE)[1], records))
    peer("plink2", "--vcf", "p.vcf", "--make-bed", "--out", "p", cwd=tmp_path)
    peer(program, "--bfile", "p", export, "A", "--out", "p", cwd=tmp_path)
    file = opened(tmp_path / "p.raw", marker_map=tmp_path / "p.bim")
    assert np.array_equal(file.dosage, SQUARE)
    assert (set(file.ref), set(file.alt), file.pos[1]) == ({"A"}, {"G"}, 200)
    alone = opened(tmp_path / "p.raw")
    counts_g = np.array(alone.alt)[:, None] == "G"
    assert np.array_equal(alone.dosage, np.where(counts_g | (SQUARE == NONE), SQUARE, 2 - SQUARE))


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("marker,a,b\nm0,2,-1\n", {}, r"line 2: b has '-1'(.|\n)*centred"),
        ("marker,a,b\nm0,2,9\n", {}, "line 2: b has '9'"),
        ("marker,a,b\nm0,2,4\n", {}, "--ploidy"),
        ("marker,a,b\nm0,0,1\n", {}, "no dosage is above 1"),
        ("marker,a,b\nm0,0,2\n", {"counted_allele": "ref"}, "Give --ploidy"),
        ("marker,a,b\nx,0,2\n", {}, "none of its markers is in the map"),
        ("0,1,2\n2,1,0\n", {}, "neither its columns"),
        (",m0,m1\nm0,0,2\n", {}, "both its columns"),
        ("taxa,m0,m1\n,0,2\n", {}, "line 2: the sample has no name"),
        ("FID IID PAT MAT SEX PHENOTYPE m0_T\n0 a 0 0 0 -9 2\n", {}, "counts T at m0"),
    ],
)
def test_bad_matrices_are_refused(tmp_path, marker_map, text, options, message):
    with pytest.raises((InputError, UsageError), match=message):
        opened(write(tmp_path / "g.csv", text), format="matrix", marker_map=marker_map, **options)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,2\n", "line 1: .*: a, b"),
        ("snp,chr,pos\nm0,1,5\nm0,1,6\n", "line 3: m0"),
        ("snp,chr,pos\nm0,1,91234.5\n", "line 2: the position is '91234.5'"),
        ("snp,chr,bp\nm0,1,12.5\n", "line 2: the position is '12.5'"),
        ('snp,chr,pos\nm0,1,"1,234"\n', "line 2: the position is '1,234'"),
        ("snp,chr,cM\nm0,1,91234\n", "line 2: the position is '91234', which is not in centimorgans"),
    ],
)
def test_bad_maps_are_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        opened(write(tmp_path / "g.csv", matrix(SQUARE)), marker_map=write(tmp_path / "map.csv", text))


@pytest.mark.parametrize(
    ("design", "values"), [("", ["0.31", "-0.7", "1.25"]), ("", ["0", "1"]), ("rep,", ["0", "1", "2"])]
)
def test_wide_tables_of_traits_are_not_taken_for_dosages(tmp_path, design, values):
    header = f"accession,{design}" + ",".join(f"t{column}" for column in range(300))
    cells = [",".join(values[(row + column) % len(values)] for column in range(300)) for row in range(9)]
    rows = [f"a{index},{'1,' * bool(design)}{row}" for index, row in enumerate(cells)]
    path = write(tmp_path / "wide.csv", "\n".join([header, *rows, ""]))
    assert detect(Preview(path, top_rows(path, None))) is None


def test_decimal_commas_in_quotes_stay_in_their_cell(tmp_path):
    path = write(tmp_path / "g.csv", 'marker,a,b,c\nm1,"1,0",2,\nm2,0,"1,9","0,2"\n')
    assert opened(path).dosage.tolist() == [[1, 2, NONE], [0, 2, 0]]
