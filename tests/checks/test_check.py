"""`warehouse check` on planted faults."""

import dataclasses
import json
import shutil

import numpy as np
import pytest

from tests.commands.programme import command
from tests.support import folder_state, real, vcf_text, write
from warehouse import Listener, Warehouse
from warehouse.checks import output
from warehouse.checks.run import check
from warehouse.errors import UsageError
from warehouse.store.project import read_project
from warehouse.store.session import writing

NAMES = [f"A{number:02}" for number in range(12)]
ODD = {"Mavuno": "MAVUNO", "MARCH1": "1-Mar", "007": "7", "=x,y": "=X,Y", "Kasetsart": "KU50"}


def calls(dosages):
    return [[("0/0", "0/1", "1/1", "./.")[dosage] for dosage in row] for row in dosages]


@pytest.fixture(scope="module")
def faulty(new_warehouse):
    wh, generator = new_warehouse(), np.random.default_rng(6)
    dosages = generator.choice(3, (200, 19), p=[0.45, 0.1, 0.45])
    dosages[:150, 1], dosages[:120, 2], dosages[:, 17] = 3, 1, dosages[:, 3]
    vcf = write(wh.path / "g.vcf", vcf_text([*NAMES, *ODD, "twin", "stranger"], calls(dosages)))
    wh.load(vcf, sample_map=write(wh.path / "map.csv", "sample,accession\ntwin,A03\nstranger,A04\n"))
    yields = {trial: generator.uniform(3, 6, 12).round(3) for trial in ["T1", "T2", "T3"]}
    yields |= {"Copy": yields["T1"], "Kg": generator.uniform(3000, 6000, 12).round()}
    rows = [
        [trial, index, 1, name, values[index], generator.integers(1, 6)]
        for trial, values in yields.items()
        for index, name in enumerate(NAMES)
    ]
    rows[13][1], rows[14][5], rows[26][4] = 0, 7, -9
    lines = [",".join(map(str, row)) for row in rows]
    lines += [f'Odd,{index},1,"{name}",4.{index},1' for index, name in enumerate([*ODD.values(), "Lone"])]
    wh.load(
        write(wh.path / "t.csv", "\n".join(["trial,row,col,accession,yield,score", *lines])),
        write(wh.path / "traits.csv", "trait,min,max\nscore,1,5\n"),
        write(wh.path / "p.csv", "ACCENUMB,ORIGCTY,OTHERNUMB\nKasetsart,THA,COL003:KU50;THA001:9\n"),
    )
    with writing(read_project(wh.path), Listener()) as draft:
        columns = draft.connection.table("stored.exclusions").columns
        for number, name in enumerate(["A11", "Gone"], 1):
            rule = {"exclusion_id": number, "accession": name, "trait": "score", "scope": name, "reason": "r"}
            draft.append_row("exclusions", dict.fromkeys(columns) | rule)
    return wh


def test_each_planted_fault_is_found_and_nothing_else(faulty):
    before = folder_state(faulty.path)
    done = command(faulty, "check", "--json")
    assert (done.exit_code, folder_state(faulty.path)) == (0, before)
    findings = json.loads(done.stdout)
    warnings = [(f["check"], f["subject"], f["file"], f["line"]) for f in findings if f["level"] == "warning"]
    assert sorted(warnings, key=str) == sorted(
        [
            ("near_matches", "1-Mar", "t.csv", 63),
            ("near_matches", "7", "t.csv", 64),
            *(("near_matches", name, "g.vcf", None) for name in ["Mavuno", "=x,y", "Kasetsart"]),
            ("unmatched", "1-Mar", "t.csv", 63),
            ("ranges", "score", "t.csv", 16),
            ("codes", "yield", "t.csv", 28),
            ("scales", "yield", "t.csv", 50),
            ("positions", "T2", "t.csv", 15),
            ("copies", "Copy", "t.csv", 38),
            ("poor_samples", "A01", "g.vcf", None),
            ("poor_samples", "A02", "g.vcf", None),
            ("discordant", "A04", "g.vcf", None),
            ("exclusions", "2", None, None),
        ],
        key=str,
    )
    assert "Lone" in [f["subject"] for f in findings if f["check"] == "unmatched"]


@pytest.mark.parametrize("ending", ["csv", "xlsx"])
def test_suggested_synonyms_load_as_they_are(faulty, tmp_path, ending):
    wh = Warehouse(shutil.copytree(faulty.path, tmp_path / "copy"))
    done = command(wh, "check", "--only", "codes", "--strict", "--synonyms", wh.path / f"s.{ending}")
    assert done.exit_code == 1
    assert "line 28: yield is -9 in 1 cell" in done.stdout
    assert wh.sql("from synonyms").is_empty()
    wh.load(wh.path / f"s.{ending}")
    mains = {"MAVUNO": "Mavuno", "MARCH1": "1-Mar", "007": "7", "=X,Y": "=x,y", "KU50": "Kasetsart"}
    assert dict(wh.sql("select accession, synonym from synonyms").rows()) == mains
    assert check(wh.path, Listener(), ["near_matches", "joins"]) == []


def test_output_is_bounded(faulty):
    findings = check(faulty.path, Listener(), ["unmatched"])
    assert len(findings) == 10
    findings.append(dataclasses.replace(findings[-1], problem="the eleventh"))
    assert "eleventh" not in output.as_text(findings, show_all=False)
    assert "And 1 more: warehouse check --only unmatched --all" in output.as_text(findings, show_all=False)
    assert all(finding.problem in output.as_text(findings, show_all=True) for finding in findings)
    with pytest.raises(UsageError, match="Did you mean 'scales'"):
        check(faulty.path, Listener(), ["scale"])


def test_an_empty_warehouse_and_real_maize_raise_no_alarm(wh):
    assert check(wh.path, Listener()) == []
    wh.load(real("maize-282-hapmap/mdp_traits.txt"))
    assert check(wh.path, Listener()) == []
