"""Plot records in the store: the views, and files that overlap."""

import re

import pytest

from tests.support import folder_state, vcf_text, write
from warehouse.errors import InputError

HEADER = "trial,rep,plot,accession,y\n"
FIRST = HEADER + "T,1,1,A,1\nT,1,2,B,2\nT,2,3,A,5\nT,2,4,B,8\n"
MEANS = [("T", "A", 2, 3), ("T", "B", 2, 5)]
BREEDBASE = "studyName,germplasmName,observationUnitDbId,observationUnitName,y|CO_334:0000012\n"


@pytest.fixture
def load(wh, tmp_path):
    def load(name, text, **options):
        """Return the listener, which holds the notes of this load only."""
        wh.notes.clear()
        wh.load(write(tmp_path / name, text), **options)
        return wh.notes

    return load


def means(wh):
    query = "select trial, accession, n_observations, mean_value from trial_means where trait = 'y'"
    return wh.sql(query + " order by all").rows()


def test_subplots_with_different_treatments_are_not_averaged(wh, load):
    header = BREEDBASE.replace("\n", ",nitrogen|EXPERIMENT_TREATMENT:0000002\n")
    rows = "S,A,1,S_1_subplot_1,10,0\nS,A,2,S_1_subplot_2,20,90\nS,B,3,S_2_subplot_2,24,90\n"
    load("a.csv", header + rows + "R,A,4,R_1_subplot_1,3,0\nR,A,5,R_1_subplot_2,5,0\n")
    query = "select a.trial, a.value, v.value from plot_values v join plot_attributes a using (plot_id)"
    found = wh.sql(f"{query} where attribute like 'nitrogen%' order by all").rows()
    assert found == [("R", "0", 4), ("S", "0", 10), ("S", "90", 20), ("S", "90", 24)]


def test_a_name_is_split_by_year_and_location_across_files(wh, load):
    header = "trial,year,location,plot,accession,y\n"
    load("a.csv", header + "T,2020,Ibadan,1,A,1\nT,2021,Ibadan,1,A,2\nU,2020,Ibadan,1,A,3\n")
    load("b.csv", header + "t,2020,Ubiaja,1,B,4\nU,2021,IBADAN,1,A,5\n")
    assert [(trial, mean) for trial, _, _, mean in means(wh)] == [
        *[("T (Ibadan, 2020)", 1), ("T (Ibadan, 2021)", 2), ("T (Ubiaja, 2020)", 4)],
        *[("U (2020)", 3), ("U (2021)", 5)],
    ]
    assert load("c.csv", "trial,plot,accession,y\nU,1,A,9\n").of("trial_incompletely_named")


def test_plants_and_repeated_measures_are_no_replicates(wh, load):
    header = "trial,plot,plant,accession,date,y\n"
    load(
        "a.csv",
        header + "T,1,1,A,,1\nT,1,2,A,,2\nT,1,3,A,,6\nT,2,,A,,7\nT,2,1,A,,100\n"
        "T,3,,B,2020-05-01,2\nT,3,,B,2020-07-01,5\n",
    )
    assert means(wh) == [("T", "A", 2, 5), ("T", "B", 1, 3.5)]
    assert wh.sql("select n_measurements from plot_values order by plot")[:, 0].to_list() == [3, 1, 2]
    assert load("b.csv", header + "T,3,,B,2020-09-01,8\n").of("other_dates")
    assert means(wh)[1] == ("T", "B", 1, 5)
    assert len(wh.sql("from observations")) == 8


@pytest.mark.parametrize(
    "text",
    [
        "Trial;Rep;Plot;Clone;Trait;Value\nT;2;4;B;Y;8,0\nT;1;1;A;Y;1\nT;1;2;B;Y;2\nT;2;3;A;Y;5\n",
        "trial,plot,accession,y\nT,1,A,1\nT,2,B,2\nT,3,A,5\nT,4,B,8\n",
        "trial,rep,accession,y\nT,1,A,1\nT,1,B,2\nT,2,A,5\nT,2,B,8\n",
    ],
    ids=["long", "no replicates", "no ids"],
)
def test_the_same_plots_count_once_and_keep_their_design(wh, load, text):
    load("a.csv", FIRST)
    notes = load("b.csv", text)
    assert " 4 " in notes.of("values_repeated") and all(note.level == "info" for note in notes.records)
    assert means(wh) == MEANS
    assert wh.sql("select plot, rep from plots order by 1").rows() == list(zip("1234", "1122", strict=True))


def test_a_growing_file_whose_plot_numbers_restart(wh, load):
    first = HEADER + "T,1,1,A,1\nT,1,2,B,2\n"
    load("a.csv", first)
    load("b.csv", first + "T,2,1,B,8\nT,2,2,A,5\n")
    assert means(wh) == MEANS


def test_a_corrected_file_replaces_its_rows(wh, load):
    load("a.csv", FIRST.replace("A,5", "C,50") + "T,2,5,B,9\n")
    load("a.csv", FIRST)
    assert means(wh) == MEANS
    assert load("b.csv", FIRST.replace("B,8", "B,10")).of("values_changed").endswith(" 1.")
    assert means(wh)[1] == ("T", "B", 2, 6)


def test_other_trials_that_look_like_the_same_plots_are_refused(wh, load):
    load("a.csv", FIRST)
    before = folder_state(wh.path)
    other_values = HEADER + "T,1,1,A,10\nT,1,2,B,20\nT,2,3,A,50\nT,2,4,B,80\n"
    for text, message in {
        other_values: "line 2: 4 of the 4 values",
        FIRST.replace("2,B", "2,C"): "line 3: plot '2' of trial 'T' holds 'C', but 'B'",
        HEADER + "T,3,1,A,1\n": "line 2: plot '1' of trial 'T' is in replicate 3, but 1",
        FIRST.replace("B,8", "B,dead"): "line 5: y is 'dead'",
    }.items():
        with pytest.raises(InputError, match=message):
            load("b.csv", text)
    assert folder_state(wh.path) == before
    load("b.csv", other_values, replace=True)
    assert means(wh) == [("T", "A", 2, 30), ("T", "B", 2, 50)]


@pytest.mark.parametrize("step", [1, -1])
def test_breedbase_plants_and_plots_in_separate_downloads(wh, load, step):
    downloads = ["S,A,11,S_1,3\nS,B,12,S_2,\n", "S,A,21,S_1_plant_1,9\nS,B,22,S_2_plant_1,4\n"]
    for number, rows in enumerate(downloads[::step]):
        load(f"{number}.csv", BREEDBASE + rows)
    assert means(wh) == [("S", "A", 1, 3), ("S", "B", 1, 4)]


def test_breedbase_ids(wh, load):
    load("a.csv", BREEDBASE + "S,A,11,S_1,3\n")
    with pytest.raises(InputError, match="holds 'Yam', but 'A'"):
        load("b.csv", BREEDBASE + "Other,Yam,11,O_1,3\n")
    notes = load("b.csv", BREEDBASE.replace("y|", "new name|") + "S,A2,11,S_1,3\n")
    assert "'A2'" in notes.of("plots_corrected")
    assert means(wh) == [("S", "A2", 1, 3)]


def test_one_value_per_accession(wh, load):
    assert ": z" in load("a.csv", "accession,y,z\nA,1,1\nB,2,1\n").of("attributes")
    assert "a.csv" in load("b.csv", "accession,z\nC,1\nD,2\n").of("trait_was_attribute")
    assert means(wh) == [(None, "A", 1, 1), (None, "B", 1, 2)]


def test_hostile_names_reach_the_views_as_text(wh, load):
    name = "'; drop view plots; -- $1 ^(%*"
    for file, trait in {"a.csv": name, "b.csv": "*"}.items():
        load(file, f"trial,plot,accession,{trait}\n{name},1,{name},1\n{name},2,{name},3\n")
    rows = wh.sql("select trial, accession, trait, mean_value from trial_means order by all").rows()
    assert rows == [(name, name, name, 2), (name, name, "*", 2)]


def test_names_that_nearly_match_are_reported_and_kept_apart(wh, load):
    load(
        "g.vcf", vcf_text(["A", "Mavuno", "XR0104", "3-12", "15.230"], [["0/0", "0/1", "1/1", "0/1", "0/0"]])
    )
    load("a.csv", "accession,y\nA,1\nMAVUNO ,2\nXR 0104,3\n12-Mar,4\n15.23,5\n")
    assert re.findall(r"\d+", wh.notes.of("overlap"))[-3:] == ["1", "4", "4"]
    assert "'MAVUNO' and 'Mavuno', 'XR 0104' and 'XR0104'" in wh.notes.of("similar_names")
    assert "'12-Mar', '15.23'" in wh.notes.of("names_damaged")
