"""undo, exclude and list."""

import pytest

from tests.analytics.panels import names, write_panel
from tests.commands.programme import DOSAGES, command, one, states
from tests.store.small import heights, trial
from tests.support import write
from warehouse import DataError, UsageError

YEARS = "trial,year,plot,accession,height,weight\n"


def test_undo_walks_back_through_corrections(wh):
    for values in ((1, 2), (3, 4), (5, 6)):
        wh.load(write(wh.path / "t.csv", trial("t", *values)))
    with pytest.raises(DataError, match="Load 2 was replaced"):
        wh.undo(2)
    assert wh.undo("last", reason="wrong file") == [3]
    assert heights(wh) == [3, 4]
    assert wh.undo(1, 2) == [2, 1]
    assert heights(wh) == [] and wh.sql("from accessions").is_empty()
    wh.load(wh.path / "t.csv")
    assert heights(wh) == [5, 6]
    events = wh.history()
    assert events["event"].to_list() == ["load"] * 3 + ["undo"] * 3 + ["load"]
    assert events.filter(event="undo")["detail"][0] == "wrong file"


def test_undo_takes_back_the_design_that_a_file_gave(wh):
    wh.load(write(wh.path / "a.csv", "trial,plot,block,accession,height\nt,1,1,a,1\nt,2,2,b,2\n"))
    wh.load(write(wh.path / "b.csv", "trial,plot,accession,weight\nt,1,a,5\nt,2,b,6\n"))
    assert one(wh, "select count(block) from observations") == 4
    wh.undo(wh.path / "a.csv")
    assert wh.sql("select trait, block from observations").rows() == [("weight", None)] * 2


def test_an_undone_source_stays_out_until_it_changes(done):
    done.undo("in/t1.csv")
    assert done.ingest()["outcome"].to_list() == ["unchanged"] * 2
    assert done.status().filter(name="in/t1.csv")["state"].item() == "withdrawn"
    write(done.path / "in/t1.csv", (done.path / "in/t1.csv").read_text() + "\n")
    done.ingest()
    assert states(done) == {"blup hcn": "fresh", "gwas hcn": "fresh"}


def test_undo_refuses_two_datasets_of_one_name(wh):
    a, b = write_panel(wh.path / "a.vcf", DOSAGES), write_panel(wh.path / "b.vcf", DOSAGES[:5])
    wh.load(a), wh.load(a, dataset="renamed", replace=True), wh.load(b, dataset="a")
    with pytest.raises(DataError, match="whose dataset 'a'"):
        wh.undo(2)
    assert len(wh.sql("from datasets")) == 2


def test_the_last_load_is_the_last_one_asked_for(wh):
    a, b = (
        write_panel(wh.path / "a.vcf", DOSAGES, [1] * 45),
        write_panel(wh.path / "b.vcf", DOSAGES[:5], [1] * 45),
    )
    wh.load(a, b), wh.merge(["a", "b"], into="both"), wh.load(write_panel(b, DOSAGES[:7], [1] * 45))
    assert one(wh, "select n_variants from datasets where dataset = 'both'") == 7
    wh.undo("last")
    assert one(wh, "select n_variants from datasets where dataset = 'both'") == 5
    wh.undo("last")
    assert wh.sql("select dataset from datasets order by 1")["dataset"].to_list() == ["a", "b"]


def test_an_exclusion_holds_when_its_trial_is_renamed_and_corrected(wh):
    wh.load(write(wh.path / "a.csv", YEARS + "AYT,2020,1,a,1,10\nAYT,2020,2,b,2,20\n"))
    number = wh.exclude(trial="ayt", trait="HEIGHT", reason="wrong ruler")
    wh.load(write(wh.path / "b.csv", YEARS + "AYT,2021,1,a,3,30\nAYT,2021,2,b,4,40\n"))
    wh.load(write(wh.path / "a.csv", YEARS + "AYT,2020,1,a,1.5,10\nAYT,2020,2,b,2,20\n"))
    assert "2 values" in wh.notes.of("values_excluded")
    assert heights(wh) == [3, 4, 10, 20, 30, 40]
    assert wh.sql("select distinct trial, reason from excluded_observations").rows() == [
        ("AYT (2020)", "wrong ruler")
    ]
    with pytest.raises(DataError, match="AYT is several trials"):
        wh.exclude(trial="AYT", reason="x")
    with pytest.raises(DataError, match="2 plots are called '1'"):
        wh.exclude(plot="1", reason="x")
    wh.exclude(trial="AYT (2021)", plot="1", reason="goats")
    wh.exclude(accession="b", trait="weight", reason="mixed")
    assert heights(wh) == [4, 10]
    wh.restore(number)
    assert heights(wh) == [1.5, 2, 4, 10]
    assert wh.sql("select sum(mean_value) from trial_means").item() == 17.5


def test_a_trial_without_a_year_can_be_excluded_beside_its_namesake(wh):
    undated = write(wh.path / "a.csv", "trial,plot,accession,height\nAYT,1,b,1\n")
    wh.load(undated, write(wh.path / "b.csv", YEARS + "AYT,2021,2,a,2,20\n"))
    assert set(wh.sql("from trials")["trial"]) == {"AYT", "AYT (2021)"}
    wh.exclude(trial="AYT", reason="undated")
    assert heights(wh) == [2, 20]


def test_a_query_excludes_exactly_its_rows(wh):
    rows = "t,1,,a,100\nt,1,1,a,1\nt,1,2,a,3\nt,2,1,b,200\nt,2,2,b,5\n"
    wh.load(write(wh.path / "a.csv", "trial,plot,plant,accession,height\n" + rows))
    wh.exclude(sql="from observations where value > 50", reason="typing errors")
    assert wh.sql("select value from plot_values order by plot")["value"].to_list() == [2, 5]
    wh.exclude(sql="select plot_id, trait from plot_values where value = 2", reason="lodged")
    assert heights(wh) == [5]


@pytest.mark.parametrize(
    ("scope", "error", "message"),
    [
        ({}, UsageError, "--trial"),
        ({"trial": "t1", "reason": " "}, UsageError, "needs a reason"),
        ({"trial": "t2"}, DataError, "no trial 't2'"),
        ({"trial": "t1", "date": "2020-01-01"}, DataError, "Nothing matches"),
        ({"trial": "t1", "sample": "A000"}, UsageError, "do not go together"),
        ({"sql": "select 1"}, UsageError, "neither plot_id"),
        ({"sql": "select null::bigint as plot_id"}, DataError, "Nothing matches"),
    ],
)
def test_wrong_exclusions(programme, scope, error, message):
    with pytest.raises(error, match=message):
        programme.exclude(**{"reason": "x"} | scope)


def test_an_excluded_sample_leaves_calls_counts_and_scans(done):
    number = done.exclude(sample=["A000", "A001"], reason="swapped")
    assert states(done) == {"blup hcn": "fresh", "gwas hcn": "stale"}
    assert one(done, "select count(distinct sample) from genotype_calls") == 38
    variants = done.sql("select alt_frequency, call_rate from variants order by variant_id")
    assert variants["alt_frequency"].to_list() == pytest.approx(DOSAGES[:, 2:].mean(axis=1) / 2)
    assert set(variants["call_rate"]) == {1}
    done.restore(number)
    assert states(done) == {"blup hcn": "fresh", "gwas hcn": "fresh"}


def test_a_result_follows_its_list(done):
    assert done.save_list("best", sql="select accession from blups order by blup desc limit 20")
    done.run("blup", plots=False, accessions="best", name="best")
    assert states(done)["blup hcn (best)"] == "fresh"
    done.save_list("best", [*names(30), "007"])
    assert done.notes.of("unknown_accessions").endswith(": 007.")
    assert states(done)["blup hcn (best)"] == "stale"
    done.refresh()
    assert one(done, "select count(*) from blups where name = 'best'") == 30
    assert command(done, "list", "best").stdout.split() == ["007", *names(30)]
    done.drop_list("best")
    assert done.refresh()["outcome"].to_list() == ["failed"]
    with pytest.raises(DataError, match="no such file or list"):
        done.run("blup", plots=False, accessions="best")
