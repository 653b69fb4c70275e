"""Trait dictionaries, tables of trials and column mappings."""

import csv
import datetime
import json

import pytest

from tests.loaders.phenotypes.test_table import NOTHING, values
from tests.loaders.phenotypes.test_table import read as read
from tests.queries.test_plots import load as load
from tests.support import real, write
from warehouse.errors import InputError, UsageError
from warehouse.loaders.detect import format_of
from warehouse.loaders.phenotypes.parse import read_phenotypes
from warehouse.loaders.traits.parse import read_dictionary
from warehouse.schema.table_options import TableOptions

DICTIONARY = """trait,type,unit,ontology_id,min,max,better,levels
DM,Numeric,%,CO_334:0000092,5,50,High,
cmd,ordinal,,,,,lower,1=none;2;3
vigour,ordinal,,,,,higher,poor < fair < good
colour,categorical,,,,,,white;yellow
unused,numeric,,,,,,
"""
PLOTS = """trial,plot,accession,dm|CO_334:0000092,CMD,vigour,colour
T,1,A,30,1,good,white
T,2,B,300,2.5,Poor,pink
"""


def dictionary(tmp_path, text, name="t.csv"):
    return read_dictionary(write(tmp_path / name, text), TableOptions())[0]


@pytest.mark.parametrize("is_first", [True, False])
def test_a_dictionary_before_or_after_the_data(wh, load, is_first):
    if not is_first:
        load("plots.csv", PLOTS)
    notes = load("traits.csv", DICTIONARY, format="traits")
    invalid = notes.of("invalid_values")
    if not is_first:
        assert "--ordinal vigour" in notes.of("trait_misread")
        assert "--categorical colour" in notes.of("trait_misread")
    invalid += load("plots.csv", PLOTS, ordinal=[] if is_first else ["vigour"]).of("invalid_values")
    assert all(fact in invalid for fact in ("5 to 50", "line 3", "(1, 2, 3)", "(white, yellow)"))
    assert wh.sql("select * replace (lower(trait) as trait) from traits order by 1").rows() == [
        ("cmd", "ordinal", None, None, 1, 3, "lower", "1;2;3"),
        ("colour", "categorical", None, None, None, None, None, "white;yellow"),
        ("dm", "numeric", "%", "CO_334:0000092", 5, 50, "higher", None),
        ("vigour", "ordinal", None, None, None, None, "higher", "poor;fair;good"),
    ]
    query = "select value, category from observations where accession = 'B' order by lower(trait)"
    assert wh.sql(query).rows() == [(2.5, None), (None, "pink"), (300, None), (1, "poor")]
    with pytest.raises(InputError, match="would change the ranks"):
        load("traits.csv", DICTIONARY.replace("poor <", "dead < poor <"), format="traits")
    with pytest.raises(InputError, match="line 2: vigour is 'fine', which is none of its levels"):
        load("more.csv", PLOTS.replace("good", "fine"))


def test_a_long_table_with_breedbase_names(wh, load):
    header = (
        "studyName,observationUnitDbId,germplasmName,observationVariableName,value,observationTimeStamp\n"
    )
    rows = ["h|CO:1,1,2024-05-01T09:00:00Z", "h|CO:1,3,2024-06-01T09:00:00Z", "c|CO:2,red,", "v|CO:3,low,"]
    load("traits.csv", "trait,type,levels\nv|CO:3,ordinal,high;low\n", format="traits")
    load("a.csv", header + "".join(f"S,u1,A,{row}\n" for row in rows))
    assert wh.sql("select trait, value from plot_values order by 1").rows() == [("h", 2), ("v", 2)]
    assert wh.sql("select type from traits where trait = 'c'").item() == "categorical"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("Numeric", "numerik", "line 2: type of DM is 'numerik'"),
        ("High", "good", "line 2: better of DM"),
        (",5,50", ",50,5", "line 2: the minimum"),
        (",5,50", ",five,50", "line 2: .*'five'"),
        ("unused", "CMD", "line 6: CMD is also on line 3"),
        ("white;", "yellow;", "line 5: .* twice"),
        ("unused", "", "line 6: the trait has no name"),
    ],
)
def test_faults_in_a_dictionary(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        dictionary(tmp_path, DICTIONARY.replace(old, new))


def test_both_forms_of_field_books_trait_file(tmp_path):
    rows = [
        ("lean", "percent", "0", "90", ""),
        ("rust", "categorical", "", "", "1/3/5"),
        ("pic", "photo", "", "", ""),
    ]
    text = "trait,format,minimum,maximum,categories\n" + "".join(",".join(row) + "\n" for row in rows)
    traits = [
        {
            "name": name,
            "format": form,
            "attributes": {"validValuesMin": low, "validValuesMax": high, "category": levels},
        }
        for name, form, low, high, levels in rows
    ]
    for form in (text, json.dumps({"traits": traits}, indent=1)):
        found = dictionary(tmp_path, form, "t.trt").select("trait", "type", "min_value", "max_value")
        assert found.rows() == [("lean", "numeric", 0, 90), ("rust", "ordinal", 1, 5)]


@pytest.mark.parametrize(
    ("header", "kinds"),
    [
        ("Trait name,Units", (True, False)),
        ("trial,Sowing date,location", (False, True)),
        ("plot,trait,value,unit", (False, False)),
        ("trial,accession,planting_date,y", (False, False)),
        ("name,type,origin", (False, False)),
        ("<Trait>,min,max", (False, False)),
    ],
)
def test_tables_are_told_apart(tmp_path, header, kinds):
    path = write(tmp_path / "t.csv", f"A title\n{header}\n")
    form = format_of(path, None, None)
    assert (form == "traits", form == "trials") == kinds


def test_dates_and_design_of_trials(wh, load):
    load(
        "a.csv",
        "trial,year,plot,accession,Planting date,y\nT,2020,1,A,2020-May-02,1\nT,2020,2,B,2020-May-01,2\n",
    )
    notes = load(
        "trials.csv", "Trial,Design,Harvest date,soil\nt,RCBD,31/03/2021,clay\nU,Alpha,,\n", format="trials"
    )
    assert notes.of("trials_without_plots").endswith(" U.")
    assert wh.sql("select trial, design, planting_date, harvest_date from trials").rows() == [
        ("T", "RCBD", datetime.date(2020, 5, 1), datetime.date(2021, 3, 31))
    ]
    assert wh.sql("select value from trial_attributes where attribute = 'soil'").item() == "clay"


def test_cassavabase_metadata(wh):
    path = real("cassavabase-export/metadata.csv")
    wh.load(path, format="trials")
    wh.load(real("cassavabase-export/phenotype.csv.gz"))
    expected = {
        (row["studyName"], row["studyDesign"], row["plantingDate"], row["trialType"] or None)
        for row in csv.DictReader(path.read_text("utf-8").splitlines()[3:])
    }
    query = """
        select trial, design, strftime(planting_date, '%Y-%B-%d'), value
        from trials left join (from trial_attributes where attribute = 'trialType') using (trial)
    """
    assert set(wh.sql(query).rows()) == expected and len(expected) == 9


def test_a_mapping_renames_and_gives_constants(read):
    options = {"rename": {"yld (t/ha)": "yield", "Who": "accession", "absent": "z"}}
    options["constant"] = {"trial": "AYT", "year": "2024", "rep": "9"}
    wide = read("Who,rep,Yld (t/ha)\nA,1,2\nB,1,3\n", **options)
    long = read("Who,rep,trait,value\nA,1,Yld (t/ha),2\nB,1,Yld (t/ha),3\n", **options)
    columns = ("trial_name", "year", "rep", "accession", "trait", "value")
    expected = [("AYT", 2024, "1", "A", "yield", 2), ("AYT", 2024, "1", "B", "yield", 3)]
    assert values(wide, columns) == values(long, columns) == expected
    with pytest.raises(UsageError, match="no role 'site'"):
        read("accession,y\nA,1\n", constant={"site": "X"})


def test_tassel_traits():
    path = real("maize-282-hapmap/mdp_traits.txt")
    header, *rows = (line.split() for line in path.read_text("utf-8").splitlines())
    cells = [(row[0], *cell) for row in rows for cell in zip(header[1:], map(float, row[1:]), strict=True)]
    assert values(read_phenotypes(path, TableOptions(), NOTHING)) == sorted(c for c in cells if c[2] != -999)


def test_a_year_of_release_and_a_flag_of_the_accession_are_no_traits(read):
    rows = "1,A,1998,0,0,1\n1,B,2004,1,1,2\n2,A,1998,0,0,3\n2,B,2004,1,1,4\n"
    assert set(read("rep,gen,yor,gen_new,awns,y\n" + rows).traits["trait"]) == {"awns", "y"}


def test_field_book_export_of_a_layout_with_its_own_location(read):
    result = read(
        "uid,location,accession,trait,value,timestamp,person,location,number\n"
        "u1,Ibadan,A,cover,35%,2020-05-03 10:00:00.000+01:00,Ada,7.4; 3.9,1\n"
    )
    assert values(result, ("location", "value")) == [("Ibadan", 35)]
