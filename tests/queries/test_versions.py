"""Exports, layouts and renamed files: each plot counts once, as its latest version has it."""

import random
import zipfile

import pytest

from tests.queries.test_plots import BREEDBASE, FIRST
from tests.queries.test_plots import load as load
from tests.support import real
from warehouse.errors import DataError, InputError

LAYOUT = "trial,plot_id,plot,rep,accession\nT,p1,1,1,A\nT,p2,2,1,B\nT,p3,3,2,A\nT,p4,4,2,B\n"
MAY, JUNE = "2024-05-01-10-00-00_north", "2024-06-01-10-00-00_north"


def database(*rows):
    """Field Book's long form, from rows of `plot,trait,value,month`."""
    lines = ("{},{},{},2024-0{}-01 09:00:00.000+01:00,Ada,,1\n".format(*row.split(",")) for row in rows)
    return "plot_id,trait,value,timestamp,person,location,number\n" + "".join(lines)


def download(day, rows):
    return f'"Date of Download: 2024-01-{day}_10:00:00"\n\n{BREEDBASE}{rows}'


def found(wh, columns="trial, plot, accession, value"):
    return wh.sql(f"select {columns} from plot_values order by all").rows()


def measured(wh):
    return wh.sql("select plot, accession, value from observations where trait = 'y' order by all").rows()


def test_exports_join_a_layout_and_replace_each_other(wh, load):
    with pytest.raises(InputError, match="layout to be loaded first"):
        load(f"{MAY}_database.csv", database("p1,y,1,5"))
    assert "4 plots" in load("layout.csv", LAYOUT).of("loaded")
    load(f"{MAY}_database.csv", database("p1,y,1,5", "p2,y,2,5", "p3,y,30,5"))
    mixed = ["p1,ok,true,6", "p1,sown,2024-04-02,6", "p2,type,a:b,6", "p1,pic,a.jpg,6", "p2,notes,wet,6"]
    notes = load("other name.csv", database("p1,y,1,5", "p2,y,2,5", "p2,y,4,6", "p4,y,dead,6", *mixed))
    assert "1 value" in notes.of("values_dropped") and "'dead'" in notes.of("words_left_out")
    assert measured(wh) == [("1", "A", 1), ("2", "B", 2), ("2", "B", 4)]
    # Plot 2 gains 2 from May to June, so plot 1, which has only May, is brought to the mean level of both.
    assert found(wh) == [("T", "1", "A", 2), ("T", "2", "B", 3)]
    assert wh.sql("select list(category order by category) from observations where value is null").row(0) == (
        ["2024-04-02", "a:b", "true"],
    )
    assert {"pic", "notes"} <= set(wh.sql("from attributes")["attribute"])
    load("table.csv", "plot_id,y\np1,1\np2,2\n")
    load("layout.csv", LAYOUT.replace("1,1,A", "1,1,C"))
    assert measured(wh) == [("1", "C", 1), ("2", "B", 2), ("2", "B", 4)]
    with pytest.raises(InputError, match=r"line 3: .* no layout has plot 'p9'"):
        load("bad.csv", database("p1,y,1,5", "p9,y,2,5"))
    with pytest.raises(InputError, match="lacks 4 plots"):
        load("layout.csv", LAYOUT.replace("T,", "U,"))


@pytest.mark.parametrize("step", [1, -1])
def test_the_latest_table_form_counts_in_either_order(wh, load, step):
    header = "plot_id,accession,y\n"
    files = [(MAY, "p1,A,1\np2,B,2\np3,A,7\n"), (JUNE, "p1,A,1\np2,B,2.5\np3,A,\n")]
    for name, rows in files[::step]:
        load(f"{name}_table.csv", header + rows)
    assert found(wh) == [("north", "p1", "A", 1), ("north", "p2", "B", 2.5)]


def test_two_devices_share_a_field_and_both_forms_count_once(wh, load, tmp_path):
    load("layout.csv", LAYOUT)
    load(f"{JUNE}_table.csv", "plot_id,y\np1,\np2,\np3,5\np4,6\n")
    with zipfile.ZipFile(tmp_path / f"{MAY}.zip", "w") as archive:
        archive.writestr(f"{MAY}_database.csv", database("p1,y,1,4", "p1,y,3,5", "p2,y,4,5"))
        archive.writestr(f"{MAY}_table.csv", table := "plot_id,y\np1,1\np2,4\np3,\np4,\n")
    wh.load(tmp_path / f"{MAY}.zip")
    assert load(f"{MAY}_table.csv", table).of("file_outdated")
    assert measured(wh) == [("1", "A", 1), ("1", "A", 3), ("2", "B", 4), ("3", "A", 5), ("4", "B", 6)]


def test_plot_numbers_that_every_trial_has_are_not_guessed(wh, load):
    load("old.csv", FIRST)
    with pytest.raises(InputError, match="no layout has plot '1'"):
        load("new.csv", "plot,z\n1,5\n2,6\n")
    load("layouts.csv", "trial,plot,accession\nU,1,C\nU,2,D\nV,1,E\nV,2,F\n")
    with pytest.raises(InputError, match="fits several plots, of 'U', 'V'"):
        load("new.csv", "plot,z\n1,5\n2,6\n")
    load("new.csv", "plot,z\n1,5\n2,6\n", constant={"trial": "V"})
    assert found(wh)[-2:] == [("V", "1", "E", 5), ("V", "2", "F", 6)]


@pytest.mark.parametrize("step", [1, -1])
def test_the_later_breedbase_download_counts_in_either_order(wh, load, step):
    files = [
        ("10", "S,A,11,S_1,3\nS,B,12,S_2,4\nR,A,21,R_1,8\nQ,A,31,Q_1,2\n"),
        ("05", "S,A,11,S_1,1\nS,X,12,S_2,2\n"),
        ("20", "S,A,11,S_1,5\nS,B,12,S_2,\nR,A,21,R_1,9\nQ,A,31,Q_1,2\n"),
    ]
    for day, rows in files[::step]:
        load(f"{day}.csv", download(day, rows))
    assert found(wh, "trial, accession, value") == [("Q", "A", 2), ("R", "A", 9), ("S", "A", 5)]


def test_an_older_download_adds_only_what_the_newer_lacks(wh, load):
    load("new.csv", download(20, "S,A,11,S_1,5\nS,B,12,S_2,\n"))
    load("old.csv", download(10, "S,X,11,S_1,3\nS,B,12,S_2,4\nR,A,21,R_1,8\n"))
    assert found(wh, "trial, accession, value") == [("R", "A", 8), ("S", "A", 5)]
    with pytest.raises(DataError, match="warehouse undo 1 2"):
        wh.undo(1)
    assert found(wh, "trial, accession, value") == [("R", "A", 8), ("S", "A", 5)]


def test_a_plain_table_replaces_another_only_if_told(wh, load):
    load("a.csv", FIRST)
    edited = FIRST.replace("B,8", "B,")
    assert "line 5: y" in load("b.csv", edited).of("cells_emptied")
    assert len(found(wh)) == 4
    load("b.csv", edited, cumulative=True)
    assert found(wh, "value") == [(1,), (2,), (5,)]


@pytest.mark.parametrize("seed", range(2))
def test_a_renamed_and_edited_table_counts_once_and_another_trial_stays_apart(wh, load, seed):
    rng = random.Random(seed)

    def trial():
        return [(rep, f"G{i}", round(rng.gauss(20, 5), 1), 1 + i % 3) for rep in (1, 2) for i in range(15)]

    def text(rows):
        return "rep,accession,y,colour\n" + "".join(",".join(map(str, row)) + "\n" for row in rows)

    first, other = trial(), trial()
    edited = [*rng.sample(first[3:], 25), (*first[0][:2], 99.5, 1), (1, "New", 3.5, 2)]
    for name, rows in {"monday.csv": first, "site two.csv": other, "friday.csv": edited}.items():
        load(name, text(rows))
    expected = [
        (name, row[1], row[2]) for name, rows in {"monday": edited, "site two": other}.items() for row in rows
    ]
    query = "select trial, accession, value from observations where trait = 'y' order by all"
    assert wh.sql(query).rows() == sorted(expected)


def test_plots_match_through_synonyms(wh, load):
    load("a.csv", "trial,rep,accession,alias,y\nT,1,A,A1,1\nT,1,B,,2\n", synonyms=["alias"])
    load("b.csv", "trial,rep,accession,y\nT,1,A1,1\nT,1,B,2\n")
    load("c.csv", "accession,y\nA,7\nB,8\n")
    load("d.csv", "accession,y\nA1,7\nB,8\n")
    assert found(wh, "value, accession") == [(1, "A"), (2, "B"), (7, "A"), (8, "B")]


def test_real_layout_and_exports(wh, load):
    wh.load(real("field-book/field_sample.csv"))
    load(f"{MAY}_database.csv", database("13RPN00001,y,1,5", "13RPN00003,y,2,5"))
    assert found(wh, "trial, row, col, accession") == [
        ("field_sample", 1, 1, "Kharkof"),
        ("field_sample", 1, 3, "Nuplains"),
    ]
    wh.load(real("field-book/export_database_format.csv"))
    wh.load(real("field-book/export_database_format_plants.csv"))
    assert wh.sql("select count(*), count(distinct trial) from plots").row(0) == (215, 2)
    assert wh.sql("select count(*), count(unit) from observations").row(0) == (40, 10)
