"""Reading one table, without a store."""

import csv
import datetime
import gzip
import io
import random
import re

import pytest

from tests.support import write
from warehouse.errors import InputError, UsageError
from warehouse.loaders.phenotypes.parse import Known, read_phenotypes
from warehouse.loaders.shared.table import sheet
from warehouse.schema.table_options import TableOptions

NOTHING = Known({}, set(), {"trial_name": [], "location": []})
WIDE = """trial,year,rep,plot,accession,yield,height
T,2020,1,1,A,1.5,120
T,2020,1,2,B,0,
T,2020,2,3,B,-2.25,1350
U,2021,1,1,A,4,98
"""
WIDE_VALUES = [
    ("A", "height", 98),
    ("A", "height", 120),
    ("A", "yield", 1.5),
    ("A", "yield", 4),
    ("B", "height", 1350),
    ("B", "yield", -2.25),
    ("B", "yield", 0),
]
BREEDBASE = "studyName,germplasmName,observationUnitDbId,observationUnitName,plotNumber,weight|CO_334:0000012"


@pytest.fixture
def read(tmp_path):
    def read(text, name="t.csv", **options):
        path = tmp_path / name
        path.write_bytes(gzip.compress(text.encode()) if name.endswith(".gz") else text.encode())
        return read_phenotypes(path, TableOptions(**options), NOTHING)

    return read


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return content(
        read_phenotypes(write(tmp_path_factory.mktemp("clean") / "t.csv", WIDE), TableOptions(), NOTHING)
    )


def values(result, columns=("accession", "trait", "value")):
    return sorted(result.observations.join(result.plots, "plot_id").select(columns).rows())


def content(result):
    return sorted(result.plots.rows(), key=str), sorted(result.observations.drop("line").rows(), key=str)


def as_csv(rows, separator=","):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(rows)
    return text.getvalue()


def with_column(name, cells):
    """Two replicates of three accessions, with `yield` and one more column."""
    rows = [[1 + i // 3, "ABC"[i % 3], i + 0.5, cell] for i, cell in enumerate(cells.split("|"))]
    return as_csv([["rep", "accession", "yield", name], *rows])


def traits(result):
    return set(result.traits["trait"])


def said(result, *codes):
    return "\n".join(note.text for note in result.notes if note.code in codes)


@pytest.mark.parametrize(
    "text",
    [
        WIDE,
        WIDE.replace(",", "\t"),
        WIDE.replace(",", ";").replace(".", ","),
        WIDE.replace(",", ", "),
        "\ufeff" + WIDE.replace("\n", "\r\n"),
        WIDE.replace("\n", "\r"),
        WIDE.replace("\n", ",,\n"),
        "Yield trials, by accession\n\n" + WIDE.replace("\nU", "\n,,,,,,\n\nU"),
        WIDE.replace("\nU", "\n" + WIDE.splitlines()[0] + "\nU"),
        WIDE.replace("trial,year,rep,plot,accession", "ENV,Year,Replicate,Plot No.,Clone"),
        WIDE.replace("T,2020,2", "t,2020.0,02"),
        WIDE.replace("2020", '"2,020"').replace("1350", '"1,350"'),
        WIDE.replace(",A,", ".0,A,").replace(",B,", ".0,B,"),
        WIDE.replace("0,\n", "0,NA\n").replace("-", "−"),
    ],
)
def test_ways_of_saving_give_one_result(read, clean, text):
    assert values(result := read(text)) == WIDE_VALUES
    assert content(result) == clean


@pytest.mark.parametrize("seed", range(12))
def test_wide_long_shuffled_and_gzipped_agree(read, seed):
    rng = random.Random(seed)
    names = rng.sample(["007", "7", "NA", "12E3", 'a "b"', "c,d", "e;f", "é|g", "4.10", "4.1"], 4)
    header = ["trial", "rep", "accession", "plot"][: rng.choice([3, 4])]
    plots = [[t, r, a, f"{r}0{i}"][: len(header)] for t in "TU" for r in "12" for i, a in enumerate(names)]
    cells = [[rng.choice([None, *[round(rng.gauss(0, 900), 2)] * 5]) for _ in "ab"] for _ in plots]
    mark, separator = rng.choice(".,"), rng.choice(",;\t")

    def spelt(number):
        return rng.choice(["", "NA", "."]) if number is None else str(number).replace(".", mark)

    wide = [[*plot, *map(spelt, row)] for plot, row in zip(plots, cells, strict=True)]
    triples = [(p, t, v) for p, row in zip(plots, cells, strict=True) for t, v in zip("ab", row, strict=True)]
    long = [[*plot, trait, spelt(value)] for plot, trait, value in triples]
    rng.shuffle(long)
    first = read(as_csv([[*header, "a", "b"], *wide], separator))
    expected = sorted((*plot[:3], trait, value) for plot, trait, value in triples if value is not None)
    assert values(first, ["trial_name", "rep", "accession", "trait", "value"]) == expected
    rng.shuffle(wide)
    assert content(read(as_csv([[*header, "a", "b"], *wide], "\t"), "t.tsv.gz")) == content(first)
    assert content(read(as_csv([[*header, "trait", "value"], *long], separator))) == content(first)


def test_ids_stay_text(read):
    names = ["007", "7", "12E3", "4.10", "4.1", "NA", "1" * 20, "1" * 19 + "2"]
    rows = [[name, name, name, name, i] for i, name in enumerate(names)]
    result = read(as_csv([["plot", "accession", "seed_id", "lot code", "y"], *rows]))
    assert values(result, ["value", "plot", "accession"]) == [(i, n, n) for i, n in enumerate(names)]


def test_magic_codes_are_flagged_and_missing_only_if_declared(read):
    text = "accession,score,blup,height\nA,0,-9.0,120\nB,1,-8.7,-9\nC,2,4,135\n"
    result = read(text)
    assert len(values(result)) == 9
    assert [note.code for note in result.notes if note.level == "warning"] == ["missing_code"]
    assert all(fact in said(result, "missing_code") for fact in ("height", "-9", "1 cell", "line 3"))
    assert [v for _, t, v in values(read(text, missing=("-9",))) if t == "height"] == [120, 135]


def test_a_declared_code_is_missing_among_repeats_and_in_covariates_but_not_in_labels(read):
    rows = 'S,A,1,a,1,"-9,2020-05-03 10:00|4,2020-06-03",-9,0\nS,B,2,b,2,3|-9,5.5,1\n'
    result = read(f"{BREEDBASE},pH,treatment\n{rows}", missing=("-9", "0"), attribute=("pH",))
    assert values(result) == [("A", "weight", 4), ("B", "weight", 3)]
    kept = [result.attributes.filter(attribute=name)["value"].to_list() for name in ("pH", "treatment")]
    assert kept == [["5.5"], ["0", "1"]]


def test_synonyms_beside_plots_are_split_as_in_a_table_of_their_own(read):
    rows = [["accession", "alias", "y"], ["A", '"x,1"; b', 1], ["B", "NA", 2], ["C", "none", 3]]
    result = read(as_csv(rows), synonyms=("alias",), missing=("none",))
    assert result.synonyms == [(2, "b", "A"), (2, "x,1", "A")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (WIDE.replace("0,\n", "0\n"), "line 3: the row has 6 cells"),
        (WIDE.replace("1.5", "1,5"), "line 2: the row has 8 cells"),
        (WIDE.replace("1350", "dead"), "line 4: height is 'dead'"),
        (WIDE.replace("1350", "#VALUE!"), "line 4: height is '#VALUE!'"),
        (WIDE.replace("1350", "１２"), "line 4: height is '１２'"),
        (WIDE.replace("1350", "1e999"), "line 4: height is '1e999'"),
        (WIDE.replace("1.5", '"1,500"'), "line 2: yield is '1,500', which could have decimals"),
        (WIDE.replace(",2,3,B", ",1,2,C"), "line 4: plot '2' of trial 'T' is also on line 3"),
        (WIDE.replace(",2,3,B", ",2,2,B"), "line 4: plot '2' of trial 'T' is also on line 3"),
        (WIDE + WIDE.splitlines()[1], "line 6: plot '1' of trial 'T' is also on line 2"),
        (WIDE.replace("T,2020,2", ",2020,2"), "line 4: trial is empty"),
        (WIDE.replace("T,2020,2", "T,,2"), "line 4: year is empty"),
        (WIDE.replace("3,B", "3,"), "line 4: accession is empty"),
        (WIDE.replace("2,B", '2,"B'), "line 3"),
        (WIDE.replace("height", "yield"), "line 1: two columns are named 'yield'"),
        (WIDE.replace("height", "line"), "line 1: the accession could be 'accession' or 'line'"),
        (WIDE.replace("accession", "who"), "line 1: no column is known to name the accessions"),
        (WIDE.splitlines()[0], "line 1: the header has no rows"),
        ("", "line 1: the file is empty"),
        ("accession,y\nA,1\nB,2\nMean,1.5\n", "line 4: the accession is 'Mean'"),
        ("accession,y\nA,1\nB,2\n\naccession,rep\nA,1\n", "line 5: y is 'rep'"),
        ("accession;y\nA;1,234\nB;5\n", "line 2: y is '1,234', which could have decimals"),
        ("accession;y\nA;1,5\nB;2,5\nC;1.234\n", "line 4: y is '1.234', which could have decimals"),
        ("accession;y\nA;1,5\nB;2,5\nC;3.5\n", "line 4: y is '3.5'"),
        ("accession,y\nA,5\nB,5.0\n", "y is an attribute .never varies"),
        ("trial,accession,y\nT,A,5\nT,B,5\nU,A,6\nU,B,6\n", "y is an attribute .never varies"),
        ("accession,date,y\nA,01/02/2024,1\nA,03/02/2024,2\n", "line 2: .* day or the month first"),
        ("accession,date,y\nA,45000,1\nB,45000,2\n", "line 2: the date '45000' cannot be read"),
        ("accession,date,y\nA,310324,1\nB,150424,2\n", "line 2: the date '310324' cannot be read"),
        (with_column("dm", "35%|36%|30%|31%|32%|0.33"), "line 2: dm is '35%'"),
        (with_column("dm", "dead|dead|dead|dead|32|33"), "line 2: dm is 'dead'"),
        (with_column("maturity group", "1|2|3|late|2|3"), "line 5: maturity group is 'late'"),
        (with_column("height_post_treatment", "1|2|3|4|x|6"), "line 6: height_post_treatment is 'x'"),
    ],
)
def test_bad_input_names_file_line_and_fix(read, text, message):
    with pytest.raises(InputError, match=message) as error:
        read(text)
    assert "t.csv" in error.value.message and error.value.fix


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("t.csv", WIDE.encode() + b"\x81\x8d", "not text in UTF-8"),
        ("t.csv.gz", gzip.compress(WIDE.encode())[:-12], "cut off"),
        ("t.csv", b"accession,y\nA," + b"1" * 2**21, "past the limit"),
        ("t.csv", b"accession" + b"".join(b",t%d" % i for i in range(5000)), "past the limit"),
    ],
    ids=["no text", "cut", "long line", "many columns"],
)
def test_unreadable_files(tmp_path, name, data, message):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(InputError, match=message):
        read_phenotypes(tmp_path / name, TableOptions(), NOTHING)


def test_too_many_cells(tmp_path, monkeypatch):
    monkeypatch.setattr(sheet, "MAX_CELLS", 10)
    monkeypatch.setattr(sheet, "BATCH_CELLS", 5)
    with pytest.raises(InputError, match="past the limit of 10 cells"):
        read_phenotypes(write(tmp_path / "t.csv", WIDE), TableOptions(), NOTHING)


@pytest.mark.parametrize(
    ("name", "cells", "is_trait"),
    [
        ("index", "0.5|1.25|3|2|1|0.1", True),
        ("index", "0|1|2|3|4|5", False),
        ("SN", "120|87|143|99|101|77", True),
        ("S/N", "1|2|3|4|5|6", False),
        ("flesh colour code", "1|1|3|2|1|3", True),
        ("seed code", "71|95|13|71|95|13", False),
        ("treatment_code", "1|1|2|2|1|2", False),
        ("treatment", "0|50|control|0|50|control", False),
        ("amino acid", "1|2|3|4|5|6", True),
        ("LIPID", "1|2|3|4|5|6", True),
        ("Long", "11|24|13|14|25|16", True),
        ("plant number", "10|9|10|8|7|10", True),
        ("trayID", "1|1|1|2|2|2", False),
        ("entry", "1|2|3|1|2|3", False),
        ("notes", "1|2|lodged|4|5|6", False),
        ("flowering", "3.5.2020|4.5.2020|3.5.2020|6.5.2020|7.5.2020|3.5.2020", False),
        ("area", "4|4|4|4.0|4|4", False),
    ],
)
def test_traits_and_attributes(read, name, cells, is_trait):
    result = read(with_column(name, cells))
    assert traits(result) == ({"yield", name} if is_trait else {"yield"})
    assert result.attributes["value"].to_list() == ([] if is_trait else cells.split("|"))
    assert name in said(result, "traits", "attributes")


def test_options(read):
    text = "who;a*;a;tray_id;colour;k\nA;1.234;1;5;red;1\nB;2;2;6;blue;2\n"
    options = {"column": {"accession": "WHO"}, "decimal": ",", "numeric": ("Tray ID",), "attribute": ("k",)}
    result = read(text, categorical=("a", "colour"), **options)
    assert result.observations.select("trait", "value", "category").rows() == [
        *[("a", None, "1"), ("a", None, "2"), ("a*", 1234, None), ("a*", 2, None)],
        *[("colour", None, "red"), ("colour", None, "blue"), ("tray_id", 5, None), ("tray_id", 6, None)],
    ]
    with pytest.raises(InputError, match="Did you mean 'yield'"):
        read(WIDE, numeric=("yeild",))
    with pytest.raises(UsageError, match="Did you mean 'trial'"):
        read(WIDE, column={"trail": "year"})


@pytest.mark.parametrize("name", ["*", "^a$", "^.*$", "cell", "text", "value", "'; drop table x; --", 'a"(['])
def test_hostile_names_stay_text(read, name):
    rows = [[name, name, 1], [name, "B", 2], [name, "", ""]]
    expected = sorted([(name, name, 1), ("B", name, 2)])
    assert values(read(as_csv([["trial", "accession", name], *rows]))) == expected
    long = [["trial", "accession", "value", "trait"], *([*row, name] for row in rows)]
    assert values(read(as_csv(long))) == expected
    assert read(with_column(name, "a|b|c|d|e|f")).attributes["attribute"].to_list() == [name] * 6
    chosen = read(as_csv([[name, "y"], ["A", 1], ["B", 2]]), column={"accession": name})
    assert values(chosen) == [("A", "y", 1), ("B", "y", 2)]


def test_a_column_named_line(read):
    text = with_column("line", "1|2|3|4|5|6")
    assert traits(read(text, column={"accession": "accession"})) == {"yield"}
    assert values(read(text, numeric=("line",)))[:2] == [("A", "line", 1), ("A", "line", 4)]


@pytest.mark.parametrize(
    ("one", "other", "date_format"),
    [
        ("2020-05-03", "2020/07/21 10:00", None),
        ("3/5/2020", "21/7/2020", None),
        ("5/3/20", "7/21/20", None),
        ("20200503", "20200721", None),
        ("2020-May-03", '"July 21, 2020"', None),
        ("20.05.03", "20.07.21", "%y.%m.%d"),
    ],
)
def test_repeated_measures_are_kept_on_one_plot(read, one, other, date_format):
    result = read(f"plot,accession,date,cmd\nP1,A,{one},2\nP1,A,{other},5\n", date_format=date_format)
    assert len(result.plots) == 1 and said(result, "repeated_measures").startswith("1 ")
    assert values(result, ["date", "value"]) == [
        (datetime.date(2020, 5, 3), 2),
        (datetime.date(2020, 7, 21), 5),
    ]


def test_one_row_per_accession_without_design_is_no_trial(read):
    assert set(read("accession,y\nA,1\nB,2\n").observations["level"]) == {"accession"}
    assert read("accession,y\nA,1\nB,2\nA,3\n").plots["trial_name"].to_list() == ["t"] * 3


def test_plot_numbers_may_restart_in_each_replicate(read):
    assert len(read("rep,plot,accession,y\n1,1,A,1\n1,2,B,2\n2,1,B,3\n2,2,A,4\n").plots) == 4


def test_an_accession_twice_in_a_block_is_flagged(read):
    result = read("rep,accession,y\n1,A,1\n1,A,2\n")
    assert len(result.plots) == 2 and "line 3" in said(result, "accession_repeated")


@pytest.mark.parametrize("fixes", [("7.49 ; 3.90", "7.48 ; 3.91", ""), ("", "", "")])
def test_field_book_location_is_no_site(read, fixes):
    result = read(
        "plot,accession,trait,value,timestamp,person,location,number\n"
        "1,A,cmd,2,2020-05-03 10:00:00.000+01:00,Ada,{},1\n"
        "1,A,cmd,4,2020-05-03 10:00:00.000+01:00,Ada,{},2\n"
        "2,B,cmd,5,2020-05-03 10:01:00.000+01:00,Ada,{},1\n".format(*fixes)
    )
    assert result.plots.select("trial_name", "location", "rep").rows() == [("t", None, None)] * 2
    assert values(result) == [("A", "cmd", 2), ("A", "cmd", 4), ("B", "cmd", 5)]


def test_breedbase_cells_and_columns(read):
    result = read(
        f'"Date of Download: 2023-03-28_16:57:31"\n\n{BREEDBASE},notes,ManagementFactor:N,my yield\n'
        'S,A,11,S_1,1,"3,2020-05-03 10:00:00|5,2020-07-21 10:00:00",,1,2.5\n'
        "S,B,12,S_2,1,0,7,,3.5\n"
    )
    assert [row for row in values(result) if row[1] == "weight"] == [
        *[("A", "weight", 3), ("A", "weight", 5), ("B", "weight", 0)]
    ]
    assert result.traits.select("trait", "ontology_id").rows() == [
        *[("weight", "CO_334:0000012"), ("my yield", None)]
    ]


def test_the_summary_accounts_for_every_row(read):
    result = read(
        f"{BREEDBASE}\nS,A,11,S_1,1,3\nS,A,12,S_1_plant_1,1,4\nS,A,13,S_1_plant_2,1,\n"
        "S,B,14,S_2,2,\nS,B,15,S_2_plant_1,2,6\nS,,16,S_3,3,\n"
    )
    assert values(result, ["value", "plot", "unit"]) == [
        (3, "11", None),
        (4, "11", "plant_1"),
        (6, "14", "plant_1"),
    ]
    assert re.findall(r"\d+", said(result, "rows")) == list("631211")
