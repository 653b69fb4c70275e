"""refresh, explain, drop and vacuum."""

import hashlib
import json

import duckdb
import pytest

from tests.commands.programme import command, one, plots, states, write_plots
from warehouse import DataError, UsageError
from warehouse.store.manifest import read_manifest


def test_refresh_recomputes_just_the_stale_and_says_what_moved(done):
    write_plots(done.path / "in/y1.csv", plots("y1", 2, "yield", snp=20))
    done.run("gwas", trait="yield", plots=False)
    assert done.refresh().is_empty()
    before = done.sql("select accession from blups where trait = 'yield' order by blup desc limit 10")
    picture = done.path / "plots/gwas/yield.qq.svg"
    picture.parent.mkdir(parents=True)
    picture.write_text("old")

    write_plots(done.path / "in/y1.csv", plots("y1", 2, "yield", snp=40))
    done.ingest()
    assert "corrected: in/y1.csv" in done.status().filter(name="blup yield")["detail"].item()
    refreshed = done.refresh()
    assert refreshed["result", "outcome"].rows() == [
        ("blup yield", "recomputed"),
        ("gwas yield", "recomputed"),
    ]
    ranks, loci = map("\n".join, refreshed["changes"])
    after = done.sql("select accession from blups where trait = 'yield' order by blup desc limit 10")
    entered = [name for name in after["accession"] if name not in before["accession"]]
    assert f"Into the 10 highest: {', '.join(entered)}." in ranks
    assert "Gained the locus at m40" in loci and "Lost the locus at m20" in loci
    assert set(states(done).values()) == {"fresh"}
    assert one(done, "select count(*) from runs where trait = 'hcn'") == 2
    assert picture.read_text() != "old"
    assert one(done, "select count(distinct run_id) from history.gwas_results where trait = 'yield'") == 2


def test_a_joint_result_is_explained_but_not_dropped_for_one_trait(done):
    done.run("pca", plots=False)
    assert done.explain("pca", trait="hcn") == done.explain("pca")
    with pytest.raises(UsageError, match="one result for all its traits"):
        done.drop("pca", trait="hcn")


def test_an_interrupted_refresh_leaves_no_old_plot_beside_a_new_result(done, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    for name in ("blup/hcn.ranking.png", "gwas/hcn.qq.png"):
        (done.path / "plots" / name).parent.mkdir(parents=True)
        (done.path / "plots" / name).touch()
    done.exclude(trial="t1", plot="100", reason="eaten by goats")
    monkeypatch.setattr("warehouse.report.drawing.draw", interrupt)
    with pytest.raises(KeyboardInterrupt):
        done.refresh()
    assert not list(done.path.glob("plots/*/*"))


def test_a_result_that_cannot_be_refreshed_stays_stale_until_dropped(done):
    done.undo("panel")
    refused = command(done, "refresh")
    assert refused.exit_code == 1 and "No genotypes are loaded" in refused.stdout
    assert states(done) == {"blup hcn": "fresh", "gwas hcn": "stale"}
    done.vacuum()
    with pytest.raises(DataError, match="vacuum has removed the genotypes"):
        done.export("gwas", done.path / "hcn.tsv")
    with pytest.raises(DataError, match="no result"):
        done.drop("gwas hcn", trait="yield")
    done.drop("gwas hcn")
    assert states(done) == {"blup hcn": "fresh"}
    assert done.sql("from gwas_results").is_empty()


def test_explain_traces_files_exclusions_and_upstream_runs(done):
    write_plots(done.path / "in/y1.csv", plots("y1", 2, "yield"))
    done.ingest()
    done.exclude(trial="t1", plot="100", reason="eaten by goats")
    done.exclude(trial="y1", reason="nothing to do with hcn")
    assert done.explain("gwas")[0]["state"] == "stale"
    done.run("gwas", trait="hcn", pcs=1, plots=False)
    (trace,) = json.loads(command(done, "explain", "gwas_results", "--trait", "HCN", "--json").stdout)
    assert {file["source"]: file["sha256"] for file in trace["files"]} == {
        name: hashlib.sha256((done.path / name).read_bytes()).hexdigest()
        for name in ("in/panel.vcf", "in/t1.csv")
    }
    assert (trace["state"], trace["options"]["pcs"], trace["upstream"][0]["run_id"]) == ("fresh", 1, 3)
    assert [own["reason"] for own in trace["exclusions"]] == ["eaten by goats"]
    assert "79 plots" in trace["methods"] and "1 principal component" in trace["methods"]
    for reference in trace["references"]:
        assert reference.split()[0] in trace["methods"]
    assert "80 plots" in done.explain(2)[0]["methods"]
    with pytest.raises(DataError, match="Did you mean 'gwas hcn'"):
        done.explain("gwas hnc")


def test_vacuum_keeps_what_shows_and_spares_open_readers(done):
    write_plots(done.path / "in/t1.csv", plots("t1", 5))
    (done.path / "in/panel.vcf").write_text((done.path / "in/panel.vcf").read_text().replace("m44", "n44"))
    done.ingest(), done.refresh()
    views = ("observations", "genotype_calls", "variants", "blups", "gwas_results", "events", "run_sources")
    before = [done.sql(f"from {view} order by all") for view in views]
    with duckdb.connect(done.path / "warehouse.duckdb", read_only=True) as client:
        files = set(done.path.glob("store/*/*.parquet"))
        done.vacuum()
        assert files <= set(done.path.glob("store/*/*.parquet"))
        assert client.execute("select count(*) from history.blups").fetchall() == [(80,)]
    assert one(done, "select count(*) from history.blups") == 40
    assert done.vacuum(grace_minutes=0) > 0
    assert all(
        done.sql(f"from {view} order by all").equals(rows) for view, rows in zip(views, before, strict=True)
    )
    listed = {done.path / file.path for files in read_manifest(done.path).tables.values() for file in files}
    assert set(done.path.glob("store/*/*.parquet")) == listed
    assert [one(done, f"select count(*) from stored.{t}") for t in ("observations", "genotypes")] == [80, 45]
    assert set(states(done).values()) == {"fresh"}
    assert "removed by vacuum" in done.explain(2)[0]["methods"]
    done.undo("in/t1.csv")
    assert done.notes.of("load_purged")
    assert done.sql("from observations").is_empty()
