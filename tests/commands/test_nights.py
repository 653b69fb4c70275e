"""Files that are renamed, copied and corrected between ingests, and what depends on them."""

import pytest

from tests.commands.programme import SOURCES
from tests.loaders.steps import calls
from tests.store.small import heights, trial
from tests.support import vcf_text, write

BATCHES = SOURCES + 'dataset = "main"\njoin = true\n'


def night(wh, **files):
    """Write the files, named with _ for the dot, and return each source's outcome."""
    (wh.path / "in").mkdir(exist_ok=True)
    for name, text in files.items():
        write(wh.path / "in" / name.replace("_", "."), text)
    wh.notes.clear()
    return {name[3:]: outcome for name, outcome in wh.ingest().select("source", "outcome").rows()}


def rename(wh, old, new):
    (wh.path / "in" / old).rename(wh.path / "in" / new)


def vcf(**samples):
    return vcf_text(list(samples), [list(samples.values())])


@pytest.fixture
def wh(new_warehouse):
    return new_warehouse(SOURCES)


def test_a_copy_of_an_earlier_version_does_not_undo_the_correction(wh):
    night(wh, a_csv=trial("t", 1, 2, 3), b_csv=trial("t", 1, 2, 3))
    assert night(wh, a_csv=trial("t", 1, 2, 9)) == {"a.csv": "replaced", "b.csv": "unchanged"}
    wh.vacuum(grace_minutes=0)
    assert night(wh) == {"a.csv": "unchanged", "b.csv": "unchanged"}
    assert heights(wh) == [1, 2, 9]


def test_a_file_that_makes_way_for_another_trial_still_counts(wh):
    night(wh, latest_csv=trial("t", 1, 2))
    rename(wh, "latest.csv", "kept.csv")
    assert night(wh, latest_csv=trial("u", 3, 4)) == {"latest.csv": "replaced", "kept.csv": "loaded"}
    assert heights(wh) == [1, 2, 3, 4]


def test_a_renamed_table_is_still_corrected_whole(wh):
    night(wh, a_csv=trial("t", 1, 2, 3))
    rename(wh, "a.csv", "b.csv")
    assert night(wh) == {"b.csv": "unchanged"}
    assert night(wh, b_csv=trial("t", 1, 2)) == {"b.csv": "replaced"}
    assert heights(wh) == [1, 2]
    assert night(wh, b_csv=trial("t", 1, 2, 3)) == {"b.csv": "replaced"}

    rename(wh, "b.csv", "c.csv")
    night(wh, c_csv=trial("t", 1, 5))
    assert "in/b.csv" in wh.notes.of("repeats_deleted_file")


@pytest.mark.parametrize("settings", [SOURCES, BATCHES])
def test_renamed_genotypes_are_corrected_under_their_old_name(new_warehouse, settings):
    wh = new_warehouse(settings)
    night(wh, main_vcf=vcf(A="0/0", B="0/1"))
    rename(wh, "main.vcf", "other.vcf")
    assert night(wh) == night(wh) == {"other.vcf": "unchanged"}
    assert night(wh, other_vcf=vcf(A="1/1", B="0/1")) == {"other.vcf": "replaced"}
    assert night(wh) == {"other.vcf": "unchanged"}
    assert calls(wh) == {"m1": [2, 1]}


def test_a_version_that_was_once_undone_loads_when_it_comes_again(wh):
    night(wh, a_csv=trial("t", 1, 2))
    wh.undo("last")
    night(wh, a_csv=trial("t", 1, 3))
    assert night(wh, a_csv=trial("t", 1, 2)) == {"a.csv": "replaced"}


@pytest.mark.parametrize(("first", "second"), [("w9_csv", "w10_csv"), ("w_csv", "w (1)_csv")])
def test_of_two_versions_in_one_night_the_later_counts(wh, first, second):
    night(wh, **{first: trial("t", 1, 2, 3), second: trial("t", 1, 2, 7)})
    assert heights(wh) == [1, 2, 7]


def test_excluded_data_that_comes_back_under_another_name_is_followed_or_reported(wh):
    night(wh, a_csv=trial("t", 1, 2), g_vcf=vcf(A="0/0", B="0/1"))
    wh.exclude(trial="t", reason="flooded")
    wh.exclude(sample="B", reason="mixed")
    night(wh, a_csv=trial("t", 1, 3), g_vcf=vcf(A="1/1", B="0/1"))
    assert not wh.notes.of("exclusion_lapsed")

    write(wh.path / "warehouse.toml", SOURCES + 'dataset = "z"\n')
    night(wh, a_csv=trial("u", 1, 3))
    assert wh.sql("select trial, count(*) from excluded_observations group by all").rows() == [("u", 2)]
    assert all(fact in wh.notes.of("exclusion_lapsed") for fact in ("Exclusion 2", "1 sample", "none"))


def test_an_undo_names_the_files_that_depended_on_it(wh):
    night(wh, layout_csv="trial,plot,accession,rep\nt,p1,A,1\nt,p2,B,1\n", export_csv="plot,y\np1,1\np2,2\n")
    wh.undo("in/layout.csv")
    assert "2 plots of in/export.csv" in wh.notes.of("plots_without_layout")

    table = "trial,rep,accession,{}\nu,1,{},1\nu,1,B,2\n".format
    night(wh, names_csv="accession,synonym\nA,AA\n", a_csv=table("y", "A"), b_csv=table("z", "AA"))
    wh.undo("in/names.csv")
    parted = wh.sql("select accession, trait from plot_values where accession != 'B' order by all")
    assert parted.rows() == [("A", "y"), ("AA", "z")]
    assert not wh.notes.of("plots_without_layout")
