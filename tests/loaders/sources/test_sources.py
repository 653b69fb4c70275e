"""Which files a load or run reads, and with which options."""

import os
import shutil

import pytest

from tests.store.small import VCF, column, fill, heights, trial
from tests.support import folder_state, write
from warehouse import InputError

ACCESSIONS = "select accession from samples order by sample"
DATASETS = "select dataset from datasets order by all"


def settle(wh, path, options=""):
    write(wh.path / "warehouse.toml", f'[[sources]]\npath = "{path}"\n{options}')


def outcomes(wh, *names, **options):
    return wh.load([wh.path / name for name in names], **options)["outcome"].to_list()


def states(wh):
    return dict(wh.status().filter(kind="source").select("name", "state").rows())


def test_the_same_content_again_changes_nothing(wh, tmp_path):
    wh.load(write(wh.path / "g.vcf", VCF), sample_pattern="(.):")
    wh.load(write(wh.path / "t.csv", trial("t", 1, 2, -9)), missing=-9)
    os.utime(wh.path / "g.vcf", (0, 0))
    copies = (
        shutil.copy(wh.path / "g.vcf", tmp_path / "h.vcf"),
        shutil.copy(wh.path / "t.csv", tmp_path / "u.csv"),
    )
    settle(wh, copies[1].as_posix())
    before = folder_state(wh.path)
    assert outcomes(wh, "g.vcf", "t.csv", *copies) == ["unchanged"] * 4
    assert outcomes(wh) == []
    assert folder_state(wh.path) == before
    assert set(states(wh).values()) == {"loaded"}


def test_a_changed_file_replaces_its_load_and_keeps_its_options(wh):
    path = write(wh.path / "t.csv", trial("t", 1, 2, 3, -9))
    wh.load(path, missing=-9)
    write(path, trial("t", 5, 6, -9))
    assert states(wh) == {"t.csv": "changed"}
    assert outcomes(wh, "t.csv") == ["replaced"]
    assert heights(wh) == [5, 6]
    assert column(wh, "select is_current from loads order by load_id") == [False, True]


def test_wildcards_and_removed_sources(wh):
    settle(wh, "trials/**/*.csv")
    assert outcomes(wh) == []
    assert "trials/**/*.csv" in wh.notes.of("no_matching_file")
    assert states(wh) == {"trials/**/*.csv": "missing"}
    (wh.path / "trials/old").mkdir(parents=True)
    first = write(wh.path / "trials/old/a.csv", trial("a", 1, 2))
    assert outcomes(wh) == ["loaded"]
    write(first, trial("a", 1, 2, 3))
    write(wh.path / "trials/b.csv", trial("b", 4, 5))
    assert states(wh) == {"trials/old/a.csv": "changed", "trials/b.csv": "new"}
    assert outcomes(wh) == ["loaded", "replaced"]
    first.unlink()
    settle(wh, "trials/old/a.csv")
    assert outcomes(wh) == []
    assert "the file is gone" in wh.status().filter(name="trials/old/a.csv")["detail"][0]
    assert heights(wh) == [1, 2, 3, 4, 5]


def test_a_source_that_never_existed_is_an_error(wh):
    settle(wh, "absent.csv")
    assert states(wh) == {"absent.csv": "missing"}
    with pytest.raises(InputError, match=r"absent\.csv: there is no such file"):
        wh.load()


def test_a_flag_holds_until_that_option_is_edited(wh):
    path = write(wh.path / "t.csv", trial("t", 1, 2, 3, 4))
    settle(wh, "t.csv", "missing = [1]")
    assert outcomes(wh, "t.csv", missing=[2]) == ["loaded"]
    assert "--missing" in wh.notes.of("flags_kept")
    assert outcomes(wh) == []
    write(path, trial("t", 1, 2, 3, 4, 5))
    settle(wh, "t.csv", 'missing = [1]\ndecimal = "."')
    assert outcomes(wh) == ["replaced"]
    assert heights(wh) == [1, 3, 4, 5]
    settle(wh, "t.csv", "missing = [3]")
    assert outcomes(wh) == ["replaced"]
    assert heights(wh) == [1, 2, 4, 5]
    settle(wh, "t.csv", "missing = [4]")
    wh.load(path, missing=[3])  # as it is loaded, but now against warehouse.toml
    assert outcomes(wh) == []
    assert heights(wh) == [1, 2, 4, 5]


def test_listing_a_file_later_keeps_its_flags(wh):
    wh.load(write(wh.path / "g.vcf", VCF), dataset="gbs", sample_pattern="(.):")
    settle(wh, "g.vcf")
    assert outcomes(wh) == []
    assert column(wh, ACCESSIONS) == ["a", "b", "c"]


def test_editing_the_dataset_of_a_source_renames_it(wh):
    write(wh.path / "g.vcf", VCF)
    for options, name in [('dataset = "old"', "old"), ('dataset = "new"', "new"), ("", "g")]:
        settle(wh, "g.vcf", options)
        wh.load()
        assert column(wh, DATASETS) == [name]


def test_the_dataset_flag_adds_one_unless_told_to_replace(wh):
    settle(wh, "g.vcf")
    wh.load(write(wh.path / "g.vcf", VCF))
    assert outcomes(wh, "g.vcf", dataset="second") == ["loaded"]
    assert " g," in wh.notes.of("dataset_kept")
    assert outcomes(wh) == []
    assert outcomes(wh, "g.vcf", dataset="second") == ["unchanged"]
    assert outcomes(wh, "g.vcf", dataset="first", replace=True) == ["replaced"]
    assert outcomes(wh) == []
    assert column(wh, DATASETS) == ["first", "second"]


def test_another_file_takes_a_dataset_only_with_replace(wh):
    write(fill(wh).path / "h.vcf", VCF.replace("m1", "n1"))
    with pytest.raises(InputError, match="the dataset 'g' exists already"):
        outcomes(wh, "h.vcf", dataset="g")
    assert outcomes(wh, "h.vcf", dataset="g", replace=True) == ["replaced"]
    assert column(wh, "select variant from variants order by all") == ["m2", "n1"]


def test_a_sample_map_counts_by_its_content(wh):
    write(wh.path / "g.vcf", VCF)
    path = write(wh.path / "map.csv", "sample,accession\na:1,x\n")
    settle(wh, "g.vcf", 'sample_map = "map.csv"')
    wh.load()
    write(path, "sample,accession\na:1,y\n")
    assert outcomes(wh) == ["replaced"]
    assert column(wh, ACCESSIONS) == ["y", "b:1", "c:1"]
    path.rename(wh.path / "moved.csv")
    assert outcomes(wh) == []
    settle(wh, "g.vcf", 'sample_map = "moved.csv"')
    assert outcomes(wh) == []
    settle(wh, "g.vcf", 'sample_map = "misspelt.csv"')
    with pytest.raises(InputError, match=r"misspelt\.csv"):
        wh.load()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[filters]\nmin_maf = ", "Invalid value"),
        ("[filter]", "Did you mean 'filters'"),
        ("min_maf = 0.1", r"Put it under \[filters\]"),
        ("gwas = 1", "must be a section"),
        ("[filters]\nmin_mav = 0.1", "Did you mean 'min_maf'"),
        ("[filters]\nmin_maf = 5", "between 0 and 0.5"),
        ("[filters]\nmin_maf = nan", "between 0 and 0.5"),
        ("[filters]\nmin_dp = '5'", "a whole number"),
        ("[sources]\npath = 'a.csv'", r"\[\[sources\]\]"),
        ("[[sources]]\nfile = 'a.csv'", "path ="),
        ("[[sources]]\npath = 'a.csv'\ncolumns = {}", "Did you mean 'column'"),
        ("[blup]\nformla = 'y ~ 1'", "Did you mean 'formula'"),
    ],
)
def test_mistakes_in_the_settings(wh, text, message):
    write(wh.path / "warehouse.toml", text)
    with pytest.raises(InputError, match=message) as raised:
        wh.run("blup", plots=False)
    assert "warehouse.toml" in raised.value.message


def test_a_table_with_a_declared_trait_is_no_passport(wh):
    path = write(wh.path / "a.csv", "accession,country,colour\na,NGA,red\nb,GHA,white\n")
    assert wh.load(path, categorical="colour")["kind"].item() == "phenotypes"
