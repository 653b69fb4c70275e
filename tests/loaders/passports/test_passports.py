"""Passport tables and tables of synonyms, as files."""

import csv
import random

import pytest
from python_calamine import CalamineWorkbook

from tests.support import real, write
from warehouse.errors import InputError, UsageError
from warehouse.loaders.detect import format_of
from warehouse.loaders.passports.coordinates import degrees
from warehouse.loaders.passports.parse import read_passports
from warehouse.loaders.shared.table.descriptors import FIELD_NAMES
from warehouse.loaders.synonyms.parse import as_cell, read_synonyms, split_names
from warehouse.schema.table_options import TableOptions


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        found = read_passports(write(tmp_path / "p.csv", text), TableOptions(**options))
        return {(a, name): value for a, name, value in found.values.rows()}, " ".join(map(str, found.notes))

    return read


@pytest.mark.parametrize(
    ("text", "axis", "expected"),
    [
        ("103020S", "latitude", -(10 + 30 / 60 + 20 / 3600)),
        ("10----S", "latitude", -10),
        ("4531--S", "latitude", -(45 + 31 / 60)),
        ("261060N", "latitude", 26 + 11 / 60),
        ("0762510W", "longitude", -(76 + 25 / 60 + 10 / 3600)),
        ("762510w", "longitude", -(76 + 25 / 60 + 10 / 3600)),
        ("+120.9123", "longitude", 120.9123),
        ("−44,6975", "latitude", -44.6975),
        ("7.512E+00", "latitude", 7.512),
        ("7.5 S", "latitude", -7.5),
        ("W 3.25°", "longitude", -3.25),
        ("7°30'36\"N", "latitude", 7.51),
        ("-0°30'", "latitude", -0.5),
        ("42 26 43.1 N", "latitude", 42 + 26 / 60 + 43.1 / 3600),
        *((text, "latitude", None) for text in ["91", "103020", "1030S", "107020N", "103020E", "-7S", "nan"]),
        ("181", "longitude", None),
    ],
)
def test_coordinates(text, axis, expected):
    assert degrees(text, axis) == pytest.approx(expected)


def test_any_place_survives_mcpd_notation():
    generator = random.Random(1)
    for _ in range(500):
        seconds = generator.randint(-180 * 3600, 180 * 3600)
        size, side = abs(seconds), "W" if seconds < 0 else "E"
        text = f"{size // 3600:03}{size // 60 % 60:02}{size % 60:02}{side}"
        assert degrees(text, "longitude") == pytest.approx(seconds / 3600)


def test_mcpd_gives_the_fields_and_keeps_its_columns(read):
    values, notes = read(
        "Genebank list\n\nACCENUMB;ORIGCTY;DECLATITUDE;LATITUDE;ELEVATION;SAMPSTAT;ANCEST\n"
        "007;NGA;7,5;073000S;120 m;300;A/7*B//C\nNA;;;103000S;;301;\n1E5;;;;;;\n"
    )
    fields = {key: value for key, value in values.items() if key[1] in FIELD_NAMES}
    assert fields == {
        ("007", "country"): "NGA",
        ("007", "latitude"): "7.5",
        ("007", "altitude"): "120.0",
        ("007", "type"): "landrace",
        ("007", "pedigree"): "A/7*B//C",
        ("NA", "latitude"): "-10.5",
        ("NA", "type"): "301",
    }
    assert values["007", "SAMPSTAT"] == "300"
    assert "line 4), DECLATITUDE and LATITUDE disagree" in notes
    assert "line 5), SAMPSTAT" in notes


def test_na_is_missing_unless_it_is_namibia_or_an_accession(read):
    values, _ = read("accession,country,female,male\nA,NGA,NA,0\nB,NA,unknown,007\n")
    assert values == {("A", "country"): "NGA", ("B", "male"): "007"}
    text = "accession,country,female\nNA,NG,\nB,NA,NA\n"
    assert read(text)[0] == {("NA", "country"): "NG", ("B", "country"): "NA", ("B", "female"): "NA"}
    assert read(text, missing=("NA",))[0] == {("NA", "country"): "NG"}


def test_a_column_can_be_given_a_field_or_kept_from_it(read):
    values, _ = read("Nr,Land,latitude\n1,Peru,high\n", **OWN_COLUMNS)
    assert values == {("1", "Land"): "Peru", ("1", "country"): "Peru", ("1", "latitude_text"): "high"}
    with pytest.raises(UsageError, match="--format phenotypes"):
        read("accession,country\nA,Peru\n", categorical=("country",))


OWN_COLUMNS = {"column": {"accession": "Nr", "country": "Land"}, "attribute": ("latitude",)}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("accession,lat,lon\nA,1,2\nB,120,7\n", "line 3: lat is '120'.* latitude"),
        ("accession,altitude\nA,-999\n", "line 2: altitude is '-999'.* altitude"),
        ("accession,country\nA,PER\nB,\nA,BOL\n", "line 4: 'A' has country 'BOL', but 'PER' on line 2"),
        ("accession,country\n,PER\n", "line 2: accession is empty"),
        ("clone,variety,country\nA,B,PER\n", "could be 'clone' or 'variety'"),
    ],
)
def test_bad_passports(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize(
    ("text", "form"),
    [
        ("accession,ACCENUMB,SAMPSTAT,DECLATITUDE,synonyms\nA,1,300,7.5,B", "passports"),
        ("Title\nAccession\tFemale_Parent\tMale_Parent\nA\t1\t2", "passports"),
        ("accession,country,colour\nA,PER,red", "passports"),
        ("accession,country,height\nA,PER,1.5", "phenotypes"),
        ("accession,lat,lon,DM\nA,1,2,35%", "phenotypes"),
        ("accession,ORIGCTY,height\n" + "A,PER,\n" * 60, "phenotypes"),
        ("accession,male,female\nA,61,64", "phenotypes"),
        ("plot,accession,pedigree\n1,A,B/C", "phenotypes"),
        ("accession,colour\nA,red", "phenotypes"),
        ("Alias;Accession\n7;007", "synonyms"),
        ("accession,synonyms,height\nA,B,1.5", "phenotypes"),
    ],
)
def test_only_clear_marks_make_a_passport(tmp_path, text, form):
    assert format_of(write(tmp_path / "t.csv", text), None, None) == form


@pytest.mark.parametrize(
    ("name", "column", "form", "n"),
    [
        ("passport/example-germplasm-mcpd.xlsx", "ACCENUMB", "passports", 2010),
        ("passport/groundnut_nbpgr.csv", "NationalID", "passports", 1000),
        ("passport/wheat_icarda.csv", "IG", "phenotypes", 201),  # its soil data could be traits
        ("dart-reports/testset_metadata.csv", "id", "passports", 250),
        ("cassavabase-export/pedigree.txt", "Accession", "passports", 963),
    ],
)
def test_every_cell_of_a_real_passport_table_is_kept(name, column, form, n):
    path = real(name)
    if path.suffix == ".xlsx":
        header, *rows = (
            CalamineWorkbook.from_path(path).get_sheet_by_name("DATA", load_merged_cells=False).to_python()
        )
    else:
        header, *rows = csv.reader(
            path.read_text("utf-8").splitlines(), delimiter="," if "csv" in name else "\t"
        )
    rows = [dict(zip(header, row, strict=False)) for row in rows if any(row)]
    expected = {
        (row[column].strip(), name)
        for row in rows
        for name, cell in row.items()
        if name != column and str(cell).strip() not in ("", "NA", "-")
    }
    found = read_passports(path, TableOptions(column={"accession": column}))
    assert (format_of(path, None, None), len(found.entries), len(rows)) == (form, n, n)
    assert {(a, name) for a, name, _ in found.values.rows() if name not in FIELD_NAMES} == expected


def test_synonyms_come_in_lists_and_in_several_columns(tmp_path):
    text = 'name,Synonym 1,Synonym 2\n007,"7, 1E5; NA",MARCH1\nB,,-\n"x, y","""a,b""|c",\n'
    assert read_synonyms(write(tmp_path / "s.csv", text), TableOptions())[0] == [
        *((2, name, "007") for name in ["1E5", "7", "MARCH1", "NA"]),
        *((4, name, "x, y") for name in ["a,b", "c"]),
    ]
    with pytest.raises(InputError, match="line 2: accession is empty"):
        read_synonyms(write(tmp_path / "s.csv", "synonym,accession\nA,\n"), TableOptions())


def test_columns_can_be_renamed(read, tmp_path):
    rename = {"Nr": "accession", "Land": "country", "auch": "synonym"}
    assert read("Nr,Land\nA,NGA\n", rename=rename)[0] == {("A", "country"): "NGA"}
    path = write(tmp_path / "s.csv", "Nr,auch\nA,a\n")
    assert read_synonyms(path, TableOptions(rename=rename))[0] == [(2, "a", "A")]


def test_any_names_survive_a_list():
    generator = random.Random(2)
    for _ in range(1000):
        names = ["".join(generator.choices('a1",;|= ', k=5)).strip() or "x" for _ in range(3)]
        assert split_names("; ".join(map(as_cell, names))) == names


def test_founders_may_fill_the_top_of_a_passport_table(wh):
    founders = "".join(f"f{number},NGA,,\n" for number in range(60))
    wh.load(write(wh.path / "p.csv", f"accession,country,female,male\n{founders}c,NGA,f1,f2\n"))
    assert wh.sql("select accession, male from passports where female = 'f1'").rows() == [("c", "f2")]


def test_a_trait_declared_for_one_file_leaves_the_others_what_they_are(wh):
    plots = write(wh.path / "t.csv", "trial,accession,coat\nT,a,red\nT,b,white\n")
    passports = write(wh.path / "p.csv", "accession,country\na,NGA\nb,GHA\n")
    genetic_map = write(wh.path / "m.csv", "marker,chrom,cM\nm1,1,0\nm2,1,2.5\n")
    loaded = wh.load(plots, passports, genetic_map, categorical="Coat", column={"accession": "accession"})
    assert loaded["kind"].to_list() == ["phenotypes", "passports", "map"]
