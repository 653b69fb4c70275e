"""Passports and synonyms in the store, and in analyses."""

import numpy as np
import pytest

from tests.support import folder_state, vcf_text, write
from warehouse import Listener
from warehouse.commands.status import status
from warehouse.errors import DataError, InputError
from warehouse.loaders.synonyms.store import check_synonyms
from warehouse.store.manifest import STORE
from warehouse.store.project import read_project
from warehouse.store.session import writing

NAMES = [f"A{number:02}" for number in range(24)]


@pytest.fixture
def load(wh):
    def load(name, text, **options):
        wh.notes.clear()
        wh.load(write(wh.path / name, text), **options)
        return wh.notes

    return load


def table(header, *columns):
    return "\n".join([header, *(",".join(map(str, row)) for row in zip(*columns, strict=True))])


def states(wh):
    return {item.name: item.state for item in status(wh.path, Listener()) if item.kind == "result"}


def test_later_passports_fill_and_override_under_main_names(wh, load):
    load(
        "a.csv", "ACCENUMB,ORIGCTY,LATITUDE,SAMPSTAT,GENUS\n007,NGA,103000S,300,Manihot\nNA,PER,,,\n1E5,,,,\n"
    )
    notes = load("b.csv", "accession,country,mother,aka\n7,GHA,MARCH1,\nNA,,,MARCH1\n", synonyms="aka")
    assert not notes.of("passports_overridden")
    assert "'7' (1 passport) joins '007' (1 passport)" in load("s.csv", "alias,accession\n7,007\n").of(
        "names_joined"
    )
    assert wh.sql("select accession, country, latitude, type, female from passports order by 1").rows() == [
        ("007", "GHA", -10.5, "landrace", "NA"),
        ("1E5", None, None, None, None),
        ("NA", "PER", None, None, None),
    ]
    assert wh.sql("select value from accession_attributes where attribute = 'GENUS'").item() == "Manihot"
    listed = wh.sql("select accession from accessions where has_passport and not has_genotypes order by 1")
    assert listed["accession"].to_list() == ["007", "1E5", "NA"]
    assert "'PER'" in load("c.csv", "accession,country\nNA,BOL\n").of("passports_overridden")


def test_synonyms_that_contradict_each_other_are_refused(wh, load):
    load("s.csv", "synonym,accession\nMavuno,XR0200\nXR0200,XR0200\n")
    before = folder_state(wh.path / STORE), wh.sql("from synonyms").rows()
    for rows, message in {
        "a,b\nMavuno,XR0104": r"line 3: 'Mavuno' .* of 'XR0104'.* 'XR0200' in s.csv",
        "M,Mavuno": r"line 2: .* 'Mavuno' is .* 'XR0200'",
        "XR0200,X": r"line 2: .* is the main name of 'Mavuno'",
        "a,b\nb,a": r"line 3: .* 'a' is .* 'b' in .*line 2",
    }.items():
        with pytest.raises(InputError, match=message):
            load("t.csv", f"synonym,accession\n{rows}\n")
    assert before == (folder_state(wh.path / STORE), wh.sql("from synonyms").rows())
    load("s.csv", "synonym,accession\nMavuno,XR0104\n")
    load("t.csv", "synonym,accession\nMavuno,XR0104\nB,C\n")
    with writing(read_project(wh.path), Listener()) as draft:
        check_synonyms(draft.connection)
        draft.append_row("undos", {"undone_load_id": 2, "reason": None, "undone_at": None})
        with pytest.raises(DataError, match=r"t\.csv: 'Mavuno' .* 'XR0200' in s\.csv"):
            check_synonyms(draft.connection)


def test_a_plot_under_both_names_counts_once(wh, load):
    load("a.csv", "trial,rep,accession,y\nT,1,A,1\nT,1,B,2\nT,2,B,3\n")
    load("b.csv", "trial,rep,accession,y\nT,1,C,5\nT,1,a,1\nT,3,b,7\n")
    notes = load("s.csv", "synonym,accession\na,A\nb,B\nz,B\n")
    assert "'a' (1 plot) joins 'A' (1 plot)" in notes.of("names_joined")
    assert "'z'" in notes.of("synonyms_unused") and "1 plot" in notes.of("copy_joined")
    counts = wh.sql("select accession, count(*) from plot_values group by all order by all").rows()
    assert counts == [("A", 1), ("B", 3), ("C", 1)]


def test_passports_are_covariates_and_joined_rows_count_once(wh, load):
    generator = np.random.default_rng(3)
    dosages = generator.integers(0, 3, (6, len(NAMES)))
    y, country, altitude = (
        generator.normal(size=24).round(3),
        np.arange(24) % 2,
        generator.integers(0, 900, 24),
    )
    load("g.vcf", vcf_text(NAMES, [[("0/0", "0/1", "1/1")[d] for d in row] for row in dosages]))
    load("y.csv", table("accession,y", [*NAMES, "old"], [y[0] - 1, *y[1:], y[0] + 1]))
    assert "'old'" in load("s.csv", "synonym,accession\nold,A00\n").of("synonym_conflict")
    passports = table("ACCENUMB,ORIGCTY,ELEVATION", NAMES, np.array(["NGA", "PER"])[country], altitude)
    load("p.csv", passports)
    results = wh.run("gwas", model="linear", covariate=["Country", "altitude"], plots=False).sort("pos")
    designs = [np.column_stack([row, np.ones(24), country, altitude]) for row in dosages]
    expected = [np.linalg.lstsq(design, y)[0][0] for design in designs]
    np.testing.assert_allclose(results["effect"], expected, rtol=1e-4)  # the scan works in float32
    assert "y differs between the synonyms of A00" in wh.notes.text
    load("q.csv", "accession,pedigree,use\nA01,B/C,food\n")
    assert states(wh) == {"gwas y": "fresh"}
    load("p.csv", passports.replace("A03,PER", "A03,NGA"))
    assert states(wh) == {"gwas y": "stale"}


def test_a_formula_takes_passports_and_no_plot_twice(wh, load):
    values = (np.repeat(np.arange(24) % 5, 2) + np.random.default_rng(4).normal(size=48)).round(2)
    load("t.csv", table("trial,rep,accession,y", "T" * 48, [1, 2] * 24, np.repeat(NAMES, 2), values))
    load("z.csv", table("accession,z", [*NAMES, "old"], np.arange(25) ** 2))
    load(
        "p.csv",
        table("accession,country,management,synonyms", NAMES, "XYZ" * 8, "ab" * 12, ["old"] + [""] * 23),
        synonyms="synonyms",
    )
    wh.run("blup", trait="y", formula="y ~ country + z + (1|accession)", plots=False)
    assert wh.sql("select n_plots from blup_summary").item() == 48
    assert "Fitted country as a factor with 3 levels" in wh.notes.text
    assert "management differs" not in wh.notes.text
