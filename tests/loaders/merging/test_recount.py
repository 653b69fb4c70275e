import numpy as np
import pytest

from tests.loaders.steps import exclude, undo
from tests.support import vcf_text, write

STATISTICS = (
    "select variant, n_called, n_masked, call_rate, alt_frequency, heterozygosity, hwe_p, mean_depth "
    "from variants where dataset = ? order by variant"
)
PAIRS = "select sample_1, sample_2, n_compared, concordance, is_discordant from sample_pairs order by all"


def set_min_dp(wh, least):
    write(wh.path / "warehouse.toml", f"[filters]\nmin_dp = {least}\n")


def test_counts_equal_those_of_a_file_without_the_excluded_sample(wh, add):
    rng = np.random.default_rng(1)
    cells = [
        [f"{rng.choice(['0/0', '0/1', '1/1', './.'])}:{rng.integers(1, 9)}" for _ in "ABCDEF"]
        for _ in range(20)
    ]
    cells[0][1] = "0/0/0/1:8"
    add("all", "ABCDEF", cells, "GT:DP")
    add("rest", "ACDEF", [[row[0], *row[2:]] for row in cells], "GT:DP", dataset="rest")
    exclude(wh, "main", "B")
    assert wh.sql(STATISTICS, ["main"]).equals(wh.sql(STATISTICS, ["rest"]))
    corrected = add("all", "AB", [["0/0:9", "1/1:9"]], "GT:DP")
    assert wh.sql(STATISTICS, ["main"])["alt_frequency"].to_list() == [0]
    set_min_dp(wh, 4)
    undo(wh, corrected)
    assert wh.sql(STATISTICS, ["main"]).equals(wh.sql(STATISTICS, ["rest"]))
    assert wh.sql("select n_called + n_masked from samples where sample = 'B'").item() == sum(
        row[1][0] != "." for row in cells
    )
    wh.restore(1)
    called = "select count(dosage) from genotype_calls where dataset = 'main'"
    assert wh.sql(STATISTICS, ["main"])["n_called"].sum() == wh.sql(called).item()


def test_the_last_sample_can_be_excluded(wh, add):
    add("a", "A", [["0/1:5"]], "GT:DP")
    exclude(wh, "main", "A")
    assert wh.sql("select n_called, mean_depth from variants").rows() == [(0, None)]


def test_a_check_in_two_batches_is_compared_under_the_masks_in_force(wh, add):
    add("a", ["CHK1"], [["0/0:9"]] * 20, "GT:DP")
    add("b", ["CHK1"], [["0/0:9"]] * 14 + [["0/1:1"]] * 6, "GT:DP")
    assert wh.sql(PAIRS).rows() == [("CHK1", "CHK1#2", 20, 0.7, True)]
    assert "1 accession (CHK1)" in wh.notes.of("discordant_samples")
    assert wh.sql("select sample from accession_qc").rows() == [("CHK1",)]
    set_min_dp(wh, 2)
    assert wh.sql(PAIRS).rows() == [("CHK1", "CHK1#2", 14, 1, False)]
    exclude(wh, "main", "CHK1#2")
    assert wh.sql(PAIRS).is_empty()


@pytest.mark.parametrize("n_right", [2, 12])
def test_a_sample_that_the_others_outvote_is_not_used(wh, add, n_right):
    names = ["CHK:wrong", *(f"CHK:{n:02}" for n in range(n_right))]
    records = [["1/1", *["0/0"] * n_right]] * 20 + [["1/1", *["./."] * n_right]]
    add("a", names, records, sample_pattern="^([^:]+):")
    assert wh.sql("select sample from accession_qc").rows() == [("CHK:00",)]


def test_failed_samples_that_do_not_agree_outvote_no_sample(wh, add):
    records = [["0/1", "0/0", "./."]] * 10 + [["0/1", "./.", "1/1"]] * 10 + [["0/1", "./.", "./."]] * 80
    add("a", ["CHK:good", "CHK:failed1", "CHK:failed2"], records, sample_pattern="^([^:]+):")
    assert wh.sql("select sample, call_rate from accession_qc").rows() == [("CHK:good", 1)]


def test_samples_that_a_synonym_joins_are_compared(wh, add):
    add("a", ["Mavuno", "XR0200"], [["0/0", "0/0"]] * 9 + [["0/0", "1/1"]])
    assert wh.sql(PAIRS).is_empty()
    wh.load(write(wh.path / "synonyms.csv", "accession,synonym\nXR0200,Mavuno\n"))
    assert wh.sql(PAIRS).rows() == [("Mavuno", "XR0200", 10, 0.9, False)]
    undo(wh, 2)
    assert wh.sql(PAIRS).is_empty()


def test_a_check_genotyped_hundreds_of_times_has_few_pairs(wh):
    records = [["./.", *["0/0"] * 298, "1/1"]] * 10
    path = write(wh.path / "a.vcf", vcf_text([f"CHK:{n:03}" for n in range(300)], records))
    wh.load(path, sample_pattern="(.*):")
    pairs = wh.sql(PAIRS)
    assert len(pairs) == 3 * 297 + 3
    assert pairs.filter("is_discordant")["sample_2"].to_list() == ["CHK:299"] * 3
