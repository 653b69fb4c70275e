"""Options, provenance and staleness."""

import dataclasses
import hashlib
import json

import pytest

from tests.support import folder_state, write
from warehouse import InputError, Warehouse
from warehouse.analytics.trials.blup import analysis as blup
from warehouse.commands.init import EXAMPLE_FILES
from warehouse.notes import condense, info, inherit, warning

FORMULA = "y ~ trial + (1|accession)"


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    warehouse = Warehouse.init(tmp_path_factory.mktemp("example"), example=True)
    for name in EXAMPLE_FILES[2:]:  # the genotypes and plots are enough
        edit(warehouse.path / "warehouse.toml", f'[[sources]]\npath = "{name}"\n', "")
    warehouse.run("gwas", trait="hcn", plots=False)
    return warehouse


@pytest.fixture
def wh(example, copy_of):
    return copy_of(example)


def stale(wh):
    return dict(wh.status().filter(kind="result", state="stale").select("name", "detail").rows())


def edit(path, old, new):
    assert old in path.read_text()
    write(path, path.read_text().replace(old, new))


def add_trial(wh, trait):
    rows = [f"Extra,{rep},SIM{i:03},{(i * 7 + rep * 3) % 10}" for i in range(1, 30) for rep in (1, 2)]
    wh.load(write(wh.path / f"{trait}.csv", "\n".join([f"trial,rep,accession,{trait}", *rows, ""])))


def test_a_run_records_its_options_files_and_versions(wh):
    run = wh.sql("from runs where analysis = 'gwas'").row(0, named=True)
    assert json.loads(run["options"])["loco"] is True
    assert json.loads(run["filters"])["min_maf"] == 0.05
    assert json.loads(run["inputs"]).keys() == {"genotypes", "blups/hcn", "plot_values/hcn"}
    assert json.loads(run["versions"]).keys() >= {"warehouse", "python", "numpy", "duckdb"}
    digests = {name: hashlib.sha256((wh.path / name).read_bytes()).hexdigest() for name in EXAMPLE_FILES[:2]}
    assert dict(wh.sql("select source, sha256 from run_sources where analysis = 'gwas'").rows()) == digests


def test_a_fresh_result_is_not_computed_again(wh):
    before = folder_state(wh.path)
    wh.run("gwas", trait="hcn", plots=False)
    assert folder_state(wh.path) == before
    wh.run("gwas", trait="hcn", plots=False, force=True)
    assert wh.sql("select analysis, is_current from runs order by run_id").rows() == [
        ("blup", True),
        ("gwas", False),
        ("gwas", True),
    ]
    assert wh.sql("select count(*) = count(distinct variant) from gwas_results").item()


def test_only_the_trait_s_own_data_makes_it_stale(wh):
    add_trial(wh, "dry_matter")
    add_trial(wh, "vigour")
    assert stale(wh) == {}
    add_trial(wh, "hcn")
    assert stale(wh) == {
        "blup hcn": "plot_values of hcn changed; new: dry_matter.csv, hcn.csv, vigour.csv",
        "gwas hcn": "blup is stale; plot_values of hcn changed; new: dry_matter.csv, hcn.csv, vigour.csv",
    }
    wh.run("gwas", trait="hcn", plots=False)
    assert stale(wh) == {}
    assert wh.sql("select n_trials from blup_summary").item() == 7


def test_stale_blups_are_recomputed_with_their_recorded_options(wh):
    wh.run("blup", plots=False, trait="hcn", formula=FORMULA)
    assert stale(wh) == {"gwas hcn": "blups of hcn changed"}
    add_trial(wh, "hcn")
    wh.run("gwas", trait="hcn", plots=False)
    assert wh.sql("select formula, n_trials from blup_summary").rows() == [(FORMULA, 7)]


def test_settings_make_results_stale_and_arguments_beat_them(wh):
    settings = wh.path / "warehouse.toml"
    edit(settings, "min_maf = 0.05", "min_maf = 0.2")
    assert stale(wh) == {"gwas hcn": "genotypes changed"}
    edit(settings, "# [gwas]\n# pcs = 3", f'[blup]\nformula = "{FORMULA}"\n[gwas]\npcs = 3\nloco = false')
    assert stale(wh)["blup hcn"] == "its options changed (formula)"
    results = wh.run("gwas", trait="hcn", pcs=1, plots=False)
    assert results["effect_allele_frequency"].min() >= 0.2
    assert wh.sql("select formula from blup_summary").item() == FORMULA
    options = json.loads(wh.sql("select options from runs order by run_id desc limit 1").item())
    assert (options["pcs"], options["loco"]) == (1, False)
    assert stale(wh) == {}
    edit(settings, "pcs = 3", "psc = 3")
    with pytest.raises(InputError, match=r"warehouse.toml, \[gwas\]: there is no option 'psc'"):
        wh.run("gwas")


def test_a_higher_revision_makes_results_stale(wh, monkeypatch):
    monkeypatch.setattr(blup, "ANALYSIS", dataclasses.replace(blup.ANALYSIS, revision=99))
    monkeypatch.setattr("warehouse.runs.memo.code_stamp", str)
    reason = f"this release computes it differently: {blup.ANALYSIS.revision_reason}"
    assert stale(wh) == {"blup hcn": reason, "gwas hcn": "blup is stale"}


def test_named_results_stand_side_by_side(wh):
    wh.run("blup", plots=False, trait="hcn", formula=FORMULA, name="simple")
    wh.run("gwas", trait="hcn", blup_name="simple", phenotype="blup", name="other", plots=False)
    assert wh.sql("select distinct name from gwas_results order by 1")["name"].to_list() == [
        "default",
        "other",
    ]
    same = "from gwas_phenotypes as g join blups as b using (accession)"
    same += " where g.name = 'other' and b.name = 'simple'"
    assert wh.sql(f"select count_if(value = blup) {same}").item() == 360


def test_a_run_without_flags_follows_the_settings_from_then_on(wh):
    settings = wh.path / "warehouse.toml"
    wh.run("blup", plots=False, trait="hcn", formula=FORMULA)
    edit(settings, "# [gwas]", f'[blup]\nformula = "{FORMULA}"\n# [gwas]')
    wh.run("blup", plots=False, trait="hcn")
    edit(settings, FORMULA, f"{FORMULA} + (1|trial:rep)")
    assert stale(wh)["blup hcn"] == "its options changed (formula)"


def test_a_scan_repeats_the_caveats_of_its_blups(wh):
    wh.run("blup", plots=False, trait="hcn", accessions=[f"SIM{i:03}" for i in range(1, 61)])
    wh.run("gwas", trait="hcn", plots=False)
    notes = wh.sql("select notes from runs order by run_id desc limit 1").item().to_list()
    assert "From blup of hcn: Limited to the 60 accessions in --accessions." in notes


def test_warnings_pass_down_a_chain_and_many_alike_are_said_once():
    loose = [warning("loose_trials", f"t{n} has {n} loose trials.") for n in range(5)]
    upstream = [inherit([note], f"blup of t{n}")[0] for n, note in enumerate(loose)]
    notes = inherit([*upstream, info("kept", "Kept 5."), warning("few", "few.")], "predict of t0")
    assert [note.source for note in notes] == [*(f"blup of t{n}" for n in range(5)), "predict of t0"]
    first, last = condense(notes)
    assert (first.source, last.code) == ("blup of t0", "few")
    assert "4 other" in first.text
    assert condense(notes[2:]) == notes[2:]
